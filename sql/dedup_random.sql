-- The exact queries and the table functions against plain SQL, on random tables.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
SET jit = off;
LOAD 'pg_bloom';
SET pg_bloom.accelerate = always;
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

CREATE FUNCTION plainly(statement text) RETURNS void SET pg_bloom.accelerate = off
LANGUAGE plpgsql AS $$ BEGIN EXECUTE statement; END $$;

CREATE FUNCTION same(a text, b text) RETURNS boolean SET pg_bloom.accelerate = off
LANGUAGE plpgsql AS $$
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

-- Loads source into target and undoes it.
CREATE PROCEDURE check_insert(key text, nulls_distinct boolean DEFAULT true, order_by text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
  columns text[] := CASE WHEN key ~ '^[a-z,]+$' THEN string_to_array(key, ',') ELSE '{*}' END;
  key_sql text := CASE WHEN columns = '{*}' THEN key END;
  inserted bigint;
  again bigint := 0;
BEGIN
  CREATE TABLE stored (LIKE target);
  INSERT INTO stored SELECT * FROM source;
  PERFORM plainly(format('CREATE TABLE wanted AS SELECT * FROM (
    SELECT DISTINCT ON (%s) * FROM (TABLE target UNION ALL TABLE stored) r ORDER BY %1$s, id > 0, %s, id
    ) r WHERE id > 0', distinct_on(key, nulls_distinct), coalesce(order_by, 'id')));
  inserted := bloom_insert_new('target', 'source', columns, key_sql, order_by, nulls_distinct);
  ASSERT inserted = (SELECT count(*) FROM wanted), 'wrong count';
  ASSERT inserted = 0 OR same('SELECT t::text FROM target t WHERE id > 0',
                              'SELECT w::text FROM wanted w'), 'wrong rows';
  IF nulls_distinct THEN
    EXECUTE format('SELECT count(*) FROM stored WHERE num_nulls(%s) > 0', key) INTO again;
  END IF;
  ASSERT bloom_insert_new('target', 'source', columns, key_sql, order_by, nulls_distinct) = again,
    'second run';
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
END $$;

-- Checks the preview, the dry run and the delete against each other and against plain SQL.
CREATE PROCEDURE check_delete(key text, nulls_distinct boolean DEFAULT true,
  order_by text DEFAULT NULL, only_where text DEFAULT NULL)
LANGUAGE plpgsql AS $$
DECLARE
  columns text[] := CASE WHEN key ~ '^[a-z,]+$' THEN string_to_array(key, ',') ELSE '{*}' END;
  key_sql text := CASE WHEN columns = '{*}' THEN key END;
  surplus bigint;
BEGIN
  PERFORM plainly(format('CREATE TABLE pairs AS SELECT * FROM (
    SELECT id, (array_agg(id) OVER (PARTITION BY %s ORDER BY %s, id))[1] AS kept FROM target WHERE %s) p
    WHERE id <> kept', distinct_on(key, nulls_distinct), coalesce(order_by, 'id'), coalesce(only_where, 'true')));
  CREATE TABLE wanted AS SELECT id FROM target EXCEPT SELECT id FROM pairs;
  surplus := (SELECT count(*) FROM pairs);
  ASSERT surplus > 0, 'nothing to test';

  CREATE TABLE preview AS SELECT (duplicate).id, (kept).id AS kept
  FROM bloom_duplicates(NULL::target, columns, key_sql, order_by, only_where, nulls_distinct);
  ASSERT same('TABLE preview', 'TABLE pairs'), 'wrong preview';
  ASSERT bloom_delete_duplicates('target', columns, NULL, NULL, true, key_sql, order_by, only_where,
    nulls_distinct) = surplus;
  ASSERT bloom_delete_duplicates('target', columns, NULL, NULL, false, key_sql, order_by, only_where,
    nulls_distinct) = surplus;
  ASSERT same('SELECT id FROM target', 'TABLE wanted'), 'wrong rows';
  RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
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

CREATE FUNCTION check_type(stored text, given text, expr text, queries boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  CALL fill('target', stored, expr, -1200, 1200, 1000);
  CALL fill('source', given, expr, 1, 200, 1500);
  CALL check_insert('k');
  CALL check_insert('k', false, 'j DESC NULLS LAST');
  CALL check_insert('j,k', false);
  CALL check_insert('k, j % 2', true, 'id % 7, j');
  CALL check_delete('k', order_by => 'j DESC NULLS LAST');
  CALL check_delete('k,j');
  CALL check_delete('k, nullif(j, 1)', false, only_where => 'id % 5 <> 0');
  CALL check_delete('j', false, 'k');
  ASSERT NOT queries OR check_queries();

  -- The same load where a unique index does the work.
  PERFORM bloom_delete_duplicates('target', '{k}');
  CREATE UNIQUE INDEX ON target (k);
  CALL check_insert('k');
  CALL check_insert('k', true, 'j');
  CALL check_insert('k', false);
  DROP TABLE target, source;
  RETURN true;
END $$;

-- money and bit strings have no hash function.  A domain over an enum has no "=".
SELECT count(*), bool_and(check_type(stored, given, expr, stored !~ 'money|bit|some_mood')) FROM (VALUES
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

-- Larger tables under the default setting, with statistics that are far off.
RESET pg_bloom.accelerate;
CALL fill('target', 'int', 'i', -140000, 140000, 2000000);
CALL fill('source', 'int', 'i', 1, 5000, 2000000);
UPDATE pg_class SET reltuples = 1, relpages = 1000 WHERE oid = 'source'::regclass;
CALL check_insert('k');
UPDATE pg_class SET reltuples = 1e6, relpages = 1 WHERE oid = 'source'::regclass;
CALL check_insert('k');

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
SET maintenance_work_mem = '1MB';
CALL check_insert('k,j');
CALL check_insert('k,j', false);
CALL check_delete('k', true, 'j');
CALL check_delete('k', false, 'j');
RESET work_mem;
DROP TABLE target, source, whole;

-- A key of many columns.
SELECT string_agg(format('g %% 3 AS c%s', i), ', ') AS columns, array_agg('c' || i) AS key
FROM generate_series(1, 120) i \gset
CREATE TABLE source AS SELECT :columns FROM generate_series(1, 10) g;
CREATE TABLE target (LIKE source);
SELECT bloom_insert_new('target', 'source', :'key');
SELECT bloom_delete_duplicates('source', :'key');

DROP SCHEMA dedup CASCADE;
