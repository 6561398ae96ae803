-- The exact queries and the table functions against plain SQL, on random tables.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
SET track_functions = 'all';
SET jit = off;
SET pg_bloom.accelerate = off;
CREATE SCHEMA dedup;
SET search_path = dedup, public;
CREATE EXTENSION citext;
-- A server without ICU has no nondeterministic collations.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\else
CREATE COLLATION nocase FROM "C";
\endif
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad', 'mad');
CREATE TYPE pair AS (x int, y text);
CREATE DOMAIN some_mood AS mood;
CREATE DOMAIN some_pair AS pair;
CREATE DOMAIN some_ints AS int[];
CREATE DOMAIN tenths AS numeric(8, 1);
CREATE DOMAIN label AS text COLLATE nocase;
SELECT setseed(0.5);

CREATE FUNCTION probes() RETURNS bigint LANGUAGE sql AS $$
  SELECT coalesce(pg_stat_get_xact_function_calls('bloom_contains_fields'::regproc), 0)
$$;

CREATE FUNCTION same(a text, b text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE result boolean;
BEGIN
  EXECUTE format('WITH a AS (%s), b AS (%s) SELECT EXISTS (TABLE a) AND NOT EXISTS (
    (TABLE a EXCEPT ALL TABLE b) UNION ALL (TABLE b EXCEPT ALL TABLE a))', a, b)
    INTO result;
  RETURN result;
END $$;

-- The expression makes a key of the number i.  One key in 20 is NULL.
CREATE PROCEDURE fill(tbl text, type text, expr text, first int, n int, range int)
LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TABLE %s (id int, k %s, j int)', tbl, type);
  EXECUTE format('INSERT INTO %s SELECT id, CASE WHEN random() > 0.05 THEN %s END,
      nullif(floor(random() * 3), 0)
    FROM (SELECT id, floor(random() * %s)::int AS i FROM generate_series(%s, %s) id) r',
    tbl, expr, range, first, first + n - 1);
  EXECUTE format('ANALYZE %s', tbl);
END $$;

-- What DISTINCT ON takes to leave one row for each key.
CREATE FUNCTION distinct_on(key text, nulls_distinct boolean) RETURNS text
RETURN CASE WHEN nulls_distinct THEN format('%s, sign(num_nulls(%1$s)) * id', key) ELSE key END;

-- Loads source into target and undoes it.  Returns the plan that ran.
CREATE FUNCTION check_insert(key text, nulls_distinct boolean DEFAULT true) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  before bigint := probes();
  columns text[] := string_to_array(key, ',');
  inserted bigint;
  again bigint := 0;
BEGIN
  CREATE TABLE stored (LIKE target);
  INSERT INTO stored SELECT * FROM source;
  EXECUTE format('CREATE TABLE wanted AS SELECT * FROM (
    SELECT DISTINCT ON (%s) * FROM (TABLE target UNION ALL TABLE stored) r ORDER BY %1$s, id
    ) r WHERE id > 0', distinct_on(key, nulls_distinct));
  inserted := bloom_insert_new('target', 'source', columns, nulls_distinct);
  ASSERT inserted = (SELECT count(*) FROM wanted), 'wrong count';
  ASSERT inserted = 0 OR same('SELECT t::text FROM target t WHERE id > 0',
                              'SELECT w::text FROM wanted w'), 'wrong rows';
  IF nulls_distinct THEN
    EXECUTE format('SELECT count(*) FROM stored WHERE num_nulls(%s) > 0', key) INTO again;
  END IF;
  ASSERT bloom_insert_new('target', 'source', columns, nulls_distinct) = again, 'second run';
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
  RETURN CASE WHEN probes() > before THEN 'filter' ELSE 'plain' END;
END $$;

CREATE FUNCTION check_delete(key text, lowest text, highest text, nulls_distinct boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  before bigint := probes();
  columns text[] := string_to_array(key, ',');
  surplus bigint;
BEGIN
  EXECUTE format('CREATE TABLE wanted AS SELECT DISTINCT ON (%s) id FROM target
    ORDER BY %1$s, %s NULLS LAST, id',
    distinct_on(key, nulls_distinct), coalesce(lowest, highest || ' DESC', 'id'));
  surplus := (SELECT count(*) FROM target) - (SELECT count(*) FROM wanted);
  ASSERT surplus > 0, 'nothing to test';
  ASSERT bloom_delete_duplicates('target', columns, lowest, highest, true, nulls_distinct) = surplus;
  ASSERT bloom_delete_duplicates('target', columns, lowest, highest, false, nulls_distinct) = surplus;
  ASSERT same('SELECT id FROM target', 'TABLE wanted'), 'wrong rows';
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
  RETURN CASE WHEN probes() > before THEN 'filter' ELSE 'plain' END;
END $$;

CREATE FUNCTION check_queries() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  new_rows text := 'SELECT id FROM batch b
    WHERE NOT EXISTS (SELECT FROM target t WHERE t.k = b.k)';
BEGIN
  CREATE TABLE batch (LIKE target);
  INSERT INTO batch SELECT * FROM source;
  CREATE TABLE filters AS SELECT bloom_agg(k) AS f FROM target;
  CREATE INDEX ON target (k);
  ASSERT same(new_rows, 'SELECT id FROM batch b WHERE NOT EXISTS (
    SELECT FROM target t WHERE t.k = b.k
      AND bloom_contains((SELECT bloom_agg(k) FROM batch), t.k))'), 'nothing stored';
  ASSERT same(new_rows, 'SELECT id FROM batch b
    WHERE NOT bloom_contains((SELECT f FROM filters), b.k)
       OR NOT EXISTS (SELECT FROM target t WHERE t.k = b.k)'), 'stored filter';
  ASSERT same('SELECT min(id), count(*) FROM target GROUP BY k HAVING count(*) > 1',
    'SELECT min(id), count(*) FROM target
     WHERE bloom_contains((SELECT bloom_duplicates_agg(k) FROM target), k)
     GROUP BY k HAVING count(*) > 1'), 'repeats';
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
  RETURN true;
END $$;

-- A high cost for each row makes a small target look worth a filter.
CREATE FUNCTION check_type(stored text, given text, expr text, queries boolean)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
  CALL fill('target', stored, expr, -1200, 1200, 1000);
  CALL fill('source', given, expr, 1, 200, 1500);
  SET LOCAL cpu_tuple_cost = 0.01;
  result := concat_ws(' ', 'insert', check_insert('k', true), check_insert('j,k', false));
  SET LOCAL cpu_tuple_cost = 5;
  result := concat_ws(' ', result, check_insert('k', false), check_insert('j,k', true));
  SET LOCAL cpu_tuple_cost = 0.01;
  result := concat_ws(' ', result || ', delete', check_delete('k', NULL, 'j', true),
    check_delete('k,j', NULL, NULL, true), check_delete('k,j', NULL, NULL, false),
    check_delete('j', 'k', NULL, false));
  ASSERT NOT queries OR check_queries();
  DROP TABLE target, source;
  RETURN result;
END $$;

-- money and bit strings have no hash function.  A domain over an enum has no "=".
SELECT stored, check_type(stored, given, expr, stored !~ 'money|bit|some_mood') FROM (VALUES
  ('int', 'bigint', 'i'),
  ('bigint', 'smallint', 'i'),
  ('int', 'numeric', 'i / 3.0'),
  ('numeric', 'numeric', 'round(i, id & 3)'),
  ('numeric(8, 1)', 'numeric', 'i / 30.0'),
  ('tenths', 'float8', 'i / 30.0'),
  ('real', 'float8', $$CASE i % 50 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' WHEN 2 THEN 0
                       ELSE i / 7::float8 END$$),
  ('text', 'int', 'i'),
  ('text', 'text', $$repeat('é' || i, CASE WHEN i % 100 = 0 THEN 2000 ELSE 1 END)$$),
  ('varchar(4)', 'text', $$i || repeat(' ', id & 3)$$),
  ('char(6)', 'text', $$i || repeat(' ', id & 3)$$),
  ('name', 'text', $$'n' || i$$),
  ('text COLLATE nocase', 'text COLLATE "C"', $$chr(65 + (id & 32)) || i$$),
  ('text COLLATE "C"', 'text COLLATE nocase', $$chr(65 + (id & 32)) || i$$),
  ('text', 'citext', $$chr(65 + (id & 32)) || i$$),
  ('citext', 'text', $$chr(65 + (id & 32)) || i$$),
  ('label', 'varchar', $$chr(65 + (id & 32)) || i$$),
  ('bytea', 'bytea', 'int4send(i)'),
  ('uuid', 'uuid', 'md5(i::text)::uuid'),
  ('date', 'timestamp', $$timestamp '2000-01-01' + i * interval '7 h'$$),
  ('timestamptz(0)', 'timestamp', $$timestamp '2000-01-01' + i * interval '0.3 s'$$),
  ('interval', 'interval', $$i * (ARRAY['1 day', '24 h'])[1 + (id & 1)]::interval$$),
  ('jsonb', 'json', 'json_build_array(round(i, id & 1))'),
  ('int4range', 'int4range', 'int4range(i % 40, i)'),
  ('mood', 'mood', '(enum_range(NULL::mood))[1 + i / 340]'),
  ('some_mood', 'mood', '(enum_range(NULL::mood))[1 + i / 340]'),
  ('numeric(8, 1)[]', 'numeric[]', 'ARRAY[i / 30.0, nullif(i % 2, 0)]'),
  ('char(4)[]', 'text[]', $$ARRAY[i || repeat(' ', id & 3)]$$),
  ('some_ints', 'bigint[]', 'array_fill(nullif(i / 9, 0), ARRAY[i % 3], ARRAY[id & 1])'),
  ('text[] COLLATE nocase', 'text[]', 'ARRAY[chr(65 + (id & 32)) || i]'),
  ('pair', 'pair', 'ROW(nullif(i / 9 % 200, 0), nullif(i % 2, 0))::pair'),
  ('some_pair', 'pair', 'ROW(nullif(i / 9 % 200, 0), nullif(i % 2, 0))::pair'),
  ('money', 'int', 'i'),
  ('varbit', 'bit(12)', 'i::bit(12)')
) types (stored, given, expr);

-- At the usual costs, a large target gets a filter, unless an index is better or
-- the batch is as large.
CALL fill('target', 'int', 'i', -140000, 140000, 200000);
CALL fill('source', 'int', 'i', 1, 20, 200000);
SELECT check_insert('k');
CREATE INDEX target_k ON target (k);
SELECT check_insert('k');
DROP INDEX target_k;

-- Statistics that are far off.
INSERT INTO source SELECT id, random() * 200000 FROM generate_series(21, 5000) id;
UPDATE pg_class SET reltuples = 1, relpages = 1000 WHERE oid = 'source'::regclass;
SELECT check_insert('k');
UPDATE pg_class SET reltuples = 1e6, relpages = 1 WHERE oid = 'source'::regclass;
SELECT check_insert('k');

-- With a filter too, a volatile view is read once.
CREATE SEQUENCE counter;
CREATE VIEW counting AS SELECT -nextval('counter') AS k FROM generate_series(1, 50);
BEGIN;
SELECT probes() AS before \gset
SELECT bloom_insert_new('target', 'counting', '{k}'), currval('counter'), probes() > :before;
ROLLBACK;

-- Partitions that were never analyzed, with workers allowed and little memory.
ALTER TABLE target RENAME TO whole;
CREATE TABLE target (LIKE whole) PARTITION BY RANGE (id);
CREATE TABLE target_1 PARTITION OF target FOR VALUES FROM (MINVALUE) TO (-35000);
CREATE TABLE target_2 PARTITION OF target DEFAULT;
INSERT INTO target SELECT * FROM whole;
ANALYZE source;
SET work_mem = '64kB';
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT d, check_insert('k,j', d), check_delete('k', 'j', NULL, d) FROM unnest('{t,f}'::boolean[]) d;
RESET work_mem;
DROP TABLE target, source, whole;

-- More key columns than a function takes.
SELECT string_agg(format('g %% 3 AS c%s', i), ', ') AS columns, array_agg('c' || i) AS key
FROM generate_series(1, 120) i \gset
CREATE TABLE source AS SELECT :columns FROM generate_series(1, 10) g;
CREATE TABLE target (LIKE source);
SELECT bloom_insert_new('target', 'source', :'key');
SELECT n, bloom_delete_duplicates('source', (:'key'::text[])[1:n], dry_run => true)
FROM unnest('{95,96,97,120}'::int[]) n;

DROP SCHEMA dedup CASCADE;
