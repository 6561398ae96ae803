# The table functions beside other writers and each other, on a partitioned table.

setup
{
  CREATE TABLE target (k int, part int DEFAULT 1) PARTITION BY LIST (part);
  CREATE TABLE target_1 PARTITION OF target FOR VALUES IN (1);
  CREATE TABLE target_2 PARTITION OF target FOR VALUES IN (2);
  ALTER TABLE target_2 ALTER part SET DEFAULT 2;
  INSERT INTO target VALUES (1, 1), (1, 2);
  CREATE TABLE source AS SELECT generate_series(1, 3) AS k;
}

teardown { DROP TABLE target, source; }

session a
setup			{ BEGIN; }
step a_load		{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step a_dedup	{ SELECT bloom_delete_duplicates('target', ARRAY['k']); }
step a_insert	{ INSERT INTO target VALUES (2, 1), (2, 2); }
step a_insert_2	{ INSERT INTO target_2 VALUES (1, 2), (3, 2); }
step a_delete_1	{ DELETE FROM target_1; }
step a_update	{ UPDATE target_2 SET k = 3; }
step a_clear	{ TRUNCATE source; }
step a_truncate	{ TRUNCATE target; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
step b_load		{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step b_load_2	{ SELECT bloom_insert_new('target_2', 'source', ARRAY['k']); }
step b_dedup	{ SELECT bloom_delete_duplicates('target', ARRAY['k']); }
step b_dry_run	{ SELECT bloom_delete_duplicates('target', ARRAY['k'], dry_run => true); }
step b_insert_2	{ INSERT INTO target_2 VALUES (9, 2); }
step keys		{ SELECT array_agg(k ORDER BY k) AS keys FROM target; }

# They wait for a writer, also of one partition, and then see what it did.
permutation a_insert b_load a_commit keys
permutation a_insert b_load a_abort keys
permutation a_insert_2 b_load a_commit keys
permutation a_update b_load a_commit keys
permutation a_insert b_dedup a_commit keys
permutation a_insert_2 b_dedup a_commit keys
permutation a_delete_1 b_dedup a_commit keys
permutation a_update b_dedup a_commit keys

# They wait for each other.
permutation a_load b_load a_commit keys
permutation a_load b_load a_abort keys
permutation a_load b_dedup a_commit keys
permutation a_dedup b_dedup a_commit keys
permutation a_dedup b_load a_commit keys
permutation a_load b_load_2 a_abort keys

# Writers wait for them.  Readers and dry runs do not.
permutation a_load keys b_dry_run b_insert_2 a_commit keys
permutation a_dedup keys b_dry_run b_insert_2 a_commit keys

# While they wait, they hold no lock that the other could need.
permutation a_load b_load a_clear a_commit keys
permutation a_insert b_load a_truncate a_commit keys
permutation a_insert b_dedup a_truncate a_commit keys
