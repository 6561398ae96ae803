CREATE FUNCTION pg_temp.keys(first integer, last integer) RETURNS integer[]
LANGUAGE sql AS 'SELECT array_agg(k) FROM generate_series(first, last) k';

CREATE FUNCTION pg_temp.share_found(f bloom, keys integer[]) RETURNS float8
LANGUAGE sql AS
	'SELECT cardinality(array_remove(bloom_contains_each(f, keys), false)) / cardinality(keys)::float8';

-- Checks the rate after every batch.
CREATE FUNCTION pg_temp.grow(f bloom, total integer, batch integer) RETURNS bloom
LANGUAGE plpgsql AS $$
BEGIN
	FOR k IN 1 .. total BY batch LOOP
		f := CASE batch WHEN 1 THEN bloom_add(f, k)
			ELSE bloom_add_all(f, pg_temp.keys(k, k + batch - 1)) END;
		ASSERT bloom_fpp(f) <= 2 * (bloom_info(f)).target_fpp;
	END LOOP;
	RETURN f;
END $$;

CREATE TEMP TABLE grown AS
SELECT p::float8, first, total, batch, pg_temp.grow(bloom_empty(p, first), total, batch) AS f
FROM (VALUES (0.01, 1000, 20000, 1), (0.01, 1000, 200000, 500),
	(0.01, 1000, 200000, 200000), (0.01, NULL, 200000, 200000), (0.01, NULL, 5000, 1),
	(0.25, 1000, 200000, 5000), (0.001, 1, 200000, 100), (1e-9, 1000, 100000, 5000)
) v (p, first, total, batch);

-- bloom_fpp() takes the layers to be independent, which shows at the highest rates.
SELECT p, first, total, batch, layers, count = total AS counted,
	pg_temp.share_found(f, pg_temp.keys(1, total)) = 1 AS all_found,
	measured <= 2 * p + 4 * sqrt(fpp / 100000) AS within_twice,
	abs(measured - fpp) <= 4 * sqrt(fpp / 100000) + 0.1 * fpp * fpp AS fpp_agrees,
	abs(cardinality - total) <= 0.02 * total AS cardinality_right,
	capacity >= 0.9 * total AS has_room,
	f::bytea::bloom = f AS valid
FROM grown, bloom_info(f), pg_temp.share_found(f, pg_temp.keys(-100000, -1)) measured;

-- Keys that are present change nothing but the count.
SELECT bool_and((a.capacity, a.fpp, a.bytes, a.count)
	= (b.capacity, b.fpp, b.bytes, 2 * b.count)) AS only_counted
FROM grown, bloom_info(f) b, bloom_info(bloom_add_all(f, pg_temp.keys(1, total))) a;

-- Repeats within a batch do not size the new layer.
SELECT capacity, count, layers
FROM bloom_info(bloom_add_all(bloom_empty(), ARRAY(SELECT k % 600 FROM generate_series(1, 50000) k)));

-- A filter does not grow before its capacity, and is within fpp until it does.
SELECT n, layers, capacity, fpp <= 0.01 AS within_fpp
FROM unnest('{10000, 11000}'::integer[]) n,
	bloom_info(bloom_add_all(bloom_empty(0.01, 10000), pg_temp.keys(1, n)));

-- Filters that other calls left full or nearly past their rate still grow.
SELECT name, fpp <= 2 * target_fpp AS within_twice,
	pg_temp.share_found(g, pg_temp.keys(1, 50000)) = 1 AS all_found
FROM (VALUES
	('fitted', (SELECT bloom_agg(k) FROM generate_series(1, 1000) k)),
	('overfull', (SELECT bloom_agg(k, 0.01, 1000) FROM generate_series(1, 1000) k)
		|| (SELECT bloom_agg(k, 0.01, 1000) FROM generate_series(-250, -1) k)),
	('side by side', (SELECT bloom_agg(k) FROM generate_series(1, 700) k)
		|| (SELECT bloom_agg(k, 1e-6) FROM generate_series(701, 1000) k))
) v (name, f), bloom_add_all(f, pg_temp.keys(1001, 50000)) g, bloom_info(g);
