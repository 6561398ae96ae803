-- char(n) ignores trailing blanks, also those of a varchar that it is compared with.
-- A filter gives the answer that SQL gives, or an error.
CREATE DOMAIN code AS varchar(9);
CREATE TYPE coded AS (n int, c code);
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\else
CREATE COLLATION nocase FROM "C";
\endif

CREATE FUNCTION outcome(query text, OUT result text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || query INTO result;
EXCEPTION WHEN datatype_mismatch THEN
    result := 'refused';
END $$;

-- Each pair of strings is tried alone and inside other types, and by each way to build.
CREATE TABLE strings (name text, literal text);
INSERT INTO strings VALUES
    ('char', $$'ab'::char(6)$$), ('varchar', $$'ab'::varchar$$), ('text', $$'ab'::text$$),
    ('padded varchar', $$'ab  '::varchar$$), ('padded domain', $$'ab  '::code$$),
    ('padded text', $$'ab  '::text$$);
CREATE TABLE wrappers AS SELECT unnest(ARRAY[
    '%s', '(%s COLLATE nocase)', '(1, %s)', 'ROW(ARRAY[%s])', '(1, (NULL, %s))',
    'ROW(ARRAY[ROW(%s)])']) AS wrapper;
CREATE TABLE builders AS SELECT unnest(ARRAY[
    'bloom_add(NULL, %s)', 'bloom_add_all(NULL, ARRAY[%s])', 'bloom_agg(%s)',
    'bloom_agg(%s, 1e-6, 10)::text::bloom', 'bloom_duplicates_agg(%s)',
    '(bloom_empty() || bloom_agg(%s))']) AS builder;
SELECT a.name AS added, b.name AS sought, outcome(a.literal || ' = ' || b.literal) AS in_sql,
       string_agg(DISTINCT outcome(format(probe, format(builder, format(wrapper, a.literal)),
                                          format(wrapper, b.literal)) ||
                                   ' FROM generate_series(1, 2) LIMIT 1'), ', ') AS found
FROM strings a, strings b, wrappers, builders,
     unnest(ARRAY['%s @> %s', '(bloom_contains_each(%s, ARRAY[%s]))[1]']) probe
GROUP BY 1, 2, 3 ORDER BY 1, 2;

-- Only the field that holds char(n) ignores blanks.
SELECT f @> ('a ', 'b '), f @> ('a', 'b ') FROM bloom_add(NULL, ('a '::varchar, 'b'::char(3))) f;

-- A filter of char(n) keys trims the strings that are added to it.
SELECT key_kind, f @> 'b'::char(9) AS as_char, f @> 'b ' AS as_added
FROM bloom_add(bloom_add(NULL, 'a'::char(2)), 'b '::varchar) f, bloom_info(f);

-- One of other strings takes char(n) keys, and from then on no trailing blanks.
SELECT key_kind, f @> 'a'::char(2) AND f @> 'b' AS found, f @> 'c' AS absent,
       outcome(format('%L::bloom @> %L::varchar', f, 'b ')) AS probe,
       outcome(format('bloom_add(%L, %L::varchar)', f, 'c ')) AS add
FROM unnest(ARRAY[bloom_add(bloom_add(NULL, 'a'), 'b'::char(2)),
                  bloom_add(NULL, 'b'::char(2)) || bloom_add(NULL, 'a')]) f, bloom_info(f);
SELECT (bloom_add(NULL, 'b'::char(2)) || bloom_add(NULL, 'a')) @> 'b ';
SELECT outcome(format(call, $$bloom_add(NULL, 'a '::varchar)$$, $$'a'::char(2)$$))
FROM unnest(ARRAY['bloom_add(%s, %s)', '%s || bloom_add(NULL, %s)', 'bloom_add(NULL, %2$s) || %1$s',
                  'bloom_intersect(%s, bloom_add(NULL, %s))']) call;

-- The exact query, a page at a time and with workers.  One key far down is padded.
CREATE TABLE fixed AS SELECT n::char(8) AS k FROM generate_series(1, 20000) n;
CREATE TABLE batch AS
SELECT (n || CASE n WHEN 19000 THEN '  ' ELSE '' END)::varchar AS k
FROM generate_series(10001, 30000) n;
ANALYZE fixed, batch;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(*) FROM batch b WHERE NOT EXISTS (
    SELECT FROM fixed t WHERE t.k = b.k AND (SELECT bloom_agg(k) FROM batch) @> t.k);
\echo :SQLSTATE
SELECT count(*) FROM batch b WHERE NOT EXISTS (
    SELECT FROM fixed t WHERE t.k = b.k AND (SELECT bloom_agg(k::bpchar) FROM batch) @> t.k);
RESET ALL;
SELECT count(*) FROM batch WHERE (SELECT bloom_agg(k, 1e-9) FROM fixed) @> k;
SELECT count(*) FROM batch WHERE (SELECT bloom_agg(k) || bloom_add(NULL, 'a') FROM fixed) @> k;

-- Parquet takes them as strings.
SELECT bloom_to_parquet(bloom_agg(k)) = bloom_to_parquet(bloom_agg(k::text)) FROM fixed;

DROP TABLE strings, wrappers, builders, fixed, batch;
DROP FUNCTION outcome;
DROP TYPE coded, code;
DROP COLLATION nocase;
