-- bloom_duplicates_agg() holds every repeated key, and little else.
\pset format unaligned
\pset tuples_only on
SET jit = off;

-- No rows and no repeats give an empty filter.
SELECT bloom_duplicates_agg(1, 0.001) = bloom_empty(0.001) WHERE false;
SELECT bloom_count(f), f @> 1 FROM (
  SELECT bloom_duplicates_agg(i) FROM generate_series(1, 1000) i) a (f);

-- NULL is a key, and equal values repeat each other.
SELECT keys, f @> NULL::numeric, f @> 5.0
FROM (VALUES ('{NULL}'::numeric[]), ('{NULL,NULL}'), ('{NULL,5}'), ('{5,5.00,NULL}')) v (keys),
LATERAL (SELECT bloom_duplicates_agg(k) FROM unnest(keys) k) a (f);
SELECT f @> (1, NULL::int), f @> (NULL::int, 1) FROM (
  SELECT bloom_duplicates_agg((a, b)) FROM (VALUES (1, NULL), (NULL, 1), (1, NULL)) v (a, b)
) a (f);

-- A filter without repeats still knows its kind.
\set VERBOSITY sqlstate
SELECT bloom_duplicates_agg(1) @> 'one';

-- The options are checked.
SELECT bloom_duplicates_agg(1, 0.5);
SELECT bloom_duplicates_agg(1, 0.01, -1);

SELECT k, bloom_duplicates_agg(k) OVER (ORDER BY n) @> k
FROM unnest('{1,2,1,3,2}'::int[]) WITH ORDINALITY u (k, n);

-- Each hundredth key of the first half is also in the second.
CREATE TABLE t (half int, k bigint) PARTITION BY LIST (half);
CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1);
CREATE TABLE t_2 PARTITION OF t FOR VALUES IN (2);
INSERT INTO t SELECT 1, nullif(i, 100) FROM generate_series(1, 100000) i;
INSERT INTO t SELECT 2, CASE WHEN k % 100 <> 0 THEN -k ELSE k END FROM t_1;
ANALYZE t;
CREATE TABLE repeats AS SELECT k FROM t GROUP BY k HAVING count(*) > 1;
SELECT count(*), count(k) FROM repeats;

SET max_parallel_workers_per_gather = 0;
SET work_mem = '64MB';
SELECT bloom_duplicates_agg(k) AS f FROM t \gset
SELECT bool_and(:'f'::bloom @> k) FROM repeats;
SELECT avg((:'f'::bloom @> k)::int) < 0.0013 FROM t WHERE k % 100 <> 0;
SELECT (bloom_info(:'f')).bytes < 2500, bloom_cardinality(:'f') BETWEEN 950 AND 1050;
SELECT avg((f @> k)::int) < 0.0003
FROM t, (SELECT bloom_duplicates_agg(k, 0.0001) FROM t) a (f) WHERE k % 100 <> 0;

-- A key takes room once, however often it repeats.
SELECT (bloom_info(bloom_duplicates_agg(half))).bytes < 200 FROM t;

-- The capacity changes nothing, even if it is too small.
SELECT bloom_duplicates_agg(k, 0.001, 200000) = :'f', bloom_duplicates_agg(k, 0.001, 10) = :'f'
FROM t;

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE plan jsonb;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) ' || query INTO plan;
  RETURN plan;
END $$;

-- Nor does spilling, which the first try shows to happen.
SET work_mem = '64kB';
SET temp_file_limit = 0;
SELECT bloom_duplicates_agg(k) = :'f' FROM t;
RESET temp_file_limit;
SELECT bloom_duplicates_agg(k) = :'f' FROM t;

-- Nor do workers.  Without parallel scans, each half goes whole to one of them.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET parallel_leader_participation = off;
ALTER TABLE t_1 SET (parallel_workers = 0);
ALTER TABLE t_2 SET (parallel_workers = 0);
SELECT plan @? '$.** ? (@."Custom Plan Provider" == "BloomBuild" && @."Parallel Aware" == true)',
       plan @? '$.**."Workers Launched" ? (@ > 0)'
FROM plan_of('SELECT bloom_duplicates_agg(k) FROM t') plan;
SELECT bloom_duplicates_agg(k) = :'f', bloom_duplicates_agg(k, 0.001, 200000) = :'f' FROM t;

-- The rest is about the server's Agg node.
SET pg_bloom.enable_scan = off;
SELECT plan @? '$.**."Partial Mode" ? (@ == "Partial")', plan @? '$.**."Workers Launched" ? (@ > 0)'
FROM unnest('{k,"k, 0.01, 200000","(k, k)"}'::text[]) arguments,
     plan_of(format('SELECT bloom_duplicates_agg(%s) FROM t', arguments)) plan;
SELECT bloom_duplicates_agg(k) = :'f', bloom_duplicates_agg(k, 0.001, 200000) = :'f' FROM t;
SET work_mem = '64MB';
SELECT bloom_duplicates_agg(k) = :'f' FROM t;
SELECT bloom_duplicates_agg((k, k)) AS pairs FROM t \gset
SELECT bool_and(:'pairs'::bloom @> (k, k)) FROM repeats;

-- Partial aggregates by partition are certain to part a key's rows.  Their
-- states are small or large, on either side.
SET max_parallel_workers_per_gather = 0;
SET enable_partitionwise_aggregate = on;
SELECT plan_of('SELECT bloom_duplicates_agg(k) FROM t') @? '$.**."Partial Mode" ? (@ == "Partial")';
SELECT bloom_duplicates_agg(k) = :'f',
       bloom_duplicates_agg(k) FILTER (WHERE half = 1 OR coalesce(k, 1) > 0) = :'f',
       bloom_duplicates_agg(k) FILTER (WHERE half = 2 OR coalesce(k % 100, 0) = 0) = :'f',
       bloom_duplicates_agg(k) FILTER (WHERE coalesce(k % 100, 0) = 0) = :'f'
FROM t;
RESET enable_partitionwise_aggregate;

-- Groups: sorted, hashed and spilling, then with workers.
SELECT bloom_count(bloom_duplicates_agg(k)) FROM t GROUP BY ROLLUP (half) ORDER BY half;
CREATE VIEW grouped AS
  SELECT count(*) AS groups, bool_and(f @> k) AS found, sum(bloom_count(f)) AS repeats
  FROM (SELECT abs(k) / 100 * 100, bloom_duplicates_agg(k) FROM t GROUP BY 1) g (k, f)
  WHERE bloom_count(f) > 0;
SET work_mem = '64kB';
SET enable_hashagg = off;
TABLE grouped;
RESET enable_hashagg;
SET enable_sort = off;
TABLE grouped;
SET max_parallel_workers_per_gather = 2;
TABLE grouped;

DROP VIEW grouped;
DROP TABLE t, repeats;
DROP FUNCTION plan_of;
