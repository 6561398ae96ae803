-- A large constant filter goes to workers as the result of an InitPlan.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA constants;
SET search_path = constants, public;
SET jit = off;

CREATE TABLE t AS SELECT i AS k, i % 3 AS g FROM generate_series(1, 6000) i;
CREATE TABLE parted (LIKE t) PARTITION BY LIST (g);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES IN (0);
CREATE TABLE parted_1 PARTITION OF parted DEFAULT;
INSERT INTO parted TABLE t;
CREATE TABLE large AS SELECT bloom_agg(k, 0.01, 40000) AS f FROM t WHERE k % 7 = 0;
ANALYZE t, parted;

-- Returns the number of InitPlans that workers add, if the result stays the same.
CREATE FUNCTION compare(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  f bloom := (TABLE large);
  results text[];
  init_plans int[];
  result text;
  plan jsonb;
BEGIN
  query := format('SELECT array_agg(q::text ORDER BY q::text) FROM (%s) q', query);
  FOR workers IN 0..1 LOOP
    PERFORM set_config('max_parallel_workers_per_gather', workers::text, true);
    EXECUTE query INTO result USING f;
    EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan USING f;
    results := results || result;
    init_plans := init_plans || jsonb_array_length(
      jsonb_path_query_array(plan, 'strict $.** ? (@."Parent Relationship" == "InitPlan")'));
  END LOOP;
  RETURN CASE WHEN results[1] IS DISTINCT FROM results[2] THEN 'MISMATCH'
              WHEN plan::text !~ 'Gather' THEN 'not parallel'
              ELSE (init_plans[2] - init_plans[1])::text END;
EXCEPTION WHEN OTHERS THEN
  RETURN SQLERRM;
END $$;

CREATE VIEW compared AS SELECT name, compare(query) FROM (VALUES
  ('parameter', 'SELECT k FROM t WHERE $1 @> k'),
  ('literal', format('SELECT k FROM t WHERE %L::bloom @> k', (TABLE large))),
  ('small', 'SELECT k FROM t WHERE bloom_add(NULL, 7) @> k'),
  ('twice', 'SELECT k FROM t WHERE $1 @> k AND NOT $1 @> (k + 1)'),
  ('partitions', 'SELECT k FROM parted WHERE $1 @> k'),
  ('join clause', 'SELECT a.k FROM t a LEFT JOIN t b ON a.k = b.k AND $1 @> (a.k + b.g) WHERE b.k IS NULL'),
  ('subquery', 'SELECT (SELECT sum(k) FROM t WHERE $1 @> k)'),
  ('subplan in a worker', 'SELECT k FROM t WHERE k NOT IN (SELECT k FROM t WHERE $1 @> k)'),
  ('CTE', 'WITH x AS MATERIALIZED (SELECT sum(k) FROM t WHERE $1 @> k) SELECT * FROM x, x y'),
  ('UNION', 'SELECT k FROM t WHERE $1 @> k UNION SELECT g FROM parted WHERE $1 @> k'),
  ('output', 'SELECT k, $1 @> k FROM t OFFSET 0'),
  ('aggregate', 'SELECT count(*) FILTER (WHERE $1 @> k) FROM t'),
  ('same aggregate twice', 'SELECT sum(($1 @> k)::int), sum(($1 @> k)::int) + 1 FROM t'),
  ('aggregate of groups', 'SELECT g, count(*) FILTER (WHERE $1 @> k) FROM parted GROUP BY g'),
  ('group key', 'SELECT NOT $1 @> k, count(*) FROM t GROUP BY $1 @> k'),
  ('rolled-up key', 'SELECT NOT $1 @> k, grouping($1 @> k), count(*) FROM t GROUP BY ROLLUP ($1 @> k)'),
  ('sort key', 'SELECT k, NOT $1 @> k FROM t ORDER BY $1 @> k, k LIMIT 9'),
  ('build', 'SELECT bloom_agg(k) FROM t WHERE $1 @> k'),
  ('build of some', 'SELECT bloom_agg(k) FILTER (WHERE $1 @> k) FROM t'),
  ('build of answers', 'SELECT bloom_count(bloom_agg((k, $1 @> k))) FROM t')
) cases (name, query);

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
TABLE compared;

-- The same with a Gather on top of each plan that allows one.
SELECT set_config(name, 'on', false) FROM pg_settings
WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SET enable_partitionwise_aggregate = on;
SELECT * FROM compared WHERE compare !~ '^\d+$';
SELECT set_config(name, 'off', false) FROM pg_settings
WHERE name IN ('force_parallel_mode', 'debug_parallel_query');

-- A cached plan keeps its constant, and a PL/pgSQL variable can change.
SELECT f FROM large \gset
PREPARE kept AS SELECT count(*) FROM t WHERE :'f'::bloom @> k;
EXECUTE kept;
EXECUTE kept;
DO $$
DECLARE
  f bloom := (TABLE large);
  passing int;
BEGIN
  FOR i IN 1..7 LOOP
    f := bloom_add(f, i * 7 + 1);
    SELECT count(*) INTO passing FROM t WHERE f @> k;
    ASSERT passing = 857 + i;
  END LOOP;
END $$;

-- An index on a probe must still match the clause.
SELECT format('CREATE INDEX ON t ((%L::bloom @> k))', bloom_add(bloom_empty(0.01, 40000), 7)) AS command \gset
:command;
SET enable_seqscan = off;
SELECT k FROM t WHERE bloom_add(bloom_empty(0.01, 40000), 7) @> k;

-- The first statement of a session, which loads the library.
\c
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE FUNCTION constants.plan_of(query text, OUT plan text) LANGUAGE plpgsql
  AS $$ BEGIN EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan; END $$;
SELECT plan ~ 'InitPlan', length(plan) < 10000
FROM constants.plan_of(format('SELECT count(*) FROM constants.parted WHERE %L::bloom @> k', :'f')) plan;

\c
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(*) FROM constants.parted WHERE :'f'::bloom @> k;

SET client_min_messages = warning;
DROP SCHEMA constants CASCADE;
