-- pg_bloom extension
\echo Use "CREATE EXTENSION" to load this file. \quit

--
-- The type
--

CREATE TYPE bloom;

CREATE FUNCTION bloom_in(cstring) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_out(bloom) RETURNS cstring
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_recv(internal) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_send(bloom) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- The bits do not compress, and uncompressed values can be read by slices.
CREATE TYPE bloom (
	INPUT = bloom_in,
	OUTPUT = bloom_out,
	RECEIVE = bloom_recv,
	SEND = bloom_send,
	ALIGNMENT = double,
	STORAGE = external
);
COMMENT ON TYPE bloom IS 'Bloom filter: a set of keys that may err only by holding more';

CREATE FUNCTION bloom_from_bytea(bytea) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE CAST (bytea AS bloom) WITH FUNCTION bloom_from_bytea(bytea) AS ASSIGNMENT;
COMMENT ON CAST (bytea AS bloom) IS 'reads and checks the binary form';

CREATE CAST (bloom AS bytea) WITH FUNCTION bloom_send(bloom) AS ASSIGNMENT;
COMMENT ON CAST (bloom AS bytea) IS 'writes the binary form';

CREATE FUNCTION bloom_eq(bloom, bloom) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_ne(bloom, bloom) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE OPERATOR = (
	LEFTARG = bloom, RIGHTARG = bloom, FUNCTION = bloom_eq,
	COMMUTATOR = =, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES
);
COMMENT ON OPERATOR = (bloom, bloom) IS 'the filters have the same bytes';

