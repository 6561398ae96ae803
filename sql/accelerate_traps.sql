-- Where a filter could change what a statement does, it stays out or takes care.
SET client_min_messages = warning;
CREATE SCHEMA traps;
SET search_path = traps, public;
\set ECHO none
\i test/data/compare.sql
\set ECHO all
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS
SELECT n AS id, CASE WHEN n % 50 <> 7 THEN n - (n % 10 = 0)::int END AS k, n % 3 AS g,
    CASE WHEN n % 5 = 0 THEN 'x' ELSE n::text END AS v
FROM generate_series(1, 1000) n;
CREATE TABLE s AS SELECT n AS id, nullif(n * 33, 99) AS k, (n * 33)::text AS v FROM generate_series(1, 40) n;
CREATE VIEW nothing AS SELECT * FROM s WHERE v = 'none';
ANALYZE t, s;
SET enable_nestloop = off;

-- An input that may differ when it is read again is read once.
SELECT compare($$SELECT id FROM s WHERE tick() AND NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);
SELECT compare($$SELECT t.id FROM s JOIN t USING (k) WHERE CASE WHEN t.id > 0 THEN tick() END$$);
SELECT compare($$SELECT k FROM t WHERE tick() GROUP BY k HAVING count(*) > 1$$);
SELECT compare($$SELECT k, bool_and(tick()) FROM t GROUP BY k HAVING count(*) > 1$$);
SELECT compare($$SELECT k FROM (SELECT k FROM t LIMIT 500) l GROUP BY k HAVING count(*) > 1$$);
SELECT compare($$SELECT DISTINCT k FROM t TABLESAMPLE BERNOULLI (50) REPEATABLE (1)$$);
SELECT compare($$SELECT DISTINCT k FROM (SELECT k FROM t FOR UPDATE SKIP LOCKED) l$$);
SELECT compare($$WITH writes AS (DELETE FROM t WHERE id < 500 RETURNING k)
    INSERT INTO t (k) SELECT k FROM writes GROUP BY k HAVING count(*) > 1$$);
SELECT compare($$WITH writes AS (DELETE FROM t WHERE id < 20 RETURNING k)
    INSERT INTO t (k) SELECT t.id FROM writes JOIN t USING (k)$$);
SELECT analyzed_plan($$SELECT t.id FROM t JOIN (SELECT k FROM s ORDER BY random() LIMIT 9) l USING (k)$$, 'always')
    ~ 'BloomTap';
CREATE FUNCTION count_with_ticks(int, int) RETURNS int LANGUAGE sql RETURN $1 + tick()::int;
CREATE AGGREGATE ticking(int) (sfunc = count_with_ticks, stype = int, initcond = 0);
SELECT compare($$SELECT k, ticking(id) FROM t GROUP BY k HAVING count(*) > 1$$);
CREATE FUNCTION telling(k int) RETURNS int STABLE LANGUAGE plpgsql AS $$
BEGIN PERFORM tick(); RETURN k; END $$;
SELECT compare($$SELECT telling(k), count(*) FROM t GROUP BY 1$$);

CREATE EXTENSION postgres_fdw;
SELECT format('CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L)',
    :'HOST', :'PORT', :'DBNAME') AS create_server \gset
:create_server;
CREATE USER MAPPING FOR CURRENT_USER SERVER self;
CREATE FOREIGN TABLE far (k int) SERVER self OPTIONS (table_name 't');
SELECT compare($$SELECT count(*) FROM (SELECT FROM far WHERE k::text::int > 0 GROUP BY k HAVING count(*) > 1) g$$);
SELECT compare($$SELECT id FROM s WHERE k NOT IN (SELECT k FROM far WHERE k IS NOT NULL)$$);
DROP EXTENSION postgres_fdw CASCADE;

-- A join that finds one side empty does not read the other.
SELECT compare($$SELECT t.id FROM nothing JOIN t USING (k) WHERE 1 / (t.id - 500) < 5$$);
SELECT compare($$SELECT t.id FROM nothing n JOIN t ON n.k = t.v::int$$);
SELECT compare($$SELECT t.id FROM (SELECT * FROM s WHERE tick() OFFSET 0) s JOIN t USING (k) WHERE t.v = 'none'$$);

