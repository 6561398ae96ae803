-- bloom_delete_duplicates(): which row stays, kinds of tables and bad arguments.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset null (null)

CREATE TABLE t (id int, k int, rank int, doc json);
SELECT bloom_delete_duplicates('t', '{k}');
INSERT INTO t VALUES
  (1, 1, NULL), (2, 1, 5), (3, 1, 9), (4, 1, 9), (5, 1, 5),
  (6, NULL, 2), (7, NULL, 1), (8, 2, NULL), (9, 2, NULL), (10, 3, 0);
CREATE VIEW kept AS SELECT array_agg(id ORDER BY id) FROM t;

SELECT bloom_delete_duplicates('t', '{k}', dry_run => true);
TABLE kept;

-- A key with a NULL in any column matches nothing, unless NULLs are not distinct.
SELECT key, bloom_delete_duplicates('t', key, dry_run => true),
       bloom_delete_duplicates('t', key, dry_run => true, nulls_distinct => false)
FROM (VALUES ('{k}'::text[]), ('{k,rank}')) keys (key);

-- The first row stays.  Given a column, NULL loses and the first wins a tie.
BEGIN;
SELECT bloom_delete_duplicates('t', '{k}');
SELECT bloom_delete_duplicates('t', '{k}');
TABLE kept;
ROLLBACK AND CHAIN;
SELECT bloom_delete_duplicates('t', '{k}', keep_lowest => 'rank', nulls_distinct => false);
TABLE kept;
ROLLBACK AND CHAIN;
SELECT bloom_delete_duplicates('t', '{K}', keep_highest => 'Rank', nulls_distinct => false);
TABLE kept;
ROLLBACK AND CHAIN;
SELECT bloom_delete_duplicates('t', '{k,rank}');
TABLE kept;
ROLLBACK;

-- A dry run needs no strong lock and no fresh snapshot.
BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY;
SELECT bloom_delete_duplicates('t', '{k}', dry_run => true);
SELECT mode FROM pg_locks
WHERE relation = 't'::regclass AND locktype = 'relation' AND mode <> 'SIReadLock';
SELECT bloom_delete_duplicates('t', '{k}');
ROLLBACK;

-- Rows of different partitions and children share their ctids.
CREATE TABLE parted (part int, k int) PARTITION BY LIST (part);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_2 (k int, part int);
ALTER TABLE parted ATTACH PARTITION parted_2 DEFAULT;
INSERT INTO parted VALUES (1, 10), (1, 20), (1, 30), (2, 20), (2, 40), (2, 10);
CREATE TABLE parent AS SELECT * FROM parted_1;
CREATE TABLE child (extra int) INHERITS (parent);
INSERT INTO child SELECT part, k FROM parted_2;
SELECT bloom_delete_duplicates('parted_2', '{k}');
SELECT bloom_delete_duplicates('parted', '{k}', keep_highest => 'part');
SELECT * FROM parted ORDER BY k;
SELECT bloom_delete_duplicates('parent', '{k}');
SELECT * FROM parent ORDER BY k;

-- Generated columns may be keys.
CREATE TEMP TABLE mail (address text, k text GENERATED ALWAYS AS (lower(address)) STORED);
INSERT INTO mail VALUES ('A'), ('a'), ('b');
SELECT bloom_delete_duplicates('mail', '{k}');

-- A composite value or an array is not NULL, whatever it holds.
CREATE TYPE two_ints AS (a int, b int);
CREATE TABLE nested (pair two_ints, list int[]);
INSERT INTO nested SELECT v.* FROM generate_series(1, 2),
  (VALUES ('(,)'::two_ints, '{NULL}'::int[]), ('(1,)', '{}'), (NULL, NULL)) v;
SELECT bloom_delete_duplicates('nested', '{pair,list}');
TABLE nested;
DROP TABLE nested;
DROP TYPE two_ints;

-- Bad arguments.
SELECT bloom_delete_duplicates(NULL, '{k}');
SELECT bloom_delete_duplicates('t', NULL);
SELECT bloom_delete_duplicates('t', '{}');
SELECT bloom_delete_duplicates('t', '{k,nope}');
SELECT bloom_delete_duplicates('t', '{doc}');
SELECT bloom_delete_duplicates('t', '{k}', keep_lowest => 'nope');
SELECT bloom_delete_duplicates('t', '{k}', keep_highest => 'doc');
SELECT bloom_delete_duplicates('t', '{k}', keep_lowest => 'id', keep_highest => 'id');
SELECT bloom_delete_duplicates('t', '{k}', dry_run => NULL);
SELECT bloom_delete_duplicates('t', '{k}', nulls_distinct => NULL);
SELECT bloom_delete_duplicates('t', '{k}', foreign_keys => NULL);
SELECT bloom_delete_duplicates('t', '{k}', foreign_keys => 'ignore', dry_run => true);
SELECT bloom_delete_duplicates('kept', '{array_agg}');
TABLE kept;

-- Triggers fire under the caller's settings, and a row that they keep is not counted.
CREATE FUNCTION spare_odd() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  ASSERT current_setting('random_page_cost') = '3';
  RETURN CASE WHEN OLD.id % 2 = 0 THEN OLD END;
END $$;
CREATE TRIGGER spare_odd BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION spare_odd();
SET random_page_cost = 3;
SELECT bloom_delete_duplicates('t', '{k}');
TABLE kept;

DROP VIEW kept;
DROP TABLE t, parted, child, parent, mail;
DROP FUNCTION spare_odd;
