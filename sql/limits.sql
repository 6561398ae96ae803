SELECT target_fpp, capacity
FROM unnest(ARRAY[bloom_empty(1e-9, 1), bloom_empty(0.25, 1.5), bloom_empty(0.01, NULL)]) f,
	bloom_info(f);

-- Every call that takes a rate or a capacity refuses the same ones.
CREATE FUNCTION pg_temp.sqlstate_of(call text, p float8, capacity float8) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE 'SELECT ' || call USING p, capacity;
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE;
END $$;
SELECT p, capacity, array_agg(DISTINCT pg_temp.sqlstate_of(call, p, capacity)) AS sqlstates
FROM (VALUES (0.01::float8, 10::float8), (NULL, 10), (0, 10), (-0.01, 10), (9.9e-10, 10),
		(0.2501, 10), ('NaN', 10), ('Infinity', 10),
		(0.01, -1), (0.01, 0.5), (0.01, 'NaN'), (0.01, 'Infinity'),
		(0.01, 4e8), (1e-9, 1e8), (0.25, 4294967297), (1e-9, 1.7e308)) v (p, capacity),
	unnest(ARRAY['bloom_empty($1, $2)', 'bloom_agg(1, $1, $2)', 'bloom_agg((1, 2), $1, $2)',
		'bloom_agg(1, $1, $2) WHERE false', 'bloom_agg(1, $1, $2) OVER ()']) call
GROUP BY 1, 2 ORDER BY 2, 1;

SELECT bloom_empty(NULL);
SELECT bloom_empty(0.5);
SELECT bloom_empty(1);
SELECT bloom_empty(1000000);
SELECT bloom_agg(1, 1000000);
SELECT bloom_empty(0.01, 0);
SELECT bloom_empty(0.01, 1e9);

SELECT bloom_agg(k, 0.01, 1000) FROM generate_series(1, 2000) k;
\echo :SQLSTATE
