-- NULL is a key like any other, and fits every kind.
SELECT name, f @> NULL AS untyped, f @> NULL::date AS typed, key_kind, count, cardinality
FROM (VALUES
	('empty', bloom_empty()),
	('1', bloom_add(bloom_empty(), 1)),
	('NULL', bloom_add(bloom_empty(), NULL)),
	('NULL, 1', bloom_add(bloom_add(bloom_empty(), NULL::text), 1)),
	('aggregate', (SELECT bloom_agg(k) FROM unnest('{1, NULL, NULL}'::integer[]) k)),
	('capacity', (SELECT bloom_agg(k, 0.01, 10) FROM unnest('{NULL}'::integer[]) k)),
	('union', bloom_add(bloom_empty(), 1) || bloom_add(bloom_empty(), NULL))
) v (name, f), bloom_info(f);

SELECT f @> 0 AS zero, f @> '' AS empty FROM bloom_add(bloom_empty(), NULL) f;

-- A row of NULL fields is an ordinary key.
SELECT f @> (NULL::integer, NULL::text) AS added, f @> (1, NULL::text) AS other,
	f @> NULL AS null_key
FROM bloom_add(bloom_empty(), (NULL::integer, NULL::text)) f;

-- A NULL filter gives NULL when asked, and is empty when added to.
SELECT num_nonnulls(bloom_contains(f, 1), bloom_contains(f, NULL), f @> (1, 2),
	bloom_contains_each(f, '{a}'), bloom_count(f), bloom_cardinality(f), bloom_fpp(f),
	bloom_info(f), bloom_intersect(f, bloom_empty())) AS not_null
FROM (SELECT NULL::bloom OFFSET 0) s (f);
SELECT bloom_add(NULL, 1) = f AS add, bloom_add_all(NULL, ARRAY[1]) = f AS add_all,
	bloom_union(NULL, f) = f AS left, bloom_union(f, NULL) = f AS right,
	bloom_union(NULL, NULL) = bloom_empty() AS both,
	(SELECT bloom_union_agg(g) FROM unnest(ARRAY[NULL, f, NULL]) g) = f AS union_agg
FROM bloom_add(bloom_empty(), 1) f;

-- An aggregate over no rows is the empty filter that its arguments ask for.
CREATE TABLE nothing (k integer, p float8);
SELECT bloom_agg(k) = bloom_empty() AS default,
	bloom_agg(k, 0.001) = bloom_empty(0.001) AS fpp,
	bloom_agg(k, 0.05, 1000) = bloom_empty(0.05, 1000) AS capacity,
	bloom_agg(k, 0.05, NULL) = bloom_empty(0.05) AS null_capacity,
	bloom_agg((k, p), 0.02, 70) = bloom_empty(0.02, 70) AS row,
	bloom_agg(DISTINCT k, 0.03, 80) = bloom_empty(0.03, 80) AS distinct,
	bloom_agg(k, 0.04 ORDER BY p) = bloom_empty(0.04) AS ordered,
	bloom_duplicates_agg(k, 0.05, 1000) = bloom_empty(0.05) AS duplicates,
	bloom_union_agg(NULL::bloom) = bloom_empty() AS union_agg
FROM nothing;

SELECT bloom_agg(k, 0.05, (SELECT 90)) = bloom_empty(0.05, 90) AS subquery,
	bloom_agg(k, 0.05, (SELECT count(*) FROM nothing)) = bloom_empty(0.05) AS zero_count,
	bloom_agg(k, 0.05, length(current_user) * 0 + 60) = bloom_empty(0.05, 60) AS stable,
	bloom_agg(k, p, 50) = bloom_empty(0.01, 50) AS column,
	bloom_agg(k, 0.05, 50 + random()) = bloom_empty(0.05) AS volatile
FROM nothing;

-- A column is no constant, whatever fills it.
SELECT bloom_agg(k, p) = bloom_empty() AS set_returning
FROM (SELECT generate_series(1, 0) AS k, unnest('{}'::float8[]) AS p) s;
SELECT bloom_agg(k, p) = bloom_empty() AS union_all
FROM (SELECT k, NULL::float8 AS p FROM nothing UNION ALL SELECT k, 0.1 FROM nothing) s;

SELECT bloom_agg(k, 0.05, 1000) = bloom_empty(0.05, 1000) AS proven_empty
FROM nothing WHERE false;
SELECT bloom_agg(k, 0.05, 1000) = bloom_empty(0.05, 1000) AS grouping_sets
FROM nothing GROUP BY ROLLUP (p);
SELECT n, (SELECT bloom_agg(k, 0.05, n) FROM nothing) = bloom_empty(0.05, n) AS correlated
FROM generate_series(100, 300, 100) n;

