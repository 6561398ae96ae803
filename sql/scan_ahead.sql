-- BloomScan works ahead on any key where that is safe, and nowhere else.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE SCHEMA ahead;
SET search_path = ahead, public;
SET jit = off;
SET max_parallel_workers_per_gather = 0;
SET track_functions = 'all';
SELECT setseed(0.5);
CREATE EXTENSION citext SCHEMA ahead;
CREATE TYPE colour AS ENUM ('red', 'green', 'blue', 'grey');

CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT id, email, email::citext AS folded, jsonb_build_object('k', id % 90) AS doc,
       (enum_range(NULL::colour))[(random() * 4)::int] AS colour
FROM generate_series(1, 6000) id,
     LATERAL (SELECT CASE WHEN id % 50 > 0 THEN
                     translate(md5((id % 900)::text), 'abc', 'ABÄ') || '@Example.org' END) e (email);
CREATE TABLE sorted (id int PRIMARY KEY);
INSERT INTO sorted SELECT generate_series(1, 20);
CREATE TABLE nothing (id int);
ANALYZE t, sorted;

CREATE FUNCTION probe_calls() RETURNS bigint
  RETURN coalesce(pg_stat_get_xact_function_calls('bloom_contains'::regproc), 0)
       + coalesce(pg_stat_get_xact_function_calls('bloom_contains_fields'::regproc), 0);

-- Runs a query with a filter for $1, and undoes it.  A cursor stops after 200 rows.
CREATE FUNCTION run(query text, f bloom, scan boolean, by_cursor boolean,
                    OUT result text, OUT calls bigint, OUT rows_read bigint, OUT plan text)
LANGUAGE plpgsql AS $$
DECLARE
  c refcursor;
BEGIN
  PERFORM set_config('pg_bloom.enable_scan', scan::text, true);
  EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan USING f;
  calls := -probe_calls();
  rows_read := -pg_stat_get_xact_tuples_returned('t'::regclass);
  BEGIN
    IF by_cursor THEN
      OPEN c FOR EXECUTE query USING f;
      MOVE 200 IN c;
      FETCH c INTO result;
    ELSE
      EXECUTE query INTO result USING f;
    END IF;
    RAISE SQLSTATE 'UNDO0';
  EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN NULL;
    WHEN OTHERS THEN result := 'error: ' || SQLERRM;
  END;
  calls := calls + probe_calls();
  rows_read := rows_read + pg_stat_get_xact_tuples_returned('t'::regclass);
END $$;

-- What BloomScan did.  If it worked ahead, few rows reached the probe function.
CREATE FUNCTION compare(query text, f bloom, by_cursor boolean DEFAULT false) RETURNS text
BEGIN ATOMIC
  SELECT CASE WHEN ours.result IS DISTINCT FROM plain.result THEN 'MISMATCH: ' || ours.result
              WHEN ours.plan !~ 'BloomScan' THEN 'stays out'
              WHEN ours.result ~ '^error' THEN ours.result
              WHEN ours.rows_read < plain.rows_read / 10 THEN 'skips the scan'
              WHEN ours.calls < plain.calls / 2 THEN 'works ahead'
              ELSE 'row by row' END
  FROM run(query, f, false, by_cursor) plain, run(query, f, true, by_cursor) ours;
END;

CREATE FUNCTION filter_of(key text) RETURNS bloom LANGUAGE plpgsql AS $$
DECLARE f bloom;
BEGIN
  EXECUTE format($q$SELECT bloom_agg(%s) FROM t WHERE id < 400 AND colour < 'blue'$q$, key) INTO f;
  RETURN f;
END $$;

-- Each key in a query that reads all rows, with NOT, after a clause, and under a cursor.
SELECT key,
  compare(format('SELECT array_agg(id) FROM t WHERE $1 @> %s', key), f),
  compare(format('SELECT array_agg(id) FROM t WHERE NOT $1 @> %s', key), f),
  compare(format('SELECT array_agg(id) FROM t WHERE id > 999 AND $1 @> %s', key), f),
  compare(format('SELECT id FROM t WHERE $1 @> %s', key), f, by_cursor => true)
