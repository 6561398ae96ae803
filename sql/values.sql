-- No call changes its arguments, though some work in place where that cannot be seen.
CREATE FUNCTION pg_temp.held(f bloom) RETURNS integer[] LANGUAGE sql
AS 'SELECT ARRAY(SELECT k FROM generate_series(1, 9) k WHERE f @> k)';

-- One computed value, used several times.
SELECT pg_temp.held(bloom_add(f, 2)) AS add, pg_temp.held(bloom_add_all(f, ARRAY[3])) AS add_all,
	pg_temp.held(f || bloom_add(f, 4)) AS union,
	pg_temp.held(bloom_intersect(f, bloom_add(NULL, 5))) AS intersect, pg_temp.held(f) AS after
FROM (SELECT bloom_add(NULL, k) FROM generate_series(1, 1) k OFFSET 0) s (f);

-- One constant, parameter, subquery and stored value, used on several rows.
CREATE TEMP TABLE stored (id integer, f bloom);
INSERT INTO stored VALUES (1, bloom_add(NULL, 1)), (2, bloom_add(bloom_empty(0.01, 1e4), 1));
SET plan_cache_mode = force_generic_plan;
PREPARE reuse (bloom) AS
SELECT id, k, pg_temp.held(bloom_add(bloom_add(NULL, 1), k)) AS constant,
	pg_temp.held(bloom_add($1, k)) AS parameter,
	pg_temp.held(bloom_add((SELECT bloom_add($1, 9)), k)) AS subquery,
	pg_temp.held(bloom_add(f, k)) AS stored, pg_temp.held(f) AS after
FROM stored, generate_series(2, 3) k ORDER BY 1, 2;
EXECUTE reuse(bloom_add(NULL, 1));
RESET plan_cache_mode;

CREATE FUNCTION pg_temp.twice(f bloom) RETURNS text LANGUAGE sql
AS 'SELECT pg_temp.held(bloom_add(f, 2))::text || pg_temp.held(f)::text FROM generate_series(1, 1)';
SELECT pg_temp.twice(bloom_add(NULL, k)) FROM generate_series(1, 1) k;

WITH RECURSIVE steps (k, f) AS (
	SELECT 1, bloom_add(NULL, 1) UNION ALL SELECT k + 1, bloom_add(f, k + 1) FROM steps WHERE k < 3)
SELECT k, pg_temp.held(f) FROM steps;

-- Sibling aggregates share a state.
SELECT pg_temp.held(bloom_add(bloom_agg(k), 7)) AS a, pg_temp.held(bloom_agg(k)) AS b,
	pg_temp.held(bloom_add(bloom_agg(k, 0.01, 1e6), 8)) AS c,
	pg_temp.held(bloom_agg(k, 0.01, 1e6)) AS d,
	pg_temp.held(bloom_union_agg(f) || bloom_add(NULL, 9)) AS e,
	pg_temp.held(bloom_union_agg(f)) AS f, pg_temp.held((array_agg(f))[1]) AS first_input
FROM generate_series(1, 2) k, bloom_add(NULL, k) f;

-- Later rows of a window leave the earlier ones alone.
WITH running AS MATERIALIZED (
	SELECT k, f, bloom_agg(k) OVER w AS fitted, bloom_agg(k, 0.01, 1e6) OVER w AS sized,
		bloom_union_agg(f) OVER w AS united, bloom_add(bloom_union_agg(f) OVER (), k + 5) AS peers
	FROM generate_series(1, 3) k, bloom_add(NULL, k) f WINDOW w AS (ORDER BY k))
SELECT k, pg_temp.held(f) AS input, pg_temp.held(fitted) AS fitted, pg_temp.held(sized) AS sized,
	pg_temp.held(united) AS united, pg_temp.held(peers) AS peers
FROM running ORDER BY k;

-- The functions also serve in a user's own aggregate.
CREATE AGGREGATE pg_temp.add_each(anycompatible) (STYPE = bloom, SFUNC = bloom_add);
SELECT k, pg_temp.held(pg_temp.add_each(k) OVER (ORDER BY k)) FROM generate_series(1, 3) k;

-- From PostgreSQL 18 on, an assignment to a variable adds in place.
CREATE FUNCTION pg_temp.with_nine(f bloom) RETURNS bloom LANGUAGE plpgsql AS $$
BEGIN
	f := bloom_add(f, 9);
	RETURN f;
END $$;

DO $$
DECLARE
	f bloom;
	copy bloom;
	list bloom[];
	r stored;
	c CURSOR FOR SELECT f FROM generate_series(1, 1);
BEGIN
	f := bloom_add(f, 1);
	copy := f;
	list[1] := f;
	r.f := f;
	OPEN c;
	f := bloom_add(f, 2);
	f := bloom_add_all(f, ARRAY[3]);
	f := f || bloom_add(NULL, 4);
	RAISE NOTICE 'variable %, copy %, element %, field %',
		pg_temp.held(f), pg_temp.held(copy), pg_temp.held(list[1]), pg_temp.held(r.f);
	FETCH c INTO copy;
	RAISE NOTICE 'cursor %', pg_temp.held(copy);

	copy := pg_temp.with_nine(f);
	copy := bloom_add(f, 8);
	RAISE NOTICE 'after calls %', pg_temp.held(f);

	f := bloom_add(f, bloom_count(f) + 1);
	f := bloom_add(f, bloom_count(bloom_add(f, 9)));
	f := f || f;
	RAISE NOTICE 'used twice %, count %', pg_temp.held(f), bloom_count(f);
END $$;

-- An assignment that fails leaves the variable as it was.
DO $$
DECLARE
	f bloom;
	before bytea;
	zero integer := 0;
BEGIN
	f := bloom_add(f, 1);
	before := f;
	FOR attempt IN 1 .. 5 LOOP
		BEGIN
			CASE attempt
			WHEN 1 THEN f := bloom_add(f, 'a');
			WHEN 2 THEN f := bloom_add(bloom_add(f, 2), 'a');
			WHEN 3 THEN f := bloom_add(bloom_add(f, 2), 1 / zero);
			WHEN 4 THEN f := bloom_add_all(f, ARRAY[2]) || bloom_add(NULL, 'a');
			WHEN 5 THEN f := f || bloom_add(bloom_empty(0.25, 1), 2);
			END CASE;
		EXCEPTION WHEN OTHERS THEN
			RAISE NOTICE '%: %, unchanged: %', attempt, SQLSTATE, f::bytea = before;
		END;
	END LOOP;
END $$;

-- So does an add to a filter with no rate left to grow by.
DO $$
DECLARE
	f bloom := bloom_from_parquet(
		overlay(bloom_to_parquet(bloom_empty()) PLACING decode(repeat('ffffffff', 7) || 'ffffff00', 'hex')
				FROM 16), 'int64');
	before bytea;
BEGIN
	FOR k IN 1 .. 100000 LOOP
		before := f;
		f := bloom_add(f, k);
	END LOOP;
EXCEPTION WHEN program_limit_exceeded THEN
	RAISE NOTICE '%, unchanged: %', SQLERRM, f::bytea = before;
END $$;
