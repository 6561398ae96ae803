# A statement waits for rows that another transaction changes, and then rechecks them.
# Each runs with the planner's rules and then without, and must hit the same rows.
#
# Rows 100 to 400 match the batch.  Row 100 gets a key that matches nothing, row 200 keeps
# its key, and row 300 is deleted.  Row 500 gets a key of the batch too late.
# Rows 10 to 40 each repeat the key of the row after them, and are changed in the same ways.

setup
{
  CREATE TABLE t AS
    SELECT id, id + (id IN (10, 20, 30, 40))::int AS k, 'old' AS v FROM generate_series(1, 600) id;
  CREATE TABLE batch AS SELECT unnest(ARRAY[100, 200, 300, 400, 999]) AS k;
  ANALYZE t, batch;

  -- Runs a statement, and returns whether a filter removed rows.
  CREATE FUNCTION run(statement text) RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE plan jsonb;
  BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || statement INTO plan;
    RETURN plan @? 'strict $.**."Rows Removed by Bloom Filter" ? (@ > 0)';
  END $$;
}

teardown
{
  DROP TABLE t, batch;
  DROP FUNCTION run;
}

session other
setup			{ BEGIN; }
step change
{
  UPDATE t SET k = CASE id WHEN 10 THEN -10 WHEN 100 THEN -100 WHEN 500 THEN 400 ELSE k END, v = 'other'
  WHERE id IN (10, 20, 100, 200, 500);
  DELETE FROM t WHERE id IN (30, 300);
}
step commit		{ COMMIT; }

session ours
setup			{ LOAD 'pg_bloom'; SET pg_bloom.accelerate = always; }
step plain		{ SET pg_bloom.accelerate = off; }
step update		{ SELECT run('UPDATE t SET v = ''ours'' FROM batch b WHERE b.k = t.k'); }
step tapped		{ SELECT run('UPDATE t SET v = ''ours'' FROM batch b WHERE b.k = t.k AND b.k > -random()'); }
step delete		{ SELECT run('DELETE FROM t WHERE k IN (SELECT k FROM batch)'); }
step not_in		{ SELECT run('DELETE FROM t WHERE id = 500 AND k NOT IN (SELECT k FROM batch)'); }
step self_join	{ SELECT run('DELETE FROM t a USING t b WHERE a.k = b.k AND a.id < b.id'); }
step lock
{
  SELECT run('WITH l AS MATERIALIZED (SELECT id FROM t JOIN batch USING (k) FOR UPDATE OF t)
              INSERT INTO t SELECT -id, 0, ''locked'' FROM l');
}
step merge
{
  SELECT run('MERGE INTO t USING batch b ON b.k = t.k WHEN MATCHED THEN UPDATE SET v = ''ours''
              WHEN NOT MATCHED THEN INSERT VALUES (-b.k, b.k, ''new'')');
}
step show
{
  SELECT string_agg(id || ' ' || v, ', ' ORDER BY id) AS rows FROM t
  WHERE id < 0 OR id IN (10, 20, 30, 40, 100, 200, 300, 400, 500);
}

permutation change update commit show
permutation plain change update commit show
permutation change tapped commit show
permutation plain change tapped commit show
permutation change delete commit show
permutation plain change delete commit show
permutation change not_in commit show
permutation plain change not_in commit show
permutation change self_join commit show
permutation plain change self_join commit show
permutation change lock commit show
permutation plain change lock commit show
permutation change merge commit show
permutation plain change merge commit show
