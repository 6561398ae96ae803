-- A type or a collation changes under a stored filter, or has an = of its own.
-- The filter finds its keys or is refused.  It never misses one.
CREATE FUNCTION outcome(query text, OUT result text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT ' || query INTO result;
EXCEPTION WHEN datatype_mismatch THEN
    result := 'refused';
END $$;

CREATE TYPE state AS ENUM ('new', 'open', 'odd, (label):1/]');
CREATE TABLE tickets AS SELECT 'open'::state AS s;
CREATE TABLE kept AS
SELECT bloom_agg(s) AS alone, bloom_agg((1, s)) AS in_row, bloom_agg(ARRAY[s]) AS in_array
FROM tickets;

-- Asks for the ticket's state after the change, and takes the change back.
CREATE FUNCTION after(change text, OUT answers text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE change;
    SELECT string_agg(DISTINCT outcome(call || ' FROM kept, tickets'), ', ') INTO answers
    FROM unnest(ARRAY[
        'alone @> s', 'in_row @> (1, s)', 'in_array @> ARRAY[s]',
        '(bloom_contains_each(alone, ARRAY[s]))[1]', 'bloom_add(alone, s) @> s',
        '(alone || bloom_add(NULL, s)) @> s', '(bloom_add(NULL, s) || alone) @> s']) call;
    RAISE transaction_rollback;
EXCEPTION WHEN transaction_rollback THEN
END $$;
CREATE FUNCTION replaced_by(labels text) RETURNS text RETURN format(
    'CREATE TYPE other AS ENUM (%s); ALTER TABLE tickets ALTER s TYPE other USING s::text::other',
    labels);
SELECT name, after(change) FROM (VALUES
    ('label added', $$ALTER TYPE state ADD VALUE 'shut'$$),
    ('label added before', $$ALTER TYPE state ADD VALUE 'draft' BEFORE 'new'$$),
    ('type renamed', $$ALTER TYPE state RENAME TO status$$),
    ('type made again', replaced_by($$'new', 'open', 'odd, (label):1/]'$$)),
    ('labels reordered', replaced_by($$'odd, (label):1/]', 'open', 'new'$$)),
    ('label dropped', replaced_by($$'new', 'open'$$)),
    ('renamed and back', $$ALTER TYPE state RENAME VALUE 'open' TO 'x';
                           ALTER TYPE state RENAME VALUE 'x' TO 'open'$$),
    ('label renamed', $$ALTER TYPE state RENAME VALUE 'open' TO 'active'$$),
    ('labels swapped', $$ALTER TYPE state RENAME VALUE 'open' TO 'x';
                         ALTER TYPE state RENAME VALUE 'new' TO 'open';
                         ALTER TYPE state RENAME VALUE 'x' TO 'new'$$),
    ('old name used again', $$ALTER TYPE state RENAME VALUE 'open' TO 'active';
                              ALTER TYPE state ADD VALUE 'open' AFTER 'active'$$)) v (name, change);

-- An add records the labels that came since, so their rename is seen too.
ALTER TYPE state ADD VALUE 'shut';
UPDATE kept SET alone = bloom_add(alone, state 'shut');
SELECT key_kind, alone @> state 'open' AND alone @> state 'shut' AS found,
       alone @> state 'new' AS absent
FROM kept, bloom_info(alone);
ALTER TYPE state RENAME VALUE 'shut' TO 'closed';
SELECT alone @> state 'closed' FROM kept;
\echo :SQLSTATE

-- A rename in the midst of an aggregate.
CREATE FUNCTION rename_at(n int) RETURNS state LANGUAGE plpgsql AS $$
BEGIN
    IF n = 2 THEN
        ALTER TYPE state RENAME VALUE 'new' TO 'fresh';
    END IF;
    RETURN enum_first(NULL::state);
END $$;
SELECT outcome('bloom_agg(rename_at(n)) FROM generate_series(1, 3) n');

-- A collation that is defined anew under its old name.  Only ICU has such collations.
SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS icu \gset
\if :icu
DO $$
DECLARE
    define constant text :=
        'CREATE COLLATION folded (provider = icu, deterministic = false, locale = %L)';
    f bloom;
BEGIN
    EXECUTE format(define, 'und-u-ks-level2');
    EXECUTE $q$SELECT bloom_agg((1, 'Ann' COLLATE folded))$q$ INTO f;
    DROP COLLATION folded;
    EXECUTE format(define, 'und-u-ks-level1');
    ASSERT outcome(format($q$%L::bloom @> (1, 'Ann' COLLATE folded)$q$, f)) = 'refused';
    DROP COLLATION folded;
    EXECUTE format(define, 'und-u-ks-level2');
    ASSERT outcome(format($q$%L::bloom @> (1, 'ANN' COLLATE folded)$q$, f)) = 'true';
    DROP COLLATION folded;
    IF current_setting('server_version_num')::int >= 160000 THEN
        EXECUTE format(replace(define, ')', ', rules = %L)'), 'und-u-ks-level2', '&a = n');
        ASSERT outcome(format($q$%L::bloom @> (1, 'Ann' COLLATE folded)$q$, f)) = 'refused';
        DROP COLLATION folded;
    END IF;
END $$;
\endif

-- A range compares its bounds by its own operator class.
CREATE TYPE span AS RANGE (subtype = text, subtype_opclass = bpchar_ops);
CREATE TYPE prefix AS RANGE (subtype = text, subtype_opclass = text_pattern_ops);
SELECT bloom_add(NULL, span('a', 'z')) @> span('a ', 'z') AS span,
       bloom_add(NULL, span_multirange(span('a ', 'z'))) @> span_multirange(span('a', 'z')) AS multi,
       bloom_add(NULL, prefix('a', 'z')) @> prefix('a', 'z') AS prefix,
       bloom_add(NULL, prefix('a', 'z')) @> prefix('a ', 'z') AS unequal;

CREATE SCHEMA own;
CREATE TYPE own.pair AS (id int, note text);
CREATE FUNCTION own.compare(a int, b int) RETURNS int IMMUTABLE RETURN btint4cmp(abs(a), abs(b));
CREATE FUNCTION own.compare(a own.pair, b own.pair) RETURNS int IMMUTABLE
    RETURN btint4cmp(a.id, b.id);
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY '{int, own.pair}'::text[] LOOP
        EXECUTE format(
            'CREATE FUNCTION own.same(a %s, b %1$s) RETURNS boolean IMMUTABLE
                 RETURN own.compare(a, b) = 0;
             CREATE FUNCTION own.less(a %1$s, b %1$s) RETURNS boolean IMMUTABLE
                 RETURN own.compare(a, b) < 0;
             CREATE OPERATOR own.= (FUNCTION = own.same, LEFTARG = %1$s, RIGHTARG = %1$s);
             CREATE OPERATOR own.< (FUNCTION = own.less, LEFTARG = %1$s, RIGHTARG = %1$s)', type);
    END LOOP;
END $$;
CREATE OPERATOR CLASS own.absolute_ops FOR TYPE int USING btree AS
    OPERATOR 1 own.<, OPERATOR 3 own.=, FUNCTION 1 own.compare(int, int);
CREATE TYPE own.distance AS RANGE (subtype = int, subtype_opclass = own.absolute_ops);
SELECT bloom_add(NULL, ARRAY[own.distance(1, 2)]);
\echo :SQLSTATE

-- A row type with an = of its own needs a hash of its own.
CREATE OPERATOR CLASS own.pair_ops DEFAULT FOR TYPE own.pair USING btree AS
    OPERATOR 1 own.<, OPERATOR 3 own.=, FUNCTION 1 own.compare(own.pair, own.pair);
SELECT bloom_add(NULL, (1, 'a')::own.pair);

-- The table functions then do without a filter.
CREATE TABLE own.t (d own.distance, p own.pair);
INSERT INTO own.t VALUES ('[1,2)', '(1,a)'), ('[-1,2)', '(1,b)'), ('[1,3)', '(2,a)');
SELECT bloom_delete_duplicates('own.t', '{d}', dry_run => true) AS by_range,
       bloom_delete_duplicates('own.t', '{p}', dry_run => true) AS by_row;

CREATE FUNCTION own.hash(a own.pair) RETURNS int IMMUTABLE RETURN hashint4(a.id);
CREATE FUNCTION own.hash(a own.pair, seed bigint) RETURNS bigint IMMUTABLE
    RETURN hashint4extended(a.id, seed);
CREATE OPERATOR CLASS own.pair_ops DEFAULT FOR TYPE own.pair USING hash AS
    OPERATOR 1 own.=, FUNCTION 1 own.hash(own.pair), FUNCTION 2 own.hash(own.pair, bigint);
SELECT f @> (1, 'b')::own.pair AS same, f @> (2, 'a')::own.pair AS other
FROM bloom_add(NULL, (1, 'a')::own.pair) f;

SET client_min_messages = warning;
DROP SCHEMA own CASCADE;
DROP TABLE tickets, kept;
DROP FUNCTION outcome, after, replaced_by, rename_at;
DROP TYPE state, span, prefix;
