-- Filters that a CTE or a subquery computes are not copied for each row that probes them.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA computed;
SET search_path = computed, public;
SET jit = off;
SET max_parallel_workers_per_gather = 0;

CREATE TABLE t AS SELECT i AS k, i % 4 AS g FROM generate_series(1, 6000) i;
CREATE TABLE groups (g int PRIMARY KEY, k int);
INSERT INTO groups SELECT i, i * 5 FROM generate_series(0, 999) i;

-- Four filters of 120 kB.  The reference queries read them from a table.
CREATE VIEW filters AS SELECT g, bloom_agg(k, 0.01, 90000) AS f FROM t WHERE k % 5 = 0 GROUP BY g;
CREATE TABLE stored AS TABLE filters;
ANALYZE t, groups, stored;

CREATE FUNCTION run(query text, OUT result text, OUT plan jsonb) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT md5(string_agg(q::text, '''' ORDER BY q::text)) FROM (%s) q', query) INTO result;
  EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT json) ' || query INTO plan;
END $$;

-- The filters do not fit in work_mem, so rereading them shows as temporary blocks.
CREATE FUNCTION compare(query text, OUT same boolean, OUT held boolean, OUT linear boolean)
BEGIN ATOMIC
  SELECT ours.result = reference.result, ours.plan::text ~ 'BloomHold',
         (ours.plan #> '{0,Plan,Temp Read Blocks}')::int < 1000
  FROM run('WITH x AS MATERIALIZED (TABLE filters) ' || query) ours,
       run('WITH x AS NOT MATERIALIZED (TABLE stored) ' || query) reference;
END;
SET work_mem = '64kB';
SET temp_file_limit = '8MB';

CREATE TABLE cases (name text, query text);
COPY cases FROM stdin (DELIMITER '#');
join#SELECT x.g, k FROM t, x WHERE x.f @> k
join by group#SELECT k FROM t JOIN x USING (g) WHERE x.f @> k
left join#SELECT k, x.g FROM t LEFT JOIN x ON x.f @> k
three tables#SELECT t.k, x.g FROM t, x, groups WHERE x.g = groups.g AND groups.g = t.g AND x.f @> (t.k + groups.k)
in an aggregate#SELECT g, count(*) FILTER (WHERE x.f @> k) FROM t JOIN x USING (g) GROUP BY g
NOT EXISTS#SELECT k FROM t WHERE NOT EXISTS (SELECT FROM x WHERE x.f @> k)
subplan#SELECT k, (SELECT min(g) FROM x WHERE x.f @> k) FROM t
subplan that stops early#SELECT k FROM t WHERE k = 1 OR EXISTS (SELECT FROM x WHERE x.f @> k)
subplan with a gate#SELECT k, (SELECT min(g) FROM x WHERE x.f @> k AND k > 9) FROM t
also measured#SELECT k, bloom_count(x.f) FROM t LEFT JOIN x ON x.f @> k
\.
SELECT name, c.* FROM cases, compare(query) c;

SET enable_hashjoin = off;
SELECT name, c.* FROM cases, compare(query) c WHERE (same AND linear) IS NOT TRUE;
RESET enable_hashjoin;

-- A subquery in place of the CTE.
SELECT name, ours.result = reference.result, (ours.plan #> '{0,Plan,Temp Read Blocks}')::int < 1000
FROM cases, run('WITH x AS NOT MATERIALIZED (TABLE filters) ' || query) ours,
     run('WITH x AS NOT MATERIALIZED (TABLE stored) ' || query) reference
WHERE name IN ('join', 'left join', 'NOT EXISTS', 'also measured');

-- Filters that leave the query are whole, and outlast it.
CREATE TABLE selected AS WITH x AS MATERIALIZED (TABLE filters)
SELECT k, x.f, to_jsonb(x) AS whole_row FROM t LEFT JOIN x ON x.f @> k WHERE k <= 10;
SELECT k, selected.f = stored.f, (whole_row ->> 'f')::bloom = stored.f
FROM selected JOIN stored ON g = k % 4 WHERE selected.f IS NOT NULL ORDER BY k;

-- A CTE that depends on the outer row is computed anew, and its old filters are freed.
-- Nothing may remember them, as a Memoize node would its keys.
CREATE VIEW rescanned AS
SELECT i, (WITH x AS MATERIALIZED (
             SELECT bloom_agg(k, 0.01, 9000) AS f, 0 AS zero FROM t WHERE k % i = 0)
           SELECT count(groups.g)
           FROM x CROSS JOIN t LEFT JOIN groups ON groups.g = t.g + x.zero AND x.f @> groups.k) AS passing,
       (SELECT count(*) FROM t JOIN groups USING (g) WHERE groups.k > 0 AND groups.k % i = 0) AS wanted
FROM generate_series(2, 6) i;
SET work_mem = '4MB';
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET enable_material = off;
TABLE rescanned;
SELECT plan::text ~ 'BloomHold', plan @? '$.**."Cache Key" ? (@ like_regex "x.f")' FROM run('TABLE rescanned');
RESET enable_hashjoin;
RESET enable_mergejoin;
RESET enable_material;

-- Filters that do not fit in the cache are reread, with the same results.
DELETE FROM t WHERE k > 200;
TRUNCATE stored;
INSERT INTO stored TABLE filters;
RESET temp_file_limit;
SET pg_bloom.cache_size = '200kB';
SELECT count(*), every(same), bool_or(held) FROM cases, compare(query);

DROP SCHEMA computed CASCADE;
