-- The table functions' filter gives way to maintenance_work_mem, and loses no row.
\pset format unaligned
\pset tuples_only on
SET jit = off;
SET pg_bloom.accelerate = off;

-- Their aggregates raise the rate to fit max_bytes, and give NULL when that fails.
CREATE TABLE twice AS SELECT i / 2 AS k FROM generate_series(0, 19999) i;
SELECT max_bytes, name, (bloom_info(f)).target_fpp, (bloom_info(f)).bytes < 1.1 * max_bytes,
       (SELECT bool_and(bloom_contains_fields(f, k) IS NOT FALSE) FROM twice)
FROM unnest('{100000,10000,6000,1000}'::int[]) max_bytes,
LATERAL (SELECT 'all', bloom_agg_fields(0.005, NULL, max_bytes, k) FROM twice
         UNION ALL
         SELECT 'repeats', bloom_duplicates_agg_fields(0.005, NULL, max_bytes, k) FROM twice
        ) filters (name, f);

-- The least memory that all versions allow still holds two million keys.  The
-- planner takes this source for a small one, so the load asks for a filter.
SET maintenance_work_mem = '1MB';
SET work_mem = '64MB';
SET track_functions = 'all';
CREATE UNLOGGED TABLE target AS SELECT generate_series(-99999, 1000) AS k;
CREATE VIEW source AS SELECT generate_series(1, (SELECT 2400000)) AS k;
ANALYZE target;

BEGIN;
SELECT bloom_agg_fields(0.005, NULL, 1024 * 1024, k) IS NULL FROM source;
SELECT bloom_insert_new('target', 'source', '{k}');
SELECT pg_stat_get_xact_function_calls('bloom_contains_fields'::regproc) > 100000;
SELECT count(*) = max(k) - min(k) + 1 FROM target;
ROLLBACK;

-- A role that may not call the filter's functions gets the same result without them.
BEGIN;
CREATE ROLE regress_bloom_cleaner;
GRANT ALL ON twice TO regress_bloom_cleaner;
REVOKE EXECUTE ON FUNCTION bloom_contains_fields FROM PUBLIC;
SET LOCAL ROLE regress_bloom_cleaner;
SELECT bloom_delete_duplicates('twice', '{k}');
ROLLBACK;

DROP VIEW source;
DROP TABLE twice, target;
