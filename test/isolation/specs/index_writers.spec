# The bloom_filter index beside other transactions.

setup
{
  CREATE TABLE t AS SELECT generate_series(1, 2000) AS k;
  CREATE INDEX t_k ON t USING bloom_filter (k);
  CREATE TABLE batch AS SELECT 5000 AS k;
  ANALYZE t, batch;
}

teardown		{ DROP TABLE t, batch; }

session one
setup			{ SET pg_bloom.accelerate = always; }
step strict1	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step begin1		{ BEGIN; }
step load1		{ INSERT INTO t SELECT k FROM batch b WHERE NOT EXISTS (SELECT FROM t WHERE t.k = b.k); }
step read1		{ SELECT k FROM t WHERE k = 6000; }
step slow1		{ INSERT INTO t SELECT k FROM (VALUES (5000), (0)) v (k) WHERE k > 0 OR pg_advisory_xact_lock(1)::text <> ''; }
step move1		{ UPDATE t SET k = 5000 WHERE k = 1; }
step delete1	{ DELETE FROM t WHERE k = 1; }
step commit1	{ COMMIT; }

session two
setup			{ SET pg_bloom.accelerate = always; }
step strict2	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step snapshot2	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM batch LIMIT 0; }
step load2		{ INSERT INTO t SELECT k FROM batch b WHERE NOT EXISTS (SELECT FROM t WHERE t.k = b.k); }
step hold2		{ SELECT pg_advisory_lock(1); }
step free2		{ SELECT pg_advisory_unlock(1); }
step read2		{ SELECT k FROM t WHERE k IN (1, 5000); }
step absent2	{ SELECT k FROM t WHERE k = 5000; }
step first2		{ SELECT k FROM t WHERE k = 1; }
step write2		{ INSERT INTO t VALUES (6000); }
step delete2	{ DELETE FROM t WHERE k IN (1, 5000) RETURNING k; }
step commit2	{ COMMIT; }

session three
step reindex3	{ REINDEX INDEX t_k; }
step rebuild3	{ REINDEX INDEX CONCURRENTLY t_k; }

# A table that was skipped counts as read, so one of each pair must fail.
permutation strict1 strict2 load1 load2 commit1 commit2

# That holds too if the writer's key has not reached the index when the reader asks.
permutation hold2 strict1 strict2 read1 slow1 absent2 write2 free2 commit1 commit2

# A row that was changed meanwhile is checked by its new key.
permutation begin1 move1 delete2 commit1

# A rebuild keeps the keys that an older snapshot can see, and those of running writers.
permutation snapshot2 delete1 reindex3 first2 commit2 first2
permutation begin1 load1 rebuild3 commit1 read2
