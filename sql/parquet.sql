-- Conversion to and from Parquet.  test/clients/parquet.pl checks the bits against
-- other writers and readers.

CREATE FUNCTION header(size bytea) RETURNS bytea
	RETURN '\x15'::bytea || size || '\x1c1c00001c1c00001c1c000000'::bytea;
CREATE FUNCTION filled(byte text, n integer) RETURNS bytea
	RETURN decode(repeat(byte, n), 'hex');
CREATE FUNCTION empty_int32(capacity float8) RETURNS bloom
	RETURN bloom_from_parquet(bloom_to_parquet(bloom_empty(0.01, capacity)), 'int32');
CREATE FUNCTION problem(bytes bytea) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	detail text;
BEGIN
	PERFORM bloom_from_parquet(bytes, 'int64');
	RETURN 'accepted';
EXCEPTION WHEN invalid_binary_representation THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	RETURN detail;
END $$;

-- The bytes: an empty filter is one block, and a key sets a bit in each word.
SELECT bloom_to_parquet(bloom_empty()) = header('\x40') || filled('00', 32) AS empty;
SELECT bloom_to_parquet(bloom_agg(k)) FROM (VALUES ('hello')) v (k);

-- Round trips keep the keys and the bits, and give a value that input accepts.
CREATE TABLE keys AS
SELECT i, i * 10000000019 AS int64, repeat('é', i % 70) || i AS string,
	   sha256(int4send(i)) AS bin, md5(i::text)::uuid AS uuid
FROM generate_series(1, 5000) i;
CREATE TABLE trips AS
SELECT key_type, bytes, bloom_from_parquet(bytes, key_type) AS f
FROM (SELECT bloom_agg(int64) a, bloom_agg(string, 0.001) b, bloom_agg(bin, 0.1) c,
			 bloom_agg(uuid, 0.01, 1e5) d FROM keys) built,
	 LATERAL (VALUES ('int64', a), ('string', b), ('binary', c), ('UUID', d)) v (key_type, f),
	 bloom_to_parquet(f) bytes;
SELECT key_type, key_kind, layers,
	   bloom_to_parquet(f) = t.bytes AS same_bits,
	   f::text::bloom = f AS valid,
	   bloom_from_parquet(t.bytes || 'more of the file', key_type) = f AS ignores_rest,
	   cardinality BETWEEN 4800 AND 5200 AS estimated,
	   fpp <= target_fpp AS within_rate,
	   (SELECT count(*) FROM keys WHERE CASE key_type
			WHEN 'int64' THEN f @> int64 WHEN 'string' THEN f @> string
			WHEN 'binary' THEN f @> bin ELSE f @> uuid END) AS found,
	   f @> NULL AS has_null
FROM trips t, bloom_info(f);

-- Sizes on both sides of each step in the header's length.
SELECT blocks, length(bytes) - 32 * blocks AS header,
	   bloom_to_parquet(bloom_from_parquet(bytes, 'binary')) = bytes AS same
FROM (VALUES (1, '\x40'::bytea), (2, '\x8001'), (255, '\xc07f'), (256, '\x808001'),
			 (32767, '\xc0ff7f'), (32768, '\x80808001')) v (blocks, size),
	 LATERAL (SELECT header(size) || filled('01', 32 * blocks)) b (bytes);

-- Fields that a later version of Parquet may add are skipped, and the order is free.
-- test/standalone/test_parquet.c tries each type of field in each place.
SELECT what, bloom_to_parquet(bloom_from_parquet(other || substr(ours, 16), 'string')) = ours AS same
FROM bloom_to_parquet(bloom_add(bloom_empty(0.01, 1), 'hello'::text)) ours,
	 (VALUES ('an i32 at the end', '\x15401c1c00001c1c00001c1c0000 1554 00'::bytea),
			 ('a string first, with id 100', '\x08c801026869 050240 1c1c00001c1c00001c1c000000'),
			 ('a map in the algorithm', '\x15401c1c 1b0181016101 00001c1c00001c1c000000'),
			 ('backwards', '\x0c081c0000 0c061c0000 0c041c0000 050240 00'),
			 ('a list of a million booleans',
			  '\x15401c1c00001c1c00001c1c0000 19f1c0843d' || filled('01', 1000000) || '\x00'))
	 v (what, other);