-- Only a side whose unmatched rows are dropped is pruned.
SELECT compare($$SELECT s.id, t.id AS other FROM s FULL JOIN t USING (k)$$);
SELECT compare($$SELECT s.id, t.id AS other FROM t LEFT JOIN s USING (k)$$);
SELECT compare($$SELECT k FROM t EXCEPT ALL SELECT k FROM s$$);
SELECT compare($$SELECT s.id FROM s JOIN (SELECT coalesce(t.k, 33) AS k
    FROM generate_series(900, 1100) n LEFT JOIN t ON t.id = n) j USING (k)$$) !~ 'WRONG';
SELECT current_setting('server_version_num')::int < 170000 OR compare($$MERGE INTO t USING s ON s.k = t.k
    WHEN NOT MATCHED BY SOURCE THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id)$$) = 'no filter';

-- NOT IN with a NULL on either side, and with an empty subquery.
SELECT compare($$SELECT id FROM s WHERE k NOT IN (SELECT k FROM t)$$);
SELECT compare($$SELECT id FROM s WHERE k NOT IN (SELECT k FROM t WHERE k IS NOT NULL)$$);
SELECT compare($$SELECT id FROM s WHERE k NOT IN (SELECT k FROM t WHERE v = 'none')$$);
SELECT compare($$SELECT id FROM s WHERE (k, id) NOT IN (SELECT k, g FROM t)$$);
SELECT compare($$SELECT id FROM s WHERE k NOT IN (SELECT id FROM t) IS NULL$$);
-- The join's condition fails on each row that NOT IN has removed before it.
SELECT compare($$SELECT s.id FROM s JOIN t ON s.id = t.id AND 1 / (s.k - 33 * t.id + s.k / 1001) > 0
    WHERE s.k NOT IN (SELECT id FROM t)$$);

-- Groups put NULLs together, and = matches none.
SELECT compare($$SELECT k, count(*) FROM t GROUP BY k HAVING count(*) > 1$$);
SELECT compare($$SELECT DISTINCT k, g FROM t$$);
SELECT compare($$SELECT count(DISTINCT k) FROM t$$);
SELECT compare($$SELECT count(k) AS n, count(DISTINCT k) FROM t WHERE g = 1 HAVING count(k) > 1$$);
SELECT compare($$SELECT count(DISTINCT k) FROM t HAVING count(k) < 0$$);
SELECT compare($$SELECT count(DISTINCT k) FROM (SELECT * FROM t OFFSET 0) x WHERE g = 1$$);
SELECT compare($$SELECT g, (SELECT count(DISTINCT k) FROM t WHERE t.g = o.g) FROM generate_series(0, 9) o (g)$$);
SELECT compare($$SELECT k FROM s INTERSECT SELECT k FROM t$$);
SELECT compare($$SELECT a.id FROM t a JOIN t b ON a.k = b.k AND a.id < b.id$$);

-- Others may need the rows that a rule would drop.
SELECT compare($$SELECT * FROM (SELECT id, count(*) OVER (PARTITION BY k) AS n,
    sum(id) OVER (PARTITION BY g) FROM t) w WHERE n > 1$$);
SELECT compare($$SELECT * FROM (SELECT k, count(*) AS n, sum(count(*)) OVER () FROM t GROUP BY k) w WHERE n > 1$$);
SELECT compare($$SELECT k, count(*) FROM t GROUP BY ROLLUP (k) HAVING count(*) > 1$$);
SELECT compare($$SELECT * FROM (SELECT k, count(*) AS n FROM t GROUP BY k ORDER BY k LIMIT 30) l WHERE n > 1$$);
SELECT compare($$SELECT k FROM t GROUP BY k HAVING count(*) > 1 OR min(id) < 5$$);
SELECT compare($$SELECT k FROM t GROUP BY k HAVING count(nullif(g, 1)) <> 1$$);
SELECT compare($$SELECT id FROM (SELECT id, generate_series(0, g) FROM t) e GROUP BY id HAVING count(*) > 1$$);
SELECT compare($$SELECT t.id FROM t JOIN s ON t.g = s.id % 3 GROUP BY t.id HAVING count(*) > 13$$);
SELECT compare($$SELECT a.id FROM t a JOIN t b ON a.k = b.k AND a.id <= b.id$$) !~ 'WRONG';
SELECT compare($$SELECT a.id FROM t a JOIN t b ON a.k = b.k AND a.id < b.id WHERE a.g = 0 AND b.g = 1$$) !~ 'WRONG';
SELECT compare($$SELECT l.id FROM s JOIN (SELECT * FROM t ORDER BY id DESC LIMIT 600) l USING (k)$$);

