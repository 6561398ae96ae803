# The labels of an enum in the key cannot change while a table function runs.

setup
{
  CREATE TYPE state AS ENUM ('open', 'shut');
  CREATE TYPE states AS RANGE (subtype = state);
  CREATE DOMAIN some_states AS states[];
  CREATE TYPE nested AS (gone int, states some_states);
  ALTER TYPE nested DROP ATTRIBUTE gone;
  CREATE TABLE target (k int, plain state, deep nested);
  INSERT INTO target VALUES (1, 'open', ROW(ARRAY[states('open', 'shut')]));
  CREATE TABLE source AS TABLE target UNION ALL TABLE target;
}

teardown
{
  DROP TABLE target, source;
  DROP TYPE nested, some_states, states, state;
}

session a
setup				{ BEGIN; }
step load			{ SELECT bloom_insert_new('target', 'source', ARRAY['plain']); }
step load_deep		{ SELECT bloom_insert_new('target', 'source', ARRAY['k', 'deep']); }
step load_by_int	{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step dedup			{ SELECT bloom_delete_duplicates('source', ARRAY['deep']); }
step dry_run		{ SELECT bloom_delete_duplicates('source', ARRAY['plain'], dry_run => true); }
step a_commit		{ COMMIT; }

session b
setup				{ BEGIN; }
step rename			{ ALTER TYPE state RENAME VALUE 'open' TO 'active'; }
step b_dry_run		{ SELECT bloom_delete_duplicates('source', ARRAY['plain'], dry_run => true); }
step b_commit		{ COMMIT; }

# A rename waits for them, and they for it.
permutation load rename a_commit b_commit
permutation load_deep rename a_commit b_commit
permutation dedup rename a_commit b_commit
permutation dry_run rename a_commit b_commit
permutation rename load b_commit a_commit

# An enum outside the key is not locked, and calls share the lock.
permutation load_by_int rename a_commit b_commit
permutation load b_dry_run a_commit b_commit
