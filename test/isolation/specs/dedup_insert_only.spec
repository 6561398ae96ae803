# Loads by a role that may only insert, and so may not block other writers.

setup
{
  CREATE TABLE target (k int) PARTITION BY LIST (k);
  CREATE TABLE target_1 PARTITION OF target DEFAULT;
  CREATE TABLE source AS SELECT generate_series(1, 2) AS k;
  CREATE ROLE regress_bloom_inserter;
  GRANT SELECT, INSERT ON target, target_1, source TO regress_bloom_inserter;
}

teardown
{
  DROP TABLE target, source;
  DROP ROLE regress_bloom_inserter;
}

session a
setup			{ BEGIN; SET LOCAL ROLE regress_bloom_inserter; }
step a_load		{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step a_load_1	{ SELECT bloom_insert_new('target_1', 'source', ARRAY['k']); }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
setup			{ SET ROLE regress_bloom_inserter; }
step b_load		{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step b_load_1	{ SELECT bloom_insert_new('target_1', 'source', ARRAY['k']); }
teardown		{ RESET ROLE; }

session owner
step o_begin	{ BEGIN; }
step o_insert	{ INSERT INTO target VALUES (9); }
step o_load		{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step o_dedup	{ SELECT bloom_delete_duplicates('target', ARRAY['k']); }
step o_commit	{ COMMIT; }
step keys		{ SELECT array_agg(k ORDER BY k) AS keys FROM target; }

# They and ordinary writers do not wait for each other.
permutation a_load o_insert a_commit keys
permutation o_begin o_insert a_load a_commit o_commit keys

# They wait for each other, also between a table and its partition.
permutation a_load b_load a_commit keys
permutation a_load b_load a_abort keys
permutation a_load b_load_1 a_commit keys
permutation a_load_1 b_load a_commit keys

# They and the calls of a role with more rights wait for each other.
permutation a_load o_load a_commit keys
permutation a_load_1 o_dedup a_commit keys
permutation o_begin o_load a_load_1 o_commit a_commit keys
