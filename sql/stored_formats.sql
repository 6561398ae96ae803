-- Filters written in formats 1 and 2, which every later release must open.  Add lines
-- to the data files, but never write the old ones again.
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TYPE span AS RANGE (subtype = text, subtype_opclass = bpchar_ops);
CREATE TABLE fixtures (name text, kind text, keys text, filter text);
\copy fixtures FROM 'test/data/format_v1.tsv' (FORMAT csv, HEADER, DELIMITER E'\t', QUOTE '`', ENCODING 'UTF8')
\copy fixtures FROM 'test/data/format_v2.tsv' (FORMAT csv, HEADER, DELIMITER E'\t', QUOTE '`', ENCODING 'UTF8')

CREATE FUNCTION missed(f bloom, keys text, OUT n bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) FROM (%s) s (k) WHERE $1 @> k IS NOT TRUE', keys)
        INTO n USING f;
END $$;

SELECT count(*) AS fixtures FROM fixtures;
SELECT name AS broken
FROM fixtures, CAST(filter AS bloom) f
WHERE missed(f, keys) > 0
   OR (bloom_info(f)).key_kind IS DISTINCT FROM kind
   OR filter::bytea::bloom <> f;

-- Each shape reads as it did, turns away absent keys, and takes more.
SELECT name, layers, count, capacity, round(target_fpp::numeric, 9) AS target_fpp,
       f @> NULL::int AS has_null,
       missed(f, 'SELECT generate_series(1001, 2000)') AS absent,
       missed(bloom_add_all(f, ARRAY(SELECT generate_series(1001, 2000))),
              keys || ' UNION ALL SELECT generate_series(1001, 2000)') AS missed_after_adds
FROM fixtures, CAST(filter AS bloom) f, bloom_info(f)
WHERE name NOT LIKE 'kind %';

-- Each takes its keys again, and joins a filter of them that is built today.
CREATE FUNCTION rebuilt(keys text) RETURNS bloom LANGUAGE plpgsql AS $$
DECLARE
    f bloom;
BEGIN
    EXECUTE format('SELECT bloom_agg(k) FROM (%s) s (k)', keys) INTO f;
    RETURN f;
END $$;
CREATE FUNCTION added(INOUT f bloom, keys text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'WITH RECURSIVE keys AS (SELECT k, row_number() OVER () AS n FROM (%s) s (k)),
         adds (n, f) AS (SELECT 0::bigint, $1 UNION ALL
                         SELECT keys.n, bloom_add(f, k) FROM adds JOIN keys ON keys.n = adds.n + 1)
         SELECT f FROM adds ORDER BY n DESC LIMIT 1', keys) INTO f USING f;
END $$;
SELECT name AS broken
FROM fixtures, CAST(filter AS bloom) f
WHERE missed(added(f, keys), keys) > 0
   OR kind <> 'int32' AND missed((f || rebuilt(keys))::text::bloom, keys) +
                          missed(rebuilt(keys) || f, keys) > 0;

-- Format 1 has the server's hash of jsonb.  A union keeps each layer's own hash.
\set old_keys 'SELECT (n, to_jsonb(-n)) FROM generate_series(1, 3) n'
\set new_keys 'SELECT (n, to_jsonb(-n)) FROM generate_series(4, 2000) n'
\set later_keys 'SELECT (n, to_jsonb(-n)) FROM generate_series(2001, 2300) n'
CREATE TABLE joined AS
SELECT old, new, added(f, :'later_keys') AS f
FROM (SELECT filter::bloom AS old FROM fixtures WHERE name = 'kind jsonb, in a row') s,
     rebuilt(:'new_keys') new, unnest(ARRAY[old || new, new || old, old || new || new]) f;
SELECT key_kind, missed(f, :'old_keys') + missed(f, :'new_keys') + missed(f, :'later_keys') AS missed,
       f::text::bloom = f AS valid,
       true = ALL (bloom_contains_each(f, ARRAY(SELECT (n, to_jsonb(-n)) FROM generate_series(1, 2300) n)))
           AS each,
       (SELECT bool_and((old || new) @> k = (old @> k OR new @> k))
        FROM generate_series(1, 1000) n, LATERAL (SELECT (n, to_jsonb(n))) s (k)) AS as_both
FROM joined, bloom_info(f);
SELECT bloom_intersect(filter::bloom, bloom_add(bloom_empty(1e-4, 1), jsonb '1'))
FROM fixtures WHERE name = 'kind jsonb';

-- Parquet's INT32 also stores unsigned columns, where 4294967295 has the bytes of -1.
SELECT bloom_contains_each(filter::bloom, '{-1, 4294967295, 4294967297, -4294967295}'::int8[])
FROM fixtures WHERE kind = 'int32';

DROP FUNCTION missed, rebuilt, added;
DROP TABLE fixtures, joined;
DROP TYPE mood, span;
DROP EXTENSION citext;
