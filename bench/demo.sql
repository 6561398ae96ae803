SET work_mem = '64MB';

CREATE FUNCTION timed(result text, query text) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
	started timestamptz := clock_timestamp();
BEGIN
	EXECUTE format('CREATE UNLOGGED TABLE %I AS %s', result, query);
	RETURN round(extract(epoch FROM clock_timestamp() - started), 3);
END $$;

CREATE FUNCTION verdict(plain_time numeric, filter_time numeric, f bloom) RETURNS text
	LANGUAGE plpgsql AS $$
DECLARE
	found bigint;
BEGIN
	IF EXISTS (TABLE plain EXCEPT ALL TABLE filtered)
		OR EXISTS (TABLE filtered EXCEPT ALL TABLE plain) THEN
		RAISE EXCEPTION 'the two results differ';
	END IF;
	SELECT count(*) INTO found FROM plain;
	DROP TABLE plain, filtered;
	RETURN format('   Both give the same %s rows. Speed-up: %s times, with a filter of %s.',
		found, round(plain_time / greatest(filter_time, 0.001), 1),
		pg_size_pretty((bloom_info(f)).bytes));
END $$;

SELECT :rows / 10 AS batch_rows \gset
\echo
\echo 1. Which of :batch_rows incoming rows are new to a table of :rows?
\echo '   Making the tables ...'
CREATE UNLOGGED TABLE target AS SELECT random_key(generate_series(1, :rows)) AS k;
CREATE UNLOGGED TABLE batch AS SELECT * FROM batch_keys(:batch_rows, :rows, 5);
VACUUM ANALYZE target, batch;

SELECT timed('plain', $$
	SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM target t WHERE t.k = b.k)
$$) AS plain \gset
\echo '   Plain SQL:    ' :plain s
SELECT timed('filtered', $$
	SELECT * FROM batch b WHERE NOT EXISTS (
		SELECT FROM target t WHERE t.k = b.k
			AND bloom_contains((SELECT bloom_agg(k) FROM batch), t.k))
$$) AS filtered \gset
\echo '   With a filter:' :filtered s
SELECT bloom_agg(k) AS f INTO used FROM batch;
SELECT verdict(:plain, :filtered, f) FROM used;
DROP TABLE target, batch, used;

\echo
\echo 2. Which of :rows person records share a name and a birth date?
\echo '   Making the table ...'
CREATE UNLOGGED TABLE people AS SELECT * FROM people(:rows);
VACUUM ANALYZE people;

SELECT timed('plain', $$
	SELECT name, born, count(*) FROM people GROUP BY name, born HAVING count(*) > 1
$$) AS plain \gset
\echo '   Plain SQL:    ' :plain s
SELECT timed('filtered', $$
	SELECT name, born, count(*) FROM people
	WHERE bloom_contains((SELECT bloom_duplicates_agg((name, born)) FROM people), (name, born))
	GROUP BY name, born HAVING count(*) > 1
$$) AS filtered \gset
\echo '   With a filter:' :filtered s
SELECT bloom_duplicates_agg((name, born)) AS f INTO used FROM people;
SELECT verdict(:plain, :filtered, f) FROM used;
