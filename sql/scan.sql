-- BloomScan changes no plan, row, order or error.  Each query runs with it and without.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA scan;
SET search_path = scan, public;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SELECT setseed(0.25);

CREATE TABLE t (id int, gone int, k int, s text, n numeric, v varchar(9), a int[])
  WITH (autovacuum_enabled = off);
INSERT INTO t SELECT id, 0, k, 's' || nullif(k % 700, 3), round(k, id & 1), k, ARRAY[k]
FROM (SELECT id, CASE WHEN random() > 0.05 THEN floor(random() * 1000) END::int AS k
      FROM generate_series(1, 3000) id) r;
ALTER TABLE t DROP gone;
-- Compressed keys, then keys that are out of line.
UPDATE t SET s = repeat(s, 2000) WHERE id % 97 = 0;
ALTER TABLE t ALTER s SET STORAGE external;
UPDATE t SET s = repeat(s, 1000) WHERE id % 101 = 0;
-- A column that most tuples lack, dead tuples, and pages of nothing else.
ALTER TABLE t ADD added int DEFAULT 7;
UPDATE t SET added = k WHERE id % 5 = 0;
DELETE FROM t WHERE id BETWEEN 1000 AND 1400 OR random() < 0.1;

CREATE TABLE filters (name text, share int, f bloom);
INSERT INTO filters
SELECT name, share, f FROM unnest('{0,2,50,100}'::int[]) share,
LATERAL (SELECT bloom_agg(k) AS k, bloom_agg(s, 1e-6) AS s, bloom_agg(n, 0.2) AS n,
                bloom_agg(v, 0.01, 1e6) AS v, bloom_agg((k, s)) AS pair, bloom_agg(a) AS a
         FROM t WHERE coalesce(k, 40) % 100 < share) aggregates,
LATERAL (VALUES ('k', k), ('added', k), ('s', s), ('n', n), ('v', v), ('a', a),
                ('(k, s)', pair)) named (name, f);
INSERT INTO filters SELECT 'k', 10, bloom_add_all(bloom_empty(0.01, 10), array_agg(k))
FROM t WHERE k < 100;
INSERT INTO filters VALUES ('k', 1, bloom_add(NULL, NULL::int));
CREATE TABLE small AS SELECT i * 7 AS k FROM generate_series(1, 100) i;
ANALYZE t, filters, small;

CREATE FUNCTION stored(text, int) RETURNS bloom IMMUTABLE PARALLEL SAFE
  RETURN (SELECT f FROM filters WHERE name = $1 AND share = $2);
CREATE SEQUENCE calls;

-- The rows in order, the error that ended them, and the number of volatile calls.
-- Given moves, it goes through the rows with a scrollable cursor.
CREATE FUNCTION outcome(query text, scan boolean, moves int[]) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
  result text[] := '{}';
  c refcursor;
  r record;
  step int;
BEGIN
  PERFORM set_config('pg_bloom.enable_scan', scan::text, true), setval('calls', 1);
  BEGIN
    IF moves IS NULL THEN
      FOR r IN EXECUTE query LOOP
        result := result || left(r::text, 200);
      END LOOP;
    ELSE
      OPEN c SCROLL FOR EXECUTE query;
      FOREACH step IN ARRAY moves LOOP
        FETCH RELATIVE step FROM c INTO r;
        result := result || r::text;
      END LOOP;
    END IF;
    RAISE SQLSTATE 'UNDO0';
  EXCEPTION WHEN OTHERS THEN
    RETURN result || ARRAY[currval('calls')::text, SQLERRM, SQLSTATE];
  END;
END $$;