-- An import grows, and joins our own filters.
SELECT (bloom_info(grown)).layers, bool_and(grown @> int64 AND grown @> -i::bigint) AS grown,
	   bool_and(joined @> int64 AND joined @> -i::bigint) AS joined
FROM keys,
	 (SELECT bloom_add_all(f, ARRAY(SELECT -i FROM keys)) AS grown,
			 f || (SELECT bloom_agg(-i) FROM keys) AS joined
	  FROM trips WHERE key_type = 'int64' OFFSET 0) s
GROUP BY 1;

-- A bitset that is all ones is still a valid filter.
SELECT f @> 1 AS contains, f::text::bloom = f AS valid, bloom_fpp(f), bloom_add(f, 1) @> 1 AS add
FROM bloom_from_parquet(header('\x40') || filled('ff', 32), 'int64') f;

-- An int32 filter hashes a key's four bytes, whichever type and call bring it.
SELECT bloom_to_parquet(bloom_add(f, -2::smallint)) = bytes AS int2,
	   bloom_to_parquet(bloom_add(f, -2)) = bytes AS int4,
	   bloom_to_parquet(bloom_add(f, -2::bigint)) = bytes AS int8,
	   bloom_to_parquet(bloom_add_all(f, '{-2}'::smallint[])) = bytes AS int2s,
	   bloom_to_parquet(bloom_add_all(f, '{-2}'::integer[])) = bytes AS int4s,
	   bloom_to_parquet(bloom_add_all(f, '{-2}'::bigint[])) = bytes AS int8s
FROM empty_int32(100) f,
	 bloom_to_parquet(bloom_add(bloom_empty(0.01, 100), '\xfeffffff'::bytea)) bytes;

CREATE DOMAIN small AS smallint;
CREATE TABLE numbers AS SELECT generate_series(-30000, 30000, 3) AS n;
CREATE TABLE halves AS
SELECT n < 0 AS negative, bloom_add_all(empty_int32(25000), array_agg(n)) AS f
FROM numbers GROUP BY 1;
CREATE TABLE narrow (name text, f bloom);
INSERT INTO narrow
SELECT 'added', bloom_add_all(empty_int32(25000), array_agg(n::bigint)) FROM numbers
UNION ALL SELECT 'grown', bloom_add_all(empty_int32(10), array_agg(n::smallint)) FROM numbers
UNION ALL SELECT 'union_agg', bloom_union_agg(f) FROM halves
UNION ALL SELECT 'empty || a || b', bloom_empty() || a.f || b.f
		  FROM halves a, halves b WHERE a.negative AND NOT b.negative
UNION ALL SELECT 'two shapes', f || bloom_add_all(empty_int32(12000),
												  ARRAY(SELECT n FROM numbers WHERE n >= 0))
		  FROM halves WHERE negative;
SELECT name, key_kind, layers,
	   (SELECT bool_and(f @> n::smallint AND f @> n AND f @> n::bigint AND f @> n::small)
		FROM numbers) AS contains,
	   (SELECT true = ALL (bloom_contains_each(f, array_agg(n::smallint))) AND
			   true = ALL (bloom_contains_each(f, array_agg(n))) AND
			   true = ALL (bloom_contains_each(f, array_agg(n::bigint))) FROM numbers) AS each,
	   (SELECT avg((f @> (n + 1))::integer) < 0.02 FROM numbers) AS rules_out,
	   (SELECT avg((f @> (n + (1::bigint << 40)))::integer) < 0.02 FROM numbers) AS no_wrap
FROM narrow, bloom_info(f);

-- As a scan's condition, which the planner may probe in batches.
ANALYZE numbers;
SELECT count(*) FROM numbers WHERE (SELECT f FROM narrow WHERE name = 'added') @> n;

-- The ends of the range, signed and unsigned, and keys past it.
SELECT k, bloom_add(empty_int32(10), k) @> k AS found,
	   bloom_from_parquet(bloom_to_parquet(bloom_add(bloom_empty(), bytes)), 'int32') @> k AS as_four_bytes
FROM (VALUES (-2147483649, '\xffffff7f'::bytea), (-2147483648, '\x00000080'),
			 (2147483647, '\xffffff7f'), (2147483648, '\x00000080'),
			 (4294967295, '\xffffffff'), (4294967296, '\x00000000')) v (k, bytes);

