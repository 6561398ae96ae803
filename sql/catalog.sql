-- The extension's name depends on how it was installed.
SELECT e.oid AS extension, extname FROM pg_extension e JOIN pg_depend ON refobjid = e.oid
WHERE classid = 'pg_type'::regclass AND objid = 'bloom'::regtype \gset
CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend WHERE deptype = 'e' AND refobjid = :extension;

SELECT typlen, typalign, typstorage FROM pg_type WHERE oid = 'bloom'::regtype;

-- Only the functions behind the type, an operator, a cast or an aggregate, and the
-- array type, go without a comment.
SELECT pg_describe_object(classid, objid, 0) AS without_comment
FROM members LEFT JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
WHERE obj_description(objid, classid::regclass::text) IS NULL
	AND objid <> 'bloom[]'::regtype
	AND NOT coalesce('internal'::regtype = ANY (proargtypes), false)
ORDER BY 1;

SELECT proname AS not_immutable_and_parallel_safe
FROM members JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
WHERE (provolatile, proparallel) <> ('i', 's') AND NOT 'internal'::regtype = ANY (proargtypes)
ORDER BY 1;

SELECT proname AS outside_the_prefix
FROM members JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
WHERE proname NOT LIKE 'bloom\_%';

-- An ordinary user installs it in a schema that is not on the search path.
\set home :DBNAME
CREATE ROLE regress_bloom_owner;
CREATE DATABASE regress_bloom_elsewhere OWNER regress_bloom_owner TEMPLATE template0;
\connect regress_bloom_elsewhere
SET ROLE regress_bloom_owner;
CREATE SCHEMA "odd schema";
CREATE EXTENSION :"extname" SCHEMA "odd schema";
CREATE TABLE kept AS
SELECT "odd schema".bloom_agg((k, 'a'::text)) AS f FROM generate_series(1, 1) k;
SELECT f OPERATOR("odd schema".@>) (1, 'a'::text) AS added,
	"odd schema".bloom_contains(f, (2, 'a'::text)) AS other,
	f::bytea::"odd schema".bloom OPERATOR("odd schema".=) f AS same
FROM kept;

-- It moves, with stored filters in place.
RESET ROLE;
ALTER EXTENSION :"extname" SET SCHEMA public;
SET ROLE regress_bloom_owner;
SELECT f @> (1, 'a'::text) AS found FROM kept;

DROP TABLE kept;
DROP EXTENSION :"extname";
SELECT proname AS left_behind FROM pg_proc WHERE proname LIKE 'bloom\_%';

\connect :home
DROP DATABASE regress_bloom_elsewhere;
DROP ROLE regress_bloom_owner;
