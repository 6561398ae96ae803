# The load of docs/dedup.md beside a second run, a rebuild and a bypassing writer.

setup
{
  CREATE TABLE people (email text, name text, seen date);
  CREATE INDEX ON people (email);
  INSERT INTO people VALUES ('old');
  CREATE TABLE filters AS SELECT 'people' AS name, bloom_agg(ROW(email)) AS f FROM people;
  CREATE TABLE batch (LIKE people);
  INSERT INTO batch VALUES ('old'), ('new'), ('new');

  CREATE PROCEDURE load() LANGUAGE sql AS $$
    LOCK people IN SHARE ROW EXCLUSIVE MODE;
    WITH added AS (
      INSERT INTO people (email, name, seen)
      (SELECT DISTINCT ON (email) email, name, seen FROM batch b
       WHERE num_nulls(email) = 0
         AND (NOT bloom_contains((SELECT f FROM filters WHERE name = 'people'), ROW(b.email))
              OR NOT EXISTS (SELECT FROM people p WHERE p.email = b.email OFFSET 0))
       ORDER BY email, name)
      UNION ALL
      SELECT email, name, seen FROM batch WHERE num_nulls(email) > 0
      RETURNING email)
    UPDATE filters SET f = bloom_add_all(f, ARRAY(SELECT ROW(email) FROM added))
    WHERE name = 'people' AND f IS NOT NULL;
  $$;
}

teardown
{
  DROP PROCEDURE load;
  DROP TABLE people, filters, batch;
}

session a
setup			{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step a_load		{ CALL load(); }
step a_more		{ INSERT INTO batch VALUES ('more'); }
step a_bypass	{ INSERT INTO people VALUES ('new'); }
step a_forget	{ UPDATE filters SET f = NULL; }
step a_commit	{ COMMIT; }
step a_abort	{ ROLLBACK; }

session b
setup			{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step b_load		{ CALL load(); }
step b_dedup	{ SELECT bloom_delete_duplicates('people', ARRAY['email']); }
step b_rebuild
{
  LOCK people IN SHARE ROW EXCLUSIVE MODE;
  UPDATE filters SET f = (SELECT bloom_agg(ROW(email)) FROM people) WHERE name = 'people';
}
step check
{
  SELECT array_agg(email ORDER BY email) AS emails, bool_and(f @> ROW(email)) AS covered
  FROM people, filters;
}
teardown		{ COMMIT; }

permutation a_load b_load a_commit check
permutation a_load b_load a_abort check
permutation a_load b_load a_more a_commit check
permutation a_load b_rebuild a_commit b_load check

# A bypassed filter lets a key in twice, unless it is set to NULL or rebuilt.
permutation a_bypass b_load a_commit check b_dedup b_rebuild check
permutation a_bypass a_forget b_load a_commit check
permutation a_bypass b_rebuild a_commit b_load check
