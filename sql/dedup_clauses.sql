-- Cleanups by expressions, an order and a condition, and their preview.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset null (null)
SET client_min_messages = warning;
CREATE SCHEMA cleanup;
SET search_path = cleanup, public;
CREATE TABLE customers (id int, email varchar(40), updated date, deleted boolean DEFAULT false);
INSERT INTO customers VALUES
  (1, 'ann@example.org', '2024-01-01'), (2, ' Ann@Example.org', '2024-03-01'),
  (3, 'ANN@example.org ', '2024-03-01'), (4, 'ann@example.org', NULL), (5, 'bob@example.org', NULL),
  (6, NULL, NULL), (7, NULL, NULL), (8, '', NULL), (9, ' ', NULL);
INSERT INTO customers VALUES (10, 'bob@example.org', '2024-05-01', true);
CREATE FUNCTION pairs(key_sql text, order_by text DEFAULT NULL, only_where text DEFAULT NULL)
RETURNS text LANGUAGE sql AS $$
  SELECT string_agg((duplicate).id || '>' || (kept).id, ' ' ORDER BY (duplicate).id)
  FROM bloom_duplicates(NULL::customers, key_sql => $1, order_by => $2, only_where => $3)
$$;

-- Save the rows that will go, and delete just those.
\set how 'key_sql => $$nullif(lower(trim(email)), '''')$$, order_by => $$updated DESC NULLS LAST, id$$, only_where => $$NOT deleted$$'
BEGIN;
CREATE TABLE audit AS SELECT (duplicate).*, (kept).id AS kept_id FROM bloom_duplicates(NULL::customers, :how);
SELECT id, kept_id FROM audit ORDER BY id;
SELECT bloom_delete_duplicates('customers', :how);
SELECT array_agg(id ORDER BY id) FROM customers;
ROLLBACK;

-- The preview only reads, and sees what the query around it sees.
BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY;
SELECT pairs('email');
SELECT mode FROM pg_locks WHERE relation = 'customers'::regclass AND mode <> 'SIReadLock';
ROLLBACK;
BEGIN;
WITH gone AS (DELETE FROM customers RETURNING id)
SELECT (SELECT count(*) FROM gone), count(*) FROM bloom_duplicates(NULL::customers, '{email}');
ROLLBACK;

-- The ways in which people write these clauses.
SELECT pairs(E' LOWER ( customers."email" ) -- ignore case\n');
SELECT pairs('(email, deleted) /* in parentheses */');
SELECT pairs('ROW(email)');
SELECT pairs('email', 'id USING >');
SELECT pairs('email', '(SELECT count(*) FROM customers t WHERE t.id > customers.id), random()');
SELECT pairs('email', NULL, $$id IN (SELECT generate_series(1, 4)) OR email = '); DROP TABLE customers; --'$$);
SELECT pairs($$to_jsonb(customers) - 'id'$$);

-- A key is evaluated only where the condition holds, and constants keep their values.
SELECT pairs('4 / (id - 1)', NULL, 'id::text::int::text::int > 1 AND id < 6');
SET DateStyle = 'SQL, DMY';
SET extra_float_digits = -14;
SELECT pairs('deleted', NULL, $$updated = '01/03/2024' AND id < '3.0000001'::float8$$);
RESET DateStyle;
RESET extra_float_digits;

-- Each argument is its own kind of clause, and never more.
CREATE FUNCTION refusal(argument text, sql text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT bloom_delete_duplicates(''customers'', %I => $1)', argument) USING sql;
  RETURN 'ACCEPTED';
EXCEPTION WHEN OTHERS THEN
  RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SELECT sql, refusal('key_sql', sql) FROM unnest(ARRAY[
  '', 'email;', 'email; DROP TABLE customers', 'email FROM customers', 'email) x', 'email UNION SELECT 1',
  'email updated', 'DISTINCT email', 'email INTO copy', 'email /*', '*', 'customers.*', 'email, $1',
  '2', $$'email'$$, 'emial', 'max(id)', 'rank() OVER ()', 'generate_series(1, id)', '(SELECT id)',
  'id * random()', 'to_json(id)']) sql;
SELECT sql, refusal('order_by', sql) FROM unnest(ARRAY[
  '', 'ORDER BY id', 'id LIMIT 1', 'id FOR UPDATE', 'id) ranked', 'id; SELECT 1', '1', 'count(*)']) sql;
SELECT sql, refusal('only_where', sql) FROM unnest(ARRAY[
  '', 'true) OR (true', 'true GROUP BY id', 'true UNION SELECT', 'true; SELECT 1', 'id', 'count(*) > 1',
  'EXISTS (WITH d AS (DELETE FROM customers RETURNING 1) TABLE d)']) sql;
SELECT bloom_delete_duplicates('customers', ARRAY['lower(email)']);
SELECT bloom_delete_duplicates('customers', '{email}', key_sql => 'email');
SELECT bloom_delete_duplicates('customers', keep_lowest => 'id', order_by => 'id');
SELECT * FROM bloom_duplicates('customers'::regclass);
SELECT count(*) FROM customers;

-- An error points into the argument, and shows no SQL of ours.
\set SHOW_CONTEXT errors
SELECT bloom_delete_duplicates('customers', key_sql => 'id, lower(emial)');
SELECT bloom_delete_duplicates('customers', key_sql => 'email::int');
\set SHOW_CONTEXT never

-- Without a key the whole row counts. NULLs are equal, and a type without = compares as text.
CREATE TABLE log (gone int, n numeric, doc json, place point, docs json[]);
ALTER TABLE log DROP gone;
INSERT INTO log SELECT v.* FROM generate_series(1, 2), (VALUES
  (1.0, '{"a": 1}'::json, point(0.1, 0), NULL::json[]), (1, '{"a":1}', point(0.1, 0), NULL),
  (1, '{"a":1}', point(0.1::float8 + 1e-16, 0), NULL), (NULL, NULL, NULL, '{1}')) v;
SET extra_float_digits = 0;
SELECT count(*) FROM bloom_duplicates(NULL::log);
SELECT bloom_delete_duplicates('log');
RESET extra_float_digits;
TABLE log;
CREATE TABLE more_log AS TABLE log UNION ALL SELECT 2, '[]', NULL, NULL FROM generate_series(1, 2);
SELECT bloom_insert_new('log', 'more_log'), bloom_insert_new('log', 'more_log');
CREATE TABLE detailed_log (detail text) INHERITS (log);
SELECT bloom_delete_duplicates('log');

-- A unique index that has missed rows does not hide them.
CREATE TABLE accounts (id int, name text CONSTRAINT accounts_name UNIQUE);
INSERT INTO accounts SELECT n, 'name ' || n FROM generate_series(1, 2000) n;
CREATE PROCEDURE miss(id int, name text) LANGUAGE plpgsql AS $$
BEGIN
  UPDATE pg_index SET indisready = false WHERE indexrelid = 'accounts_name'::regclass;
  INSERT INTO accounts VALUES (id, name);
  UPDATE pg_index SET indisready = true WHERE indexrelid = 'accounts_name'::regclass;
END $$;
CALL miss(-1, 'name 7');
VACUUM ANALYZE accounts;
SET enable_seqscan = off;
SET enable_sort = off;
SELECT count(*) FROM (SELECT FROM accounts GROUP BY name HAVING count(*) > 1) by_index;
SELECT * FROM bloom_duplicates(NULL::accounts, '{name}', only_where => $$name < 'name 8'$$);
RESET enable_seqscan;
RESET enable_sort;

-- A reference to the name is one to the kept row too, but a cascade would not see that.
CREATE TABLE logins (name text CONSTRAINT of_account REFERENCES accounts (name) ON DELETE CASCADE);
INSERT INTO logins VALUES ('name 7');
SELECT bloom_delete_duplicates('accounts', '{name}', foreign_keys => 'repoint');
ALTER TABLE logins DROP CONSTRAINT of_account, ADD FOREIGN KEY (name) REFERENCES accounts (name);
SELECT bloom_delete_duplicates('accounts', '{name}');
REINDEX TABLE accounts;
TABLE logins;

DROP SCHEMA cleanup CASCADE;
