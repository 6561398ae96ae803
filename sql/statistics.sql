-- At capacity the rate is kept, and bloom_fpp() is the measured rate within four
-- standard errors.  A block has a fixed size, so small filters spend more a key.
WITH absent AS MATERIALIZED (SELECT ARRAY(SELECT generate_series(-200000, -1)) AS keys),
built AS MATERIALIZED (
	SELECT p, n, (SELECT bloom_agg(k, p, n) FROM generate_series(1, n) k) AS f
	FROM unnest('{0.25, 0.05, 0.01, 0.001, 1e-4, 1e-6, 1e-9}'::float8[]) p,
		unnest('{1, 30, 1000, 100000}'::integer[]) n)
SELECT p, bool_and(fpp <= p) AS fpp_kept,
	bool_and(passed <= 200000 * p + 1) AS measured_kept,
	bool_and(abs(passed - 200000 * fpp) <= 4 * sqrt(200000 * fpp) + 1) AS fpp_agrees,
	bool_and(abs(cardinality - n) <= 0.02 * n) FILTER (WHERE n <> 30) AS cardinality_right,
	round(max(8.0 * bytes / n) FILTER (WHERE n = 100000), 1) AS bits_a_key,
	bool_and(8 * bytes <= 1.2 * -n * ln(p) / ln(2) ^ 2) FILTER (WHERE n = 100000 AND p <= 0.05)
		AS near_classic
FROM built, absent, bloom_info(f),
	cardinality(array_remove(bloom_contains_each(f, keys), false)) passed
GROUP BY p ORDER BY p DESC;

-- The count includes repeats and the cardinality does not, at any load.
SELECT capacity, bloom_count(f), abs(bloom_cardinality(f) - 100000) <= 2000 AS within_2_percent,
	(bloom_count(f), bloom_cardinality(f), bloom_fpp(f))
		= (SELECT count, cardinality, fpp FROM bloom_info(f)) AS as_info
FROM unnest('{NULL, 90000, 1e7}'::float8[]) capacity,
	LATERAL (SELECT bloom_agg(k / 2, 0.01, capacity) FROM generate_series(0, 199999) k) s (f);

SELECT abs(bloom_cardinality(a || b) - 150000) <= 3000 AS overlapping_union
FROM (SELECT bloom_agg(k, 0.01, 150000) FILTER (WHERE k <= 100000),
		bloom_agg(k, 0.01, 150000) FILTER (WHERE k > 50000)
	FROM generate_series(1, 150000) k) s (a, b);

SELECT bloom_count(f), bloom_cardinality(f), bloom_fpp(f)
FROM unnest(ARRAY[bloom_empty(), bloom_empty(1e-9, 1e6)]) f;
SELECT bloom_cardinality(f), bloom_fpp(f) BETWEEN 1e-20 AND 1e-15 AS tiny
FROM bloom_add(bloom_empty(0.01, 1e7), 1) f;

-- Only Parquet can bring in a filter with every bit set.
CREATE TEMP TABLE saturated AS
SELECT bloom_from_parquet('\x15401c1c00001c1c00001c1c000000' || decode(repeat('ff', 32), 'hex'),
	'int64') AS f;
SELECT fpp, target_fpp, cardinality BETWEEN 100 AND count AS finite, f @> 1 AS found,
	f::bytea::bloom = f AS valid, bloom_fpp(bloom_add(f, 1)) AS after_add
FROM saturated, bloom_info(f);

-- Counts stop at the largest bigint.
DO $$
DECLARE
	f bloom := bloom_add(NULL, 1);
BEGIN
	FOR i IN 1 .. 70 LOOP
		f := f || f;
	END LOOP;
	f := bloom_add(f, 2)::bytea;
	RAISE NOTICE 'count %, cardinality %', bloom_count(f), bloom_cardinality(f);
END $$;
