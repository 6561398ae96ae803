SET work_mem = '64MB';
LOAD 'pg_bloom';

-- Runs the query with the setting off and on, and says how long it took.
CREATE FUNCTION off_and_on(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	setting text;
	started timestamptz;
	seconds numeric[];
BEGIN
	FOREACH setting IN ARRAY '{off,on}'::text[] LOOP
		PERFORM set_config('pg_bloom.accelerate', setting, true);
		started := clock_timestamp();
		EXECUTE format('CREATE UNLOGGED TABLE %I AS %s', 'rows_' || setting, query);
		seconds := seconds || extract(epoch FROM clock_timestamp() - started);
		RETURN NEXT format('   pg_bloom.accelerate = %-3s  %s s', setting,
			round(seconds[cardinality(seconds)], 3));
	END LOOP;

	SET LOCAL pg_bloom.accelerate = off;
	IF EXISTS (TABLE rows_off EXCEPT ALL TABLE rows_on)
		OR EXISTS (TABLE rows_on EXCEPT ALL TABLE rows_off) THEN
		RAISE EXCEPTION 'the two results differ';
	END IF;
	RETURN NEXT format('   Both give the same %s rows. Speed-up: %s times.',
		(SELECT count(*) FROM rows_on), round(seconds[1] / seconds[2], 1));
	DROP TABLE rows_off, rows_on;
END $$;

\echo
\echo 1. Which of :rows person records share a name and a birth date?
\echo '   Making the table ...'
CREATE UNLOGGED TABLE people AS SELECT * FROM people(:rows);
VACUUM ANALYZE people;
\set query 'SELECT name, born, count(*) FROM people GROUP BY name, born HAVING count(*) > 1'
\echo '  ' :query
SELECT off_and_on(:'query');
DROP TABLE people;

SELECT :rows / 10 AS batch_rows \gset
\echo
\echo 2. Which of :batch_rows incoming rows are new to a table of :rows?
\echo '   Making the tables ...'
CREATE UNLOGGED TABLE target AS SELECT random_key(generate_series(1, :rows)) AS k;
CREATE UNLOGGED TABLE batch AS SELECT * FROM batch_keys(:batch_rows, :rows, 5);
VACUUM ANALYZE target, batch;
\set query 'SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM target t WHERE t.k = b.k)'
\echo '  ' :query
SELECT off_and_on(:'query');