-- An order that was asked for stays.
SELECT compare($$SELECT DISTINCT ON (k) * FROM t ORDER BY k, id DESC$$);
SELECT compare($$SELECT array_agg(k) FROM (SELECT DISTINCT ON (k) k FROM t ORDER BY k) d$$);
SELECT compare($$SELECT k FROM t GROUP BY k HAVING count(*) > 1 ORDER BY k DESC$$);

-- A key is evaluated only for the rows that the plain plan evaluates it for.
SELECT compare($$SELECT t.id FROM s JOIN t ON s.k = t.v::int WHERE t.v <> 'x'$$);
SELECT compare($$SELECT v::int FROM t WHERE v <> 'x' GROUP BY 1 HAVING count(*) > 1$$);
SELECT compare($$SELECT DISTINCT v::int FROM (SELECT * FROM t OFFSET 0) o WHERE v <> 'x'$$);
SELECT compare($$SELECT j.id FROM s JOIN (SELECT a.* FROM t a JOIN t b ON a.id = b.id AND b.v <> 'x' OFFSET 0) j
    ON s.k = j.v::int$$);

-- The statement's own equality decides.
CREATE TABLE spellings AS SELECT n AS id, round(n / 2, n % 2) AS k FROM generate_series(1, 200) n;
SELECT compare($$SELECT count(*) FROM (SELECT FROM spellings GROUP BY k HAVING count(*) > 1) g$$);
SELECT compare($$SELECT n FROM (VALUES ('1'), ('1.0'), ('3.0')) v (k)
    JOIN (SELECT k, count(*) OVER (PARTITION BY k) AS n FROM spellings) g ON g.k::text = v.k$$);
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\else
CREATE COLLATION nocase FROM "C";
\endif
SELECT compare($$SELECT t.id FROM s JOIN t ON 'K' || s.v = 'k' || t.v COLLATE nocase$$);
SELECT compare($$SELECT count(DISTINCT (ARRAY['K', 'k'])[1 + id % 2] || id / 2 + id / 100 * id COLLATE nocase) FROM t$$) !~ 'WRONG';

-- Our own lower() and trim() give what the server's do. In Turkish, I is not the capital of i.
\if :icu
CREATE COLLATION turkish (provider = icu, locale = 'tr');
CREATE COLLATION neutral (provider = icu, locale = 'und');
\else
CREATE COLLATION turkish FROM "C";
CREATE COLLATION neutral FROM "C";
\endif
CREATE TABLE words AS SELECT n AS id, repeat(' ', n % 3) || (ARRAY['I', 'i', U&'\0131', U&'\00C9', U&'\00E9', U&'\039F\03A3',
    U&'\03BF\03C2', E'\ti', '', U&'\212A', 'k'])[1 + n % 11] || repeat(' ', n % 2) AS w FROM generate_series(1, 11) n;
SELECT count(*), bool_and(compare(format(statement, key)) !~ 'WRONG|error')
FROM unnest('{turkish,neutral,"\"C\""}'::text[]) c,
    unnest(ARRAY['lower(trim(w COLLATE %s))', 'trim(lower(w COLLATE %s))', 'trim(w COLLATE %s)']) form, format(form, c) key,
    unnest(ARRAY['SELECT count(DISTINCT %s) FROM words',
        'SELECT id FROM words WHERE %1$s IN (SELECT %1$s || repeat(''x'', id / 9) FROM words)']) statement;

