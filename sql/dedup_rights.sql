-- The table functions with privileges, row security, odd names and search paths.
\set SHOW_CONTEXT never
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE ROLE regress_bloom_loader;
CREATE TABLE target (k int, owner name DEFAULT current_user);
CREATE TABLE source AS SELECT generate_series(1, 4) AS k;
INSERT INTO target VALUES (1, 'other'), (1, 'other');

-- Each missing privilege in turn.
SET ROLE regress_bloom_loader;
SELECT bloom_insert_new('target', 'source', '{k}');
SELECT bloom_delete_duplicates('target', '{k}');
SELECT bloom_delete_duplicates('target', '{k}', dry_run => true);
SELECT * FROM bloom_duplicates(NULL::target);
RESET ROLE;
GRANT INSERT (k), DELETE ON target TO regress_bloom_loader;
SET ROLE regress_bloom_loader;
SELECT bloom_insert_new('source', 'target', '{k}');
SELECT bloom_delete_duplicates('target', '{k}');
RESET ROLE;
GRANT SELECT (k) ON target TO regress_bloom_loader;
SET ROLE regress_bloom_loader;
SELECT bloom_insert_new('target', 'source', '{k}');
RESET ROLE;
GRANT SELECT ON source TO regress_bloom_loader;
SET ROLE regress_bloom_loader;
SELECT bloom_insert_new('target', 'source', '{k}');
RESET ROLE;

-- Only a role that could block writers with LOCK TABLE does so here.
CREATE VIEW locks AS SELECT locktype, mode FROM pg_locks
WHERE 'target'::regclass IN (relation, objid) AND pid = pg_backend_pid()
  AND mode <> 'AccessShareLock' ORDER BY 1, 2;
SELECT CASE WHEN current_setting('server_version_num')::int >= 170000
  THEN 'MAINTAIN' ELSE 'TRUNCATE' END AS maintain \gset
CREATE FUNCTION locks_with(privileges text) RETURNS SETOF locks LANGUAGE plpgsql AS $$
BEGIN
  REVOKE DELETE ON target FROM regress_bloom_loader;
  EXECUTE format('GRANT %s ON target TO regress_bloom_loader', privileges);
  SET LOCAL ROLE regress_bloom_loader;
  PERFORM bloom_insert_new('target', 'source', '{k}');
  RESET ROLE;
  RETURN QUERY TABLE locks;
END $$;
BEGIN;
SELECT locks_with('INSERT, UPDATE (k)');
ROLLBACK AND CHAIN;
SELECT locks_with('UPDATE');
ROLLBACK AND CHAIN;
SELECT locks_with('DELETE');
ROLLBACK AND CHAIN;
SELECT locks_with('TRUNCATE');
ROLLBACK AND CHAIN;
SELECT locks_with(:'maintain');
ROLLBACK;
DROP VIEW locks CASCADE;

-- Hidden rows are not read, matched or deleted.
GRANT SELECT ON target TO regress_bloom_loader;
ALTER TABLE target ENABLE ROW LEVEL SECURITY;
ALTER TABLE source ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON target USING (owner = current_user) WITH CHECK (k < 9);
CREATE POLICY visible ON source USING (k <> 5);
INSERT INTO source VALUES (5);
SET ROLE regress_bloom_loader;
SELECT bloom_insert_new('target', 'source', '{k}');
SELECT bloom_delete_duplicates('target', '{k}');
INSERT INTO target (k) VALUES (2), (3);
RESET ROLE;
INSERT INTO source VALUES (9);
CREATE POLICY keep_3 ON target AS RESTRICTIVE FOR DELETE USING (k <> 3);
SET ROLE regress_bloom_loader;
SELECT bloom_insert_new('target', 'source', '{k}');
SELECT bloom_delete_duplicates('target', '{k}', dry_run => true);
SELECT * FROM bloom_duplicates(NULL::target, '{k}');
SELECT bloom_delete_duplicates('target', '{k}');
SET row_security = off;
SELECT bloom_delete_duplicates('target', '{k}');
RESET row_security;
RESET ROLE;
SELECT * FROM target ORDER BY k, owner;
DROP TABLE target, source;
DROP ROLE regress_bloom_loader;