FROM unnest(ARRAY['email', 'colour', '(colour, email)', 'folded', '(folded, colour)', 'doc',
                  'lower(email)', '(id % 700)', '(doc ->> ''k'')', 'nullif(colour, ''red'')',
                  '(upper(email), id % 2)', 'ARRAY[id % 30, 1]', '(email, (id % 2, colour))',
                  'email::varchar(5)']) key,
     filter_of(key) f;

-- citext: ASCII of every length is hashed by our own code, and anything else by
-- citext's.  Both ways must give the same hash.
CREATE TABLE words AS
SELECT n, left(string_agg(chr(1 + (random() * 126)::int), ''), n)::citext AS word
FROM generate_series(0, 300) n, generate_series(1, 300) GROUP BY n;
INSERT INTO words SELECT n, overlay(word PLACING 'Ä' FROM 1 + n * 7 % (n + 1)) FROM words;
INSERT INTO words SELECT n, repeat(edge, n)
FROM generate_series(1, 20) n, unnest('{@,A,Z,[,`,a,z,"{"}'::text[]) edge;

-- This type has citext's functions under other names, so we call them for each key.
CREATE TYPE other;
CREATE FUNCTION other_in(cstring) RETURNS other IMMUTABLE STRICT LANGUAGE internal AS 'textin';
CREATE FUNCTION other_out(other) RETURNS cstring IMMUTABLE STRICT LANGUAGE internal AS 'textout';
CREATE TYPE other (INPUT = other_in, OUTPUT = other_out, LIKE = text);
CREATE FUNCTION other_eq(other, other) RETURNS boolean STRICT LANGUAGE c AS 'citext', 'citext_eq';
CREATE FUNCTION other_hash(other) RETURNS int STRICT LANGUAGE c AS 'citext', 'citext_hash';
CREATE FUNCTION other_hash(other, int8) RETURNS int8 STRICT LANGUAGE c
  AS 'citext', 'citext_hash_extended';
CREATE OPERATOR = (LEFTARG = other, RIGHTARG = other, FUNCTION = other_eq);
CREATE OPERATOR CLASS other_ops DEFAULT FOR TYPE other USING hash
  AS OPERATOR 1 =, FUNCTION 1 other_hash(other), FUNCTION 2 other_hash(other, int8);

-- The bits of a filter with one key, without the kind before and the checksum after them.
CREATE FUNCTION bits(key anyelement) RETURNS bytea LANGUAGE sql AS $$
  SELECT substr(bytes, length(bytes) - 39, 32) FROM bloom_send(bloom_add(bloom_empty(0.01, 1), key)) bytes
$$;
SELECT count(*) AS words, count(DISTINCT bits(word)) = count(DISTINCT lower(word::text)) AS differ,
       every(bits(word) = bits(word::text::other)) AS same_hash
FROM words;
CREATE TABLE shouted AS SELECT n, upper(word::text)::citext AS word FROM words, generate_series(1, 3);
SELECT compare('SELECT count(*) FROM shouted WHERE $1 @> word', f),
       (SELECT count(*) FROM shouted WHERE NOT f @> word) AS missed
FROM (SELECT bloom_agg(word) FROM words) w (f);

