-- Enough rows that an aggregate splits its hashes into partitions.
\pset format unaligned
\pset tuples_only on
CREATE TABLE t (part int, k int) PARTITION BY LIST (part);
CREATE UNLOGGED TABLE few PARTITION OF t FOR VALUES IN (0);
CREATE UNLOGGED TABLE many PARTITION OF t FOR VALUES IN (1);
CREATE UNLOGGED TABLE more PARTITION OF t FOR VALUES IN (2);
INSERT INTO few SELECT 0, generate_series(1, 1000);
INSERT INTO many SELECT 1, generate_series(1, 600000);
INSERT INTO more SELECT 2, generate_series(595001, 1200000);
ANALYZE t;

SET max_parallel_workers_per_gather = 0;
CREATE TABLE serial AS SELECT bloom_agg(k) AS keys, bloom_duplicates_agg(k) AS repeats FROM t;
SELECT bloom_count(keys), (bloom_info(keys)).capacity BETWEEN 1200000 AND 1206000,
	bloom_fpp(keys) <= 0.01, bloom_count(repeats)
FROM serial;
SELECT count(*) FILTER (WHERE NOT keys @> k),
	count(*) FILTER (WHERE NOT repeats @> k AND (k <= 1000 OR k BETWEEN 595001 AND 600000))
FROM serial, t;

\set same 'SELECT bloom_agg(k) = (SELECT keys FROM serial), bloom_duplicates_agg(k) = (SELECT repeats FROM serial) FROM t'

-- BloomBuild is chosen even where each partition could be aggregated by itself.
SET enable_partitionwise_aggregate = on;
EXPLAIN (COSTS OFF) SELECT bloom_agg(k) FROM t;

-- One state for each partition, split or not, in memory and on disk.
SET pg_bloom.enable_scan = off;
EXPLAIN (COSTS OFF) SELECT bloom_agg(k) FROM t;
SET work_mem = '256MB';
:same;
SET work_mem = '64kB';
:same;

-- And shared by workers, or by a leader that gets none.
RESET pg_bloom.enable_scan;
SET max_parallel_workers_per_gather = 2;
SET parallel_leader_participation = off;
SET enable_partitionwise_aggregate = off;
:same;
SET max_parallel_workers = 0;
EXPLAIN (COSTS OFF) SELECT bloom_agg(k) FROM t;
:same;
SELECT md5(bloom_agg(k, 1e-9)::bytea) AS several_blocks FROM t \gset
RESET max_parallel_workers;

-- And handed over by the workers of the server's Agg node.
SET pg_bloom.enable_scan = off;
:same;
SELECT md5(bloom_agg(k, 1e-9)::bytea) = :'several_blocks' FROM t;

DROP TABLE t, serial;
