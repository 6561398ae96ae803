-- Random operations on a few filters, each checked against the exact set of its keys.
CREATE TEMP TABLE stored (slot integer PRIMARY KEY, f bloom, keys integer[], adds bigint);
CREATE TEMP TABLE done (operation text, layers integer);

-- Not random(), whose numbers may differ between server versions.
CREATE TEMP SEQUENCE draws;
CREATE FUNCTION pg_temp.draw(n integer) RETURNS integer LANGUAGE sql
AS $$ SELECT ('x' || left(md5(nextval('draws')::text), 7))::bit(28)::integer % n $$;

-- Overlapping runs of keys, at times with a NULL.
CREATE FUNCTION pg_temp.batch() RETURNS integer[] LANGUAGE sql AS $$
	SELECT ARRAY(SELECT nullif(k, k / 3000 * 3000) FROM generate_series(first, first + n - 1) k)
	FROM pg_temp.draw(8000) first, pg_temp.draw(1 << pg_temp.draw(12)) n
$$;

CREATE PROCEDURE pg_temp.run(steps integer) LANGUAGE plpgsql AS $$
DECLARE
	rates CONSTANT float8[] := '{0.05, 0.01, 0.01, 1e-4, 1e-9}';
	capacities CONSTANT float8[] := '{NULL, 1, 100, 2100, 2100, 2100}';
	operations CONSTANT text[] := '{empty, aggregate, add, add, add_all, add_all, union,
		union, union_agg, intersect, intersect, store, reload, text, bytea}';
	f bloom := bloom_empty();
	keys integer[] := '{}';
	adds bigint := 0;
	operation text;
	other stored;
	batch integer[];
	key integer;
	before bytea;
	info record;
BEGIN
	INSERT INTO stored SELECT generate_series(0, 3), f, keys, adds;
	FOR step IN 1 .. steps LOOP
		operation := operations[1 + pg_temp.draw(cardinality(operations))];
		key := pg_temp.draw(4);
		SELECT * INTO other FROM stored WHERE slot = key;
		batch := pg_temp.batch();
		before := f;

		BEGIN
			CASE operation
			WHEN 'empty' THEN
				f := bloom_empty(rates[1 + pg_temp.draw(5)], capacities[1 + pg_temp.draw(6)]);
				keys := '{}';
				adds := 0;
			WHEN 'aggregate' THEN
				SELECT bloom_agg(k, rates[1 + step % 5], CASE step % 3 WHEN 0 THEN 2100 END)
				INTO f FROM unnest(batch) k;
				keys := batch;
				adds := cardinality(batch);
			WHEN 'add' THEN
				FOREACH key IN ARRAY batch[:200] LOOP
					f := bloom_add(f, key);
				END LOOP;
				keys := keys || batch[:200];
				adds := adds + cardinality(batch[:200]);
			WHEN 'add_all' THEN
				f := bloom_add_all(f, batch);
				keys := keys || batch;
				adds := adds + cardinality(batch);
			WHEN 'union', 'union_agg' THEN
				IF operation = 'union' THEN
					f := f || other.f;
				ELSE
					SELECT bloom_union_agg(g) INTO f FROM unnest(ARRAY[other.f, f]) g;
				END IF;
				keys := ARRAY(SELECT unnest(keys) UNION SELECT unnest(other.keys));
				adds := adds + other.adds;
			WHEN 'intersect' THEN
				-- Half of the time with a filter that is likely to have the same shape.
				IF step % 2 = 0 THEN
					info := bloom_info(f);
					other.keys := keys[:cardinality(keys) / 2] || batch[:5];
					other.adds := cardinality(other.keys);
					other.f := bloom_add_all(bloom_empty(info.target_fpp, info.capacity), other.keys);
				END IF;
				f := bloom_intersect(f, other.f);
				keys := ARRAY(SELECT unnest(keys) INTERSECT SELECT unnest(other.keys));
				adds := least(adds, other.adds);
			WHEN 'store' THEN
				DELETE FROM stored WHERE slot = other.slot;
				INSERT INTO stored VALUES (other.slot, f, keys, adds);
			WHEN 'reload' THEN
				f := other.f;
				keys := other.keys;
				adds := other.adds;
			WHEN 'text' THEN
				f := f::text;
				ASSERT f::bytea = before;
			WHEN 'bytea' THEN
				f := before;
			END CASE;
		EXCEPTION WHEN program_limit_exceeded OR invalid_parameter_value THEN
			ASSERT operation ~ CASE SQLSTATE WHEN '22023' THEN 'intersect' ELSE 'union' END, SQLERRM;
			ASSERT f::bytea = before, format('step %s: a refusal changed the filter', step);
			operation := operation || ' refused';
		END;

		info := bloom_info(f::bytea::bloom);
		ASSERT true = ALL (bloom_contains_each(f, keys)), format('step %s: a key is lost', step);
		ASSERT f @> NULL = (array_position(keys, NULL) IS NOT NULL), format('step %s: NULL', step);
		ASSERT info.count = adds AND info.cardinality <= adds, format('step %s: count', step);
		ASSERT info.fpp <= 2 * info.target_fpp, format('step %s: rate', step);
		ASSERT (SELECT count(*) FROM generate_series(-500, -1) k WHERE f @> k)
			<= 500 * info.fpp + 5 * sqrt(500 * info.fpp) + 2, format('step %s: measured rate', step);
		INSERT INTO done VALUES (operation, info.layers);
	END LOOP;
END $$;

CALL pg_temp.run(2000);

SELECT bool_and(true = ALL (bloom_contains_each(f, keys)) AND bloom_count(f) = adds) AS stored_intact
FROM stored;

-- What the run reached.
SELECT operation, max(layers) >= 3 AS with_layers
FROM done GROUP BY 1 ORDER BY 1;
