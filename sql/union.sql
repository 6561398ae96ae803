CREATE FUNCTION pg_temp.filter(first integer, last integer, p float8, capacity float8)
RETURNS bloom LANGUAGE sql
AS 'SELECT bloom_agg(k, p, capacity) FROM generate_series(first, last) k';

-- Parts built with the whole's capacity merge into the whole's bytes.
CREATE TABLE parts AS
SELECT k % 200 AS part, bloom_agg(nullif(k, 5), 1e-4, 20000) FILTER (WHERE k % 200 > 0) AS f
FROM generate_series(1, 20000) k GROUP BY 1;
CREATE TABLE whole AS
SELECT bloom_agg(nullif(k, 5), 1e-4, 20000) AS f
FROM generate_series(1, 20000) k WHERE k % 200 > 0;
ANALYZE parts;

SELECT bloom_union_agg(f ORDER BY part) = (TABLE whole) AS ascending,
	bloom_union_agg(f ORDER BY part DESC) = (TABLE whole) AS descending,
	bloom_union_agg(f) FILTER (WHERE part < 50) || bloom_union_agg(f) FILTER (WHERE part >= 50)
		= (TABLE whole) AS halves
FROM parts;

SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
ALTER TABLE parts SET (parallel_workers = 2);
EXPLAIN (COSTS OFF) SELECT bloom_union_agg(f) FROM parts;
SELECT bloom_union_agg(f) = (TABLE whole) AS parallel,
	bloom_union_agg(f) FILTER (WHERE part < 0) = bloom_empty() AS no_rows
FROM parts;
RESET ALL;

-- Memory stays flat over 4,000 TOASTed filters, which are 200 MB in all.
CREATE FUNCTION pg_temp.memory_is_flat() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	ASSERT (SELECT sum(total_bytes) FROM pg_backend_memory_contexts) < 16e6;
	RETURN true;
END $$;
SELECT bloom_count(bloom_union_agg(f) FILTER (WHERE part % 50 > 0 OR pg_temp.memory_is_flat()))
FROM parts, generate_series(1, 20);
DROP TABLE parts, whole;

-- Otherwise both keep their layers, and the rates add up.
CREATE TEMP TABLE pairs (name text, a bloom, b bloom);
INSERT INTO pairs VALUES
	('unlike sizes', pg_temp.filter(1, 1000, 0.01, 1000), pg_temp.filter(1001, 4000, 0.01, 3000)),
	('unlike rates', pg_temp.filter(1, 2000, 0.05, NULL), pg_temp.filter(2001, 4000, 1e-6, NULL)),
	('both full', pg_temp.filter(1, 2000, 0.01, 2000), pg_temp.filter(2001, 4000, 0.01, 2000)),
	('grown', bloom_add_all(bloom_empty(0.01, 100), ARRAY(SELECT generate_series(1, 3000))),
		pg_temp.filter(3001, 4000, 0.01, NULL));
SELECT name, layers, target_fpp::real, count, u = b || a AS commutes, u::bytea::bloom = u AS valid,
	(SELECT bool_and(u @> k = (a @> k OR b @> k)) FROM generate_series(1, 20000) k) AS as_both
FROM pairs, bloom_union(a, b) u, bloom_info(u);

-- A filter united with itself gains only count.
SELECT bool_and((u.layers, u.target_fpp, u.fpp, u.count)
	= (i.layers, i.target_fpp, i.fpp, 2 * i.count)) AS only_counted
FROM pairs, unnest(ARRAY[a, b, a || b]) f, bloom_info(f) i, bloom_info(f || f) u;

-- An empty filter joins any other, and an empty batch changes nothing.
SELECT bool_and(a || e = a) AS right, bool_and(e || a = a) AS left
FROM pairs, unnest(ARRAY[bloom_empty(), bloom_empty(0.25, 10), bloom_empty(1e-9, 1e4)]) e;
SELECT bool_and(f || pg_temp.filter(1, 0, 0.01, capacity) = f) AS unchanged
FROM unnest(ARRAY[bloom_empty(1e-4), bloom_empty(1e-4, 10), bloom_add(bloom_empty(1e-4), NULL)]) f,
	unnest('{NULL, 1000}'::integer[]) capacity;
SELECT bloom_empty(0.25, 10) || f = f AS only_a_null_key
FROM bloom_add(bloom_empty(1e-4, 1000), NULL) f;

SELECT bloom_add(NULL, 1) || bloom_add(NULL, 'a');
\echo :SQLSTATE

