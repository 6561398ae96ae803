-- The planner's estimate of the rows that pass a filter.
\pset format unaligned
\pset tuples_only on

CREATE TABLE t AS SELECT i AS k, i % 100 AS few FROM generate_series(1, 20000) i;
CREATE TABLE filters AS SELECT bloom_agg(k) AS f FROM t WHERE k <= 5000;
ANALYZE t, filters;

CREATE FUNCTION estimate(query text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE plan json;
BEGIN
  EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
  RETURN plan #>> '{0,Plan,Plan Rows}';
END $$;

CREATE FUNCTION actual(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE n bigint;
BEGIN
  EXECUTE format('SELECT count(*) FROM (%s) q', query) INTO n;
  RETURN n;
END $$;

CREATE FUNCTION first_keys(n int, fpp float8 DEFAULT 0.01) RETURNS bloom IMMUTABLE
  RETURN (SELECT bloom_agg(i, fpp) FROM generate_series(1, n) i);

-- A filter that is known while planning gives an estimate near the truth.
SELECT clause, abs(estimate(query) - actual(query)) <= 0.15 * actual(query) + 1
FROM (VALUES
  ('bloom_contains(first_keys(5000), k)'),
  ('first_keys(5000) @> k'),
  ('NOT first_keys(5000) @> k'),
  ('first_keys(1000, 0.2) @> k'),
  ('first_keys(50, 1e-6) @> few'),
  ('first_keys(50000) @> k'),
  ('bloom_empty() @> k'),
  ('NOT bloom_empty() @> k'),
  ('NULL::bloom @> k')
) v (clause), concat('SELECT FROM t WHERE ', clause) query;

-- Otherwise 2% are taken to pass.
SELECT query, estimate('SELECT FROM ' || query) FROM (VALUES
  ('t WHERE bloom_contains((TABLE filters), k)'),
  ('t WHERE (TABLE filters) @> k'),
  ('t WHERE (TABLE filters) @> (k, few)'),
  ('t WHERE NOT bloom_contains((TABLE filters), k)'),
  ('t WHERE bloom_contains((SELECT bloom_duplicates_agg(k) FROM t), k)'),
  ('t, filters WHERE bloom_contains(f, k)')
) v (query);

-- Without statistics on the key, or in a join by the operator, it is about as few.
SELECT query, estimate('SELECT FROM ' || query) BETWEEN 100 AND 600 FROM (VALUES
  ('t WHERE first_keys(5000) @> (k + 1)'),
  ('t WHERE first_keys(5000) @> (k, few)'),
  ('t, filters WHERE f @> k')
) v (query);

DROP FUNCTION estimate, actual, first_keys;
DROP TABLE t, filters;