-- Row security and barriers come first, and rights are still checked.
CREATE ROLE regress_bloom_traps;
GRANT USAGE ON SCHEMA traps TO regress_bloom_traps;
GRANT ALL ON s, ticks TO regress_bloom_traps;
CREATE VIEW barrier WITH (security_barrier) AS SELECT * FROM t WHERE v <> 'x';
CREATE TABLE secured AS TABLE t;
ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
CREATE POLICY numbers ON secured USING (v <> 'x');
GRANT SELECT ON barrier, secured TO regress_bloom_traps;
SET ROLE regress_bloom_traps;
SELECT compare($$SELECT b.id FROM s JOIN barrier b ON s.k = b.v::int$$);
SELECT compare($$SELECT b.id FROM s JOIN secured b ON s.k = b.v::int$$);
SELECT compare($$SELECT k, count(*) FROM secured GROUP BY k HAVING count(*) > 1$$);
SELECT compare($$SELECT DISTINCT v::int / 2 FROM secured$$);
SELECT compare($$SELECT id FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)$$);
RESET ROLE;

-- The same rows are locked, and the same triggers fire.
SET pg_bloom.accelerate = always;
BEGIN;
SELECT count(*) FROM s JOIN (SELECT * FROM t WHERE id <= 300 FOR UPDATE) l USING (k);
SELECT count(*) FROM t WHERE xmax = pg_current_xact_id()::xid;
ROLLBACK;
BEGIN;
SELECT count(*) FROM (SELECT FROM t JOIN s USING (k) FOR UPDATE OF t) l;
SELECT count(*) FROM t WHERE xmax = pg_current_xact_id()::xid;
ROLLBACK;
CREATE FUNCTION tick_and_keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM tick(); RETURN OLD; END $$;
CREATE TRIGGER counted BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION tick_and_keep();
SELECT compare($$DELETE FROM t USING s WHERE s.k = t.k$$);

-- Planning reads no table.
BEGIN;
CREATE TABLE untouched AS TABLE t;
DO $$ BEGIN
    EXECUTE 'EXPLAIN SELECT k FROM untouched GROUP BY k HAVING count(*) > 1';
    EXECUTE 'EXPLAIN SELECT FROM untouched a WHERE id < 9 AND k NOT IN (SELECT k FROM untouched)';
END $$;
SELECT pg_stat_get_xact_numscans('untouched'::regclass);
ROLLBACK;

-- A filter follows the parameters of a subquery that runs again.
SELECT compare($$SELECT (SELECT count(*) FROM (
    SELECT FROM t WHERE id < n GROUP BY k HAVING count(*) > 1) g) FROM generate_series(0, 300, 100) n$$);
SELECT compare($$WITH RECURSIVE r (k) AS (SELECT 1 UNION SELECT t.id + 20 FROM r JOIN t USING (k)) TABLE r$$);

-- The server's own order and short cuts stay, wherever a statement can tell.
CREATE TABLE two AS SELECT generate_series(1, 2) AS id;
CREATE TABLE fifty AS SELECT generate_series(1, 50) AS id;
CREATE TABLE copy AS TABLE t;
ANALYZE two, fifty, copy;
CREATE FUNCTION agrees(statement text) RETURNS text LANGUAGE sql
    RETURN coalesce(substring(compare(statement) FROM '^(?:WRONG|error).*'), 'agrees');
SELECT agrees($$SELECT DISTINCT total FROM (
    SELECT count(*) OVER (PARTITION BY k) AS n, count(*) OVER () AS total FROM t) w WHERE n > 1$$);
SELECT agrees($$WITH c AS MATERIALIZED (SELECT k, row_number() OVER (PARTITION BY k) FROM t LIMIT 5000)
    SELECT k FROM c ORDER BY k$$);
SELECT agrees($$SELECT id FROM copy WHERE k IN (SELECT v::int FROM t WHERE id IN (SELECT id FROM two))$$);
SELECT agrees($$SELECT k FROM s EXCEPT SELECT k FROM t WHERE 1 IN (SELECT tick()::int FROM two)$$);
SELECT agrees($$SELECT id FROM s WHERE k NOT IN (SELECT tick()::int FROM s GROUP BY 1)$$);
SELECT agrees($$SELECT (SELECT count(*) FROM t a JOIN s b USING (k) WHERE a.id <> a.id AND b.id > (TABLE two))
    FROM s WHERE k NOT IN (TABLE two)$$);
