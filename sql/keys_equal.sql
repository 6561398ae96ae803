-- Equal values are one key, and values that differ are not.
CREATE EXTENSION citext;
-- A server without ICU has no nondeterministic collations, and skips their cases.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\set other_spelling ANN
\else
CREATE COLLATION nocase FROM "C";
\set other_spelling Ann
\endif
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TYPE mood_range AS RANGE (subtype = mood);
CREATE TYPE nocase_range AS RANGE (subtype = text, collation = nocase);
CREATE TYPE pair AS (n numeric, s text);
CREATE TYPE login AS (name text COLLATE nocase, password text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN small_positive AS positive CHECK (VALUE < 10);
CREATE DOMAIN email AS citext;
CREATE DOMAIN handle AS text COLLATE nocase;
CREATE DOMAIN amounts AS numeric[];
CREATE DOMAIN checked_pair AS pair;
CREATE TABLE trimmed (gone1 text, n numeric, gone2 point, s text, gone3 int);
INSERT INTO trimmed VALUES ('x', 5, '(1,2)', 'a', 3);
ALTER TABLE trimmed DROP gone1, DROP gone2, DROP gone3, ADD later int DEFAULT 7;

-- Puts a into a filter in every way, and looks for b in every way.
CREATE FUNCTION answers(a text, b text) RETURNS SETOF boolean LANGUAGE plpgsql AS $$
DECLARE
    build text;
    probe text;
    f bloom;
BEGIN
    FOREACH build IN ARRAY ARRAY[
        'bloom_add(NULL, %s)',
        'bloom_add_all(NULL, ARRAY[%s])',
        'bloom_agg(%s)',
        'bloom_agg(%s, 1e-6)',
        'bloom_agg(%s, 0.01, 100)',
        'bloom_agg(%s) OVER ()',
        'bloom_duplicates_agg(%s)',
        'bloom_duplicates_agg(%s, 1e-6, 100)',
        'bloom_empty() || bloom_agg(%s)',
        'bloom_intersect(bloom_agg(%s), bloom_agg(%1$s))',
        'bloom_agg(%s)::text::bloom']
    LOOP
        -- An array of arrays would be one array of their elements.
        CONTINUE WHEN build ~ 'ARRAY' AND a ~ '^ARRAY|\[\]$|amounts$';
        EXECUTE format('SELECT ' || build || ' FROM generate_series(1, 2)', a) INTO f;
        FOREACH probe IN ARRAY ARRAY[
            'bloom_contains($1, %s)',
            '$1 @> (%s)',
            '(bloom_contains_each($1, ARRAY[%s]))[1]']
        LOOP
            CONTINUE WHEN probe ~ 'ARRAY' AND b ~ '^ARRAY|\[\]$|amounts$';
            RETURN QUERY EXECUTE format('SELECT ' || probe, b) USING f;
        END LOOP;
    END LOOP;
END $$;

CREATE TABLE cases (same boolean, a text, b text);
COPY cases FROM stdin (DELIMITER '|');
t|7::int2|7
t|(-7)::int2|-7
t|(-32768)::int2|(-32768)::int8
t|-2147483648|(-2147483648)::int8
f|(-1)::int2|65535
f|-1|4294967295
f|1::int8 << 32|1
t|5::numeric|5.00
t|0.0|-0.000
t|1e4|10000.00000
t|1.5|1.5::numeric(200, 100)
t|-1.5|(-1.5)::numeric(200, 100)
t|1e-200|1e-200::numeric(400, 300)
t|'NaN'::numeric|'Infinity'::numeric * 0
f|5.0|-5.0
f|1.0|10000.0
f|1.0|0.0001
f|'NaN'::numeric|0.0
f|'Infinity'::numeric|'-Infinity'::numeric
t|0::float8|'-0'::float8
t|'-0'::float4|0::float8
t|1.5::float4|1.5::float8
t|'NaN'::float8|-'NaN'::float8
t|'NaN'::float4|'Infinity'::float8 * 0
t|'Infinity'::float4|'Infinity'::float8
f|0.1::float4|0.1::float8
t|'héllo'|'héllo'::varchar(9)
t|'abc'::name|'abc'::text
t|'abc'::char(8)|'abc'
t|'abc'::char(8)|'abc'::char(4)
t|' '::char(3)|''
t|'abc'::char(8)|'abc  '::varchar
t|'abc'::char(8)|'abc  '
f|'abc '|'abc'
f|'abc '::varchar|'abc'::varchar
f|'abc'|'ABC'
f|''|NULL::text
f|NULL::text|''
t|NULL::int|NULL::text
f|bytea '\\x00'|bytea ''
t|interval '1 month'|interval '720 hours'
t|interval '1 day -24 hours'|interval '0'
f|interval '1 year'|interval '365 days'
t|timestamptz '2020-01-01 12:00+00'|timestamptz '2020-01-01 14:00+02'
f|timetz '12:00+00'|timetz '14:00+02'
f|time '00:00'|time '24:00'
t|jsonb '{"a": 1.0, "b": [2]}'|jsonb '{"b": [2.00], "a": 1}'
t|jsonb '-0.0'|jsonb '0'
f|jsonb '{"balance": 5}'|jsonb '{"balance": -5}'
f|jsonb '1'|jsonb '[1]'
f|jsonb '1'|jsonb '"1"'
f|jsonb '[]'|jsonb '{}'
f|jsonb '[[1], 2]'|jsonb '[[1, 2]]'
f|jsonb '{"a": 1, "b": 2}'|jsonb '{"a": 2, "b": 1}'
f|jsonb '{"a": "b"}'|jsonb '{"b": "a"}'
f|jsonb '[null, false]'|jsonb '[false, null]'
t|inet '10.0.0.0/8'|cidr '10/8'
f|inet '10.0.0.0/8'|inet '10.0.0.0/9'
t|int4range '[1,3]'|int4range '(0,4)'
t|numrange '[1.0,2)'|numrange '[1,2.00)'
t|numrange '[1,1)'|numrange 'empty'
f|numrange '[1,2)'|numrange '[1,2]'
f|numrange '(,)'|numrange 'empty'
f|numrange '(,1)'|numrange '(1,)'
t|int4multirange '{[1,2),[2,3)}'|int4multirange '{[1,2]}'
f|int4multirange '{}'|int4multirange '{(,)}'
t|mood_range '[sad,fine]'|mood_range('sad', 'fine', '[]')
t|nocase_range '[a,b]'|nocase_range '[A,B]'
f|mood 'fine'|mood 'sad'
t|citext 'Ann@Example.org'|citext 'ann@example.ORG'
f|citext 'ann'|citext 'anne'
t|('Ann' COLLATE nocase)|('aNN' COLLATE nocase)
t|('Ann'::name COLLATE nocase)|('aNN'::name COLLATE nocase)
t|('Ann'::name COLLATE nocase)|('aNN'::varchar COLLATE nocase)
t|('Ann'::char(9) COLLATE nocase)|('aNN' COLLATE nocase)
t|(U&'\\00E9' COLLATE nocase)|(U&'e\\0301' COLLATE nocase)
f|('Ann' COLLATE nocase)|('Änn' COLLATE nocase)
t|('Ann' COLLATE "C")|('Ann' COLLATE "und-x-icu")
t|7::small_positive|7::int8
t|'Ann'::email|citext 'ANN'
t|'Ann'::handle|('ANN' COLLATE nocase)
t|'{5}'::amounts|ARRAY[5.00]
t|ARRAY[7::positive]|ARRAY[7::int8]
t|'(5,a)'::checked_pair|(5.00, 'a')
t|ARRAY[1, NULL]|'{1,NULL}'::int2[]
t|ARRAY[]::int[]|'{}'::int8[]
t|ARRAY['a' COLLATE nocase]|ARRAY['A'::handle]
t|ARRAY[(5.0, 'a')::pair, NULL]|ARRAY[(5.00, 'a'), NULL]
t|ARRAY[(1, NULL), (2, 'b'::text)]|ARRAY[(1, NULL::text), (2, 'b')]
f|ARRAY[1, 2]|ARRAY[2, 1]
f|ARRAY[1, 2]|ARRAY[[1, 2]]
f|ARRAY[1, 2]|'[0:1]={1,2}'::int[]
f|ARRAY[1, NULL]|ARRAY[1]
f|ARRAY['ab', 'c']|ARRAY['a', 'bc']
f|ARRAY['']|ARRAY[NULL]
f|ARRAY[]::int[]|NULL::int[]
t|(1::int2, 'a')|(1::int8, 'a'::char(4))
t|'(5,a)'::pair|(5.00, 'a')
t|(1, NULL)|(1, NULL::date)
t|(1, NULL::date)|(1, NULL)
t|(1, NULL::pair)|(1, NULL::record)
t|(1, (2.0, ARRAY[(3, 'x')]))|(1::int8, (2.00, ARRAY[(3::int2, 'x'::name)]))
t|ROW()|ROW()
t|(citext 'Ann', 1)|('ANN'::email, 1)
t|'(Ann,secret)'::login|('ANN'::handle, 'secret')
f|'(Ann,secret)'::login|'(Ann,SECRET)'::login
t|(SELECT t FROM trimmed t)|(5.00, 'a', 7)
f|('ab', 'c')|('a', 'bc')
f|('', 'a')|('a', '')
f|(1, 2)|(2, 1)
f|(1, 1)|(2, 2)
f|('a', NULL)|('a', '')
f|(NULL, 'a')|('a', NULL)
f|(1, NULL)|(1, 0)
f|(NULL, NULL)|NULL::pair
f|NULL::pair|'(,)'::pair
f|ROW(NULL::pair)|ROW('(,)'::pair)
f|ROW(NULL)|ROW(ROW(NULL))
f|ROW(ROW())|ROW(NULL)
f|(ARRAY[1], ARRAY[2, 3])|(ARRAY[1, 2], ARRAY[3])
\.

SELECT count(*) AS cases FROM cases;
DELETE FROM cases WHERE NOT :'icu' AND a || b ~ 'nocase|handle|icu';
SELECT cases.*, count(*) AS wrong
FROM cases, answers(a, b) AS found
WHERE found IS DISTINCT FROM same
GROUP BY same, a, b;

-- Two spellings of a key are a duplicate.
SELECT bloom_duplicates_agg(n) @> 5.0 AS numeric,
       bloom_duplicates_agg(e) @> citext 'ann' AS citext,
       bloom_duplicates_agg(h) @> 'Ann'::handle AS nocase,
       bloom_duplicates_agg((n, h)) @> (5.0, 'Ann'::handle) AS row
FROM (VALUES (5, citext 'Ann', 'Ann'::handle), (5.00, 'ANN', :'other_spelling')) AS v (n, e, h);

-- The table functions agree with SQL's equality.
CREATE TABLE people (n numeric, e email, h handle, f float8, p pair, i interval);
CREATE TABLE batch (LIKE people);
INSERT INTO people VALUES (5, 'Ann', 'Ann', 0, '(1,a)', '1 day');
INSERT INTO batch VALUES (5.00, 'ANN', :'other_spelling', '-0', '(1.0,a)', '24 hours');
SELECT bloom_insert_new('people', 'batch', '{n,e,h,f,p,i}') AS inserted;
INSERT INTO people TABLE batch;
SELECT bloom_delete_duplicates('people', '{n,e,h,f,p,i}') AS deleted;

-- How values are displayed does not matter.
CREATE TABLE shown AS
SELECT bytea '\x00ff5c' AS b, date '2020-02-01' AS d, timestamp '2020-02-01 03:04' AS ts,
       timestamptz '2020-02-01 03:04+00' AS tz, interval '1 mon -2 days' AS i,
       0.1::float8 + 0.2::float8 AS f, tstzrange('2020-02-01+00', NULL) AS r;
CREATE VIEW shown_filters AS
SELECT ARRAY[bloom_agg(b), bloom_agg(d), bloom_agg(ts), bloom_agg(tz), bloom_agg(i),
             bloom_agg(f), bloom_agg(r), bloom_agg(s), bloom_agg(ARRAY[tz])]::text AS filters
FROM shown s;
CREATE TABLE before AS TABLE shown_filters;
BEGIN;
SET LOCAL bytea_output = escape;
SET LOCAL DateStyle = German;
SET LOCAL TimeZone = 'Asia/Kathmandu';
SET LOCAL IntervalStyle = iso_8601;
SET LOCAL extra_float_digits = -5;
SET LOCAL client_encoding = LATIN1;
SELECT (TABLE before) = (TABLE shown_filters) AS same;
COMMIT;

-- Nor does it matter how they are stored: plain, compressed, out of line, or both.
CREATE VIEW large AS
SELECT repeat('abc', n) AS t, repeat('abc', n)::bytea AS b, repeat('abc', n)::bpchar AS c,
       repeat('12', n / 4)::numeric AS n, array_fill(1, ARRAY[n]) AS a,
       (1, repeat('abc', n))::pair AS p, to_jsonb(repeat('abc', n)) AS j,
       repeat('abc', n)::citext AS e, repeat('abc', n)::handle AS h,
       numrange(0, repeat('12', n / 4)::numeric) AS r,
       nummultirange(numrange(0, repeat('12', n / 4)::numeric)) AS m
FROM unnest('{4, 4000, 200000}'::int[]) AS n;
CREATE TABLE stored AS TABLE large;
ALTER TABLE stored ALTER t SET STORAGE external, ALTER a SET STORAGE external,
    ALTER n SET STORAGE external, ALTER p SET STORAGE external;
INSERT INTO stored TABLE large;
SELECT count(pg_column_compression(t)) AS compressed,
       count(*) FILTER (WHERE pg_column_size(t) > 8192) AS out_of_line
FROM stored;

CREATE FUNCTION same_when_stored(key text, OUT same boolean) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'WITH plain (f) AS (SELECT bloom_agg(%s) FROM large s, generate_series(1, 2))
         SELECT bloom_agg(%1$s) = (TABLE plain) AND bool_and((TABLE plain) @> %1$s)
         FROM stored s', key) INTO same;
END $$;
SELECT key, same_when_stored(key)
FROM unnest('{t,b,c,n,a,p,j,e,h,r,m,s,"(t, n, a, p)",ARRAY[t]}'::text[]) AS key;

-- A PL/pgSQL variable holds arrays and rows in expanded form.
DO $$
DECLARE
    a text[] := '{a}';
    p pair;
    r record;
BEGIN
    a[3] := 'c';
    p.s := 'a';
    SELECT t, n INTO r FROM stored ORDER BY length(t) DESC;
    ASSERT bloom_add(NULL, a) @> '{a,NULL,c}'::text[];
    ASSERT bloom_contains_each(bloom_add_all(NULL, a), a) = '{t,t,t}';
    ASSERT bloom_add(NULL, p) @> (NULL, 'a');
    ASSERT bloom_add(NULL, r) @> (r.t, r.n);
END $$;

SET client_min_messages = warning;
DROP FUNCTION answers, same_when_stored;
DROP TABLE cases, trimmed, people, batch, shown, before, stored CASCADE;
DROP TYPE mood, pair, login, positive, amounts CASCADE;
DROP COLLATION nocase CASCADE;
DROP EXTENSION citext CASCADE;
