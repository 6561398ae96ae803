-- A filter gives up where it would not pay, and EXPLAIN says what it did.
SET client_min_messages = warning;
CREATE SCHEMA giving_up;
SET search_path = giving_up, public;
\set ECHO none
\i test/data/compare.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on
SET max_parallel_workers_per_gather = 0;
CREATE TABLE t AS SELECT n AS id, n - (n % 100 = 0)::int AS k, n % 7 AS few, n % 45000 AS twice
FROM generate_series(1, 90000) n;
CREATE TABLE s AS SELECT n * 300 + 1 AS k FROM generate_series(1, 500) n;
CREATE TABLE kinds AS SELECT generate_series(0, 6) AS few;
ANALYZE t, s, kinds;

CREATE FUNCTION report(statement text) RETURNS SETOF text LANGUAGE sql
BEGIN ATOMIC
    SELECT regexp_replace(trim(line), '^-> +| +\(cost.*', '', 'g')
    FROM string_to_table(analyzed_plan(statement, 'on'), E'\n') line
    WHERE line ~ 'Bloom|Keys:|Filter Size|Gave Up|Chosen|Not Checked';
END;

SELECT report($$SELECT k FROM t GROUP BY k HAVING count(*) > 1$$);
SELECT report($$SELECT k FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);

-- With no repeats, the second pass ends after one page.
SELECT report($$SELECT id FROM t GROUP BY id HAVING count(*) > 1$$);

-- Few groups show at once, and pairs only at the end.
SELECT report($$SELECT few FROM t GROUP BY few HAVING count(*) > 1$$);
SELECT compare($$SELECT DISTINCT twice FROM t$$, 'on');
SELECT compare($$SELECT count(DISTINCT few) FROM t$$, 'on');

-- One very common key, such as NULL, is no reason to give up.
SELECT compare($$SELECT DISTINCT nullif(id * (id % 2), 0) FROM t$$, 'on');

-- The first pass has counted the keys, so the table is not read a third time.
SELECT analyzed_plan($$SELECT count(k) - count(DISTINCT k) FROM t$$, 'on') !~ 'Seq Scan';

-- Every row matches. A join that has no choice tries the filter now and then.
SELECT compare($$SELECT id FROM t JOIN kinds USING (few)$$, 'on');
SELECT report($$SELECT id FROM t JOIN (SELECT * FROM kinds WHERE tick() OFFSET 0) k USING (few)$$);

-- The small side is large after all, or so small that the index is better.
CREATE TABLE underrated AS SELECT generate_series(1, 100000) AS k;
ANALYZE underrated;
UPDATE pg_class SET reltuples = 1000 WHERE oid = 'underrated'::regclass;
SELECT compare($$SELECT k FROM underrated u WHERE NOT EXISTS (SELECT FROM t WHERE t.k = u.k)$$, 'on');
SELECT compare($$SELECT k FROM underrated u WHERE tick() AND NOT EXISTS (SELECT FROM t WHERE t.k = u.k)$$, 'on');
CREATE INDEX ON t (k);
SET enable_mergejoin = off;
SET random_page_cost = 1;
UPDATE pg_class SET reltuples = 1500 WHERE oid = 's'::regclass;
SELECT compare($$SELECT id FROM s JOIN t USING (k)$$, 'on');
INSERT INTO s SELECT generate_series(200001, 201500);
ANALYZE s;
SELECT compare($$SELECT id FROM s JOIN t USING (k)$$, 'on');
DROP INDEX t_k_idx;

-- As in dbt's snapshots, a batch is taken for half of the table that a merge join sorts.
SET enable_mergejoin = on;
SET enable_hashjoin = off;
SELECT compare($$WITH batch AS MATERIALIZED (SELECT k FROM t WHERE id % 1000 < 1 OR id / 2 < 9),
    known AS MATERIALIZED (SELECT k FROM t) SELECT k FROM batch JOIN known USING (k)$$, 'on');
RESET enable_hashjoin;
SET enable_mergejoin = off;

-- Too many keys for the memory cost time, and nothing else.
SET work_mem = '64kB';
SET hash_mem_multiplier = 1;
SELECT compare($$SELECT k FROM underrated u WHERE NOT EXISTS (SELECT FROM t WHERE t.id = -u.k)$$) !~ 'WRONG|error';
SELECT compare($$SELECT twice FROM t GROUP BY twice HAVING count(*) > 1$$) !~ 'WRONG|error';
SELECT compare($$SELECT DISTINCT k FROM t$$, 'on');
RESET work_mem;

-- The plain plan starts late, and its workers still get a large value from a temporary table.
CREATE TEMP TABLE large AS SELECT string_agg(md5(id::text), '') AS v FROM t WHERE id < 300;
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT compare($$SELECT few FROM t WHERE id::text <> (TABLE large) GROUP BY few HAVING count(*) > 1$$, 'on');
ROLLBACK;

-- Small tables, short queries and equal sides are left alone.
SELECT compare($$SELECT DISTINCT k FROM s$$, 'on');
SELECT compare($$SELECT k FROM t EXCEPT SELECT id FROM t$$, 'on');
SELECT compare($$SELECT 1 FROM t WHERE k = 5 AND id <> 5 LIMIT 1$$, 'on');
SELECT use_of_filters(analyzed_plan($$SELECT DISTINCT k FROM t$$, 'off'));
SET pg_bloom.accelerate = sometimes;

DROP SCHEMA giving_up CASCADE;
