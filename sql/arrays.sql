CREATE TEMP TABLE odd AS
SELECT bloom_add_all(bloom_empty(), ARRAY[[1, 3], [5, 7]]) AS f;

-- The answer has the shape and the bounds of the keys.
SELECT keys, bloom_contains_each(f, keys) AS found,
	bloom_contains_each(bloom_add(f, NULL), keys) AS with_null_added
FROM odd, (VALUES ('{}'::integer[]), ('{1,2,3}'), ('{{1,2},{4,5}}'), ('[-1:1]={7,8,1}'),
	('{NULL}'), ('{NULL,1,2,NULL,NULL,3,NULL}'), ('{2,NULL,1}'), (NULL)) v (keys);

SELECT bloom_contains_each(bloom_empty(), '{a,NULL}') AS no_kind_yet;
SELECT bloom_contains_each(bloom_add_all(NULL, '{a,"",ccc}'), '{ccc,b,""}') AS literals;
SELECT bloom_contains_each(bloom_add_all(NULL, ARRAY[(1, 'a'::text)]),
	ARRAY[(1, 'a'::text), (1, 'b'::text), NULL]) AS rows;

-- A batch is the same as its keys one by one.
SELECT bloom_add_all(NULL, '{1,NULL,2,1}'::smallint[])
	= bloom_add(bloom_add(bloom_add(bloom_add(NULL, 1), NULL), 2), 1) AS same;

-- An empty batch changes nothing, not even the kind.
SELECT bloom_add_all(g, '{}'::text[]) = g AS empty,
	bloom_add_all(g, (SELECT array_agg(1) WHERE false)) = g AS no_rows
FROM odd, unnest(ARRAY[f, bloom_empty(0.001)]) g;

SELECT bloom_add_all(f, '{a}') FROM odd;
SELECT bloom_contains_each(f, '{a}') FROM odd;
SELECT bloom_contains_each(f, '{NULL}'::text[]) AS null_fits FROM odd;

-- Stored keys and a stored filter of several layers, by slices and whole.
CREATE TEMP TABLE large AS
SELECT ARRAY(SELECT nullif(k, k / 97 * 97) FROM generate_series(1, 20000) k) AS keys,
	bloom_agg(k, 0.05, 1e6) FILTER (WHERE k % 4 = 1) || bloom_agg(k, 1e-6) FILTER (WHERE k % 4 = 3) AS f
FROM generate_series(1, 20000) k;
SELECT n, bloom_contains_each(f, keys[:n]) = ARRAY(SELECT f @> k FROM unnest(keys[:n]) k) AS same
FROM large, unnest('{3, 4096, 4200, 20000}'::integer[]) n;

-- PL/pgSQL passes its arrays in expanded form.
DO $$
DECLARE
	keys text[];
	f bloom;
BEGIN
	keys[5] := 'a';
	keys[7] := 'b';
	f := bloom_add_all(f, keys);
	keys[8] := 'c';
	RAISE NOTICE '% of %', bloom_contains_each(f, keys), bloom_count(f);
END $$;
