-- Runs a statement with the planner's rules off and on, and compares what it does.
LOAD 'pg_bloom';
CREATE SEQUENCE ticks;

-- A volatile function whose calls are counted.
CREATE FUNCTION tick() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN RETURN nextval('ticks') > 0; END $$;

CREATE FUNCTION writes(statement text) RETURNS boolean LANGUAGE sql
	RETURN statement ~ '^\s*(INSERT|UPDATE|DELETE|MERGE|WITH writes)';

-- What the statement returns, or leaves in the table t. All that it does is undone.
CREATE FUNCTION outcome(statement text, setting text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	first_tick bigint := nextval('ticks');
	changed bigint;
	result text;
BEGIN
	PERFORM set_config('pg_bloom.accelerate', setting, true);
	EXECUTE CASE WHEN NOT writes(statement) THEN 'CREATE TEMP TABLE returned AS ' ELSE '' END
		|| statement;
	GET DIAGNOSTICS changed = ROW_COUNT;

	SET LOCAL pg_bloom.accelerate = off;
	SET LOCAL max_parallel_workers_per_gather = 0;
	EXECUTE format('SELECT md5(string_agg(r::text, '' '' ORDER BY %s)) FROM %s r',
		CASE WHEN statement ~ 'ORDER BY [^()]*$' THEN 'ctid' ELSE 'r::text' END,
		CASE WHEN writes(statement) THEN 't' ELSE 'returned' END) INTO result;
	RAISE SQLSTATE 'UNDO0' USING MESSAGE =
		format('%s rows, %s calls, %s', changed, nextval('ticks') - first_tick - 1, result);
EXCEPTION
	WHEN SQLSTATE 'UNDO0' THEN RETURN SQLERRM;
	WHEN OTHERS THEN RETURN 'error: ' || SQLERRM;
END $$;

CREATE FUNCTION analyzed_plan(statement text, setting text) RETURNS text
	LANGUAGE plpgsql AS $$
DECLARE
	line text;
	plan text := '';
BEGIN
	PERFORM set_config('pg_bloom.accelerate', setting, true);
	FOR line IN EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, TIMING OFF) ' || statement LOOP
		plan := plan || line || E'\n';
	END LOOP;
	RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
	RETURN plan;
END $$;

CREATE FUNCTION use_of_filters(plan text) RETURNS text LANGUAGE sql RETURN CASE
	WHEN plan ~ 'Access: (skip|lookup)' THEN 'indexed'
	WHEN plan ~ 'Rows Removed by Bloom Filter: [1-9]' THEN 'filtered'
	WHEN plan ~ 'Gave Up: (?!no\n)' THEN 'gave up: ' || substring(plan FROM 'Gave Up: (?!no\n)([^\n]*)')
	WHEN plan ~ 'Chosen Plan: plain' THEN 'chose the plain plan'
	WHEN plan ~ 'Bloom Key' THEN 'removed nothing'
	ELSE 'no filter' END;

-- Says how filters were used, or starts with WRONG. An error may go away, but not appear.
CREATE FUNCTION compare(statement text, setting text DEFAULT 'always') RETURNS text
	LANGUAGE plpgsql AS $$
DECLARE
	plain text := outcome(statement, 'off');
	ours text := outcome(statement, setting);
BEGIN
	IF plain LIKE 'error: %' THEN
		RETURN CASE WHEN ours LIKE 'error: %' THEN ours ELSE 'only the plain plan fails' END;
	ELSIF plain <> ours THEN
		RETURN format('WRONG: %s, not %s', ours, plain);
	END IF;
	RETURN use_of_filters(analyzed_plan(statement, setting));
END $$;