-- Other kinds are errors, not misses.
SELECT empty_int32(10) @> 'one';
SELECT empty_int32(10) @> 1.0;
SELECT empty_int32(10) || bloom_add(NULL, 1);
SELECT bloom_intersect(bloom_add(bloom_empty(0.01, 10), 1), empty_int32(10));

-- Capacities that give the smallest power of two.  Prints those that do not.
SELECT keys, fpp, capacity, bitset
FROM (SELECT generate_series(0, 120) UNION SELECT round(1.5 ^ generate_series(12, 32))) k (keys),
	 unnest('{0.25, 0.05, 0.01, 0.001}'::float8[]) fpp,
	 bloom_parquet_capacity(keys, fpp) capacity,
	 LATERAL (SELECT length(bloom_to_parquet(bloom_empty(fpp, capacity))) / 32,
					 length(bloom_to_parquet(bloom_empty(fpp, greatest(keys, 1)))) / 32) b (bitset, needed)
WHERE capacity < keys OR bitset & (bitset - 1) <> 0 OR bitset >= 2 * needed
   OR bloom_parquet_capacity(capacity, fpp) <> capacity;
SELECT bloom_parquet_capacity(1e6), bloom_parquet_capacity(1e8);
SELECT bloom_parquet_capacity(2e8);
SELECT bloom_parquet_capacity(1000, 0.0001);
SELECT bloom_parquet_capacity(-1);
SELECT bloom_parquet_capacity('NaN');
SELECT bloom_parquet_capacity(10, 1000);

-- What Parquet cannot express.
SELECT bloom_to_parquet(bloom_add_all(bloom_empty(0.01, 10), array_agg(i))) FROM keys;
SELECT bloom_to_parquet(bloom_agg(i, 0.0009)) FROM keys;
SELECT bloom_to_parquet(bloom_agg(nullif(i, 1))) FROM keys;
SELECT bloom_to_parquet(bloom_add(NULL, 1.5::float8));
SELECT bloom_to_parquet(bloom_add(NULL, date '2000-01-01'));
SELECT bloom_to_parquet(bloom_add(NULL, (1, 2)));

-- What is not a Parquet filter.
SELECT bloom_from_parquet(bloom_to_parquet(bloom_empty()), 'double');
SELECT bloom_from_parquet('PAR1', 'int64');
SELECT bloom_from_parquet(NULL, 'int64') IS NULL AS no_bytes, bloom_to_parquet(NULL) IS NULL AS no_filter;
SELECT what, problem(bytes || filled('00', 64))
FROM (VALUES ('our own form', bloom_empty()::bytea),
			 ('size 0', header('\x00')),
			 ('size 33', header('\x42')),
			 ('size -32', header('\x3f')),
			 ('size 96', header('\xc001')),
			 ('size 2^31 - 32', header('\xc0ffffff0f')),
			 ('size 2^31 + 32', header('\xc080808010')),
			 ('size of six bytes', header('\xc08080808000')),
			 ('algorithm', '\x15401c2c00001c1c00001c1c000000'),
			 ('hash', '\x15401c1c00001c2c00001c1c000000'),
			 ('compression', '\x15401c1c00001c1c00001c2c000000'),
			 ('no size', '\x2c1c00001c1c00001c1c000000'),
			 ('no algorithm', '\x15402c1c00001c1c000000'),
			 ('no hash', '\x15401c1c00002c1c000000'),
			 ('no compression', '\x15401c1c00001c1c000000'),
			 ('a million nested structs', filled('1c', 1000000)),
			 ('2^31 - 1 list elements', '\x19f1ffffffff07')) v (what, bytes);

-- Every cut is refused.
SELECT min(n), max(n), problem(substr(header('\x8001') || filled('00', 64), 1, n))
FROM generate_series(0, 80) n GROUP BY 3 ORDER BY 1;

-- So is every change to one byte of the header.
SELECT count(*) AS changes,
	   count(*) FILTER (WHERE problem(set_byte(bytes, at, byte)) = 'accepted') AS accepted
FROM bloom_to_parquet(bloom_empty()) bytes, generate_series(0, 14) at, generate_series(0, 255) byte
WHERE byte <> get_byte(bytes, at);

DROP TABLE keys, trips, numbers, halves, narrow;
DROP DOMAIN small;
DROP FUNCTION header, filled, empty_int32, problem;