-- FAILS is a probe that all rows pass, until its key fails on row 260.  That row is
-- within a page, and is the error only of a plan that reaches it.
SET enable_nestloop = off;
SELECT name, compare(replace(query, 'FAILS', '$1 @> (0 / (id - 260))'), bloom_add(NULL, 0), name = 'cursor')
FROM (VALUES
  ('all rows', 'SELECT count(*) FROM t WHERE FAILS'),
  ('guarded', 'SELECT count(*) FROM t WHERE id <> 260 AND FAILS'),
  ('LIMIT', 'SELECT count(*) FROM (SELECT FROM t WHERE FAILS LIMIT 259) s'),
  ('LIMIT, one more', 'SELECT count(*) FROM (SELECT FROM t WHERE FAILS LIMIT 260) s'),
  ('cursor', 'SELECT id FROM t WHERE $1 @> (0 / (id - 202))'),
  ('EXISTS', 'SELECT EXISTS (SELECT FROM t WHERE FAILS AND id + 0 + 0 + 0 + 0 + 0 = 259)'),
  ('CTE', 'WITH x AS MATERIALIZED (SELECT id FROM t WHERE FAILS) SELECT id FROM x OFFSET 258 LIMIT 1'),
  ('window', 'SELECT count(*) FROM (SELECT row_number() OVER () AS n FROM t WHERE FAILS) s WHERE n < 258'),
  ('empty hash join', 'SELECT count(*) FROM t JOIN nothing USING (id)
     WHERE $1 @> (id / 259 + 0 / (id - 260) - 1)'),
  ('hash join', 'SELECT count(*) FROM t JOIN sorted USING (id) WHERE $1 @> (id % 2)')
) cases (name, query);
RESET enable_nestloop;

-- A merge join does not read one side if the other is empty.
SET enable_hashjoin = off;
SET enable_nestloop = off;
SELECT compare($$SELECT count(*) FROM nothing
  LEFT JOIN t ON t.id = nothing.id AND $1 @> (0 / (t.id - 260))$$, bloom_add(NULL, 0));
RESET enable_hashjoin;
RESET enable_nestloop;

-- PL/pgSQL stops a statement at its second row, and says that there are too many.
DO $$
DECLARE first int;
BEGIN
  UPDATE t SET id = id WHERE bloom_add(NULL, 1) @> (id / 258 + 0 / (id - 260)) RETURNING id INTO first;
EXCEPTION WHEN too_many_rows THEN RAISE WARNING 'too many rows';
END $$;

-- Statements that change or lock rows.
SELECT name, compare(query, filter_of('lower(email)')) FROM (VALUES
  ('UPDATE', 'WITH u AS (UPDATE t SET email = id WHERE $1 @> lower(email) RETURNING id) SELECT array_agg(id) FROM u'),
  ('UPDATE by a subquery', 'UPDATE t SET (id, email) = (SELECT -t.id, t.doc) WHERE $1 @> lower(email) RETURNING id'),
  ('DELETE', 'WITH d AS (DELETE FROM t WHERE $1 @> lower(email) RETURNING id) SELECT array_agg(id) FROM d'),
  ('FOR UPDATE', 'SELECT array_agg(id) FROM (SELECT id FROM t WHERE $1 @> lower(email) FOR UPDATE) s')
) cases (name, query);

-- An empty filter ends the scan, unless a row could pass or a clause counts the rows.
CREATE SEQUENCE seen;
SELECT name, compare(query, f) FROM (VALUES
  ('no keys', 'SELECT count(*) FROM t WHERE $1 @> id', bloom_empty(0.01, 1000)),
  ('expression', 'SELECT id FROM t WHERE id > 5 AND $1 @> lower(email) LIMIT 1', bloom_empty()),
  ('NOT', 'SELECT count(*) FROM t WHERE NOT $1 @> id', bloom_empty()),
  ('OR', 'SELECT count(*) FROM t WHERE $1 @> id OR id = 5000', bloom_empty()),
  ('only NULL', 'SELECT count(*) FROM t WHERE $1 @> email', bloom_add(NULL, NULL::text)),
  ('volatile', $$SELECT count(*), currval('seen') % 6000 FROM t
     WHERE nextval('seen') IS NOT NULL AND $1 @> id$$, bloom_empty()),
  ('rescan', 'SELECT array_agg((SELECT count(*) FROM t WHERE f @> id))
     FROM (VALUES ($1), (bloom_add($1, 5000)), ($1)) v (f)', bloom_empty())
) cases (name, query, f);
SELECT currval('seen');

DROP SCHEMA ahead CASCADE;
