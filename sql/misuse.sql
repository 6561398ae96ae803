-- What others build on the functions, or put beside them, does no harm.
\pset format unaligned
\pset tuples_only on
CREATE TABLE t AS SELECT n % 4000 AS k, n % 3 AS g, 'x' || n AS s FROM generate_series(1, 5000) n;
ANALYZE t;

-- As a final function, a ..._fields function gets the direct argument and not the aggregated one.
CREATE AGGREGATE holds_row(bigint ORDER BY text)
	(SFUNC = bloom_add, STYPE = bloom, FINALFUNC = bloom_contains_fields);
SELECT holds_row(1) WITHIN GROUP (ORDER BY 'a'::text);
DROP AGGREGATE holds_row(bigint ORDER BY text);

-- The estimator on an operator that has no filter.
CREATE OPERATOR === (LEFTARG = int, RIGHTARG = int, FUNCTION = int4eq,
	RESTRICT = bloom_contains_sel);
SELECT count(*) FROM t WHERE 1 === k;
DROP OPERATOR === (int, int);

-- The support function on a function that has no filter.
CREATE FUNCTION is_odd(k int) RETURNS boolean LANGUAGE plpgsql
	SUPPORT bloom_contains_support AS 'BEGIN RETURN k % 2 = 1; END';
SELECT count(*) FROM t WHERE is_odd(k);
DROP FUNCTION is_odd;

-- An aggregate with our name and transition function, and a result of its own.
CREATE AGGREGATE bloom_agg(record)
	(STYPE = internal, SFUNC = bloom_agg_transfn, FINALFUNC = bloom_agg_serialfn);
SELECT length(bloom_agg((k, s))) = length(bloom_agg(coalesce((k, s)))) FROM t WHERE k = 3999;
DROP AGGREGATE bloom_agg(record);

-- The table functions call no overload, however well it fits.
CREATE FUNCTION bloom_contains_fields(bloom, int) RETURNS boolean LANGUAGE sql RETURN false;
CREATE FUNCTION bloom_duplicates_agg_fields(float8, float8, float8, int) RETURNS bloom
	LANGUAGE sql RETURN bloom_empty();
SELECT bloom_delete_duplicates('t', '{k}', dry_run => true);
DROP FUNCTION bloom_contains_fields(bloom, int),
	bloom_duplicates_agg_fields(float8, float8, float8, int);

-- A set operation sorts by the aggregate of a row key.
SET enable_hashagg = off;
SELECT g, bloom_count(bloom_agg((k, s))) FROM t GROUP BY g
UNION SELECT g, count(*) FROM t GROUP BY g ORDER BY 1;
SELECT g, bloom_count(bloom_agg((k, s))) FROM t GROUP BY g
INTERSECT SELECT g, count(*) FROM t GROUP BY g ORDER BY 1;
RESET enable_hashagg;

-- A running window drops repeats as it goes, and gives the same bytes.
SELECT count(*), bool_and(f = (SELECT bloom_agg(i % 70) FROM generate_series(1, n) i))
FROM (SELECT n, bloom_agg(n % 70) OVER (ORDER BY n) AS f FROM generate_series(1, 50000) n) w
WHERE n % 5000 IN (1, 141, 4999);

-- Keys picked for their hash, all in the upper half, fool its count of distinct ones.
SELECT count(*) > 40000, bool_and(f @> n)
FROM (SELECT n, bloom_agg(n) OVER (ORDER BY n > 85000) AS f FROM generate_series(1, 90000) n
	WHERE substr(bloom_to_parquet(bloom_add(bloom_empty(0.01, 20), n)), 16, 32)
		= decode(repeat('00', 32), 'hex')) w;

-- From 18 on, a NOT NULL constraint may not hold for old rows.
CREATE TABLE target AS SELECT NULL::int AS k;
CREATE TABLE source AS VALUES (NULL::int), (1);
ALTER TABLE source RENAME column1 TO k;
SELECT current_setting('server_version_num')::int >= 180000 AS has_not_valid \gset
\if :has_not_valid
ALTER TABLE target ADD NOT NULL k NOT VALID;
\endif
SELECT bloom_insert_new('target', 'source', '{k}', nulls_distinct => false);

-- Equal filters group together, however they are stored.
CREATE TEMP TABLE staged AS SELECT bloom_agg(n, 1e-6, 100000) AS f FROM generate_series(1, 10) n;
SELECT count(*) FROM (
	SELECT f FROM staged UNION SELECT bloom_union(f, NULL) FROM staged UNION SELECT bloom_empty()) s;

DROP TABLE t, target, source, staged;
