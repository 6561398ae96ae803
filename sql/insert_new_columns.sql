-- bloom_insert_new(): which source column fills which column of the target.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
\pset null (null)

-- A column that the target lacks is an error, until it is ignored or renamed.
CREATE TABLE payments (id int, email text, amount numeric DEFAULT 0);
CREATE TABLE staging ("ID" int, gone int, "Email" text, ammount numeric);
ALTER TABLE staging DROP gone;
INSERT INTO staging VALUES (1, 'a@example.org', 5);
SELECT bloom_insert_new('payments', 'staging', '{id}');
\echo :SQLSTATE
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => '{ammount}');
ALTER TABLE staging RENAME ammount TO amount;
UPDATE staging SET "ID" = 2;
SELECT bloom_insert_new('payments', 'staging', '{Id}');

-- A column that both have may be ignored too.  It gets its default.
UPDATE staging SET "ID" = 3;
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => '{email,AMOUNT}');
TABLE payments;

-- ignore_columns names columns of the source, outside the key.
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => '{ammount}');
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => '{id}');
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => '{email,Email}');
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => '{NULL}');
SELECT bloom_insert_new('payments', 'staging', '{id}', ignore_columns => NULL);
SELECT bloom_insert_new('payments', 'staging', '{id,ID}');

-- The exact name wins, and the other column then has nowhere to go.
CREATE VIEW exact AS SELECT 4 AS id, 'upper' AS "EMAIL", 'exact' AS email;
SELECT bloom_insert_new('payments', 'exact', '{email}');
SELECT bloom_insert_new('payments', 'exact', '{email}', ignore_columns => '{EMAIL}');
SELECT * FROM payments WHERE id = 4;
CREATE TABLE cased (id int, email text, "EMAIL" text);
SELECT bloom_insert_new('cased', 'exact', '{EMAIL}');
TABLE cased;

-- Without an exact name, two columns that fit are an error on either side.
CREATE VIEW inexact AS SELECT 5 AS id, 'upper' AS "EMAIL", 'mixed' AS "Email";
SELECT bloom_insert_new('payments', 'inexact', '{id}');
\echo :SQLSTATE
SELECT bloom_insert_new('payments', 'inexact', '{id}', ignore_columns => '{email}');
SELECT bloom_insert_new('payments', 'inexact', '{email}', ignore_columns => '{EMAIL}');
SELECT * FROM payments WHERE id = 5;
SELECT bloom_insert_new('cased', 'staging', '{id}');
SELECT bloom_insert_new('cased', 'exact', '{Email}');
SELECT bloom_delete_duplicates('cased', '{id}', keep_lowest => 'Email');
\echo :SQLSTATE

DROP VIEW exact, inexact;
DROP TABLE payments, staging, cased;
