-- Statements use the bloom_filter index as they are, and EXPLAIN says how.
SET client_min_messages = warning;
CREATE SCHEMA index_plans;
SET search_path = index_plans, public;
\set ECHO none
\i test/data/compare.sql
\i test/data/index_checks.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on
CREATE TABLE t (id int, k int, g int, v text) PARTITION BY RANGE (id);
CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (40000);
CREATE TABLE t2 PARTITION OF t FOR VALUES FROM (40000) TO (80000);
CREATE TABLE t3 PARTITION OF t DEFAULT;
INSERT INTO t SELECT n, nullif(2 * n, 14), n % 3, 'V' || n FROM generate_series(0, 119999) n;
CREATE INDEX t_btree ON t (k);
CREATE INDEX t_filter ON t USING bloom_filter (k) WITH (fpp = 1e-6);

-- Ten of its keys are old, all in t1, and each comes twice.
CREATE TABLE s AS SELECT 200000 + n AS id, (CASE WHEN n <= 20 THEN n / 2 * 100 ELSE (239 * n) | 1 END)::bigint AS k,
    0 AS g, 'v' || n * 300 AS v FROM generate_series(2, 1000) n;
INSERT INTO s VALUES (300000, NULL);
CREATE TABLE old AS SELECT k FROM t WHERE id % 5 = 0;
ANALYZE t, s, old;

-- Whether the result is right, and how each table was read. Undone rows leave their keys behind.
CREATE FUNCTION report(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    verdict text := compare(statement, 'on');
    plan text;
BEGIN
    REINDEX TABLE t2; REINDEX TABLE t3;
    plan := analyzed_plan(statement, 'on');
    REINDEX TABLE t2; REINDEX TABLE t3;
    RETURN CASE WHEN verdict ~ '^(WRONG|error|only)' THEN verdict ELSE (
        SELECT coalesce(string_agg(way[1], ', '), 'no index')
        FROM regexp_matches(plan, 'Access: ([^\n]*)', 'g') way) END;
END $$;

SELECT report($$SELECT id FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);
SELECT report($$SELECT s.id, t.v FROM s LEFT JOIN t USING (k) ORDER BY s.id$$);
SELECT report($$SELECT count(*) FROM s JOIN t ON s.k = t.k AND s.g = t.g WHERE t.id > 150$$);
SELECT report($$SELECT id FROM s WHERE k NOT IN (SELECT k FROM t WHERE k IS NOT NULL)$$);
SELECT report($$INSERT INTO t SELECT * FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);
SELECT report($$DELETE FROM t USING s WHERE t.k = s.k$$);
SELECT report($$UPDATE t SET id = t.id + 50000 FROM s WHERE t.k = s.k$$);
SELECT report($$MERGE INTO t USING (SELECT DISTINCT ON (k) * FROM s ORDER BY k, id) s ON t.k = s.k
    WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.k)$$);

-- A batch may come as a parameter.
SELECT report(format('SELECT b.k FROM unnest(%L::bigint[]) b (k) WHERE NOT EXISTS (SELECT FROM t WHERE t.k = b.k)',
    (SELECT array_agg(k) FROM s)));
SELECT report(format('SELECT t.v FROM (VALUES %s) b (k) JOIN t USING (k)',
    (SELECT string_agg('(' || k || ')', ', ') FROM s)));

-- A side that can be read only once goes through a tap. EXCEPT also looks for the NULL.
SET enable_nestloop = off;
SET enable_mergejoin = off;
SET max_parallel_workers_per_gather = 0;
SELECT report($$SELECT id FROM s WHERE tick() AND NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);
SELECT report($$SELECT t.id FROM t JOIN generate_series(-20, 20) n ON t.k = n * 2$$);
SELECT report($$SELECT k::int FROM s EXCEPT SELECT k FROM t$$);
RESET enable_nestloop;
RESET enable_mergejoin;

-- Keys that pass work_mem are put to the indexes in chunks.
SET work_mem = '64kB';
SELECT report($$SELECT a.id FROM (TABLE s UNION ALL TABLE s UNION ALL TABLE s) a JOIN t USING (k)$$);
RESET work_mem;
RESET max_parallel_workers_per_gather;

-- With many candidates, the tables are scanned as if they had no such index.
SELECT report($$SELECT count(*) FROM old WHERE NOT EXISTS (SELECT FROM t WHERE t.k = old.k)$$) ~ '^(no index|scan, scan, scan)$';

-- On tables this small, newer servers expect their own lookups to cost next to nothing.
SET random_page_cost = 10;
SET max_parallel_workers_per_gather = 0;
SELECT report(format('SELECT v FROM t WHERE k = ANY (%L)',
    (SELECT array_agg(n) || 2 FROM generate_series(1, 239999, 80) n)));
SELECT report($$SELECT v FROM t WHERE k = ANY (ARRAY(SELECT k FROM s))$$) !~ 'WRONG|error|scan';
RESET random_page_cost;
RESET max_parallel_workers_per_gather;

-- A choice that runs again must not restart a scan that a Materialize has read in part.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SELECT n, (SELECT count(*) FROM (SELECT FROM t2 JOIN t1 ON t1.g >= t2.g WHERE t1.k IN (2, 4, 6) LIMIT n) x)
FROM unnest('{2,1000000}'::int[]) n;
RESET parallel_setup_cost;
RESET parallel_tuple_cost;

