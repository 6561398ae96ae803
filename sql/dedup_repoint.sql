-- bloom_delete_duplicates() with foreign_keys => 'repoint'.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset null (null)
SET client_min_messages = warning;
CREATE SCHEMA repoint;
SET search_path = repoint, public;
-- Customers 2 and 3 give way to 1, and 5 to 4.
CREATE TABLE customers (
  id int PRIMARY KEY, shop int, number int, email text, referrer int REFERENCES customers,
  orders int DEFAULT 0, UNIQUE (shop, number));
INSERT INTO customers VALUES
  (1, 1, 10, 'a', NULL), (2, 2, 20, 'a', 1), (3, 1, 30, 'a', 5), (4, 1, 40, 'b', 3), (5, 2, 50, 'b', NULL),
  (6, 1, 60, 'c', 5);
CREATE TABLE orders (id int, buyer bigint REFERENCES customers ON DELETE CASCADE,
  payer int REFERENCES customers ON DELETE SET NULL) PARTITION BY LIST (buyer);
CREATE TABLE orders_1 PARTITION OF orders FOR VALUES IN (1);
CREATE TABLE orders_rest PARTITION OF orders DEFAULT;
INSERT INTO orders VALUES (1, 1, 5), (2, 2, 3), (3, 3, NULL), (4, 5, 6);
CREATE TABLE visits (number int, shop int, FOREIGN KEY (shop, number) REFERENCES customers (shop, number));
INSERT INTO visits VALUES (20, 2), (50, 2), (20, NULL), (60, 1);
CREATE FUNCTION clean() RETURNS bigint
  RETURN bloom_delete_duplicates('customers', '{email}', keep_lowest => 'id', foreign_keys => 'repoint');
CREATE VIEW state AS SELECT
  (SELECT string_agg((id, referrer)::text, '' ORDER BY id) FROM customers) AS customers,
  (SELECT string_agg(o::text, '' ORDER BY id) FROM orders o) AS orders,
  (SELECT string_agg(v::text, '' ORDER BY v) FROM visits v) AS visits;

-- Several tables, constraints and columns, partitions, and the table itself.
BEGIN;
SELECT clean();
TABLE state;
ROLLBACK;

-- A trigger on the moved rows may update both the duplicate and the kept row.
BEGIN;
CREATE FUNCTION move_count() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE customers SET orders = orders + (id = NEW.payer)::int - (id = OLD.payer)::int
  WHERE id IN (OLD.payer, NEW.payer);
  RETURN NULL;
END $$;
CREATE TRIGGER move_count AFTER UPDATE OF payer ON orders FOR EACH ROW EXECUTE FUNCTION move_count();
SELECT clean();
TABLE state;
SELECT array_agg(orders ORDER BY id) FROM customers;
ROLLBACK;

-- A move that breaks another constraint changes nothing.
CREATE TABLE profiles (customer int CONSTRAINT one_each UNIQUE REFERENCES customers);
INSERT INTO profiles VALUES (1), (2);
\set SHOW_CONTEXT errors
SELECT bloom_delete_duplicates('customers', '{email}', foreign_keys => 'repoint');
\set SHOW_CONTEXT never
TABLE state;
DROP TABLE profiles;

-- A reference is not lost where it cannot move: the kept row has no number, or a trigger says no.
BEGIN;
UPDATE customers SET number = NULL WHERE id = 1;
SELECT clean();
ROLLBACK AND CHAIN;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE TRIGGER refuse BEFORE UPDATE ON orders FOR EACH ROW WHEN (OLD.id = 3) EXECUTE FUNCTION refuse();
SELECT clean();
ROLLBACK;

-- The caller moves the references, and so needs the rights. Rows that it cannot see are not lost.
CREATE ROLE regress_bloom_merger;
GRANT USAGE ON SCHEMA repoint TO regress_bloom_merger;
GRANT ALL ON customers, orders TO regress_bloom_merger;
SET ROLE regress_bloom_merger;
SELECT clean();
RESET ROLE;
DELETE FROM visits WHERE shop = 2;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY most ON orders USING (id <> 3);
SET ROLE regress_bloom_merger;
SELECT clean();
RESET ROLE;
ALTER TABLE orders DISABLE ROW LEVEL SECURITY;
SET ROLE regress_bloom_merger;
SELECT clean();
RESET ROLE;
TABLE state;

