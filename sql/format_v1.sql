-- Filters written in format 1, which every later release must open.  Add lines to the
-- data file, but never write the old ones again.
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('sad', 'fine');
CREATE TABLE fixtures (name text, kind text, keys text, filter text);
\copy fixtures FROM 'test/data/format_v1.tsv' (FORMAT csv, HEADER, DELIMITER E'\t', QUOTE '`', ENCODING 'UTF8')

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

-- Parquet's INT32 also stores unsigned columns, where 4294967295 has the bytes of -1.
SELECT bloom_contains_each(filter::bloom, '{-1, 4294967295, 4294967297, -4294967295}'::int8[])
FROM fixtures WHERE kind = 'int32';

DROP FUNCTION missed;
DROP TABLE fixtures;
DROP TYPE mood;
DROP EXTENSION citext;
