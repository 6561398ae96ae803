-- Checks of a table whose column k has a bloom_filter index and a btree.

CREATE FUNCTION plan_of(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
	plan jsonb;
BEGIN
	EXECUTE 'EXPLAIN (ANALYZE, TIMING OFF, BUFFERS, VERBOSE, FORMAT JSON) ' || query INTO plan;
	RETURN plan -> 0 -> 'Plan';
END $$;

-- The ways in which a plan read its indexed tables.
CREATE FUNCTION accesses(plan jsonb) RETURNS text LANGUAGE sql RETURN (
	SELECT coalesce(string_agg(DISTINCT way #>> '{}', ' ' ORDER BY way #>> '{}'), 'no index')
	FROM jsonb_path_query(plan, 'strict $.**.Access') way);

-- How many rows have a key that the index denies. Only the keys that it admits are looked
-- up in the btree, so such a row seems to be new to its own table.
CREATE FUNCTION lost_keys(tbl regclass) RETURNS bigint LANGUAGE plpgsql
	SET pg_bloom.accelerate = always SET work_mem = '256MB' SET search_path FROM CURRENT
	SET enable_nestloop = off SET enable_mergejoin = off AS $$
DECLARE
	plan jsonb := plan_of(format('SELECT FROM %1$s r
		WHERE r.k IS NOT NULL AND NOT EXISTS (SELECT FROM %1$s t WHERE t.k = r.k)', tbl));
BEGIN
	IF accesses(plan) !~ '^(lookup|skip|lookup skip)$' THEN
		RAISE 'the check of % does not rest on its index: %', tbl, accesses(plan);
	END IF;
	RETURN (plan -> 'Actual Rows')::numeric;
END $$;
