-- The statements that loaders and data tests send get a filter under the default setting.
SET client_min_messages = warning;
CREATE SCHEMA shapes;
SET search_path = shapes, public;
\set ECHO none
\i test/data/compare.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS
SELECT md5((n - (n % 100 = 0)::int)::text) AS k, (n - (n % 100 = 0)::int) % 7 AS k2, 'v' AS v,
    n AS ts, n AS id, nullif(n % 10 = 3, false)::int AS valid_to
FROM generate_series(1, 70000) n;
ANALYZE t;
CREATE TEMP TABLE batch AS
SELECT CASE WHEN id % 4 = 1 THEN k ELSE 'new ' || id END AS k, k2, 'w' AS v, ts + id % 3 - 1 AS ts,
    -id AS id, valid_to
FROM t WHERE id <= 600;

CREATE TABLE shapes (name text, statement text);
INSERT INTO shapes VALUES
('NOT EXISTS', $$INSERT INTO t SELECT * FROM batch s WHERE NOT EXISTS (SELECT FROM t WHERE s.k = t.k)$$),
('LEFT JOIN', $$INSERT INTO t SELECT s.* FROM batch s LEFT JOIN t USING (k, k2) WHERE t.k IS NULL$$),
('NOT IN', $$INSERT INTO t SELECT * FROM batch WHERE k NOT IN (SELECT k FROM t WHERE valid_to IS NULL)$$),
('IN', $$SELECT * FROM batch WHERE k IN (SELECT k FROM t)$$),
('an expression', $$SELECT t.id FROM batch s JOIN t ON lower(trim(s.k)) = lower(trim(t.k))$$),
('int with bigint', $$SELECT t.id FROM batch s JOIN t ON s.ts::bigint = t.id$$),
('EXCEPT', $$SELECT k FROM batch EXCEPT SELECT k FROM t$$),
('INTERSECT', $$SELECT k, k2 FROM t INTERSECT SELECT k, k2 FROM batch$$),
('the latest row of each key', $$SELECT s.id, last.id AS other FROM batch s JOIN (
    SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM t) last USING (k) WHERE n = 1$$),
('DELETE IN', $$DELETE FROM t WHERE (k, k2) IN (SELECT DISTINCT k, k2 FROM batch)$$),
('DELETE EXISTS', $$DELETE FROM t WHERE EXISTS (SELECT FROM batch s WHERE t.k = s.k AND t.k2 = s.k2)$$),
('UPDATE FROM', $$UPDATE t SET valid_to = s.ts FROM batch s WHERE s.k::text = t.k::text AND t.valid_to IS NULL$$),
('MERGE', $$MERGE INTO t USING batch s ON s.k = t.k AND s.k2 = t.k2
    WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.k2, s.v)$$),
('update and insert in one', $$WITH writes AS (SELECT k, v, ts FROM (
        SELECT *, row_number() OVER (PARTITION BY k ORDER BY ts DESC, id) AS n FROM batch) d WHERE n = 1),
    changed AS (UPDATE t SET v = s.v FROM writes s WHERE t.k = s.k AND t.ts < s.ts)
    INSERT INTO t (k, v, ts) SELECT * FROM writes s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$),

('a unique test', $$SELECT count(*) FROM (
    SELECT k FROM t WHERE k IS NOT NULL GROUP BY k HAVING count(*) > 1) failures$$),
('a unique test that passes', $$SELECT id FROM t GROUP BY id HAVING count(*) > 1$$),
('several columns', $$WITH e AS (SELECT k, k2 FROM t GROUP BY k, k2 HAVING count(*) > 1) SELECT * FROM e$$),
('the condition outside', $$WITH f AS (SELECT count(*) AS n FROM t GROUP BY k) SELECT count(*) FROM f WHERE n > 1$$),
('in a subquery', $$SELECT sum((k IN (SELECT k FROM t GROUP BY k HAVING count(k) > 1))::int) FROM t$$),
('other aggregates', $$SELECT k, max(id), array_agg(ts ORDER BY ts) FROM t GROUP BY k HAVING count(id) > 1 ORDER BY k$$),
('DELETE by rank', $$DELETE FROM t WHERE id IN (SELECT id FROM (
    SELECT id, row_number() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM t) d WHERE n <> 1)$$),
