-- An empty filter takes its kind and its first layer from its first key.
SELECT * FROM bloom_info(bloom_empty());
SELECT * FROM bloom_info(bloom_empty(capacity => 1e4, fpp => 0.001));
SELECT key_kind, capacity, count, cardinality, target_fpp, layers, bytes
FROM bloom_info(bloom_add(bloom_add(bloom_add(bloom_empty(), 'a'), 'b'), 'a'));

SELECT bloom_contains(bloom_empty(), 1) AS integer,
	bloom_empty(0.01, 100) @> 'a' AS text;

SELECT bloom_contains(f, 'apple') AS added, bloom_contains(f, 'pear') AS other,
	f @> 'apple' AS added, f @> 'pear' AS other, f @> '' AS empty
FROM bloom_add(bloom_empty(), 'apple') f;

SELECT f @> 7::smallint AS small, f @> 7::bigint AS big, f @> 4294967303 AS same_low_half
FROM bloom_add(bloom_empty(), 7) f;
SELECT f @> '\x00ff'::bytea AS added, f @> '\x00'::bytea AS other
FROM bloom_add(bloom_empty(), '\x00ff'::bytea) f;
SELECT f @> md5('a')::uuid AS added, f @> md5('b')::uuid AS other
FROM bloom_add(bloom_empty(), md5('a')::uuid) f;

-- A key of another kind is an error, never false.
SELECT bloom_add(bloom_empty(), 1) @> '1';
\echo :SQLSTATE
SELECT bloom_add(bloom_add(bloom_empty(), 'a'), 1);
\echo :SQLSTATE

-- Equality is that of the bytes.
SELECT a = b AS equal, a <> b AS unequal, a::bytea = b::bytea AS same_bytes
FROM bloom_add(bloom_empty(), 1) a, (VALUES
	(bloom_add(bloom_empty(), 1::bigint)),
	(bloom_add(bloom_empty(), 2)),
	(bloom_add(bloom_add(bloom_empty(), 1), 1)),
	(bloom_add(bloom_empty(0.01, 10), 1)),
	(NULL)) v (b);

-- Filters that are stored short, in line and out of line answer alike.
CREATE TABLE stored (pad boolean, n integer, f bloom);
INSERT INTO stored
SELECT true, n, (SELECT bloom_agg(k) FROM generate_series(1, n) k)
FROM unnest('{1, 500, 50000}'::integer[]) n;
SELECT n, bloom_count(f), (bloom_info(f)).bytes = length(f::bytea) AS bytes_right,
	f = (SELECT bloom_agg(k) FROM generate_series(1, n) k) AS same,
	(SELECT bool_and(f @> k) FROM generate_series(1, n) k) AS all_found
FROM stored ORDER BY n;
UPDATE stored SET f = bloom_add(f, -1);
SELECT n, bloom_count(f), f @> -1 AND f @> n AS found FROM stored ORDER BY n;
DROP TABLE stored;