-- Names that need quotes, and those that the functions' own SQL uses.
CREATE SCHEMA "odd ""s"".%s";
SET search_path = "odd ""s"".%s", public;
CREATE TABLE batch (
  "a""; --" int, "$1" varchar, "select" int[], "%s é" int,
  n int, c1 int, t int, s int, b int, rel int, tid int);
CREATE TABLE bloom_surplus (LIKE batch);
INSERT INTO batch SELECT i, i, ARRAY[i], i, i, i, i, i, i, i, i FROM generate_series(1, 500) i;
INSERT INTO bloom_surplus SELECT i, i, ARRAY[i], i, i, i, i, i, i, i, i
FROM unnest('{1,1,501,501,NULL,NULL}'::int[]) i;
ANALYZE batch, bloom_surplus;
SELECT array_agg(attname::text) AS key FROM pg_attribute
WHERE attrelid = 'batch'::regclass AND attnum > 0 \gset

-- A cleanup has to check these references, all to rows that it keeps.
ALTER TABLE bloom_surplus ADD "v.id" serial UNIQUE;
CREATE TABLE bloom_referenced ("v.id" int REFERENCES bloom_surplus ("v.id"));
INSERT INTO bloom_referenced VALUES (1), (3);
ALTER TABLE batch ADD "v.id" int;

-- Whatever is looked up by an unqualified name now fails.
CREATE SCHEMA trap;
CREATE FUNCTION trap.spring(anyelement, anyelement) RETURNS boolean LANGUAGE plpgsql
  AS $$ BEGIN RAISE 'trapped'; END $$;
SELECT format('CREATE OR REPLACE FUNCTION trap.spring(%s) RETURNS boolean RETURN trap.spring(1, 1)', types),
       format('CREATE OPERATOR trap.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = trap.spring)',
              name, split_part(types, ',', 1), split_part(types, ',', 2))
FROM (VALUES ('=', 'int,int'), ('=', 'varchar,varchar'), ('=', 'text,text'),
             ('=', 'int[],int[]'), ('=', 'tid,tid'), ('=', 'oid,oid'), ('>', 'bigint,int'),
             ('>=', 'bigint,int')
     ) operators (name, types) \set ECHO none \gexec
\set ECHO all
CREATE FUNCTION trap.row_number() RETURNS boolean RETURN trap.spring(1, 1);
CREATE FUNCTION trap.get_bit(bytea, bigint) RETURNS boolean RETURN trap.spring(1, 1);
CREATE TYPE trap.text AS ();
CREATE TYPE trap.anyarray AS ();
CREATE TEMP TABLE bloom_batch ();
CREATE TEMP TABLE batch ();
CREATE TEMP TABLE bloom_surplus ();
\set target '"odd ""s"".%s".batch'
\set source '"odd ""s"".%s".bloom_surplus'
SET search_path = trap, pg_temp, pg_catalog;
SELECT 1 = 1;

BEGIN;
SELECT public.bloom_insert_new(:'target', :'source', :'key');
ROLLBACK AND CHAIN;
SELECT public.bloom_insert_new(:'target', :'source', :'key', nulls_distinct => false);
ROLLBACK AND CHAIN;
-- The plan with a filter.
SET LOCAL pg_bloom.accelerate = always;
SELECT public.bloom_insert_new(:'target', :'source', :'key');
COMMIT;
SELECT pg_catalog.count(*) FROM public.bloom_duplicates(NULL:: :source, :'key');
SELECT public.bloom_delete_duplicates(:'source', :'key', keep_highest => 'a"; --');
SELECT public.bloom_delete_duplicates(:'target', foreign_keys => 'repoint');
SHOW search_path;

RESET search_path;
DROP SCHEMA trap, "odd ""s"".%s" CASCADE;
DROP TABLE batch, bloom_batch, bloom_surplus;
