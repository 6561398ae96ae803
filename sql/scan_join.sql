-- BloomScan as the inner side of a join with a table of filters.
\pset format unaligned
\pset tuples_only on
SET max_parallel_workers_per_gather = 0;
SET enable_material = off;
CREATE TABLE t AS
SELECT nullif(n % 9000, 7) AS k, 's' || n % 11 AS s FROM generate_series(1, 20000) n;
CREATE TABLE filters AS
SELECT 1 AS id, bloom_agg(k) AS f FROM t WHERE k % 10 = 0
UNION ALL SELECT 2, NULL
UNION ALL SELECT 3, bloom_empty()
UNION ALL SELECT 4, bloom_agg(k, 0.01, 100000) FROM t WHERE k IS NULL OR k < 50
UNION ALL SELECT 5, bloom_agg((k, s)) FROM t WHERE k < 300;
CREATE TABLE parted (LIKE filters) PARTITION BY LIST (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT * FROM filters WHERE id < 5;
ANALYZE t, filters, parted;

-- The rows in their order, or the error.
CREATE FUNCTION outcome(query text, scan boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	result text;
BEGIN
	PERFORM set_config('pg_bloom.enable_scan', scan::text, true);
	EXECUTE format('SELECT count(*) || '' '' || md5(string_agg(q::text, '''')) FROM (%s) q', query)
		INTO result;
	RETURN result;
EXCEPTION WHEN datatype_mismatch THEN
	RETURN SQLERRM;
END $$;

CREATE FUNCTION plan_of(query text, scan boolean) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	PERFORM set_config('pg_bloom.enable_scan', scan::text, true);
	EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
	RETURN plan;
END $$;

-- The nodes, tables and costs.  The probe moves from the join to the scan.
CREATE FUNCTION shape(plan jsonb) RETURNS text RETURN concat(
	replace(jsonb_path_query_array(plan, 'strict $.**."Node Type"')::text,
		'Custom Scan', 'Seq Scan'),
	jsonb_path_query_array(plan, 'strict $.**.Alias'),
	jsonb_path_query_array(plan, 'strict $.**."Total Cost"'));

SELECT name, plan_of(query, true)::text ~ 'BloomScan',
	shape(plan_of(query, true)) = shape(plan_of(query, false)),
	outcome(query, true) = outcome(query, false)
FROM (VALUES
	('several filters', 'SELECT id, k, s FROM filters, t WHERE id < 5 AND f @> k'),
	('negated', 'SELECT id, k FROM filters, t WHERE id < 5 AND NOT f @> k'),
	('with OR', 'SELECT id, k FROM filters, t WHERE id < 5 AND (f @> k OR k = id)'),
	('a row key', 'SELECT id, s FROM filters, t WHERE id = 5 AND bloom_contains(f, (k, s))'),
	('a CTE', 'WITH c AS MATERIALIZED (SELECT f FROM filters WHERE id = 1)
		SELECT s FROM c, t WHERE f @> k'),
	('LIMIT', 'SELECT id, k FROM filters, t WHERE id = 1 AND f @> k LIMIT 500'),
	('partitioned filters', 'SELECT id, k FROM parted, t WHERE f @> k'),
	('below a join', 'SELECT * FROM parted p JOIN (
		SELECT id, k FROM filters, t WHERE id < 5 AND f @> k OFFSET 0) s USING (id)'),
	('another kind', 'SELECT id, k FROM filters, t WHERE f @> k'),
	('out: an outer join', 'SELECT id, k FROM filters LEFT JOIN t ON f @> k WHERE id < 5'),
	('out: two clauses', 'SELECT id, k FROM filters, t WHERE id < 5 AND f @> k AND k > id'),
	('out: a clause on t', 'SELECT id, k FROM filters, t WHERE id < 5 AND f @> k AND k > 9')
) cases (name, query);

-- It is also preferred to workers that would probe a row at a time.
RESET enable_material;
SET max_parallel_workers_per_gather = 1;
SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SELECT plan_of('SELECT count(*) FROM filters, t WHERE id = 1 AND f @> k', true)::text ~ 'BloomScan';

DROP TABLE t, filters, parted;
DROP FUNCTION outcome, plan_of, shape;