('a count in a window', $$SELECT id FROM (SELECT id, count(*) OVER (PARTITION BY k) AS n FROM t) d WHERE n > 1$$),
('two windows', $$SELECT * FROM (SELECT id, count(*) OVER (PARTITION BY k) AS n,
    row_number() OVER (PARTITION BY k ORDER BY id) AS place FROM t) d WHERE n > 1$$),
('a self-join', $$DELETE FROM t a USING t b WHERE a.k = b.k AND a.id < b.id$$),

('first rows', $$SELECT k, v FROM (
    SELECT k, v, row_number() OVER (PARTITION BY k ORDER BY (SELECT NULL)) AS n FROM t) d WHERE n = 1$$),
('count(DISTINCT)', $$SELECT count(*) AS n, count(DISTINCT CASE WHEN NOT (k IS NULL) THEN k END) FROM t$$),
('DISTINCT', $$SELECT DISTINCT k, k2, v FROM t$$),
('DISTINCT ON', $$SELECT DISTINCT ON (k) k, k2 FROM t$$),
('UNION', $$SELECT k FROM t UNION SELECT k FROM batch$$);

SELECT name, compare(statement, 'on') FROM shapes;

-- Past work_mem, the plain plans of these would read t again for each row.
SET work_mem = '64kB';
SELECT count(*) FROM batch WHERE k NOT IN (SELECT k FROM t);
SELECT count(*) FROM batch WHERE (k, k2) NOT IN (SELECT k, k2 FROM t);
SELECT use_of_filters(analyzed_plan('SELECT FROM batch WHERE (k, k2) NOT IN (SELECT k, k2 FROM t)', 'on'));
RESET work_mem;

-- Rows from a CTE are worth pruning if they would be sorted.
SET enable_hashjoin = off;
SELECT compare($$WITH s AS (SELECT * FROM batch), old AS (SELECT * FROM t WHERE valid_to IS NULL)
    SELECT s.k FROM s LEFT JOIN old USING (k) WHERE old.k IS NULL OR old.ts < s.ts
    UNION ALL SELECT s.k FROM s JOIN old USING (k) WHERE old.ts < s.ts$$, 'on');
RESET enable_hashjoin;

-- The same on partitions, and with workers wherever they may go.
ALTER TABLE t RENAME TO whole;
CREATE TABLE t (LIKE whole) PARTITION BY RANGE (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (1) TO (30000);
CREATE TABLE t2 PARTITION OF t DEFAULT;
INSERT INTO t TABLE whole;
ANALYZE t;
CREATE TABLE shapes.batch AS TABLE pg_temp.batch;
DROP TABLE pg_temp.batch;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SET max_parallel_workers_per_gather = 2;
SELECT count(*), array_agg(name || ': ' || verdict) FILTER (WHERE verdict <> 'filtered')
FROM shapes, compare(statement, 'on') verdict;
SELECT analyzed_plan(statement, 'on') ~ 'Parallel Custom Scan \(BloomBuild\).*Parallel Custom Scan \(BloomPrune\)'
FROM shapes WHERE name = 'a unique test';

-- In a view, a cached plan and PL/pgSQL. Each run builds its filter anew.
CREATE VIEW new_rows AS SELECT * FROM batch s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k);
SELECT compare('SELECT * FROM new_rows', 'on');
SET plan_cache_mode = force_generic_plan;
PREPARE new_up_to(int) AS SELECT count(*) FROM new_rows WHERE ts <= $1;
CREATE FUNCTION repeated() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN RETURN count(*) FROM (SELECT FROM t GROUP BY k HAVING count(*) > 1) g; END $$;
SELECT compare('EXECUTE new_up_to(100)', 'on');
EXECUTE new_up_to(100);
EXECUTE new_up_to(1000);
SELECT repeated();
INSERT INTO t SELECT * FROM batch WHERE id >= -40;
EXECUTE new_up_to(1000);
SELECT repeated();

DROP SCHEMA shapes CASCADE;
