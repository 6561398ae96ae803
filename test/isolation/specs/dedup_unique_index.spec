# A load beside a running application, where a unique index covers the key.

setup
{
  CREATE TABLE target (id serial, k int UNIQUE, writer text DEFAULT 'load');
  CREATE TABLE plain_target (k int UNIQUE, writer text DEFAULT 'load');
  CREATE TABLE source AS SELECT generate_series(1, 3) AS k;
}

teardown { DROP TABLE target, plain_target, source; }

session loader
setup				{ BEGIN; }
step repeatable		{ SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM source LIMIT 0; }
step load			{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step load_plain		{ SELECT bloom_insert_new('plain_target', 'source', ARRAY['k']); }
step loaded			{ COMMIT; }

session application
setup				{ BEGIN; }
step other_key		{ INSERT INTO target (k, writer) VALUES (9, 'app'); INSERT INTO plain_target VALUES (9, 'app'); }
step same_key		{ INSERT INTO target (k, writer) VALUES (2, 'app'); INSERT INTO plain_target VALUES (2, 'app'); }
step second_load	{ SELECT bloom_insert_new('target', 'source', ARRAY['k']); }
step commit			{ COMMIT; }
step abort			{ ROLLBACK; }
step rows
{
  SELECT (SELECT string_agg(k || ' ' || writer, ', ' ORDER BY k) FROM target) AS target,
         (SELECT string_agg(k || ' ' || writer, ', ' ORDER BY k) FROM plain_target) AS plain_target;
}

# Neither waits for the other's other keys.
permutation load load_plain other_key commit loaded rows
permutation other_key load load_plain loaded commit rows

# The load waits for a key that it has too, and then skips it or takes it.
permutation same_key load commit loaded rows
permutation same_key load_plain commit loaded rows
permutation same_key load abort loaded rows
permutation load second_load loaded commit rows

# An older snapshot cannot lead to a duplicate.
permutation repeatable same_key commit load loaded rows
