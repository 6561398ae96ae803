-- BloomBuild gives the bytes, or the error, that the server's Agg node gives.
\pset format unaligned
\pset tuples_only on
SET jit = off;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET min_parallel_index_scan_size = 0;
SET max_parallel_workers_per_gather = 0;
CREATE SCHEMA build_node;
SET search_path = build_node, public;
CREATE EXTENSION citext SCHEMA build_node;
CREATE EXTENSION file_fdw SCHEMA build_node;

-- A digest of the query's rows, or its error.
CREATE FUNCTION answer(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	digest text;
BEGIN
	EXECUTE format('SELECT md5(array(SELECT q::text FROM (%s) q ORDER BY 1)::text)', query)
	INTO digest;
	RETURN digest;
EXCEPTION WHEN OTHERS THEN
	RETURN 'error: ' || SQLERRM;
END $$;

-- How the query's plan builds its filters.
CREATE FUNCTION method(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	line text;
	plan text := '';
BEGIN
	FOR line IN EXECUTE 'EXPLAIN (VERBOSE) ' || query LOOP
		plan := plan || line;
	END LOOP;
	RETURN CASE WHEN plan ~ 'Parallel Custom Scan \(BloomBuild' THEN 'shared ' ELSE '' END ||
		CASE WHEN plan ~ 'BloomFeed' THEN 'pages' WHEN plan ~ 'BloomBuild' THEN 'rows' ELSE 'Agg' END;
END $$;

-- Gives the serial and the parallel method, any error, and each mode that differs from Agg.
CREATE FUNCTION compare(query text) RETURNS text LANGUAGE plpgsql
SET pg_bloom.enable_scan = off SET max_parallel_workers_per_gather = 0
SET parallel_leader_participation = on SET max_parallel_workers = 8 AS $$
DECLARE
	expected text := answer(query);
	report text[];
	mode record;
BEGIN
	ASSERT method(query) = 'Agg';
	SET LOCAL pg_bloom.enable_scan = on;
	FOR mode IN SELECT * FROM (VALUES
		('serial', 0, 8, true), ('parallel', 2, 8, true),
		('workers only', 3, 8, false), ('no worker starts', 2, 0, false)
	) m (name, planned, allowed, leader) LOOP
		PERFORM set_config('max_parallel_workers_per_gather', mode.planned::text, true),
			set_config('max_parallel_workers', mode.allowed::text, true),
			set_config('parallel_leader_participation', mode.leader::text, true);
		IF mode.leader THEN
			report := report || method(query);
		END IF;
		IF answer(query) <> expected THEN
			report := report || ('DIFFERS: ' || mode.name);
		END IF;
	END LOOP;
	RETURN array_to_string(report || substring(expected FROM '^error.*'), ', ');
END $$;

CREATE TYPE mood AS ENUM ('calm', 'glad', 'sad');
DO $$
BEGIN
	CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
EXCEPTION WHEN feature_not_supported THEN
	CREATE COLLATION folded FROM "C"; -- a server without ICU has none that ignores case
END $$;
CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT i, nullif(i % 7000, 5)::bigint AS k, 'Key ' || i % 6000 AS s, md5(i::text)::uuid AS u,
	date '2000-01-01' + i % 900 AS d, (enum_range(NULL::mood))[i % 4] AS m,
	('Ab' || i % 5000)::citext AS c, jsonb_build_object('n', -(i % 5000)) AS j,
	(i % 5000 || CASE i WHEN 6001 THEN ' ' ELSE '' END)::varchar AS v, (i % 5000)::char(6) AS b
FROM generate_series(1, 10000) i;
DELETE FROM t WHERE i % 97 = 0 OR i BETWEEN 3000 AND 3300;
CREATE TABLE few AS SELECT generate_series(1, 3) AS n;
ANALYZE t, few;

-- Options.
SELECT call, compare(format('SELECT %s FROM t', call)) FROM unnest(ARRAY[
	'bloom_agg(k)', 'bloom_agg(k, 1e-9)', 'bloom_agg(k, 0.01, 7000)', 'bloom_agg(k, 1e-9, 1e6)',
	'bloom_agg(m, 0.25, 3)', 'bloom_agg(k, 0.01, NULL)', 'bloom_duplicates_agg(k)',
	'bloom_duplicates_agg(i)', 'bloom_duplicates_agg(s, 1e-9, 10)',
	'bloom_agg(k), bloom_duplicates_agg(s), bloom_agg(u, 0.1, 1e4), bloom_agg((s, d)), bloom_agg(k)',
	'bloom_agg(k, (SELECT 0.003::float8), (SELECT count(*) FROM t))',
	'bloom_agg_fields(1e-6, NULL, 9000, k, s)', 'bloom_agg_fields(1e-6, NULL, 64, k, s) IS NULL',
	'bloom_agg(k, 0.01, 100)', 'bloom_agg(k, 7)', 'bloom_agg(k, NULL)', 'bloom_agg(1 / (i - 9000))'
]) call;

-- Keys.
SELECT key, compare(format(
	'SELECT bloom_agg(%s), bloom_agg(%1$s, 0.01, 1e4), bloom_duplicates_agg(%1$s) FROM t', key))
FROM unnest(ARRAY[
	's', 'u', 'd', 'm', 'c', 'j', 'v', 'b', '(s, d)', '(k, m, c, j, v)', '(k, (s, d))', 't',
	'lower(s)', 'k + 1', 'ARRAY[k, i]', 's COLLATE folded', '(s COLLATE folded, s)', 'ctid',
	'tableoid', '1', 'NULL::int', 'CASE WHEN i = 9000 THEN s END'
]) key;

-- Queries around the aggregate.
SELECT name, compare(query) FROM (VALUES
	('WHERE', 'SELECT bloom_agg(k) FROM t WHERE i % 3 = 0 AND s LIKE ''%1%'''),
	('subplan in WHERE', 'SELECT bloom_agg(k) FROM t WHERE i NOT IN (TABLE few)'),
	('one row', 'SELECT bloom_agg(k), bloom_duplicates_agg(k) FROM t WHERE i = 9000'),
	('no rows', 'SELECT bloom_agg(k), bloom_agg(k, 0.1, 500), bloom_agg((k, s), 0.2, 0),
		bloom_duplicates_agg(k, (SELECT 0.02::float8)) FROM t WHERE i < 0'),
	('false at run time', 'SELECT bloom_agg(k, 0.1) FROM t WHERE (SELECT false)'),
	('HAVING true', 'SELECT bloom_agg(k) FROM t HAVING bloom_agg(s) @> ''Key 1''::text'),
	('HAVING false', 'SELECT bloom_agg(k) FROM t HAVING bloom_count(bloom_agg(k)) = 0'),
	('expressions', 'SELECT bloom_agg(k) || bloom_agg(-k), generate_series(1, 2),
		rank() OVER (ORDER BY bloom_count(bloom_agg(s))) FROM t'),
	('subquery on the result', 'SELECT (SELECT count(*) FROM few WHERE bloom_agg(t.k) @> n) FROM t'),
	('join', 'SELECT bloom_duplicates_agg((a.k, b.d)) FROM t a JOIN t b USING (s)'),
	('outer join', 'SELECT bloom_agg((k, one)) FROM t
		LEFT JOIN (SELECT n, coalesce(n, 1) AS one FROM few) f ON n = i'),
	('correlated', 'SELECT (SELECT bloom_agg(v, 0.01 / n) FROM t WHERE i % 3 = n) FROM few'),
	('rescanned', 'SELECT * FROM few, LATERAL
		(SELECT bloom_agg(k + n), bloom_agg(k, 0.01, 1e4 * n) FROM t) s'),
	('branches of two collations', 'SELECT bloom_agg(s), bloom_duplicates_agg((s, 1)) FROM
		(SELECT s FROM t UNION ALL SELECT upper(s) COLLATE folded FROM t) s'),
	('branches of expressions', 'SELECT bloom_agg(k) FROM
		(SELECT k FROM t UNION ALL SELECT 0::bigint FROM t UNION ALL SELECT -k FROM t) s'),
	('volatile WHERE', 'SELECT bloom_agg(k) FROM t WHERE clock_timestamp() IS NOT NULL'),
	('volatile key', 'SELECT bloom_agg(k + (random() > 2)::int) FROM t'),
	('option from a column', 'SELECT bloom_agg(k, 0.01 + i * 0) FROM t'),
	('FILTER', 'SELECT bloom_agg(k) FILTER (WHERE i > 5000) FROM t'),
	('another aggregate', 'SELECT bloom_agg(k), count(*) FROM t')
) q (name, query);

-- A Gather that runs once for each outer row.
SET enable_material = off;
SELECT compare('SELECT * FROM few LEFT JOIN (SELECT bloom_agg(k) AS f, bloom_agg(k, 0.1, 1e4),
	bloom_duplicates_agg(s) FROM t) s ON bloom_count(f) > n');
RESET enable_material;

-- A function that is wrongly marked STABLE gives each process options of its own.
-- It waits until a second process has called it too.
CREATE FUNCTION own_capacity() RETURNS float8 LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
	PERFORM pg_advisory_xact_lock_shared(1);
	FOR attempt IN 1 .. 6000 LOOP
		EXIT WHEN (SELECT count(*) > 1 FROM pg_locks WHERE locktype = 'advisory');
		PERFORM pg_sleep(0.01);
	END LOOP;
	RETURN pg_backend_pid() % 10000 + 1e4;
END $$;
SET max_parallel_workers_per_gather = 2;
SELECT answer('SELECT bloom_agg(k, 0.01, own_capacity()) FROM t');
SET max_parallel_workers_per_gather = 0;

-- Parameters of a plan that is kept.
SET plan_cache_mode = force_generic_plan;
PREPARE build(float8, float8, int) AS SELECT md5(bloom_agg(k, $1, $2)::bytea) FROM t WHERE i < $3;
SELECT method('EXECUTE build(0.1, 1e4, 0)');
EXECUTE build(0.1, 1e4, 0) \gset first_
EXECUTE build(0.001, NULL, 5000) \gset second_
DEALLOCATE build;
RESET plan_cache_mode;
SELECT :'first_md5' = md5(bloom_empty(0.1, 1e4)::bytea),
	:'second_md5' = md5((bloom_agg(k, 0.001) FILTER (WHERE i < 5000))::bytea) FROM t;

-- Partitions that store their columns in different ways.
CREATE TABLE parts (i int, k bigint, s text) PARTITION BY RANGE (i);
CREATE TABLE plain PARTITION OF parts FOR VALUES FROM (0) TO (10000);
CREATE TABLE reordered (gone text, s text, k bigint, i int);
CREATE TABLE widened (i int);
CREATE TABLE toasted PARTITION OF parts FOR VALUES FROM (30000) TO (40000);
CREATE TABLE tiny PARTITION OF parts FOR VALUES FROM (40000) TO (50000);
INSERT INTO plain SELECT i - 1, k, s FROM t;
INSERT INTO reordered SELECT s, nullif(s, 'Key 9'), k + 5000, i + 9999 FROM t;
ALTER TABLE reordered DROP gone;
INSERT INTO widened SELECT generate_series(20000, 27999);
ALTER TABLE widened ADD k bigint DEFAULT -1, ADD s text DEFAULT 'missing';
INSERT INTO widened SELECT i, i, i FROM generate_series(28000, 29999) i;
INSERT INTO toasted SELECT i + 29999, k, CASE i % 500
	WHEN 0 THEN repeat(s, 2000)
	WHEN 1 THEN (SELECT string_agg(md5((i + n)::text), '') FROM generate_series(1, 400) n)
	ELSE s END FROM t;
INSERT INTO tiny VALUES (40000, 1, 'one');
ALTER TABLE parts ATTACH PARTITION reordered FOR VALUES FROM (10000) TO (20000);
ALTER TABLE parts ATTACH PARTITION widened FOR VALUES FROM (20000) TO (30000);
ALTER TABLE widened SET (parallel_workers = 0);
CREATE INDEX ON plain (i);
ANALYZE parts;

\set calls 'SELECT bloom_agg(k), bloom_agg(s, 0.01, 5e4), bloom_duplicates_agg((s, k))'
SELECT name, compare(:'calls' || rest) FROM (VALUES
	('all', ' FROM parts'),
	('whole rows', ', bloom_agg(parts) FROM parts'),
	('one by its index', ' FROM parts WHERE i > 9900'),
	('one left', ' FROM parts WHERE i BETWEEN 10000 AND 19999'),
	('pruned at the start', ' FROM parts WHERE i >= 20000 + 0 * length(current_user)'),
	('pruned while running', ' FROM parts WHERE i >= (SELECT 20000)'),
	('all pruned', ' FROM parts WHERE i >= (SELECT 90000)')
) q (name, rest);
SELECT compare('SELECT (SELECT bloom_agg(s) FROM parts WHERE i >= n * 15000) FROM few');
SET work_mem = '64kB';
SELECT compare(:'calls' || ' FROM parts');
RESET work_mem;

-- EXPLAIN ANALYZE counts the rows that each scan hashed or left out.
CREATE FUNCTION counts(query text) RETURNS TABLE (scan text, hashed numeric, removed numeric)
LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) ' || query INTO plan;
	RETURN QUERY
	SELECT node->>'Relation Name', round((node->'Actual Rows')::numeric),
		(node->'Rows Removed by Filter')::numeric
	FROM jsonb_path_query(plan, 'strict $.** ? (@."Custom Plan Provider" == "BloomFeed")') node;
END $$;
SELECT * FROM counts('SELECT bloom_agg(k), bloom_agg(s) FROM t WHERE i % 3 = 0');
SELECT count(*) FILTER (WHERE i % 3 = 0), count(*) FILTER (WHERE i % 3 <> 0) FROM t;
EXPLAIN (VERBOSE, COSTS OFF) SELECT bloom_count(bloom_agg(k + 1)) FROM t WHERE i > 0;

-- Two grouping columns with one volatile expression stay apart above partial aggregates.
CREATE SEQUENCE counter;
SET enable_partitionwise_aggregate = on;
CREATE FUNCTION tick() RETURNS bool LANGUAGE plpgsql
AS 'BEGIN RETURN nextval(''counter'') % 2 = 0; END';
SET enable_sort = off;
\set ticks 'SELECT tick(), tick(), bloom_count(bloom_agg(k)) FROM parts WHERE i < 20000 GROUP BY 1, 2'
EXPLAIN (COSTS OFF) :ticks;
:ticks;
RESET enable_sort;
RESET enable_partitionwise_aggregate;

-- A foreign partition.
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE remote PARTITION OF parts DEFAULT
SERVER files OPTIONS (program 'echo 50000,-7,far', format 'csv');
SELECT compare(:'calls' || ' FROM parts');

-- No key is computed from a row that a policy hides.
CREATE ROLE regress_bloom_builder;
GRANT USAGE ON SCHEMA build_node TO regress_bloom_builder;
GRANT SELECT ON t TO regress_bloom_builder;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON t USING (i % 2 = 1);
SET ROLE regress_bloom_builder;
SELECT compare('SELECT bloom_agg(i / (i % 2)), bloom_agg(k) FROM t');
SELECT bloom_count(bloom_agg(k)) = (SELECT count(*) FROM t) FROM t;
RESET ROLE;

-- Skewed hashes make the processes try again with a larger layer, or give up.
-- The block that a key sets is the top of its hash.
CREATE TABLE skewed AS
SELECT k, (length(bitset) - length(ltrim(bitset, '\x00'))) / length(bitset)::float8 AS place
FROM generate_series(1, 30000) k,
	substr(bloom_to_parquet(bloom_add(bloom_empty(0.25, 14000), k)), 18) bitset;
ANALYZE skewed;
SELECT (bloom_info(bloom_agg(k))).bytes > 4 * count(*) AS was_enlarged FROM skewed WHERE place < 0.1;
SELECT call, chosen, compare(format('SELECT %s FROM skewed WHERE %s', call, chosen))
FROM (VALUES
	('bloom_agg(k)', 'place < 0.1'), ('bloom_agg(k)', 'place > 0.5'),
	('bloom_agg(k)', 'place < 0.005'), ('bloom_agg(k, 0.01, 3500)', 'place < 0.1')
) q (call, chosen);

SET client_min_messages = warning;
DROP SCHEMA build_node CASCADE;
DROP ROLE regress_bloom_builder;
