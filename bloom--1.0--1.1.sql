-- pg_bloom extension, from 1.0 to 1.1
\echo Use "ALTER EXTENSION pg_bloom UPDATE" to load this file. \quit

--
-- The table functions get more arguments, all with defaults.
--
-- No command adds an argument.  Dropping a function would lose its grants, and fail
-- if a view calls it.  So each function keeps its row in pg_proc, and takes the
-- arguments of a template.  The new types and defaults are built in, so there is
-- no dependency to record, and the server fills in the defaults of stored calls.
--

CREATE FUNCTION bloom_insert_new_template(
	target regclass, source regclass, key_columns text[] DEFAULT '{*}',
	key_sql text DEFAULT NULL, order_by text DEFAULT NULL,
	nulls_distinct boolean DEFAULT true, ignore_columns text[] DEFAULT '{}'
) RETURNS bigint
	AS 'MODULE_PATHNAME', 'bloom_insert_new' LANGUAGE C;

CREATE FUNCTION bloom_delete_duplicates_template(
	tbl regclass, key_columns text[] DEFAULT '{*}',
	keep_lowest text DEFAULT NULL, keep_highest text DEFAULT NULL,
	dry_run boolean DEFAULT false,
	key_sql text DEFAULT NULL, order_by text DEFAULT NULL, only_where text DEFAULT NULL,
	nulls_distinct boolean DEFAULT true, foreign_keys text DEFAULT 'refuse'
) RETURNS bigint
	AS 'MODULE_PATHNAME', 'bloom_delete_duplicates' LANGUAGE C;

UPDATE pg_catalog.pg_proc existing
SET pronargs = template.pronargs,
	pronargdefaults = template.pronargdefaults,
	proargtypes = template.proargtypes,
	proargnames = template.proargnames,
	proargdefaults = template.proargdefaults
FROM pg_catalog.pg_proc template, (VALUES
	('bloom_insert_new(regclass, regclass, text[])'::regprocedure,
	 'bloom_insert_new_template(regclass, regclass, text[], text, text, boolean, text[])'::regprocedure),
	('bloom_delete_duplicates(regclass, text[], text, text, boolean)'::regprocedure,
	 'bloom_delete_duplicates_template(regclass, text[], text, text, boolean, text, text, text, boolean, text)'::regprocedure)
) signatures (existing, template)
WHERE existing.oid OPERATOR(pg_catalog.=) signatures.existing
	AND template.oid OPERATOR(pg_catalog.=) signatures.template;

DROP FUNCTION
	bloom_insert_new_template(regclass, regclass, text[], text, text, boolean, text[]),
	bloom_delete_duplicates_template(regclass, text[], text, text, boolean, text, text, text, boolean, text);

CREATE FUNCTION bloom_duplicates(
	tbl anyelement, key_columns text[] DEFAULT '{*}',
	key_sql text DEFAULT NULL, order_by text DEFAULT NULL, only_where text DEFAULT NULL,
	nulls_distinct boolean DEFAULT true
) RETURNS TABLE (duplicate anyelement, kept anyelement)
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE;
COMMENT ON FUNCTION bloom_duplicates(anyelement, text[], text, text, text, boolean) IS
	'the rows that bloom_delete_duplicates would delete, each with the row that it would keep';

--
-- The index
--

CREATE FUNCTION bloom_filter_handler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION bloom_filter_handler(internal) IS
	'the handler of the bloom_filter access method';

CREATE ACCESS METHOD bloom_filter TYPE INDEX HANDLER bloom_filter_handler;
COMMENT ON ACCESS METHOD bloom_filter IS
	'a Bloom filter that the server keeps in step with its table';

-- The class has no members, but the command needs some clause.
CREATE OPERATOR CLASS bloom_filter_ops DEFAULT FOR TYPE anyelement USING bloom_filter AS
	STORAGE anyelement;

CREATE FUNCTION bloom_index_info(
	index regclass,
	OUT keys bigint, OUT target_fpp float8, OUT fpp float8, OUT layers integer,
	OUT bytes bigint
) RETURNS record
	AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION bloom_index_info(regclass) IS
	'the statistics of a bloom_filter index';

--
-- On a table that Citus distributes, the planner splits bloom_agg(key) into
-- bloom_agg_hashed(bloom_hashed_key(..., key)).  These are not part of the interface.
--

CREATE FUNCTION bloom_hashed_key(
	fpp float8, capacity float8, for_repeats boolean, is_row boolean, VARIADIC "any"
) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bloom_hashed_key(float8, float8, boolean, boolean, VARIADIC "any") IS
	'internal: a key''s hash and kind, with the options of its aggregate';

CREATE FUNCTION bloom_agg_hashed_transfn(internal, bytea) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE AGGREGATE bloom_agg_hashed(bytea) (
	STYPE = internal, SFUNC = bloom_agg_hashed_transfn,
	FINALFUNC = bloom_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_agg_hashed(bytea) IS
	'internal: bloom_agg of hashed keys';

CREATE AGGREGATE bloom_duplicates_agg_hashed(bytea) (
	STYPE = internal, SFUNC = bloom_agg_hashed_transfn,
	FINALFUNC = bloom_duplicates_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_duplicates_agg_hashed(bytea) IS
	'internal: bloom_duplicates_agg of hashed keys';

-- The support functions also keep postgres_fdw from dropping a key's cast.
CREATE FUNCTION bloom_array_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
ALTER FUNCTION bloom_add_all(bloom, anycompatiblearray) SUPPORT bloom_array_support;
ALTER FUNCTION bloom_contains_each(bloom, anycompatiblearray) SUPPORT bloom_array_support;
ALTER FUNCTION bloom_agg_fields_transfn(internal, float8, float8, float8, VARIADIC "any")
	SUPPORT bloom_agg_support;
ALTER FUNCTION bloom_duplicates_agg_fields_transfn(
	internal, float8, float8, float8, VARIADIC "any"
) SUPPORT bloom_duplicates_agg_support;
