CREATE TABLE items AS
SELECT k, k % 4 AS part, md5(k::text) AS word FROM generate_series(1, 60000) k;
ANALYZE items;

-- All forms, over all rows and by group.
WITH groups AS (
	SELECT part, array_agg(k) AS keys,
		ARRAY[bloom_agg(k), bloom_agg(k, 0.0001), bloom_agg(k, 0.05, 60000)] AS filters
	FROM items GROUP BY ROLLUP (part))
SELECT part, form, target_fpp, count, layers, fpp <= target_fpp AS rate_kept,
	true = ALL (bloom_contains_each(f, keys)) AS all_found
FROM groups, unnest(filters) WITH ORDINALITY u (f, form), bloom_info(f)
WHERE part = 0 OR part IS NULL ORDER BY 1, 2;

SELECT part, bloom_count(f), f = (SELECT bloom_agg(k) FROM items
	WHERE k <= 3 AND part = s.part) AS as_where
FROM (SELECT part, bloom_agg(k) FILTER (WHERE k <= 3) FROM items GROUP BY 1) s (part, f)
ORDER BY 1;

-- Without a capacity, it fits the distinct keys within 10%.
SELECT n, count, capacity BETWEEN n AND 1.1 * n AS capacity_fits,
	bytes <= 1.1 * (bloom_info(bloom_empty(0.01, n))).bytes AS bytes_fit
FROM unnest('{1, 10, 1000, 20000, 40000, 60000}'::integer[]) n,
	bloom_info((SELECT bloom_agg(k % n) FROM items));

-- Windows that grow, slide and cover a partition.
SELECT k, bloom_count(growing) AS growing, bloom_count(sliding) AS sliding,
	bloom_count(whole) AS whole,
	ARRAY(SELECT i FROM generate_series(1, 5) i WHERE growing @> i) AS in_growing,
	ARRAY(SELECT i FROM generate_series(1, 5) i WHERE sliding @> i) AS in_sliding,
	ARRAY(SELECT i FROM generate_series(1, 5) i WHERE whole @> i) AS in_whole
FROM (SELECT k, bloom_agg(k) OVER (ORDER BY k) AS growing,
		bloom_agg(k, 0.001, 2) OVER (ORDER BY k ROWS 1 PRECEDING) AS sliding,
		bloom_agg(k, 0.001) FILTER (WHERE k > 1) OVER (PARTITION BY k % 2) AS whole
	FROM generate_series(1, 5) k) s
ORDER BY k;

-- The bytes do not depend on the order, the kernel, work_mem or the plan.
CREATE VIEW built AS
SELECT ARRAY[bloom_agg(k), bloom_agg(word, 1e-6), bloom_agg(k, 0.01, 60000),
	bloom_agg(word, 1e-4, 1e6), bloom_agg(nullif(k % 1000, 7), 0.25, 1000)]::text AS filters
FROM items;
CREATE VIEW built_by_group AS
SELECT part, ARRAY[bloom_agg(k), bloom_agg(word, 0.01, 15000)]::text AS filters
FROM items GROUP BY part;
CREATE VIEW digests AS
SELECT (SELECT md5(filters) FROM built) AS whole,
	(SELECT md5(string_agg(filters, '' ORDER BY part)) FROM built_by_group) AS groups;

SET max_parallel_workers_per_gather = 0;
SELECT * FROM digests \gset
\set compare 'SELECT whole = :''whole'' AS whole, groups = :''groups'' AS groups FROM digests'

CREATE INDEX shuffled ON items (word);
CLUSTER items USING shuffled;
DROP INDEX shuffled;
:compare;

SET pg_bloom.enable_simd = off;
SHOW pg_bloom.kernel;
:compare;
RESET pg_bloom.enable_simd;

SET work_mem = '64kB';
:compare;
SET enable_hashagg = off;
:compare;
RESET enable_hashagg;

SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
:compare;
RESET work_mem;
EXPLAIN (COSTS OFF) SELECT * FROM built;
SET enable_sort = off;
EXPLAIN (COSTS OFF) SELECT * FROM built_by_group;
RESET enable_sort;
:compare;
SET parallel_leader_participation = off;
:compare;

-- An overflow is noticed after the workers' parts are combined.
SELECT bloom_agg(k, 0.01, 40000) FROM items;

-- The same with the server's Agg node.
SET pg_bloom.enable_scan = off;
EXPLAIN (COSTS OFF) SELECT * FROM built;
:compare;
SELECT bloom_agg(k, 0.01, 40000) FROM items;
SET work_mem = '64kB';
:compare;
SET max_parallel_workers_per_gather = 0;
:compare;
RESET ALL;

-- Adding to an empty filter of that shape gives the same bytes.
SELECT bloom_agg(k, 1e-4, 60000) = bloom_add_all(bloom_empty(1e-4, 60000), array_agg(k))
	AS same
FROM items;

-- Repeats use no capacity, and a few keys too many are no error.
SELECT count, capacity FROM bloom_info((SELECT bloom_agg(k % 100, 0.01, 100) FROM items));
SELECT bloom_fpp(bloom_agg(k, 0.01, 55000)) BETWEEN 0.01 AND 0.02 AS within_twice FROM items;

-- Keys that fit are never refused, however small the filter.
SELECT count(f) AS built
FROM unnest('{0.25, 0.01, 0.001, 1e-9}'::float8[]) p, generate_series(1, 150) n,
	LATERAL (SELECT bloom_agg(n * 1000 + k, p, n) FROM generate_series(1, n) k) s (f);

-- The capacity that an overflow asks for is enough, and not far more.
CREATE FUNCTION pg_temp.capacity_asked(n integer, capacity integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
	hint text;
BEGIN
	PERFORM bloom_agg(k, 0.01, capacity) FROM generate_series(1, n) k;
	RETURN NULL;
EXCEPTION WHEN invalid_parameter_value THEN
	GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
	RETURN substring(hint FROM '\d+');
END $$;
SELECT n, capacity, pg_temp.capacity_asked(n, capacity) BETWEEN n AND 1.1 * n AS right
FROM (VALUES (50, 1), (200, 50), (2000, 1000), (20000, 5000), (20000, 10)) v (n, capacity);

SELECT bloom_agg(k, 0.01 * k) FROM generate_series(1, 2) k;
SELECT bloom_agg(k, 0.01, nullif(k, 2)) FROM generate_series(1, 2) k;

DROP VIEW digests, built, built_by_group;
DROP TABLE items;
