-- bloom_delete_duplicates() on tables that foreign keys reference.
\set VERBOSITY terse
\pset format unaligned
\pset tuples_only on
\pset null (null)
SET client_min_messages = warning;
CREATE SCHEMA referenced;
SET search_path = referenced, public;

-- Customers 2 and 4 are surplus.
CREATE TABLE customers (id int PRIMARY KEY, email text);
INSERT INTO customers VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, 'b');
CREATE TABLE orders (customer bigint DEFAULT 3);
INSERT INTO orders VALUES (1), (2), (2), (4), (NULL);

-- Runs a cleanup and undoes it.  Returns its error, or its count and the query's rows.
CREATE FUNCTION try(tbl regclass, key text, action text, query text DEFAULT 'SELECT 1 LIMIT 0')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  deleted bigint;
  rows text;
BEGIN
  deleted := bloom_delete_duplicates(tbl, ARRAY[key], foreign_keys => action);
  SET CONSTRAINTS ALL IMMEDIATE;
  EXECUTE format('SELECT string_agg(q::text, '''' ORDER BY q) FROM (%s) q', query) INTO rows;
  RAISE SQLSTATE 'UNDO0';
EXCEPTION
  WHEN SQLSTATE 'UNDO0' THEN RETURN concat_ws(' ', 'deleted', deleted, rows);
  WHEN foreign_key_violation THEN RETURN SQLERRM;
  -- From 18 on, RESTRICT has an error of its own.
  WHEN restrict_violation THEN RETURN replace(SQLERRM, 'RESTRICT setting of ', '');
END $$;

-- Every action is refused by default, and applied with 'cascade'.
CREATE FUNCTION with_action(action text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE 'ALTER TABLE orders ADD CONSTRAINT placed_by FOREIGN KEY (customer)
           REFERENCES customers ON DELETE ' || action;
  RETURN NEXT try('customers', 'email', 'refuse');
  RETURN NEXT try('customers', 'email', 'cascade', 'TABLE orders');
  ALTER TABLE orders DROP CONSTRAINT placed_by;
END $$;
SELECT action, with_action(action) FROM unnest(ARRAY[
  'CASCADE', 'SET NULL', 'SET DEFAULT', 'RESTRICT', 'NO ACTION', 'NO ACTION INITIALLY DEFERRED'
]) action;

-- The whole error.  Nothing changes, and a dry run only counts.
ALTER TABLE orders ADD CONSTRAINT placed_by FOREIGN KEY (customer)
  REFERENCES customers ON DELETE CASCADE;
\set VERBOSITY default
SELECT bloom_delete_duplicates('customers', '{email}');
\echo :SQLSTATE
\set VERBOSITY terse
SELECT bloom_delete_duplicates('customers', '{email}', dry_run => true);
SELECT (SELECT count(*) FROM customers), (SELECT count(*) FROM orders);

-- References to kept rows do not count, nor do rows of the referencing table's children.
DELETE FROM orders WHERE customer <> 1;
CREATE TABLE old_orders () INHERITS (orders);
INSERT INTO old_orders VALUES (2);
SELECT try('customers', 'email', 'refuse', 'TABLE orders');

-- Every constraint is checked, also one of a partitioned table.
CREATE TABLE visits (day int, customer int CONSTRAINT made_by REFERENCES customers)
  PARTITION BY LIST (day);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
CREATE TABLE visits_2 (customer int CONSTRAINT own_name REFERENCES customers, day int);
ALTER TABLE visits ATTACH PARTITION visits_2 DEFAULT;
INSERT INTO visits VALUES (1, 2), (2, 4), (2, 3);
SELECT try('customers', 'email', 'refuse');
DROP TABLE visits, old_orders;

-- References that the caller cannot see are protected, and not counted for it.
CREATE ROLE regress_bloom_cleaner;
CREATE ROLE regress_bloom_sales;
CREATE ROLE regress_bloom_crm;
GRANT USAGE ON SCHEMA referenced TO PUBLIC;
ALTER TABLE customers OWNER TO regress_bloom_crm;
ALTER TABLE orders OWNER TO regress_bloom_sales;
GRANT DELETE, SELECT (email, ctid, tableoid) ON customers TO regress_bloom_cleaner;
SET ROLE regress_bloom_cleaner;
SELECT try('customers', 'email', 'refuse'), current_user;
RESET ROLE;
INSERT INTO orders VALUES (2);
SET ROLE regress_bloom_cleaner;
SELECT try('customers', 'email', 'refuse'), current_user;
RESET ROLE;
GRANT SELECT ON orders TO regress_bloom_cleaner;
SET ROLE regress_bloom_cleaner;
SELECT try('customers', 'email', 'refuse');
RESET ROLE;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
ALTER TABLE customers ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY cleaner ON customers TO regress_bloom_cleaner USING (true);
SET ROLE regress_bloom_cleaner;
SELECT try('customers', 'email', 'refuse');
RESET ROLE;
DROP TABLE orders, customers;

-- Several columns in another order, of types that need casts.  A NULL references nothing.
CREATE TYPE color AS ENUM ('red', 'blue');
CREATE DOMAIN codes AS int[];
CREATE TABLE parts (k int, c color, name varchar(5), codes codes, UNIQUE (c, name, codes));
CREATE TABLE uses (
  codes codes, name text, c color,
  CONSTRAINT uses FOREIGN KEY (name, codes, c) REFERENCES parts (name, codes, c));
INSERT INTO parts VALUES
  (1, 'red', 'y', '{1}'), (2, 'blue', 'x', '{1}'), (3, 'red', 'x', '{2}'), (1, 'red', 'x', '{1}');
INSERT INTO uses VALUES
  ('{1}', 'y', 'red'), ('{1}', 'x', 'blue'), ('{2}', 'x', 'red'), ('{1}', 'x', NULL);
SELECT try('parts', 'k', 'refuse');
INSERT INTO uses VALUES ('{1}', 'x', 'red');
SELECT try('parts', 'k', 'refuse');

-- Columns of different collations.
CREATE TABLE tags (k int, tag text COLLATE "C" PRIMARY KEY);
CREATE TABLE tagged (tag text COLLATE "POSIX" CONSTRAINT tagged REFERENCES tags);
INSERT INTO tags VALUES (1, 'a'), (1, 'b');
INSERT INTO tagged VALUES ('a'), ('b');
SELECT try('tags', 'k', 'refuse');

-- A nondeterministic collation decides what is a reference.  From 18 on, both columns
-- must have it.  A server without ICU has none.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\set spelling B
\else
CREATE COLLATION nocase FROM "C";
\set spelling b
\endif
SELECT CASE WHEN current_setting('server_version_num')::int >= 180000
  THEN 'nocase' ELSE 'POSIX' END AS collation \gset
CREATE TABLE names (k int, name text COLLATE nocase PRIMARY KEY);
CREATE TABLE named (name text COLLATE :"collation" CONSTRAINT named REFERENCES names);
INSERT INTO names VALUES (1, 'a'), (1, 'b');
INSERT INTO named VALUES (:'spelling');
SELECT try('names', 'k', 'refuse');

-- A partitioned table, cleaned whole or by partition.  Rows 2, 12 and 13 are surplus.
CREATE TABLE parted (id int PRIMARY KEY, k int) PARTITION BY RANGE (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (10);
CREATE TABLE parted_2 (k int, id int NOT NULL);
ALTER TABLE parted ATTACH PARTITION parted_2 DEFAULT;
INSERT INTO parted VALUES (1, 1), (2, 1), (11, 2), (12, 1), (13, 2);
CREATE TABLE to_whole (id int CONSTRAINT to_whole REFERENCES parted) PARTITION BY LIST (id);
CREATE TABLE to_whole_1 PARTITION OF to_whole DEFAULT;
INSERT INTO to_whole VALUES (1), (2), (12), (13);
SELECT try('parted', 'k', 'refuse');
SELECT try('parted_2', 'k', 'refuse');
DROP TABLE to_whole;
CREATE TABLE to_part (id int CONSTRAINT to_part REFERENCES parted_2);
INSERT INTO to_part VALUES (11), (12);
SELECT try('parted', 'k', 'refuse');

-- A constraint on a parent does not reference its child's rows.  One on the child does.
CREATE TABLE parent (id int PRIMARY KEY, k int);
CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent);
INSERT INTO parent VALUES (1, 1);
INSERT INTO child VALUES (1, 1);
CREATE TABLE to_parent (id int REFERENCES parent);
INSERT INTO to_parent VALUES (1);
SELECT try('parent', 'k', 'refuse');
CREATE TABLE to_child (id int CONSTRAINT to_child REFERENCES child);
INSERT INTO to_child VALUES (1);
SELECT try('parent', 'k', 'refuse');

-- A table that references itself.  References from surplus rows do not count.
CREATE TABLE tree (
  id int PRIMARY KEY, k text, parent int CONSTRAINT branch REFERENCES tree ON DELETE CASCADE);
INSERT INTO tree VALUES (1, 'a', NULL), (2, 'a', 2), (3, 'b', NULL), (4, 'b', 2);
SELECT try('tree', 'k', action, 'TABLE tree') FROM unnest('{refuse,cascade}'::text[]) action;

-- No cascade takes a row that is to be kept: not the last of a key, not one without a
-- key, and not by way of another table.
UPDATE tree SET parent = 2 WHERE id = 3;
SELECT try('tree', 'k', action) FROM unnest('{refuse,cascade}'::text[]) action;
UPDATE tree SET parent = NULL;
INSERT INTO tree VALUES (5, NULL, 2);
SELECT try('tree', 'k', 'cascade');
ALTER TABLE tree DROP CONSTRAINT branch;
CREATE TABLE links (id int PRIMARY KEY REFERENCES tree ON DELETE CASCADE);
INSERT INTO links VALUES (1), (2);
ALTER TABLE tree ADD FOREIGN KEY (parent) REFERENCES links ON DELETE CASCADE;
SELECT try('tree', 'k', 'cascade');

-- Nor one that row security hides from the caller.
GRANT SELECT, DELETE ON tree TO regress_bloom_cleaner;
ALTER TABLE tree ENABLE ROW LEVEL SECURITY;
CREATE POLICY keyed ON tree USING (k IS NOT NULL);
SET ROLE regress_bloom_cleaner;
SELECT try('tree', 'k', 'cascade');
RESET ROLE;
UPDATE tree SET parent = 1 WHERE id = 5;
SELECT try('tree', 'k', 'cascade', 'TABLE links');

DROP SCHEMA referenced CASCADE;
DROP ROLE regress_bloom_cleaner, regress_bloom_sales, regress_bloom_crm;