CREATE OPERATOR <> (
	LEFTARG = bloom, RIGHTARG = bloom, FUNCTION = bloom_ne,
	COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (bloom, bloom) IS 'the filters differ in their bytes';

CREATE FUNCTION bloom_hash(bloom) RETURNS integer
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

-- DISTINCT, and replication with REPLICA IDENTITY FULL, look for = here.
CREATE OPERATOR CLASS bloom_ops DEFAULT FOR TYPE bloom USING hash AS
	OPERATOR 1 =, FUNCTION 1 bloom_hash(bloom);

--
-- Adding and probing
--
-- A key is anycompatible, which takes a bare literal as text and leaves other
-- types alone.  A capacity is float8, so that 1e6 and 1.2 * count(*) fit it.
--

CREATE FUNCTION bloom_add_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_contains_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_agg_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_duplicates_agg_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_contains_sel(internal, oid, internal, integer) RETURNS float8
	AS 'MODULE_PATHNAME' LANGUAGE C STABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_empty(fpp float8 DEFAULT 0.01, capacity float8 DEFAULT NULL)
	RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bloom_empty(float8, float8) IS
	'an empty filter; without a capacity it sizes itself as keys come';

CREATE FUNCTION bloom_add(f bloom, key anycompatible) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_add_support;
COMMENT ON FUNCTION bloom_add(bloom, anycompatible) IS
	'the filter with the key added';

CREATE FUNCTION bloom_add_all(f bloom, keys anycompatiblearray) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bloom_add_all(bloom, anycompatiblearray) IS
	'the filter with all keys of the array added';

CREATE FUNCTION bloom_contains(f bloom, key anycompatible) RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	COST 2 SUPPORT bloom_contains_support;
COMMENT ON FUNCTION bloom_contains(bloom, anycompatible) IS
	'false if the key was never added, true if it probably was';

CREATE OPERATOR @> (
	LEFTARG = bloom, RIGHTARG = anycompatible, FUNCTION = bloom_contains,
	RESTRICT = bloom_contains_sel, JOIN = matchingjoinsel
);
COMMENT ON OPERATOR @> (bloom, anycompatible) IS 'the filter probably holds the key';

CREATE FUNCTION bloom_contains_each(f bloom, keys anycompatiblearray) RETURNS boolean[]
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_contains_each(bloom, anycompatiblearray) IS
	'bloom_contains for each key, in an array of the same shape';

--
-- Combining
--

CREATE FUNCTION bloom_union(a bloom, b bloom) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION bloom_union(bloom, bloom) IS
	'a filter that holds the keys of either';

CREATE OPERATOR || (LEFTARG = bloom, RIGHTARG = bloom, FUNCTION = bloom_union);
COMMENT ON OPERATOR || (bloom, bloom) IS 'a filter that holds the keys of either';

CREATE FUNCTION bloom_intersect(a bloom, b bloom) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_intersect(bloom, bloom) IS
	'a filter that holds the keys of both; they must be one layer of one shape';

--
-- Statistics
--

CREATE FUNCTION bloom_count(f bloom) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_count(bloom) IS
	'how many keys were added, repeats included';

CREATE FUNCTION bloom_cardinality(f bloom) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_cardinality(bloom) IS
	'the estimated number of distinct keys';

CREATE FUNCTION bloom_fpp(f bloom) RETURNS float8
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_fpp(bloom) IS
	'the false-positive rate now, from the bits';

CREATE FUNCTION bloom_info(
	f bloom,
	OUT key_kind text, OUT capacity bigint, OUT count bigint, OUT cardinality bigint,
	OUT target_fpp float8, OUT fpp float8, OUT layers integer, OUT bytes bigint
) RETURNS record
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_info(bloom) IS
	'the kind, shape and statistics of a filter';

--
-- Parquet
--

CREATE FUNCTION bloom_to_parquet(f bloom) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_to_parquet(bloom) IS
	'the filter as Parquet''s header and bitset';

CREATE FUNCTION bloom_from_parquet(bytes bytea, key_type text) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_from_parquet(bytea, text) IS
	'reads a Parquet Bloom filter of int32, int64, string, binary or uuid keys';

CREATE FUNCTION bloom_parquet_capacity(keys float8, fpp float8 DEFAULT 0.01) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION bloom_parquet_capacity(float8, float8) IS
	'a capacity for that many keys, of a size that every Parquet library reads';

--
-- Aggregates
--

CREATE FUNCTION bloom_agg_combinefn(internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION bloom_agg_serialfn(internal) RETURNS bytea
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_agg_deserialfn(bytea, internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_agg_finalfn(internal) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION bloom_agg_transfn(internal, anycompatible) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_agg_support;

CREATE AGGREGATE bloom_agg(key anycompatible) (
	STYPE = internal, SFUNC = bloom_agg_transfn,
	FINALFUNC = bloom_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_agg(anycompatible) IS
	'a filter of the keys, sized to fit them at a rate of 1%';

CREATE FUNCTION bloom_agg_transfn(internal, anycompatible, float8) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_agg_support;

CREATE AGGREGATE bloom_agg(key anycompatible, fpp float8) (
	STYPE = internal, SFUNC = bloom_agg_transfn,
	FINALFUNC = bloom_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_agg(anycompatible, float8) IS
	'a filter of the keys, sized to fit them at this rate';

CREATE FUNCTION bloom_agg_transfn(internal, anycompatible, float8, float8)
	RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_agg_support;

CREATE AGGREGATE bloom_agg(key anycompatible, fpp float8, capacity float8) (
	STYPE = internal, SFUNC = bloom_agg_transfn,
	FINALFUNC = bloom_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_agg(anycompatible, float8, float8) IS
	'a filter of the keys, of this rate and capacity';

CREATE FUNCTION bloom_duplicates_agg_finalfn(internal) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION bloom_duplicates_agg_transfn(internal, anycompatible) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_duplicates_agg_support;

CREATE AGGREGATE bloom_duplicates_agg(key anycompatible) (
	STYPE = internal, SFUNC = bloom_duplicates_agg_transfn,
	FINALFUNC = bloom_duplicates_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_duplicates_agg(anycompatible) IS
	'a filter of the keys that occur more than once, at a rate of 0.1%';

CREATE FUNCTION bloom_duplicates_agg_transfn(internal, anycompatible, float8)
	RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_duplicates_agg_support;

CREATE AGGREGATE bloom_duplicates_agg(key anycompatible, fpp float8) (
	STYPE = internal, SFUNC = bloom_duplicates_agg_transfn,
	FINALFUNC = bloom_duplicates_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_duplicates_agg(anycompatible, float8) IS
	'a filter of the keys that occur more than once, at this rate';

CREATE FUNCTION bloom_duplicates_agg_transfn(internal, anycompatible, float8, float8)
	RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	SUPPORT bloom_duplicates_agg_support;

CREATE AGGREGATE bloom_duplicates_agg(key anycompatible, fpp float8, capacity float8) (
	STYPE = internal, SFUNC = bloom_duplicates_agg_transfn,
	FINALFUNC = bloom_duplicates_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_duplicates_agg(anycompatible, float8, float8) IS
	'a filter of the keys that occur more than once; it needs no capacity';

CREATE FUNCTION bloom_union_agg_transfn(internal, bloom) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION bloom_union_agg_finalfn(internal) RETURNS bloom
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION bloom_union_agg_combinefn(internal, internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'bloom_union_agg_transfn' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION bloom_union_agg_serialfn(internal) RETURNS bytea
	AS 'MODULE_PATHNAME', 'bloom_union_agg_finalfn' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION bloom_union_agg_deserialfn(bytea, internal) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;

CREATE AGGREGATE bloom_union_agg(f bloom) (
	STYPE = internal, SFUNC = bloom_union_agg_transfn,
	FINALFUNC = bloom_union_agg_finalfn, COMBINEFUNC = bloom_union_agg_combinefn,
	SERIALFUNC = bloom_union_agg_serialfn, DESERIALFUNC = bloom_union_agg_deserialfn,
	PARALLEL = SAFE
);
COMMENT ON AGGREGATE bloom_union_agg(bloom) IS
	'a filter that holds the keys of any input';

--
-- Exact deduplication of tables
--

CREATE FUNCTION bloom_insert_new(target regclass, source regclass, key_columns text[])
	RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION bloom_insert_new(regclass, regclass, text[]) IS
	'inserts the first source row of each key that the target lacks; returns how many';

CREATE FUNCTION bloom_delete_duplicates(
	tbl regclass, key_columns text[],
	keep_lowest text DEFAULT NULL, keep_highest text DEFAULT NULL,
	dry_run boolean DEFAULT false
) RETURNS bigint
	AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE;
COMMENT ON FUNCTION bloom_delete_duplicates(regclass, text[], text, text, boolean) IS
	'leaves one row for each key; returns how many it deleted';

--
-- Twins that take a row key as its fields.  The planner and the table functions
-- call them; they are not part of the interface.  Given max_bytes, an aggregate
-- raises its fpp to stay under that size, and returns NULL if it cannot.
--

CREATE FUNCTION bloom_contains_fields(bloom, VARIADIC "any") RETURNS boolean
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE
	COST 2 SUPPORT bloom_contains_support;
COMMENT ON FUNCTION bloom_contains_fields(bloom, VARIADIC "any") IS
	'internal: bloom_contains of a row key';

CREATE FUNCTION bloom_agg_fields_transfn(
	internal, float8, float8, float8, VARIADIC "any"
) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE AGGREGATE bloom_agg_fields(
	fpp float8, capacity float8, max_bytes float8, VARIADIC "any"
) (
	STYPE = internal, SFUNC = bloom_agg_fields_transfn,
	FINALFUNC = bloom_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);

COMMENT ON AGGREGATE bloom_agg_fields(float8, float8, float8, VARIADIC "any") IS
	'internal: bloom_agg of a row key';

CREATE FUNCTION bloom_duplicates_agg_fields_transfn(
	internal, float8, float8, float8, VARIADIC "any"
) RETURNS internal
	AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE AGGREGATE bloom_duplicates_agg_fields(
	fpp float8, capacity float8, max_bytes float8, VARIADIC "any"
) (
	STYPE = internal, SFUNC = bloom_duplicates_agg_fields_transfn,
	FINALFUNC = bloom_duplicates_agg_finalfn, COMBINEFUNC = bloom_agg_combinefn,
	SERIALFUNC = bloom_agg_serialfn, DESERIALFUNC = bloom_agg_deserialfn,
	PARALLEL = SAFE
);

COMMENT ON AGGREGATE bloom_duplicates_agg_fields(float8, float8, float8, VARIADIC "any") IS
	'internal: bloom_duplicates_agg of a row key';
