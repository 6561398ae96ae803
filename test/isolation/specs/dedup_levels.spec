# The table functions at each isolation level, after a commit that an older
# snapshot would miss.

setup
{
  CREATE TABLE target AS SELECT 1 AS k FROM generate_series(1, 2);
  CREATE TABLE source AS SELECT generate_series(1, 3) AS k;
}

teardown { DROP TABLE target, source; }

session a
step uncommitted	{ BEGIN ISOLATION LEVEL READ UNCOMMITTED; SELECT count(*) FROM target; }
step committed		{ BEGIN ISOLATION LEVEL READ COMMITTED; SELECT count(*) FROM target; }
step repeatable		{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM target; }
step serializable	{ BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM target; }
step dry_run		{ SELECT bloom_delete_duplicates('target', ARRAY['k'], dry_run => true); }
step load			{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step dedup			{ SELECT bloom_delete_duplicates('target', ARRAY['k']); }
step commit			{ COMMIT; }

session b
step insert			{ INSERT INTO target VALUES (1), (2); }
step keys			{ SELECT array_agg(k ORDER BY k) AS keys FROM target; }

permutation uncommitted insert dry_run load dedup commit keys
permutation committed insert dry_run load dedup commit keys
permutation repeatable dry_run insert dry_run load commit keys
permutation repeatable insert dedup commit keys
permutation serializable dry_run insert dry_run load commit keys
permutation serializable insert dedup commit keys
