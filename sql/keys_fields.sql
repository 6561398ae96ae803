-- The planner passes a key written as (a, b) to a function that takes a and b.  Each
-- query must give the same bytes and answers as with a real row value.
CREATE SCHEMA fields;
SET search_path = fields, public;
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\else
CREATE COLLATION nocase FROM "C";
\endif
CREATE DOMAIN stored_filter AS bloom;

CREATE TABLE t (g int, a int, b text, c text COLLATE nocase, d date) PARTITION BY LIST (g);
CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);
CREATE TABLE t1 (d date, gone int, c text COLLATE nocase, b text, a int, g int);
ALTER TABLE t1 DROP gone;
ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1, 2);
INSERT INTO t
SELECT i % 3, nullif(i % 50, 7), nullif('b' || i % 7, 'b3'),
       (ARRAY['x', 'X', 'y', NULL])[1 + i % 4], date '2020-01-01' + i % 2
FROM generate_series(1, 301) i;
ANALYZE t;

-- The planner cannot see through this.
CREATE FUNCTION opaque(r anyelement) RETURNS anyelement LANGUAGE plpgsql
    IMMUTABLE PARALLEL SAFE AS 'BEGIN RETURN r; END';

CREATE TABLE keys (key text);
COPY keys FROM stdin;
(a, b)
ROW(a)
(c, b, a)
(b COLLATE nocase, c COLLATE "C", a)
(a + 1, text 'k', NULL::date, upper(b)::varchar(5))
(a, (b, c), ARRAY[c], CASE WHEN a > 9 THEN (d, a) END)
(a, (SELECT b))
ROW(t.*)
\.

CREATE TABLE queries (n serial, name text, query text);
COPY queries (name, query) FROM stdin (DELIMITER '#');
plain#SELECT bloom_agg(KEY) FROM t
options#SELECT bloom_agg(KEY, 0.001), bloom_agg(KEY, 1e-6, 2000), bloom_agg(KEY, 0.1, NULL) FROM t
duplicates#SELECT bloom_duplicates_agg(KEY), bloom_duplicates_agg(KEY, 0.1, 2000) FROM t
shared#SELECT bloom_agg(KEY), count(*), bloom_fpp(bloom_agg(KEY)), bloom_agg(a) FROM t
no rows#SELECT bloom_agg(KEY, 0.001, 50), bloom_duplicates_agg(KEY, 0.1) FROM t WHERE a < 0
group#SELECT g, bloom_agg(KEY), bloom_duplicates_agg(KEY) FROM t GROUP BY g
group by field#SELECT a, bloom_agg(KEY, 0.01, 100) FROM t GROUP BY a
group by key#SELECT bloom_agg(KEY) FROM t GROUP BY KEY, g
grouping sets#SELECT g, d, bloom_agg(KEY, 0.001) FROM t GROUP BY CUBE (g, d)
filter#SELECT bloom_agg(KEY) FILTER (WHERE a > 9), bloom_agg(KEY) FROM t
having#SELECT g, bloom_agg(KEY) FROM t GROUP BY g HAVING bloom_count(bloom_agg(KEY)) > 100
having, no aggregate#SELECT g, bloom_agg(KEY) FROM t GROUP BY g HAVING g > 0
order#SELECT g, bloom_agg(KEY) FROM t GROUP BY g ORDER BY bloom_count(bloom_agg(KEY)), g LIMIT 2
distinct#SELECT DISTINCT bloom_agg(KEY)::text FROM t GROUP BY g
ordered input#SELECT bloom_agg(KEY ORDER BY d), bloom_agg(KEY) FROM t
distinct input#SELECT bloom_agg(DISTINCT KEY), bloom_agg(KEY) FROM t
window#SELECT bloom_agg(KEY) OVER (PARTITION BY a) FROM t WHERE a < 3
window over groups#SELECT bloom_union_agg(bloom_agg(KEY, 0.01, 2000)) OVER () FROM t GROUP BY g
set-returning#SELECT bloom_agg(KEY), generate_series(1, 2) FROM t
subquery#SELECT f FROM (SELECT g, bloom_agg(KEY) AS f FROM t GROUP BY g) s WHERE g > 0
pushed into having#SELECT f FROM (SELECT bloom_agg(KEY) AS f FROM t GROUP BY g) s WHERE bloom_count(f) > 100
outer aggregate#SELECT (SELECT bloom_agg(KEY)) FROM t GROUP BY g
correlated#SELECT (SELECT bloom_agg(KEY) FROM t WHERE a = i) FROM generate_series(-1, 2) i
outer join#SELECT bloom_agg(KEY) FROM generate_series(45, 55) i LEFT JOIN t ON a = i
union#SELECT bloom_agg(KEY) FROM t WHERE g = 0 UNION ALL SELECT bloom_agg(KEY) FROM t WHERE g > 0
parameters#SELECT bloom_agg(KEY, $2, $3), bloom_agg(KEY, $2, $3) FILTER (WHERE false) FROM t
probe#SELECT t, bloom_contains($1, KEY) FROM t
probe in where#SELECT t FROM t WHERE $1 @> KEY
probe negated#SELECT t FROM t WHERE NOT bloom_contains(key => KEY, f => $1::stored_filter)
probe of null#SELECT count(nullif($1, $1) @> KEY) FROM t
probe in join#SELECT i, t FROM generate_series(45, 55) i LEFT JOIN t ON a = i AND $1 @> KEY
probe as group#SELECT $1 @> KEY, count(*) FROM t GROUP BY 1
both#SELECT t FROM t WHERE (SELECT bloom_duplicates_agg(KEY) FROM t, generate_series(1, 2) WHERE a < 9) @> KEY
\.