-- The limits, reached and passed.
SELECT layers, target_fpp FROM bloom_info((
	SELECT bloom_union_agg(pg_temp.filter(1, 10, 0.01, 100 * n)) FROM generate_series(1, 25) n));
SELECT bloom_union_agg(pg_temp.filter(1, 10, 0.01, 100 * n)) FROM generate_series(1, 26) n;
\echo :SQLSTATE
SELECT bloom_union_agg(pg_temp.filter(1, 10, 0.1, 100 * n)) || pg_temp.filter(1, 10, 0.1, 5000)
FROM generate_series(1, 2) n;

CREATE TEMP TABLE deep AS
SELECT bloom_union_agg(bloom_add_all(bloom_empty(1e-7, 1), ARRAY[n, -n])) AS f
FROM generate_series(1, 3000) n;
SELECT layers BETWEEN 1000 AND 3000 AS many_layers, f @> 1 AND f @> -3000 AS found
FROM deep, bloom_info(f);
SELECT bloom_union_agg(f) FROM (
	SELECT bloom_agg(k, 1e-9) AS f FROM generate_series(1, 33000 * 5) k GROUP BY k % 33000) parts;
\echo :SQLSTATE

-- Parts that cannot be merged answer just as they do apart, even if some share a shape.
CREATE TABLE days AS
SELECT k % 20 AS day, bloom_agg(k) AS f FROM generate_series(1, 100000) k GROUP BY 1;
SELECT bool_and(u @> k = EXISTS (SELECT FROM days WHERE f @> k)) AS as_parts
FROM (SELECT bloom_union_agg(f) FROM days OFFSET 0) s (u), generate_series(-5000, 5000) k;
DROP TABLE days;

-- Nearly empty parts still share layers, once no more fit side by side.
SELECT layers, target_fpp, fpp < 0.03 AS low_rate, f @> 1 AND f @> 3000 AS found
FROM (SELECT bloom_union_agg(bloom_add(NULL, n)) FROM generate_series(1, 3000) n) s (f),
	bloom_info(f);

-- A year of days with too high a rate.  The hint counts them all, with workers too.
CREATE TABLE days AS
SELECT k % 365 AS day, bloom_agg(k) AS f, bloom_agg(k, 2e-5) AS as_hinted
FROM generate_series(1, 100000) k GROUP BY 1;
SELECT bloom_union_agg(f) FROM days;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT bloom_union_agg(f) FROM days;
SELECT bloom_union_agg(f) FROM days;
CREATE TABLE years AS SELECT bloom_union_agg(as_hinted) AS f FROM days;
RESET ALL;

-- A thousand parts.  Both unions are read by slices first, and take more keys.
INSERT INTO years
SELECT bloom_union_agg(f)
FROM (SELECT bloom_agg(k, 1e-5) AS f FROM generate_series(1, 100000) k GROUP BY k % 1000) parts;
SELECT layers, fpp <= target_fpp AND target_fpp <= 0.0101 AS within_rate,
	f @> 1 AND NOT f @> 0 AS by_slices, f::text::bloom = f AS valid,
	true = ALL (bloom_contains_each(bloom_add_all(f, ARRAY(SELECT generate_series(-9000, 0))),
									ARRAY(SELECT generate_series(-9000, 100000, 7)))) AS grows
FROM years, bloom_info(f);
DROP TABLE days, years;

-- An intersection answers as asking both filters would.
SELECT p, count, i = bloom_intersect(b, a) AS commutes, bloom_intersect(a, a) = a AS with_itself,
	i::bytea::bloom = i AS valid,
	(SELECT bool_and(i @> k = (a @> k AND b @> k)) FROM generate_series(1, 20000) k) AS as_both
FROM unnest('{0.05, 1e-6}'::float8[]) p, pg_temp.filter(1, 3000, p, 3000) a,
	pg_temp.filter(2001, 4000, p, 3000) b, bloom_intersect(a, b) i, bloom_info(i);

SELECT bloom_intersect(n, n) @> NULL AS in_both, bloom_intersect(n, f) @> NULL AS in_one,
	bloom_intersect(f, bloom_empty()) @> 1 AS empty_right,
	bloom_intersect(bloom_empty(), f) @> 1 AS empty_left,
	bloom_intersect(bloom_add(NULL, NULL), n) @> NULL AS no_layer
FROM bloom_add(NULL, 1) f, bloom_add(f, NULL) n;

SELECT bloom_intersect(a, b) FROM pairs WHERE name = 'unlike sizes';
\echo :SQLSTATE
SELECT bloom_intersect(a, a) FROM pairs WHERE name = 'grown';
SELECT bloom_intersect(bloom_add(NULL, 1), bloom_add(NULL, 'a'));
