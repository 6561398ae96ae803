-- Kinds, their errors, and types that change under a call site.
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TYPE "odd, range?" AS RANGE (subtype = mood);

-- A query's value or error, without the versions and ids that vary by machine.
CREATE FUNCTION outcome(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    hint text;
BEGIN
    BEGIN
        EXECUTE 'SELECT ' || query INTO result;
    EXCEPTION WHEN OTHERS THEN
        GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
        result := format(E'%s %s\n  %s', SQLSTATE, SQLERRM, hint);
    END;
    RETURN regexp_replace(result, '(@|database=)[0-9.:]+', '\1N', 'g');
END $$;
CREATE FUNCTION kind(f bloom) RETURNS text RETURN (bloom_info(f)).key_kind;
\pset format unaligned
\pset tuples_only on
\pset fieldsep ' => '

SELECT key, outcome(format('kind(bloom_add(NULL, %s)::text::bloom)', key))
FROM unnest(ARRAY[
    'NULL::int', '1::int2', '1::real', '1.0', $$'a'$$, $$'a'::char$$, $$'a'::"char"$$,
    $$bytea 'a'$$, $$mood 'sad'$$, $$cidr '10/8'$$, $$jsonb '1'$$, $$citext 'a'$$, '1::oid',
    $$regclass 'pg_class'$$,
    'int4range(1, 2)', 'nummultirange()', $$'empty'::"odd, range?"$$, 'ARRAY[[1]]',
    $$int2vector '1 2'$$, 'ROW()', $$(1, 'a', NULL, NULL::date)$$,
    '(1, ARRAY[(1.0, NULL), (NULL, true)])', $$'{}'::record[]$$, 'ROW(NULL::record)']) AS key;

-- Every function refuses a key or a filter of another kind.
SELECT call, outcome(call || ' FROM bloom_add(NULL, 1) f, bloom_add(NULL, text ''a'') g')
FROM unnest(ARRAY[
    $$bloom_add(f, '1')$$, $$bloom_add_all(f, '{1}')$$, $$bloom_contains(f, '1')$$,
    'f @> 1.0', 'f @> (1, random())', $$bloom_contains_each(f, '{1}')$$,
    'f || g', 'bloom_intersect(g, f)',
    '(SELECT bloom_union_agg(x) FROM unnest(ARRAY[f, g]) x)']) AS call;

-- The hint names a cast that works.
SELECT outcome(format('bloom_add(NULL, %s) @> (%s)', a, b))
FROM (VALUES
    ('1::real', '1'),
    ($$bytea 'a'$$, $$'a'$$),
    ($$'a'::"char"$$, $$'a'$$),
    ($$mood 'sad'$$, $$'sad'$$),
    ($$citext 'a'$$, $$'a'$$),
    ('current_date', 'localtimestamp'),
    ('now()', 'localtimestamp'),
    ('int4range(1, 2)', 'int8range(1, 2)'),
    ('ARRAY[1]', 'ARRAY[1.0]'),
    ('ROW(1)', '1'),
    ('(1, 2)', '(1, 2, 3)'),
    ('(1, (2, 3))', '((1, 2), 3)'),
    ('(1, current_date)', $$(1, '2020-01-01')$$),
    ('(1, 2)', '(1, NULL::text)'),
    ('ROW()', 'ROW(NULL)'),
    ('(ARRAY[1], int4range(1, 2), ROW(true))', '1')) AS v (a, b);
SELECT outcome($$bloom_from_parquet(bloom_to_parquet(f), 'int32') || f FROM bloom_add(NULL, 1) f$$);

-- NULL fits every kind and sets none.  Later keys fill in what a bare NULL left open.
SELECT bloom_add(NULL, 1) @> NULL::text, kind(bloom_add(bloom_add(NULL, NULL::int), 'a'));
SELECT kind(bloom_add(f, (NULL, 'a'))), kind(f || bloom_add(NULL, (NULL, ROW(1.0)))),
       f @> (1, 'a'), f @> (1, NULL::text)
FROM bloom_add(NULL, (1, NULL)) f;
SELECT outcome($$bloom_add(bloom_add(NULL, (1, NULL)), (1, 'a')) @> (1, 2)$$);

-- Types without a hash, alone or inside another.
SELECT outcome(format('bloom_add(NULL, %s)', key))
FROM unnest(ARRAY[
    $$json '1'$$, 'point(1, 2)', '1::money', $$B'1'$$, $$ARRAY[json '1']$$,
    '(1, ROW(point(1, 2)))']) AS key;
SELECT outcome(call || $$ FROM (SELECT json '1' AS j OFFSET 0) s$$)
FROM unnest(ARRAY[
    'bloom_agg(j)', 'bloom_duplicates_agg((1, j))', 'bloom_empty() @> (1, j)',
    'bloom_add_all(NULL, ARRAY[j])', 'bloom_contains_each(bloom_empty(), ARRAY[j])']) AS call;

-- Anonymous rows of different shapes reach one call site.
CREATE FUNCTION shape(i int) RETURNS record LANGUAGE plpgsql AS $$
BEGIN
    CASE i
        WHEN 1 THEN RETURN (1::int2, 'a'::text);
        WHEN 2 THEN RETURN (1::int8, 'a'::char(5));
        WHEN 3 THEN RETURN (2, NULL::name);
        WHEN 4 THEN RETURN ('a'::text, 1);
        ELSE RETURN ROW(1.5);
    END CASE;
END $$;
SELECT kind(bloom_agg(shape(i))), bloom_cardinality(bloom_agg(shape(i))),
       bloom_duplicates_agg(shape(i)) @> (1, 'a'),
       bloom_contains_each(bloom_add(NULL, (1, 'a')), array_agg(shape(i)))
FROM generate_series(1, 3) i;
SELECT i, kind(bloom_agg(shape(i))), bool_and(bloom_add(NULL, shape(i)) @> shape(i))
FROM unnest('{5,1,4,2,5,3,1}'::int[]) i GROUP BY i ORDER BY i;
SELECT outcome(call || ' FROM generate_series(1, 4) i')
FROM unnest(ARRAY[
    'bloom_agg(shape(i))', 'bloom_duplicates_agg(shape(i), 0.01)',
    'bloom_add_all(NULL, array_agg(shape(i)))', 'bloom_add(NULL, array_agg(shape(i)))',
    $$every(bloom_add(NULL, (1, 'a')) @> shape(i))$$]) AS call;

-- PL/pgSQL keeps a call site for a whole transaction, while row types change.
CREATE TYPE inner_row AS (a int);
CREATE TYPE outer_row AS (n int, r inner_row);
CREATE FUNCTION filter_of(literal text) RETURNS bloom LANGUAGE plpgsql AS $$
BEGIN
    RETURN bloom_add(NULL, literal::outer_row);
END $$;
PREPARE filter_is(text, bloom) AS SELECT bloom_add(NULL, $1::outer_row) = $2;
BEGIN;
SET LOCAL plan_cache_mode = force_generic_plan;
SELECT filter_of('(1,"(2)")') = bloom_add(NULL, (1, ROW(2)));
EXECUTE filter_is('(1,"(2)")', bloom_add(NULL, (1, ROW(2))));
ALTER TYPE inner_row ADD ATTRIBUTE b text;
SELECT filter_of('(1,"(2,x)")') = bloom_add(NULL, (1, (2, 'x')));
EXECUTE filter_is('(1,"(2,x)")', bloom_add(NULL, (1, (2, 'x'))));
SAVEPOINT before_change;
ALTER TYPE inner_row ALTER ATTRIBUTE a TYPE text, DROP ATTRIBUTE b;
SELECT filter_of('(1,"(x)")') = bloom_add(NULL, (1, ROW('x')));
EXECUTE filter_is('(1,"(x)")', bloom_add(NULL, (1, ROW('x'))));
ROLLBACK TO before_change;
SELECT filter_of('(1,"(2,x)")') = bloom_add(NULL, (1, (2, 'x')));
-- A lookup that failed leaves nothing behind.
ALTER TYPE inner_row ADD ATTRIBUTE p point;
SELECT outcome($$filter_of('(1,)')$$) FROM generate_series(1, 2);
ALTER TYPE inner_row DROP ATTRIBUTE p;
SELECT filter_of('(1,"(2,x)")') = bloom_add(NULL, (1, (2, 'x')));
COMMIT;

-- The same for a table's rows in a record variable, and in a cursor that stays open.
CREATE TABLE changing AS SELECT 1 AS a;
DO $$
DECLARE
    r record;
    change text;
BEGIN
    FOREACH change IN ARRAY '{ADD b int DEFAULT 2, ALTER a TYPE text, DROP b}'::text[] LOOP
        EXECUTE 'ALTER TABLE changing ' || change;
        SELECT c INTO r FROM changing c;
        RAISE NOTICE '%', kind(bloom_add(NULL, r.c));
    END LOOP;
END $$;
BEGIN;
DECLARE rows CURSOR FOR
SELECT kind(bloom_add(NULL, s::inner_row)) FROM unnest(ARRAY['(1,x)', '(x)']) s;
FETCH rows;
ALTER TYPE inner_row DROP ATTRIBUTE a;
FETCH rows;
COMMIT;

-- A nondeterministic collation is part of the kind, by name and definition.  Only ICU has them.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE COLLATION "no (accent)" (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
CREATE TEMP TABLE kept AS SELECT bloom_add(NULL, 'a' COLLATE nocase) AS f;
DROP COLLATION nocase;
CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
DO $$
DECLARE
    query text;
BEGIN
    ASSERT (SELECT f @> ('A' COLLATE nocase) FROM kept);
    ASSERT outcome('kind(bloom_add(NULL, name ''a'' COLLATE "no (accent)")::text::bloom)') =
        'text[encoding=UTF8;collation=public.no%20%28accent%29@N;icu=und-u-ks-level1]';
    FOREACH query IN ARRAY ARRAY[
        $q$ f @> 'a' FROM kept $q$,
        $q$ f @> ('a' COLLATE "no (accent)") FROM kept $q$,
        $q$ bloom_add(NULL, 'a') @> ('a' COLLATE nocase) $q$,
        $q$ bloom_add(NULL, (1, text 'a' COLLATE nocase)) @> (NULL, 'a') $q$]
    LOOP
        ASSERT outcome(query) ~ '^42804 .*collation=public.nocase@N.*with COLLATE', query;
    END LOOP;
END $$;
DROP COLLATION nocase, "no (accent)";
\endif

-- Deep nesting works as far as the stack allows, and then ends in its error.
CREATE FUNCTION nested(depth int) RETURNS record LANGUAGE plpgsql AS $$
DECLARE
    r record := ROW(1);
BEGIN
    FOR i IN 2..depth LOOP
        r := ROW(r);
    END LOOP;
    RETURN r;
END $$;
BEGIN;
CREATE DOMAIN level0 AS int;
DO $$
BEGIN
    FOR i IN 1..2500 LOOP
        EXECUTE format('CREATE DOMAIN level%s AS level%s[]', i, i - 1);
    END LOOP;
END $$;
SELECT bloom_add(NULL, nested(100)) @> nested(100),
       length(kind(bloom_add(NULL, '{}'::level800)));
SET LOCAL max_stack_depth = '100kB';
SELECT left(outcome(call), 32)
FROM unnest(ARRAY[
    'bloom_add(NULL, nested(3000))', 'bloom_agg((1, nested(3000)))',
    $$bloom_add(NULL, '{}'::level2500)$$]) AS call;
ROLLBACK;

SET client_min_messages = warning;
DROP FUNCTION outcome, kind, shape, filter_of, nested;
DROP TABLE changing;
DROP TYPE mood, inner_row, outer_row CASCADE;
DROP EXTENSION citext;