CREATE TABLE decimals AS SELECT unnest('{1.0,1.00}'::numeric[]) AS n;
SELECT agrees($$SELECT n FROM decimals WHERE n::text NOT IN (SELECT n::text FROM (SELECT DISTINCT n FROM decimals) d)$$);
CREATE EXTENSION citext;
SELECT agrees($$SELECT x FROM (VALUES ('a'::text), ('A'), ('b')) v (x)
    WHERE x NOT IN (SELECT DISTINCT c FROM (VALUES ('a'::citext), ('A')) w (c))$$);
SELECT format('CREATE TABLE derived (a int, r int GENERATED ALWAYS AS (10 / a + a + a) %s)',
    CASE WHEN current_setting('server_version_num')::int >= 180000 THEN 'VIRTUAL' ELSE 'STORED' END)
    AS create_derived \gset
:create_derived;
INSERT INTO derived SELECT generate_series((current_setting('server_version_num')::int < 180000)::int, 5);
SELECT agrees($$SELECT a FROM derived WHERE a NOT IN (SELECT g FROM t WHERE g = 0) AND r > 0$$);
BEGIN;
SET LOCAL enable_mergejoin = off;
SELECT agrees($$SELECT a.id FROM (SELECT k, id FROM copy WHERE 1 / (id - 1) < 5 ORDER BY v OFFSET 0) a
    JOIN (SELECT * FROM t WHERE v = 'none') b USING (k)$$);
ROLLBACK AND CHAIN;
SET LOCAL enable_hashjoin = off;
SELECT agrees($$SELECT a.id, a.n, b.v FROM (SELECT k, id, count(*) OVER (PARTITION BY k) AS n FROM t) a
    FULL JOIN (SELECT * FROM copy WHERE k < 500) b USING (k, id)$$);
ROLLBACK AND CHAIN;
CREATE INDEX ON t (id);
CREATE INDEX ON fifty (id);
SET LOCAL join_collapse_limit = 1;
SELECT agrees($$SELECT t.id FROM t JOIN fifty USING (id) JOIN two ON two.id = t.k WHERE 1 / (t.id - 900) < 5$$);
SET LOCAL enable_hashagg = off;
SET LOCAL enable_sort = off;
SELECT agrees($$SELECT id FROM fifty EXCEPT SELECT id FROM t WHERE tick()$$);
ROLLBACK AND CHAIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_tuple_cost = 10;
SELECT agrees($$SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) AS n FROM t
    WHERE id > 0 OR k = (TABLE two)) w WHERE n > 1$$);
ROLLBACK AND CHAIN;
DECLARE c CURSOR FOR SELECT id FROM fifty WHERE id NOT IN (TABLE two);
FETCH 2 FROM c;
FETCH PRIOR FROM c;
UPDATE fifty SET id = -id WHERE CURRENT OF c RETURNING id;
ROLLBACK;

-- A statement that wants its first rows does not wait for a first pass.
CREATE INDEX ON t (k);
SET enable_hashagg = off;
SET enable_sort = off;
SELECT compare($$SELECT k FROM t GROUP BY k HAVING count(*) > 1 ORDER BY k LIMIT 1$$);
SELECT compare($$SELECT EXISTS (SELECT FROM t GROUP BY k HAVING count(*) > 1)$$);
SELECT compare($$WITH r AS MATERIALIZED (SELECT k FROM t GROUP BY k HAVING count(*) > 1) SELECT * FROM r LIMIT 1$$);
SELECT compare($$SELECT k FROM t GROUP BY k HAVING count(*) > 1$$);
BEGIN;
SELECT pg_stat_get_xact_tuples_returned('t'::regclass) AS before \gset
DO $$ DECLARE found int; BEGIN SELECT k INTO found FROM t GROUP BY k HAVING count(*) > 1; END $$;
SELECT pg_stat_get_xact_tuples_returned('t'::regclass) - :before;
ROLLBACK;
RESET enable_hashagg;
RESET enable_sort;

-- A cursor can go back, and outlive its transaction.
SET cursor_tuple_fraction = 1;
BEGIN;
DECLARE c SCROLL CURSOR WITH HOLD FOR
SELECT k FROM t WHERE id < 50 GROUP BY k HAVING count(*) > 1 ORDER BY k;
FETCH 2 FROM c;
FETCH BACKWARD 1 FROM c;
COMMIT;
FETCH ALL FROM c;
CLOSE c;

DROP SCHEMA traps CASCADE;
DROP ROLE regress_bloom_traps;