-- The kept row may lie in another partition, unless the constraint is to one partition.
CREATE TABLE parted (id int PRIMARY KEY, k int) PARTITION BY RANGE (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parted_2 PARTITION OF parted DEFAULT;
INSERT INTO parted VALUES (1, 1), (11, 1), (12, 2), (13, 2);
CREATE TABLE to_whole (id int REFERENCES parted);
CREATE TABLE to_part (id int REFERENCES parted_2);
INSERT INTO to_whole VALUES (11), (13);
INSERT INTO to_part VALUES (11), (13);
SELECT bloom_delete_duplicates('parted', '{k}', foreign_keys => 'repoint');
DELETE FROM to_part WHERE id = 11;
SELECT bloom_delete_duplicates('parted', '{k}', foreign_keys => 'repoint');
SELECT (SELECT array_agg(id ORDER BY id) FROM to_whole), (TABLE to_part);

-- A trigger moves the duplicate to another partition, or deletes the kept row.
INSERT INTO parted VALUES (2, 3), (3, 3);
INSERT INTO to_whole VALUES (3);
CREATE FUNCTION retire() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN UPDATE parted SET id = id + 100 WHERE id = OLD.id; RETURN NULL; END $$;
CREATE TRIGGER retire AFTER UPDATE ON to_whole FOR EACH ROW EXECUTE FUNCTION retire();
SELECT bloom_delete_duplicates('parted', '{k}', foreign_keys => 'repoint');
CREATE OR REPLACE FUNCTION retire() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN DELETE FROM to_whole WHERE id = NEW.id; DELETE FROM parted WHERE id = NEW.id; RETURN NULL; END $$;
SELECT bloom_delete_duplicates('parted', '{k}', foreign_keys => 'repoint');
SELECT array_agg(id ORDER BY id) FROM parted WHERE k = 3;

-- A reference does not move to a value that its column would round.
CREATE TABLE moments (at timestamp PRIMARY KEY, k int);
INSERT INTO moments VALUES ('2024-01-01 10:00', 1), ('2024-02-02', 1), ('2024-01-01', 2);
CREATE TABLE days (day date REFERENCES moments);
INSERT INTO days VALUES ('2024-02-02');
SELECT bloom_delete_duplicates('moments', '{k}', foreign_keys => 'repoint');

-- The period of a temporal foreign key stays. Those came with version 18.
DO $$ BEGIN
  IF current_setting('server_version_num')::int < 180000 THEN RETURN; END IF;
  EXECUTE 'CREATE TABLE firms (id int4range, valid int4range, k int, PRIMARY KEY (id, valid WITHOUT OVERLAPS));
    CREATE TABLE deals (id int4range, valid int4range, FOREIGN KEY (id, PERIOD valid) REFERENCES firms)';
  INSERT INTO firms VALUES ('[1,2)', '[0,100)', 1), ('[2,3)', '[0,100)', 1);
  INSERT INTO deals VALUES ('[2,3)', '[5,6)');
  ASSERT bloom_delete_duplicates('firms', '{k}', foreign_keys => 'repoint') = 1;
  ASSERT (SELECT id = '[1,2)' AND valid = '[5,6)' FROM deals);
END $$;

-- A duplicate that a trigger spares is not taken by a cascade, nor is a kept row whose loss a trigger hides.
CREATE TABLE tree (id int PRIMARY KEY, k int, parent int REFERENCES tree ON DELETE CASCADE);
INSERT INTO tree VALUES (1, 1, NULL), (2, 1, NULL), (3, 2, NULL), (4, 2, 2);
CREATE FUNCTION spare() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RETURN CASE WHEN OLD.id <> 4 OR pg_trigger_depth() > 1 THEN OLD END; END $$;
CREATE TRIGGER spare BEFORE DELETE ON tree FOR EACH ROW EXECUTE FUNCTION spare();
SELECT bloom_delete_duplicates('tree', '{k}');
DROP TRIGGER spare ON tree;
UPDATE tree SET k = 3 WHERE id = 4;
CREATE TABLE archive () INHERITS (tree);
CREATE FUNCTION archive() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO archive VALUES (OLD.id); RETURN NULL; END $$;
CREATE TRIGGER archive AFTER DELETE ON tree FOR EACH ROW EXECUTE FUNCTION archive();
SELECT bloom_delete_duplicates('tree', '{k}', foreign_keys => 'cascade');

-- A rule would move the rows before they are deleted.
CREATE TABLE ranked AS SELECT n AS place, 1 AS k FROM generate_series(1, 3) n;
CREATE RULE renumber AS ON DELETE TO ranked DO ALSO UPDATE ranked SET place = place - 1 WHERE place > OLD.place;
SELECT bloom_delete_duplicates('ranked', '{k}');

-- Many references, against the mapping that plain SQL gives.
SELECT setseed(0.25);
CREATE TABLE nodes (id int PRIMARY KEY, k int, parent int);
INSERT INTO nodes SELECT n, random() * 3000, 1 + random() * 1999 FROM generate_series(1, 2000) n;
CREATE INDEX ON nodes (parent);
ALTER TABLE nodes ADD FOREIGN KEY (parent) REFERENCES nodes ON DELETE CASCADE;
CREATE TABLE wanted AS
WITH m AS (SELECT id, parent, max(id) OVER (PARTITION BY k) AS kept FROM nodes)
SELECT a.id, b.kept AS parent FROM m a JOIN m b ON b.id = a.parent WHERE a.id = a.kept;
SET pg_bloom.accelerate = always;
SELECT bloom_delete_duplicates('nodes', '{k}', order_by => 'id DESC', foreign_keys => 'repoint') > 400;
SELECT count(*) FROM nodes FULL JOIN wanted USING (id, parent) WHERE k IS NULL OR wanted.id IS NULL;

DROP SCHEMA repoint CASCADE;
DROP ROLE regress_bloom_merger;
