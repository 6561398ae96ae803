# A statement waits for rows that another transaction moves into and out of its filter.
# Each runs with BloomScan and then without, and must hit the same rows.
#
# The filter has the keys of rows 1000, 2000, 3000 and 4000.  Row 1000 leaves it, row 2000
# gets another of its keys, and row 3000 is deleted.  Row 5000 enters it too late.

setup
{
  CREATE TABLE t WITH (autovacuum_enabled = off) AS
    SELECT id, 'Key' || id AS k, false AS hit FROM generate_series(1, 6000) id;
  CREATE TABLE filters AS SELECT bloom_agg(lower(k), 1e-9) AS f FROM t WHERE id IN (1000, 2000, 3000, 4000);
  ANALYZE t, filters;

  -- Runs a statement, and returns our nodes in its plan.
  CREATE FUNCTION run(statement text) RETURNS text[] LANGUAGE plpgsql AS $$
  DECLARE plan jsonb;
  BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || statement INTO plan;
    RETURN ARRAY(SELECT jsonb_path_query(plan, 'strict $.**."Custom Plan Provider"') #>> ARRAY[]::text[]);
  END $$;
}

teardown
{
  DROP TABLE t, filters;
  DROP FUNCTION run;
}

session other
setup			{ BEGIN; }
step change
{
  UPDATE t SET k = CASE id WHEN 1000 THEN 'gone' ELSE 'KEY4000' END WHERE id IN (1000, 2000, 5000);
  DELETE FROM t WHERE id = 3000;
}
step commit		{ COMMIT; }

session ours
setup			{ SET pg_bloom.enable_scan = on; }
step plain		{ SET pg_bloom.enable_scan = off; }
step update		{ SELECT run('UPDATE t SET hit = true WHERE (TABLE filters) @> lower(k)'); }
step delete		{ SELECT run('DELETE FROM t WHERE id > 5 AND (TABLE filters) @> lower(k)'); }
step lock
{
  SELECT run('WITH l AS MATERIALIZED (SELECT array_agg(id) AS ids FROM
                (SELECT id FROM t WHERE (TABLE filters) @> lower(k) FOR UPDATE) s)
              UPDATE t SET hit = true FROM l WHERE id = ANY (ids)');
}
step merge
{
  SELECT run('MERGE INTO t USING (SELECT 1) s ON (TABLE filters) @> lower(k)
              WHEN MATCHED THEN UPDATE SET hit = true');
}
step join		{ SELECT run('UPDATE t SET hit = true FROM filters WHERE f @> lower(k)'); }
step join_cte
{
  SELECT run('WITH x AS MATERIALIZED (SELECT bloom_union(f, f) AS f FROM filters, generate_series(1, 2))
              UPDATE t SET hit = true WHERE EXISTS (SELECT FROM x WHERE f @> lower(k))');
}
step show		{ SELECT array_agg(id ORDER BY id) AS rows_left, array_agg(id ORDER BY id) FILTER (WHERE hit) AS hit FROM t WHERE id % 1000 = 0; }

permutation change update commit show
permutation plain change update commit show
permutation change delete commit show
permutation plain change delete commit show
permutation change lock commit show
permutation plain change lock commit show
permutation change merge commit show
permutation plain change merge commit show
permutation change join commit show
permutation plain change join commit show
permutation change join_cte commit show
permutation plain change join_cte commit show