-- No choice computes a value before its guard, or stands where its parent must go back.
SET pg_bloom.accelerate = always;
SET plan_cache_mode = force_generic_plan;
PREPARE guarded(text) AS SELECT count(*) FROM t WHERE $1 ~ '^\d+$' AND k = $1::int;
EXECUTE guarded('x');
RESET plan_cache_mode;
SET enable_material = off;
SELECT count(*) FROM (SELECT * FROM t1 WHERE k = 2) a FULL JOIN (SELECT * FROM t2 WHERE k = 80000) b ON true;
RESET enable_material;
BEGIN;
SET LOCAL cursor_tuple_fraction = 1;
DECLARE c CURSOR FOR SELECT v FROM t1 WHERE k = 2;
FETCH c;
UPDATE t1 SET v = v WHERE CURRENT OF c RETURNING k;
ROLLBACK;
RESET pg_bloom.accelerate;

-- The statement that opens such an index has loaded the library in time to use it.
\connect -
SET search_path = index_plans, public;
SELECT accesses(plan_of($$SELECT id FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$));
\connect -
SET search_path = index_plans, public;
SELECT accesses(plan_of($$SELECT * FROM (SELECT *, row_number() OVER (PARTITION BY k) AS n FROM s) s
    WHERE n < 5 AND NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$));
\connect -
SET search_path = index_plans, public;
SET enable_sort = off;
SET max_parallel_workers_per_gather = 0;
SELECT accesses(plan_of($$SELECT k::int FROM s EXCEPT SELECT k FROM t$$));
RESET enable_sort;
RESET max_parallel_workers_per_gather;

-- Without a btree, a table is skipped or scanned.
DROP INDEX t_btree;
SELECT report($$SELECT id FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);
SELECT report($$SELECT v FROM t WHERE k = 100000$$);
SELECT report($$SELECT v FROM t WHERE k IN (-1, 200000, NULL) LIMIT 1$$);
SELECT report($$SELECT v FROM t WHERE k = (SELECT max(k) FROM s)$$);
SELECT report($$DELETE FROM t WHERE 10 = k AND g = 2$$);
SELECT report($$SELECT v FROM t WHERE k <> ALL ('{1,2}') AND k > 239990$$);
SELECT compare($$SELECT n, (SELECT v FROM t WHERE k = n * 20000) FROM generate_series(-2, 7) n$$, 'on');
SELECT analyzed_plan($$SELECT k FROM s WHERE id < 0 OR EXISTS (SELECT FROM t1 WHERE t1.k = s.k::int)$$, 'on') ~ 'hashed SubPlan';
SELECT (plan -> 'Shared Hit Blocks')::int + (plan -> 'Shared Read Blocks')::int AS pages
FROM plan_of($$SELECT FROM t1 WHERE k = -1$$), plan_of($$SELECT FROM t1 WHERE k = -2$$) plan;

-- No worker starts for an absent key, and all do for one that is in each table.
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT analyzed_plan($$SELECT count(*) FROM t WHERE k = -1$$, 'on') ~ 'Workers Launched';
SELECT analyzed_plan($$SELECT count(*) FROM t WHERE k IN (2, 100000, 180000)$$, 'on') ~ 'Workers Launched';
SELECT compare($$SELECT count(*), max(v) FROM t WHERE k IN (2, 100000, 180000)$$, 'on');
RESET parallel_setup_cost;
RESET min_parallel_table_scan_size;

SET plan_cache_mode = force_generic_plan;
PREPARE lookup(int) AS SELECT v FROM t WHERE k = $1;
EXECUTE lookup(-1);
INSERT INTO t VALUES (1, -1, 0, 'new');
EXECUTE lookup(-1);
EXECUTE lookup(NULL);
SELECT accesses(plan_of('EXECUTE lookup(-2)'));
RESET plan_cache_mode;

BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT v FROM t1 WHERE k IN (2, 4, 6);
FETCH 3 FROM c;
FETCH BACKWARD 1 FROM c;
UPDATE t1 SET v = 'changed' WHERE CURRENT OF c RETURNING k;
ROLLBACK;

-- An index serves only the statements whose rows and comparison it covers.
DROP INDEX t_filter;
CREATE INDEX ON t1 USING bloom_filter (lower(v), g);
CREATE INDEX ON t2 USING bloom_filter (k) WHERE g = 0;
SELECT report($$SELECT id FROM t1 WHERE g = 1 AND lower(v) = 'v2'$$);
SELECT report($$SELECT id FROM t1 WHERE g IN (1, 2) AND lower(v) = 'v2'$$);
SELECT report($$SELECT id FROM t1 WHERE lower(v) = 'v2'$$);
SELECT report($$SELECT id FROM t1 WHERE g = 2 AND v = 'V2'$$);
SELECT report($$SELECT id FROM t2 WHERE k = 80002 AND g = 0$$);
SELECT report($$SELECT id FROM t2 WHERE k = 80002$$);
SELECT compare($$SELECT s.id FROM s JOIN t ON lower(t.v) = s.v AND t.g = s.g$$);

SET pg_bloom.accelerate = off;
SELECT accesses(plan_of($$SELECT id FROM t2 WHERE k = 1 AND g = 0$$));

SET client_min_messages = warning;
DROP SCHEMA index_plans CASCADE;
