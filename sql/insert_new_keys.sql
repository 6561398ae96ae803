-- bloom_insert_new(): text staging tables, computed keys, an order, and unique indexes.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset null (null)
SET client_min_messages = warning;
CREATE SCHEMA loads;
SET search_path = loads, public;
SET DateStyle = ISO;

-- Text is converted as COPY would convert it.
CREATE TYPE state AS ENUM ('open', 'shut');
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE typed (
  id positive, amount numeric(5, 1), paid boolean, day date, doc json, state state,
  codes varchar(2)[], flags bit(2), age interval year, name varchar(5));
CREATE TABLE staging (
  id text, amount varchar, paid text, day text, doc text, state char(8),
  codes text, flags text, age text, name text);
INSERT INTO staging VALUES
  (' 7 ', '1.26', 'yes', '2024-02-29', '{"a": 1}', 'open', '{a,bc}', '10', '3', 'Ann'),
  ('007', '2', 'no', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
SELECT bloom_insert_new('typed', 'staging', '{id}'), bloom_insert_new('typed', 'staging', '{id}');
TABLE typed;

CREATE FUNCTION failure(name text, value text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  named text;
  context text;
BEGIN
  EXECUTE format('UPDATE staging SET %I = $1', name) USING value;
  RETURN bloom_insert_new('typed', 'staging', '{id}');
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS named = COLUMN_NAME, context = PG_EXCEPTION_CONTEXT;
  ASSERT named = name AND context !~ 'SELECT|INSERT';
  RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT failure(name, value) FROM (VALUES
  ('id', 'seven'), ('id', '0'), ('id', NULL), ('amount', ''), ('amount', '123456'), ('day', '2023-02-29'),
  ('doc', '{' || repeat('é', 60)), ('state', 'ajar'), ('codes', '{abc}'), ('flags', '101'),
  ('name', 'Annabel')) bad (name, value);

-- The order sees converted values, under either name, and the columns that are left out.
CREATE TABLE items (k int, version int, note text);
CREATE TABLE changes (k text, "Version" text, note text, received int);
INSERT INTO changes VALUES
  ('2', '9', 'nine', 3), ('1', '1', 'only', 1), ('2', '10', 'ten', 1), ('2', '10', 'ten again', 2);
CREATE FUNCTION loaded(order_by text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  TRUNCATE items;
  PERFORM bloom_insert_new('items', 'changes', '{k}', order_by => order_by, ignore_columns => '{received}');
  RETURN string_agg(note, ', ' ORDER BY ctid) FROM items;
END $$;
SELECT order_by, loaded(order_by) FROM unnest(ARRAY[
  NULL, 'version DESC', 'changes."Version" DESC, received DESC', 'received', 'ctid DESC']) order_by;
SELECT loaded('to_jsonb(changes)');
SELECT loaded('(SELECT version)');
SELECT loaded('version LIMIT 1');

-- The key is an expression or a generated column, of values as they will be stored.
CREATE TABLE users (
  email varchar(20), weight numeric(3), folded text GENERATED ALWAYS AS (lower(email)) STORED,
  joined date DEFAULT '2024-01-01');
INSERT INTO users VALUES ('Ann@x', 1);
CREATE TABLE signups (email text, weight float8, folded text);
INSERT INTO signups VALUES ('ANN@X', 1.2, 'wrong'), ('Bob@x', 2, 'wrong'), ('BOB@x', 2, NULL), (NULL, 3, NULL);
BEGIN;
SELECT bloom_insert_new('users', 'signups', key_sql => 'lower(email), weight');
ROLLBACK AND CHAIN;
SELECT bloom_insert_new('users', 'signups', '{folded}');
SELECT folded FROM users;
ROLLBACK;
SELECT bloom_insert_new('users', 'signups', key_sql => 'email, joined + 1');
SELECT bloom_insert_new('users', 'signups', key_sql => 'users::text');
SELECT bloom_insert_new('users', 'signups', '{email}', order_by => 'folded');
CREATE TABLE constant (k int GENERATED ALWAYS AS (1) STORED);
SELECT bloom_insert_new('constant', 'constant', '{k}');

-- Before version 16 a partition cannot have its own expression.
CREATE TABLE split (n int, k int GENERATED ALWAYS AS (n + 1) STORED) PARTITION BY LIST (n);
CREATE TABLE split_1 PARTITION OF split FOR VALUES IN (1);
CREATE VIEW one AS SELECT 1 AS n;
SELECT bloom_insert_new('split', 'one', '{k}'), bloom_insert_new('split', 'one', '{k}');
DO $$ BEGIN
  CREATE TABLE split_2 PARTITION OF split (k GENERATED ALWAYS AS (n + 2) STORED) DEFAULT;
  PERFORM bloom_insert_new('split', 'one', '{k}');
  RAISE 'loaded';
EXCEPTION WHEN feature_not_supported THEN
END $$;

-- An identity column in the key keeps the source's values.
CREATE TABLE numbered (id int GENERATED ALWAYS AS IDENTITY, v text);
INSERT INTO numbered (v) VALUES ('old');
CREATE VIEW exported AS SELECT n AS id, 'new' AS v FROM unnest('{1,7,7}'::int[]) n;
SELECT bloom_insert_new('numbered', 'exported', '{id}');
TABLE numbered;

-- A unique index on just the key takes the place of the lock on the table.
CREATE TABLE batch (k text, at int);
INSERT INTO batch VALUES ('a', 2), ('b', 1), ('B', 2), ('b', 3), (NULL, 1), (NULL, 2);
CREATE FUNCTION load_with(definition text, arguments text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
  CREATE TABLE target (k text, at int);
  INSERT INTO target VALUES ('a', 1);
  EXECUTE definition;
  EXECUTE format('SELECT bloom_insert_new(''target'', ''batch'', %s)', arguments);
  SELECT string_agg(t::text, '' ORDER BY ctid) || CASE WHEN EXISTS (
    SELECT FROM pg_locks WHERE relation = 'target'::regclass AND mode = 'ShareRowExclusiveLock')
    THEN ' locked' ELSE '' END INTO result FROM ONLY target t;
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
  RETURN result;
END $$;
SELECT load_with(definition, arguments), definition FROM (VALUES
  ('CREATE UNIQUE INDEX ON target (k)', $$'{k}'$$),
  ('CREATE UNIQUE INDEX ON target (k DESC) INCLUDE (at)', $$'{k}', order_by => 'at DESC'$$),
  ('CREATE UNIQUE INDEX ON target (k text_pattern_ops)', $$'{k}'$$),
  ('CREATE UNIQUE INDEX ON target (at, k)', $$'{k,at}'$$),
  ('CREATE UNIQUE INDEX ON target (lower(k))', $$key_sql => 'lower(k)'$$),
  ('CREATE UNIQUE INDEX ON target ((k::varchar))', $$'{k}'$$),
  ('CREATE UNIQUE INDEX ON target (lower(k) COLLATE "C")', $$key_sql => 'lower(k) COLLATE "C"'$$),
  ('CREATE UNIQUE INDEX ON target (k); ALTER TABLE target ADD CHECK (at < 3)', $$'{k}'$$),
  ('CREATE UNIQUE INDEX ON target (k) NULLS NOT DISTINCT', $$'{k}', nulls_distinct => false$$),
  ('CREATE UNIQUE INDEX ON target (k)', $$'{k}', nulls_distinct => false$$),
  ('CREATE UNIQUE INDEX ON target (k, at)', $$'{k}'$$),
  ('CREATE UNIQUE INDEX ON target (k)', $$key_sql => 'lower(k)'$$),
  ('CREATE UNIQUE INDEX ON target (k) WHERE at > 1', $$'{k}'$$),
  ('CREATE INDEX ON target (k)', $$'{k}'$$),
  ('ALTER TABLE target ADD UNIQUE (k), ADD UNIQUE (k) DEFERRABLE', $$'{k}'$$),
  ($$CREATE UNIQUE INDEX ON target (k); CREATE TABLE child () INHERITS (target);
   INSERT INTO child VALUES ('b')$$, $$'{k}'$$)
) cases (definition, arguments);

-- Known rows reach no trigger and take no number, and another index's violation is an error.
CREATE TABLE counted (id serial, k text UNIQUE, at int UNIQUE);
INSERT INTO counted (k, at) VALUES ('a', 0), ('B', -1);
CREATE VIEW keys AS SELECT k FROM batch WHERE k IS NOT NULL;
SELECT bloom_insert_new('counted', 'keys', '{k}'), currval('counted_id_seq');
SELECT bloom_insert_new('counted', 'keys', '{k}'), currval('counted_id_seq');
CREATE VIEW clashing AS SELECT 'z' AS k, 0 AS at;
SELECT bloom_insert_new('counted', 'clashing', '{k}');

CREATE TABLE narrow (k text UNIQUE, at smallint);
CREATE TABLE wide AS SELECT 'a' AS k, 70000 AS at;
SELECT bloom_insert_new('narrow', 'wide', '{k}');

CREATE TABLE parted (k text UNIQUE) PARTITION BY HASH (k);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO parted VALUES ('a');
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE WARNING 'inserting %', NEW.k; RETURN NEW; END $$;
CREATE TRIGGER announce BEFORE INSERT ON parted_1 FOR EACH ROW EXECUTE FUNCTION announce();
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT bloom_insert_new('parted', 'keys', '{k}');
COMMIT;

-- A rule would run the load's query again, and then find nothing new.
CREATE RULE also AS ON INSERT TO counted DO ALSO INSERT INTO batch VALUES (NEW.k);
SELECT bloom_insert_new('counted', 'keys', '{k}');

DROP SCHEMA loads CASCADE;