-- Bad arguments are refused on the first load, not on the second.
SELECT bloom_agg(k, 1000000) FROM nothing;
SELECT bloom_agg(k, 0.01, -1) FROM nothing;

SET plan_cache_mode = force_generic_plan;
PREPARE plain (float8, bigint) AS
SELECT bloom_agg(k, $1, $2) = bloom_empty($1, $2) AS kept,
	bloom_agg(k, $1 / 2, $2 * 2) = bloom_empty($1 / 2, $2 * 2) AS computed
FROM nothing;
EXECUTE plain(0.05, 100);
EXECUTE plain(0.001, 5000);

DO $$
DECLARE
	f bloom;
BEGIN
	FOR n IN 1 .. 3 LOOP
		SELECT bloom_agg(k, 0.01 * n, 100 * n) INTO f FROM nothing;
		ASSERT f = bloom_empty(0.01 * n, 100 * n);
	END LOOP;
END $$;

PREPARE filtered (float8, bigint) AS
SELECT k % 2 AS odd,
	bloom_agg(k, $1, $2) FILTER (WHERE k % 2 = 1) = bloom_empty($1, $2) AS empty
FROM generate_series(1, 10) k GROUP BY 1 ORDER BY 1;
EXECUTE filtered(0.05, 100);

-- Each aggregate of each window gets its own arguments, in every empty frame.
PREPARE windows (float8, bigint) AS
SELECT k, count(*) OVER before,
	bloom_agg(k, $1, $2) OVER before = bloom_empty($1, $2) AS a,
	bloom_duplicates_agg(k, 0.02) OVER before = bloom_empty(0.02) AS b,
	bloom_agg(k, 0.03) OVER before = bloom_empty(0.03) AS c,
	bloom_agg(k, $1, $2) OVER before = bloom_empty($1, $2) AS a_again,
	bloom_agg(k, 0.04, 40) OVER after = bloom_empty(0.04, 40) AS d,
	bloom_agg((k, k), $1 / 2, $2) FILTER (WHERE k <> 2) OVER own
		= bloom_empty($1 / 2, $2) AS e,
	bloom_agg(k, 0.06, $2 + 1) FILTER (WHERE k <> 3) OVER own
		= bloom_empty(0.06, $2 + 1) AS f
FROM generate_series(1, 3) k
WINDOW before AS (ORDER BY k ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
	after AS (ORDER BY k ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING),
	own AS (PARTITION BY k)
ORDER BY k;
EXECUTE windows(0.05, 100);

-- The same where a node combines partial aggregates.
CREATE FUNCTION pg_temp.plan_has(query text, VARIADIC nodes text[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
	plan text;
BEGIN
	EXECUTE 'EXPLAIN (FORMAT YAML) ' || query INTO plan;
	RETURN bool_and(strpos(plan, node) > 0) FROM unnest(nodes) node;
END $$;

CREATE TABLE parted (k integer) PARTITION BY LIST ((k % 2));
CREATE TABLE parted0 PARTITION OF parted FOR VALUES IN (0);
CREATE TABLE parted1 PARTITION OF parted FOR VALUES IN (1);
INSERT INTO parted SELECT generate_series(1, 10000);
ANALYZE parted;
\set query 'SELECT bloom_agg(k, $1, $2) FILTER (WHERE k < 0) = bloom_empty($1, $2) AS kept, '
\set query :query 'bloom_agg(k, 0.02) FILTER (WHERE k < 0) = bloom_empty(0.02) AS constant FROM parted'

SET enable_partitionwise_aggregate = on;
PREPARE partitionwise (float8, bigint) AS :query;
SELECT pg_temp.plan_has('EXECUTE partitionwise(0.05, 100)', 'Finalize', 'Append');
EXECUTE partitionwise(0.05, 100);

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
PREPARE both_ways (float8, bigint) AS :query;
SELECT pg_temp.plan_has('EXECUTE both_ways(0.05, 100)', 'Finalize', 'Gather');
EXECUTE both_ways(0.05, 100);

RESET enable_partitionwise_aggregate;
PREPARE parallel (float8, bigint) AS :query;
SELECT pg_temp.plan_has('EXECUTE parallel(0.05, 100)', 'Finalize', 'Gather');
EXECUTE parallel(0.05, 100);

PREPARE grouped (float8, bigint) AS
SELECT k % 3 AS part,
	bloom_agg(k, $1, $2) FILTER (WHERE k = 1) = bloom_empty($1, $2) AS empty
FROM parted GROUP BY 1 ORDER BY 1;
CREATE STATISTICS parted_thirds ON (k % 3) FROM parted;
ANALYZE parted;
SELECT pg_temp.plan_has('EXECUTE grouped(0.05, 100)', 'Finalize', 'Gather');
EXECUTE grouped(0.05, 100);

DROP TABLE nothing, parted;