-- Runs a query as a prepared statement, with a filter of some of the keys for $1.
CREATE FUNCTION run(query text, key text, OUT result text, OUT plan text)
LANGUAGE plpgsql AS $$
DECLARE
    f bloom;
    call text;
BEGIN
    EXECUTE format('SELECT bloom_agg(opaque(%s), 1e-9) FROM t WHERE a < 9', key) INTO f;
    EXECUTE format('PREPARE q (bloom, float8, float8) AS
                    SELECT md5(string_agg(q::text, '' '' ORDER BY q::text COLLATE "C"))
                    FROM (%s) q', replace(query, 'KEY', key));
    call := format('EXECUTE q (%L, 0.001, 2000)', f);
    EXECUTE call INTO result;
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT json) ' || call INTO plan;
    DEALLOCATE q;
END $$;

CREATE VIEW compared AS
SELECT n, name, key, (split.result = whole.result AND whole.plan !~ '_fields') AS same,
       split.plan
FROM queries, keys, run(query, key) split, run(query, 'opaque(' || key || ')') whole;

SET jit = off;
SET max_parallel_workers_per_gather = 0;
SELECT name, every(same IS TRUE) AS same, every(plan ~ '_fields') AS rewritten
FROM compared GROUP BY n, name ORDER BY n;

-- The other ways to plan them, with the key that has the most to get wrong.
DELETE FROM keys WHERE key <> '(c, b, a)';
CREATE FUNCTION summary(node text, OUT differ text[], OUT planned boolean)
LANGUAGE sql AS $$
    SELECT array_agg(name) FILTER (WHERE same IS NOT TRUE),
           bool_or(plan ~ 'agg_fields' AND plan ~ node)
    FROM compared
$$;

SET plan_cache_mode = force_generic_plan;
SET enable_hashagg = off;
SELECT * FROM summary('"Sorted"');
RESET enable_hashagg;
SET enable_partitionwise_aggregate = on;
SELECT * FROM summary('PARTIAL bloom_agg_fields\([^)]*t_1');
RESET plan_cache_mode;

-- Workers are slow to start, so fewer queries take part.
DELETE FROM queries
WHERE name NOT IN ('options', 'duplicates', 'no rows', 'group', 'filter', 'parameters', 'both');
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT * FROM summary('Gather.*PARTIAL bloom_agg_fields');
RESET enable_partitionwise_aggregate;
SELECT * FROM summary('Gather.*PARTIAL bloom_agg_fields');
SET max_parallel_workers_per_gather = 0;

-- The rewrite does not reach what is stored.
CREATE VIEW saved AS SELECT bloom_agg((a, b)) AS f FROM t;
SELECT f @> (1, text 'b1') AS found, pg_get_viewdef('saved') !~ '_fields' AS as_written
FROM saved;

-- Keys that it must leave alone or convert: untyped parts, a cast to a named type, a
-- subquery's row, and rows around the limit on arguments.
CREATE TYPE named AS (a int, b text COLLATE nocase);
SELECT bloom_agg((a, 'k', NULL)) = bloom_agg(opaque((a, 'k', NULL))) AS untyped,
       bloom_agg((a, b)::named) = bloom_agg((a, b COLLATE nocase)) AS named
FROM t;
SELECT bloom_agg(s) = bloom_agg(opaque(s)) AS whole_row FROM (SELECT a, c FROM t) s;
SELECT bloom_agg(s) @> NULL::record AS null_row
FROM generate_series(45, 55) i LEFT JOIN (SELECT a, c FROM t) s ON a = i;
SELECT width, split.result = whole.result AS same, split.plan ~ '_fields' AS rewritten
FROM unnest('{96, 97, 200}'::int[]) AS width,
     format('(a%s)', repeat(', b', width - 1)) AS key,
     format('SELECT bloom_agg(KEY), count(*) FILTER (WHERE $1 @> KEY) FROM t') AS query,
     run(query, key) split, run(query, 'opaque(' || key || ')') whole;

-- postgres_fdw drops a field's COLLATE, so such a call must not go to another server.
-- Only plans are made: nothing connects.
CREATE EXTENSION postgres_fdw;
SELECT extname FROM pg_extension WHERE extname IN ('pg_bloom', 'bloom') \gset
CREATE SERVER elsewhere FOREIGN DATA WRAPPER postgres_fdw OPTIONS (extensions :'extname');
CREATE USER MAPPING FOR CURRENT_USER SERVER elsewhere;
CREATE FOREIGN TABLE far (f bloom, a int, b text, c text COLLATE nocase) SERVER elsewhere;
CREATE FUNCTION is_sent(query text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan text;
BEGIN
    EXECUTE 'EXPLAIN (VERBOSE, FORMAT json) ' || query INTO plan;
    RETURN plan ~ 'Remote SQL[^\n]*_fields';
END $$;
SELECT key, is_sent(format('SELECT a FROM far WHERE f @> %s', key)) AS probe,
       is_sent(format('SELECT bloom_agg(%s) FROM far', key)) AS aggregate
FROM unnest(ARRAY['(a, b)', '(a, c)', '(a, b COLLATE nocase)', '(a, c COLLATE "C")',
                  '(a, c COLLATE "default")', '(c, b COLLATE nocase)']) AS key;

SET client_min_messages = warning;
DROP SCHEMA fields CASCADE;
