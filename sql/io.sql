CREATE TEMP TABLE samples (name text, f bloom);
INSERT INTO samples VALUES
	('empty', bloom_empty()),
	('null key', bloom_add(bloom_empty(0.01, 1), NULL)),
	('one layer', bloom_add(bloom_empty(1e-6, 10), 'a')),
	('two layers', bloom_add(bloom_empty(0.01, 1), (1, 2)) || bloom_add(bloom_empty(0.01, 20), (3, 4)));

SELECT bloom_empty();

-- The text form is the binary form in hex, whatever bytea_output says.
SET bytea_output = escape;
SELECT name, f::text::bloom = f AS text, f::bytea::bloom = f AS cast,
	f::text = '\x' || encode(bloom_send(f), 'hex') AS hex,
	(E' \t\\x' || upper(encode(f::bytea, 'hex')) || E'\n')::bloom = f AS padded_upper,
	(ARRAY[f, NULL]::text::bloom[])[1] = f AS in_array
FROM samples ORDER BY name;
RESET bytea_output;

-- Longer than the stride in which hex is read and written.
SELECT f::text::bloom = f AS text, f::bytea::bloom = f AS cast
FROM (SELECT bloom_agg(k, 0.01, 2e6) FROM generate_series(1, 10000) k) s (f);

-- Binary COPY sends the binary form, and checks what it receives.
CREATE TEMP TABLE received (LIKE samples);
\copy samples TO 'results/io.bin' (FORMAT binary)
\copy received FROM 'results/io.bin' (FORMAT binary)
SELECT count(*) AS same FROM samples JOIN received USING (name, f);
\copy (SELECT bloom_empty()::bytea || '\x00'::bytea) TO 'results/io.bin' (FORMAT binary)
\copy received (f) FROM 'results/io.bin' (FORMAT binary)

-- The casts apply on assignment.
CREATE TEMP TABLE assigned (f bloom, bytes bytea);
INSERT INTO assigned VALUES (bloom_empty()::bytea, bloom_empty());
SELECT f = bloom_empty() AS filter, bytes = bloom_empty()::bytea AS bytes FROM assigned;

-- Every changed, dropped or added byte and every cut is refused.
CREATE TEMP TABLE damaged AS
SELECT how, bytes
FROM samples, bloom_send(f) b, generate_series(0, length(b) - 1) i, LATERAL (VALUES
	('changed', set_byte(b, i, get_byte(b, i) # 1)),
	('changed', set_byte(b, i, get_byte(b, i) # 128)),
	('dropped', overlay(b PLACING '' FROM i + 1 FOR 1)),
	('added', overlay(b PLACING '\x00' FROM i + 2 FOR 0)),
	('cut', substr(b, 1, i))) v (how, bytes);

CREATE FUNCTION pg_temp.sqlstate_of(bytes bytea, as_text boolean) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
	PERFORM CASE WHEN as_text THEN bytes::text::bloom ELSE bytes::bloom END;
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE;
END $$;

SELECT how, pg_temp.sqlstate_of(bytes, true) AS text,
	pg_temp.sqlstate_of(bytes, false) AS cast, count(*)
FROM damaged GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

-- From PostgreSQL 16 on, the same errors are soft.
DO $$
BEGIN
	IF current_setting('server_version_num')::integer >= 160000 THEN
		ASSERT (SELECT bool_and(pg_input_is_valid(f::text, 'bloom')) FROM samples);
		ASSERT (SELECT bool_and((pg_input_error_info(bytes::text, 'bloom')).sql_error_code
			IS NOT DISTINCT FROM pg_temp.sqlstate_of(bytes, true)) FROM damaged);
		ASSERT (SELECT NOT bool_or(pg_input_is_valid(t, 'bloom'))
			FROM unnest(ARRAY['', 'bloom', '\x', '\x6', '\xzz']) t);
	END IF;
END $$;

SELECT ''::text::bloom;
SELECT '{1,2}'::text::bloom;
SELECT '\x'::text::bloom;
SELECT '\x626'::text::bloom;
SELECT '\x62 6c 6d'::text::bloom;
SELECT '\x0102030405'::bytea::bloom;
SELECT set_byte(bloom_empty()::bytea, 20, 1)::bloom;
SELECT set_byte(bloom_empty()::bytea, 3, 3)::bloom;