-- The plan, with its costs.
CREATE FUNCTION explained(query text, scan boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  line text;
  plan text := '';
BEGIN
  PERFORM set_config('pg_bloom.enable_scan', scan::text, true);
  FOR line IN EXECUTE 'EXPLAIN ' || query LOOP
    EXIT WHEN line = 'JIT:';
    plan := plan || line || E'\n';
  END LOOP;
  RETURN plan;
END $$;

CREATE FUNCTION same_plan(query text) RETURNS boolean
  RETURN replace(explained(query, true), 'Custom Scan (BloomScan)', 'Seq Scan')
         = explained(query, false);

-- Returns the scan in the plan, and what both runs gave.
CREATE FUNCTION compare(query text, moves int[] DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  without text[] := outcome(query, false, moves);
  result text[] := outcome(query, true, moves);
  ending text := result[cardinality(result)];
  plan text := explained(query, true);
BEGIN
  RETURN CASE WHEN plan ~ 'BloomScan' THEN 'BloomScan: ' ELSE 'stays out: ' END ||
    CASE WHEN result IS DISTINCT FROM without THEN 'MISMATCH in ' || query
         WHEN NOT same_plan(query) THEN 'ANOTHER PLAN for ' || query
         WHEN ending <> 'UNDO0' THEN 'error ' || ending
         WHEN cardinality(result) > 3 THEN 'rows'
         ELSE 'no rows' END;
END $$;

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text
  RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE TABLE queries AS
SELECT format('SELECT %s FROM t WHERE %s (%s %s) %s %s',
  pick('id', 'ctid, tableoid', 'id, n, added', 'k + id, length(s)'),
  pick('', '', 'id > 500 AND', 'v IS NOT NULL AND'),
  format(pick('%s', 'NOT %s', '%s IS NOT FALSE'),
    format(pick('bloom_contains(%s, %s)', '(%s @> %s)'),
      format(pick('stored(%L, %s)', '(SELECT f FROM filters WHERE name = %L AND share = %s)'),
             name, share), name)),
  pick('', '', 'OR id % 7 = 0', 'OR k IN (TABLE small)',
       'OR NOT EXISTS (SELECT FROM small WHERE small.k = t.k)'),
  pick('', '', 'AND id % 3 + id % 2 > 0'),
  pick('', '', 'LIMIT 1', 'LIMIT 150 OFFSET 10', 'ORDER BY k')) AS query
FROM filters, generate_series(1, 12) WHERE name <> 'a';

SELECT regexp_replace(compare(query), ': (no )?rows', ': same'), count(*)
FROM queries GROUP BY 1 ORDER BY 1;

-- Scrollable cursors, in small and large steps.
SELECT regexp_replace(compare(query, moves), ': (no )?rows', ': same'), count(*)
FROM (SELECT * FROM queries WHERE query !~ 'LIMIT|ORDER|small') q,
LATERAL (SELECT array_agg((power(2 * random() - 0.9, 5) * 400)::int) AS moves
         FROM generate_series(1, 40) WHERE query IS NOT NULL) m
GROUP BY 1 ORDER BY 1;

CREATE TABLE parted (id int, k int) PARTITION BY RANGE (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (5000);
CREATE TABLE parted_2 (k int, id int);
ALTER TABLE parted ATTACH PARTITION parted_2 DEFAULT;
INSERT INTO parted SELECT i, random() * 1000 FROM generate_series(1, 10000) i;
ANALYZE parted;
CREATE TABLE sparse AS
  SELECT id, CASE WHEN id > 4500 THEN id END AS k FROM generate_series(1, 5000) id;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM t WHERE id % 2 = 0;
CREATE VIEW probing WITH (security_barrier) AS SELECT * FROM t WHERE stored('k', 50) @> k;

-- PROBE stands for a clause that half of the rows pass.
SELECT name, compare(replace(query, 'PROBE', $$stored('k', 50) @> k$$)) FROM (VALUES
  ('all columns', $$SELECT * FROM t WHERE PROBE$$),
  ('whole row', $$SELECT t FROM t WHERE PROBE$$),
  ('no columns', $$SELECT count(*) FROM t WHERE PROBE$$),
  ('two probes', $$SELECT id FROM t WHERE PROBE AND NOT stored('s', 2) @> s$$),
  ('NULL filter', $$SELECT id FROM t WHERE (SELECT NULL::bloom) @> k$$),
  ('NOT NULL filter', $$SELECT id FROM t WHERE NOT (SELECT NULL::bloom) @> k$$),
  ('NULL filter passes', $$SELECT id FROM t WHERE (NULL::bloom @> k) IS NOT FALSE$$),
  ('wrong kind', $$SELECT id FROM t WHERE stored('s', 50) @> k$$),
  ('wrong kind of row', $$SELECT id FROM t WHERE stored('(k, s)', 50) @> (s, k)$$),
  ('wrong kind, NULL keys', $$SELECT id FROM sparse WHERE NOT stored('s', 2) @> k$$),
  ('failing filter', $$SELECT id FROM t WHERE (SELECT f FROM filters) @> k$$),
  ('failing filter, unused', $$SELECT id FROM t WHERE id + 0 < 0
      AND (SELECT f FROM filters) @> k$$),
  ('failing clause before', $$SELECT id FROM t WHERE (1 / (2501 / id))::bool AND PROBE$$),
  ('failing clause after', $$SELECT id FROM t WHERE PROBE AND 1 / (2501 / id) + 1 > 0$$),
  ('failing output', $$SELECT 1 / (2501 / id) FROM t WHERE PROBE$$),
  ('failure past LIMIT', $$SELECT 1 / (200 / id) FROM t WHERE PROBE LIMIT 60$$),
  ('failing key', $$SELECT id FROM t WHERE stored('k', 50) @> (1 / (2501 / id))$$),
  ('volatile key', $$SELECT id FROM t WHERE stored('k', 50) @> nextval('calls') LIMIT 99$$),
  ('volatile filter', $$SELECT id FROM t WHERE bloom_add(NULL, nextval('calls')) @> id$$),
  ('volatile before', $$SELECT id FROM t WHERE nextval('calls') > 9 AND PROBE LIMIT 300$$),
  ('volatile after', $$SELECT id FROM t WHERE PROBE AND nextval('calls') % 3 > 0 LIMIT 300$$),
  ('volatile OR', $$SELECT id FROM t WHERE PROBE OR nextval('calls') % 3 > 0 LIMIT 300$$),
  ('array key', $$SELECT id FROM t WHERE stored('a', 50) @> a$$),
  ('system column', $$SELECT id FROM t WHERE bloom_add(NULL, '(0,1)'::tid) @> ctid$$),
  ('rescan with other filters', $$SELECT (SELECT sum(id) FROM t WHERE f @> k)
      FROM filters WHERE name = 'k'$$),
  ('rescan within a page', $$SELECT id FROM filters, LATERAL (
      SELECT id FROM t WHERE f @> k LIMIT share + 40) l WHERE name = 'k'$$),
  ('rescan into a wrong kind', $$SELECT (SELECT sum(id) FROM t WHERE f @> k) FROM
      (VALUES (stored('k', 2)), (NULL), (stored('k', 50)), (stored('s', 2))) v (f)$$),
  ('joins', $$SELECT a.id, b.id FROM (SELECT * FROM t WHERE PROBE) a
      FULL JOIN (SELECT * FROM t WHERE PROBE) b ON a.id = b.k$$),
  ('partitions', $$SELECT tableoid, * FROM parted WHERE PROBE$$),
  ('small table', $$SELECT * FROM small WHERE PROBE$$),
  ('sample', $$SELECT id FROM t TABLESAMPLE bernoulli (50) REPEATABLE (1) WHERE PROBE$$),
  ('outside a barrier', $$SELECT id FROM barrier WHERE PROBE$$),
  ('inside a barrier', $$SELECT id FROM probing WHERE nextval('calls') > 9$$),
  ('FOR UPDATE', $$SELECT id FROM t WHERE PROBE FOR UPDATE$$),
  ('FOR SHARE, outside', $$SELECT k, (SELECT count(*) FROM t WHERE PROBE) FROM small FOR SHARE$$),
  ('INSERT', $$INSERT INTO parted SELECT id, k FROM parted WHERE PROBE RETURNING *$$),
  ('UPDATE', $$UPDATE parted SET k = k + 1 WHERE PROBE RETURNING *$$),
  ('DELETE', $$DELETE FROM parted WHERE PROBE RETURNING *$$),
  ('beside a DELETE', $$WITH d AS (DELETE FROM parted RETURNING id)
      SELECT id FROM d WHERE id = 1 UNION ALL SELECT id FROM parted WHERE PROBE$$)
) cases (name, query);

-- A partition without an index does not cost the others theirs, at any depth.
CREATE TABLE indexed (id int PRIMARY KEY, k int);
CREATE TABLE unindexed (id int NOT NULL, k int);
CREATE TABLE split (LIKE unindexed) PARTITION BY RANGE (id);
ALTER TABLE split ATTACH PARTITION indexed FOR VALUES FROM (0) TO (60000);
ALTER TABLE split ATTACH PARTITION unindexed DEFAULT;
INSERT INTO split SELECT i, i % 1000 FROM generate_series(1, 64000) i;
CREATE TABLE few (id int) PARTITION BY RANGE (id);
CREATE TABLE few_1 PARTITION OF few FOR VALUES FROM (0) TO (60000);
CREATE TABLE few_2 PARTITION OF few DEFAULT;
INSERT INTO few VALUES (75), (30075), (62075);
ANALYZE split, few;
CREATE VIEW joined AS
SELECT name, compare(query), explained(query, true) ~ 'Index Scan using indexed_pkey' AS by_index
FROM (VALUES
  ('join', 'few JOIN split USING (id)'),
  ('lateral', 'few, LATERAL (SELECT k, few.id + split.id FROM split WHERE id = few.id) s'),
  ('UNION ALL', 'few JOIN (TABLE indexed UNION ALL TABLE unindexed) u USING (id)'),
  ('no join', 'split')
) cases (name, tables),
format($$SELECT * FROM %s WHERE NOT stored('k', 50) @> k$$, tables) query;
TABLE joined;
SET enable_partitionwise_join = on;
TABLE joined;
RESET enable_partitionwise_join;

ALTER TABLE split DETACH PARTITION unindexed;
CREATE TABLE nested PARTITION OF split DEFAULT PARTITION BY RANGE (id);
CREATE TABLE nested_rest PARTITION OF nested FOR VALUES FROM (70000) TO (MAXVALUE);
ALTER TABLE nested ATTACH PARTITION unindexed DEFAULT;
ANALYZE split;
TABLE joined;

-- Row security.
CREATE ROLE regress_bloom_reader;
GRANT USAGE ON SCHEMA scan TO regress_bloom_reader;
GRANT ALL ON t, filters, calls TO regress_bloom_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON t USING (id % 2 = 0);
SET ROLE regress_bloom_reader;
SELECT compare($$SELECT id FROM t WHERE stored('k', 50) @> k$$);
RESET ROLE;
DROP OWNED BY regress_bloom_reader;
DROP ROLE regress_bloom_reader;

-- WHERE CURRENT OF hits the row last fetched, and the cursor keeps its snapshot.
\set probe 'stored(''k'', 50) @> k'
SELECT count(*) AS passing FROM parted WHERE (:probe) IS TRUE \gset
BEGIN;
DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT id FROM parted WHERE :probe;
FETCH ABSOLUTE 3000 FROM c \gset
DELETE FROM parted WHERE CURRENT OF c RETURNING id = :id;
FETCH RELATIVE -1500 FROM c \gset
UPDATE parted SET k = k WHERE CURRENT OF c RETURNING id = :id;
COMMIT;
MOVE ABSOLUTE 0 IN c;
MOVE ALL IN c;
SELECT :ROW_COUNT = :passing;
CLOSE c;

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
  RETURN plan -> 0;
END $$;

-- Most rows never reach the function, yet EXPLAIN and the statistics count them.
BEGIN;
SET LOCAL track_functions = 'all';
SELECT pg_stat_get_xact_tuples_returned('parted_1'::regclass) AS returned \gset
SELECT plan ->> 'Custom Plan Provider',
       (plan -> 'Actual Rows')::numeric::int + (plan -> 'Rows Removed by Filter')::int
FROM jsonb_extract_path(plan_of('SELECT FROM parted_1 WHERE ' || :'probe'), 'Plan') plan;
SELECT pg_stat_get_xact_tuples_returned('parted_1'::regclass) - :returned,
       pg_stat_get_xact_function_calls('bloom_contains'::regproc) < 500;
SET LOCAL pg_bloom.enable_scan = off;
SELECT plan_of('SELECT FROM parted_1 WHERE ' || :'probe') #>> '{Plan,Node Type}';
ROLLBACK;

-- A generic plan takes its filter as a parameter.
SET plan_cache_mode = force_generic_plan;
PREPARE prepared (bloom) AS
  SELECT sum(id) IS NOT DISTINCT FROM (SELECT sum(id) FILTER (WHERE $1 @> k) FROM t)
  FROM t WHERE $1 @> k;
SELECT plan_of('EXECUTE prepared(NULL)')::text ~ 'BloomScan';
EXECUTE prepared(stored('k', 50));
EXECUTE prepared(NULL);
EXECUTE prepared(stored('k', 2));
RESET plan_cache_mode;

BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT compare('SELECT id FROM t WHERE ' || :'probe');
COMMIT;

-- Compiled expressions, where the server has them.
SET jit = on;
SET jit_above_cost = 0;
SELECT compare($$SELECT id + 1, added FROM t
  WHERE id > 9 AND (stored('(k, s)', 50) @> (k, s) OR k IN (TABLE small))$$);
SELECT compare('SELECT sum(id), sum(k) FROM parted WHERE ' || :'probe');
SET jit = off;

-- Workers.  A loop over rows would not use them, so the results go to tables.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
CREATE FUNCTION compare_parallel(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  same boolean;
  plan jsonb;
BEGIN
  SET LOCAL pg_bloom.enable_scan = off;
  EXECUTE 'CREATE TABLE wanted AS ' || query;
  SET LOCAL pg_bloom.enable_scan = on;
  plan := plan_of('CREATE TABLE got AS ' || query);
  same := (TABLE wanted) = (TABLE got);
  DROP TABLE wanted, got;
  RETURN concat_ws(' ', same AND same_plan(query), plan @? '$.**."Workers Launched" ? (@ > 0)',
    plan @? '$.** ? (@."Custom Plan Provider" == "BloomScan" && @."Parallel Aware" == true)');
END $$;
SELECT compare_parallel('SELECT array_agg(id ORDER BY id) FROM ' || query) FROM (VALUES
  ($$t WHERE stored('s', 50) @> s$$),
  ($$t WHERE NOT (SELECT f FROM filters WHERE name = 'v' AND share = 50) @> v$$),
  ($$parted WHERE (SELECT bloom_duplicates_agg((k, k)) FROM t) @> (k, k)$$)
) v (query);

-- A rescan of the Gather starts the shared scan again.
SET enable_material = off;
SELECT compare_parallel($$SELECT array_agg(total ORDER BY i) FROM (VALUES (1), (2), (3)) v (i)
  LEFT JOIN (SELECT sum(id) FROM parted_1 WHERE stored('k', 50) @> k) s (total) ON true$$);

-- The first query of a session gets the scan: nothing is preloaded.
\c
SELECT scan.plan_of('SELECT FROM scan.parted_1 WHERE (SELECT NULL::bloom) @> k')
  #>> '{Plan,Custom Plan Provider}';

SET client_min_messages = warning;
DROP SCHEMA scan CASCADE;
