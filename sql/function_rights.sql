-- Rights follow the function that was called, whatever the planner makes of the call.
\pset format unaligned
\pset tuples_only on
SET max_parallel_workers_per_gather = 0;
SET plan_cache_mode = force_generic_plan;
CREATE ROLE regress_bloom_caller;
CREATE ROLE regress_bloom_group;
CREATE TABLE t AS SELECT n AS a, n AS b FROM generate_series(1, 5000) n;
CREATE TABLE filters AS
SELECT bloom_agg(a, 1e-9) AS one, bloom_agg((a, b), 1e-9) AS pair FROM t WHERE a <= 3;
ANALYZE t, filters;
GRANT SELECT ON t, filters TO PUBLIC;

-- Their plans are kept from one call to the next.
PREPARE aggregate AS SELECT bloom_count(bloom_agg((a, b))) FROM t;
PREPARE duplicates AS SELECT bloom_count(bloom_duplicates_agg((a, b), 0.1)) FROM t;
PREPARE function AS SELECT count(*) FROM t WHERE bloom_contains((SELECT pair FROM filters), (a, b));
PREPARE operator AS SELECT count(*) FROM t WHERE (SELECT pair FROM filters) @> (a, b);
PREPARE scan AS SELECT count(*) FROM t WHERE (SELECT one FROM filters) @> a;

-- The answer and what the plan uses, or the error.
CREATE FUNCTION outcome(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	answer text;
	plan text;
BEGIN
	EXECUTE format('EXECUTE %I', statement) INTO answer;
	EXECUTE format('EXPLAIN (VERBOSE, FORMAT JSON) EXECUTE %I', statement) INTO plan;
	RETURN concat_ws(' ', answer, substring(plan FROM 'BloomScan'), substring(plan FROM '_fields'));
EXCEPTION WHEN insufficient_privilege THEN
	RETURN SQLERRM;
END $$;
CREATE VIEW outcomes AS
SELECT name, outcome(name) FROM unnest('{aggregate,duplicates,function,operator,scan}'::text[]) name;
GRANT SELECT ON outcomes TO PUBLIC;

\set called 'bloom_agg(anycompatible), bloom_duplicates_agg(anycompatible, float8), bloom_contains'
\set by_fields 'bloom_agg_fields, bloom_duplicates_agg_fields, bloom_contains_fields'
\set as_caller 'SET ROLE regress_bloom_caller; TABLE outcomes; RESET ROLE;'

-- All of this is rolled back.
BEGIN;
:as_caller

-- A later REVOKE counts.
REVOKE EXECUTE ON FUNCTION :called FROM PUBLIC;
:as_caller

-- A plan that was made for another role does not help.
DISCARD PLANS;
TABLE outcomes;
:as_caller

-- Nor does one made as a member of a group, after leaving it.
GRANT EXECUTE ON FUNCTION :called TO regress_bloom_group;
GRANT regress_bloom_group TO regress_bloom_caller;
:as_caller
REVOKE regress_bloom_group FROM regress_bloom_caller;
:as_caller

-- Nobody needs rights on a function that they did not call.
GRANT EXECUTE ON FUNCTION :called TO PUBLIC;
:as_caller
REVOKE EXECUTE ON FUNCTION :by_fields FROM PUBLIC;
:as_caller
DISCARD PLANS;
TABLE outcomes;
:as_caller
ROLLBACK;

-- An aggregate's owner, not its caller, needs the rights on its transition function.
-- BloomBuild calls no such function, so this is about the server's Agg node.
SET pg_bloom.enable_scan = off;
DISCARD PLANS;
BEGIN;
REVOKE EXECUTE ON FUNCTION bloom_agg_transfn(internal, anycompatible) FROM PUBLIC;
SET ROLE regress_bloom_caller;
SELECT outcome('aggregate');
RESET ROLE;
ALTER AGGREGATE bloom_agg(anycompatible) OWNER TO regress_bloom_group;
SELECT outcome('aggregate');
ROLLBACK;

BEGIN;
ALTER AGGREGATE bloom_agg_fields(float8, float8, float8, VARIADIC "any")
	OWNER TO regress_bloom_group;
SELECT outcome('aggregate');
REVOKE EXECUTE ON FUNCTION bloom_agg_fields_transfn FROM PUBLIC;
SELECT outcome('aggregate');
ROLLBACK;

RESET pg_bloom.enable_scan;

-- An index's predicate is planned once for all roles.
BEGIN;
REVOKE EXECUTE ON FUNCTION bloom_contains FROM PUBLIC;
CREATE TABLE checked (f bloom, a int);
CREATE INDEX ON checked (a) WHERE f @> (a, a);
GRANT INSERT ON checked TO PUBLIC;
INSERT INTO checked VALUES (bloom_empty(), 1);
SET ROLE regress_bloom_caller;
INSERT INTO checked VALUES (bloom_empty(), 2);
ROLLBACK;

DEALLOCATE ALL;
DROP VIEW outcomes;
DROP FUNCTION outcome;
DROP TABLE t, filters;
DROP ROLE regress_bloom_caller, regress_bloom_group;
