-- A filter that must fit into little memory gives way, and loses no row.
\pset format unaligned
\pset tuples_only on
SET jit = off;

-- The builder raises the rate to fit max_bytes, and gives NULL when that fails.
CREATE TABLE twice AS SELECT i / 2 AS k FROM generate_series(0, 19999) i;
SELECT max_bytes, name, (bloom_info(f)).target_fpp, (bloom_info(f)).bytes < 1.1 * max_bytes,
       (SELECT bool_and(bloom_contains_fields(f, k) IS NOT FALSE) FROM twice)
FROM unnest('{100000,10000,6000,1000}'::int[]) max_bytes,
LATERAL (SELECT 'all', bloom_agg_fields(0.005, NULL, max_bytes, k) FROM twice
         UNION ALL
         SELECT 'repeats', bloom_duplicates_agg_fields(0.005, NULL, max_bytes, k) FROM twice
        ) filters (name, f);

-- A batch with more keys than the least memory holds.
SET maintenance_work_mem = '1MB';
SET work_mem = '64kB';
SET pg_bloom.accelerate = always;
CREATE UNLOGGED TABLE target AS SELECT generate_series(-99999, 1000) AS k;
CREATE VIEW source AS SELECT generate_series(1, 2400000) AS k;
SELECT bloom_insert_new('target', 'source', '{k}');
SELECT count(*) = max(k) - min(k) + 1 FROM target;

DROP VIEW source;
DROP TABLE twice, target;
