# Under SERIALIZABLE, rows that a filter has ruled out still count as read.
# In each pair both transactions check and then write, so one of them must fail.

setup
{
  CREATE TABLE t AS SELECT generate_series(1, 2000) AS k;
  CREATE TABLE batch AS SELECT 5000 AS k;
  ANALYZE t, batch;
}

teardown		{ DROP TABLE t, batch; }

session one
setup			{ BEGIN ISOLATION LEVEL SERIALIZABLE; LOAD 'pg_bloom'; SET pg_bloom.accelerate = always; }
step load1		{ INSERT INTO t SELECT k FROM batch b WHERE NOT EXISTS (SELECT FROM t WHERE t.k = b.k); }
step not_in1	{ INSERT INTO t SELECT k FROM batch WHERE k NOT IN (SELECT k FROM t); }
step repeats1	{ SELECT k FROM t GROUP BY k HAVING count(*) > 1; }
step write1		{ INSERT INTO t VALUES (1); }
step commit1	{ COMMIT; }

session two
setup			{ BEGIN ISOLATION LEVEL SERIALIZABLE; LOAD 'pg_bloom'; SET pg_bloom.accelerate = always; }
step load2		{ INSERT INTO t SELECT k FROM batch b WHERE NOT EXISTS (SELECT FROM t WHERE t.k = b.k); }
step repeats2	{ SELECT k FROM t GROUP BY k HAVING count(*) > 1; }
step write2		{ INSERT INTO t VALUES (2); }
step commit2	{ COMMIT; }

permutation load1 load2 commit1 commit2
permutation not_in1 load2 commit1 commit2
permutation repeats1 repeats2 write1 write2 commit1 commit2

# Here the second reader finds the conflict only by coming to the first one's new row.
permutation repeats1 write1 repeats2 write2 commit1 commit2
