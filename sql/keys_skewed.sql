-- Keys whose hashes are not spread evenly get a larger filter, or an error.

-- The block that a key sets is the top of its hash.
CREATE FUNCTION pg_temp.block_of(k int) RETURNS int LANGUAGE sql AS $$
    SELECT (length(bitset) - length(ltrim(bitset, '\x00'))) / 32
    FROM bloom_to_parquet(bloom_add(bloom_empty(0.25, 56000), k)) bytes,
         substr(bytes, 18) bitset $$;
CREATE TEMP TABLE shape AS
SELECT (length(bloom_to_parquet(bloom_empty(0.25, 56000))) - 17) / 32 AS blocks;
CREATE TEMP TABLE keys AS
SELECT k, pg_temp.block_of(k) / blocks::float8 AS place FROM generate_series(1, 90000) k, shape;

-- Most of the chosen keys go in, and the rest measure the rate.
CREATE FUNCTION pg_temp.measure(chosen text, build text, OUT missed bigint, OUT rate_holds boolean)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        'WITH built (f) AS (SELECT %s FROM keys, generate_series(1, 2) WHERE %s AND k %% 9 > 0)
         SELECT count(*) FILTER (WHERE k %% 9 > 0 AND NOT (TABLE built) @> k),
                avg(((TABLE built) @> k)::int) FILTER (WHERE k %% 9 = 0) < 0.02
         FROM keys WHERE %2$s', build, chosen) INTO missed, rate_holds;
END $$;

-- The sample that counts the keys looks at the lowest hashes, so leave those out too.
SELECT chosen, build, m.*
FROM unnest(ARRAY['place > 0.5', 'place < 0.1', 'place < 0.4 OR place > 0.9']) chosen,
     unnest(ARRAY['bloom_agg(k)', 'bloom_duplicates_agg(k, 0.01)']) build,
     pg_temp.measure('(' || chosen || ')', build) m;

\set VERBOSITY terse
SELECT bloom_agg(k, 0.01, 10000) FROM keys WHERE place < 0.1;
\echo :SQLSTATE
SELECT bloom_agg(k) FROM keys WHERE place < 0.005;
\echo :SQLSTATE

-- The hint's remedy.
SELECT bloom_fpp(bloom_agg((k, 1))) <= 0.01 FROM keys WHERE place < 0.005;

-- Chance alone never gets a filter refused, however small it is.
SELECT count(bloom_count(f)) FROM (
    SELECT bloom_agg((trial, k), fpp, capacity) AS f
    FROM unnest('{0.25, 0.01, 0.001, 1e-4, 1e-9}'::float8[]) fpp, unnest('{3, 30, 300}'::int[]) capacity,
         generate_series(1, 200) trial, generate_series(1, capacity) k
    GROUP BY fpp, capacity, trial) s;
