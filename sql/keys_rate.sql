-- The rate holds on keys with structure, and unequal keys count as distinct.
CREATE FUNCTION measure(key text, fpp float8, OUT missed bigint, OUT rate_holds boolean,
                        OUT counted boolean) LANGUAGE plpgsql AS $$
DECLARE
    n constant int := 30000;
    f bloom;
    passed bigint;
BEGIN
    -- The keys that are absent lie between those that are present.
    EXECUTE format('SELECT bloom_agg(%s, $1, $2) FROM generate_series(0::int8, 2 * $2 - 1, 2) i',
                   key) INTO f USING fpp, n;
    EXECUTE format('SELECT count(*) FILTER (WHERE i %% 2 = 0 AND NOT $1 @> (%s)),
                           count(*) FILTER (WHERE i %% 2 = 1 AND $1 @> (%1$s))
                    FROM generate_series(0::int8, 2 * $2 - 1) i', key)
        INTO missed, passed USING f, n;
    -- Three standard deviations allow for the sample.
    rate_holds := passed <= n * fpp + 3 * sqrt(n * fpp);
    counted := bloom_cardinality(f) BETWEEN 0.98 * n AND n;
END $$;

CREATE TABLE keys (key text);
COPY keys FROM stdin;
i
i << 40
(i / 300) << 32 | i % 300
i::float8 / 1024
i * 0.01
(i / 2) * (1 - i % 2 * 2) - 0.5 * (i % 2)
date '2000-01-01' + i::int
timestamptz '2020-01-01+00' + i * interval '1 second'
((i / 300) << 32 | i % 300) * interval '1 microsecond'
pg_lsn '0/0' + ((i / 300) << 32 | i % 300)
repeat('https://example.org/', 10) || i
lpad(to_hex(i), 32, '0')::uuid
inet '10.0.0.0' + i
jsonb_build_object('balance', (i / 2 + 1) * (1 - i % 2 * 2))
jsonb_build_array(i / 300, jsonb_build_array(i % 300))
(i / 300, i % 300)
((i / 300)::text, (i % 300)::text)
('name ' || i / 300, date '2000-01-01' + (i % 300)::int)
ARRAY[i / 300, i % 300]
int8range(i / 300, 1000 + i % 300)
\.
SELECT count(*) AS patterns FROM keys;
SELECT key, fpp, m.*
FROM keys, unnest('{0.01, 0.0001}'::float8[]) AS fpp, measure(key, fpp) m
WHERE (missed = 0 AND rate_holds AND counted) IS NOT TRUE;

DROP TABLE keys;
DROP FUNCTION measure;
