-- The cache of stored filters: never stale, and no more reads than needed.

-- Filters of one shape differ in nothing but a few bits.
CREATE TABLE shapes (name text, storage text, capacity int);
INSERT INTO shapes VALUES
	('small', 'external', 100),
	('medium', 'external', 10000),
	('large', 'external', 300000),
	('compressed_inline', 'extended', 20000),
	('compressed_toasted', 'extended', 1000000);

CREATE FUNCTION one_key(key int, capacity int) RETURNS bloom
	RETURN bloom_add(bloom_empty(0.01, capacity), key);

-- Enough probes to bring any of them into the cache.
CREATE FUNCTION keys_of(f bloom) RETURNS int[] LANGUAGE plpgsql AS $$
DECLARE
	keys int[];
BEGIN
	FOR key IN 1 .. 60 LOOP
		IF f @> key THEN
			keys := keys || key;
		END IF;
	END LOOP;
	RETURN keys;
END $$;

CREATE TABLE stored (name text, capacity int, f bloom) PARTITION BY LIST (name);
SELECT format('CREATE TABLE %I PARTITION OF stored FOR VALUES IN (%1$L)', name),
	format('ALTER TABLE %I ALTER f SET STORAGE %s', name, storage)
FROM shapes \gexec
INSERT INTO stored SELECT name, capacity, one_key(1, capacity) FROM shapes;

SELECT name, pg_column_compression(f) IS NOT NULL AS compressed,
	pg_relation_size(reltoastrelid) > 0 AS toasted
FROM stored JOIN pg_class c ON c.oid = stored.tableoid ORDER BY name;

-- One row, unless the shapes disagree.
CREATE VIEW held AS SELECT keys_of(f) AS keys, count(*) FROM stored GROUP BY 1;
PREPARE probe(int) AS SELECT count(*) FROM stored WHERE f @> $1;
SET plan_cache_mode = force_generic_plan;

BEGIN;
TABLE held;
EXECUTE probe(2);
UPDATE stored SET f = one_key(2, capacity);
TABLE held;
EXECUTE probe(2);

SAVEPOINT s;
UPDATE stored SET f = bloom_add(f, 3);
TABLE held;
ROLLBACK TO s;
TABLE held;

TRUNCATE stored;
INSERT INTO stored SELECT name, capacity, one_key(4, capacity) FROM shapes;
TABLE held;
EXECUTE probe(2);

-- A rewrite inside the transaction.
CREATE INDEX large_name ON large (name);
CLUSTER large USING large_name;
TABLE held;
COMMIT;

UPDATE stored SET f = one_key(5, capacity);
VACUUM FULL stored;
TABLE held;
EXECUTE probe(5);

-- Cursors keep the value of their snapshot.
BEGIN;
DECLARE plain CURSOR FOR SELECT keys_of(f) FROM stored, generate_series(1, 2);
DECLARE kept CURSOR WITH HOLD FOR SELECT keys_of(f) FROM stored;
FETCH plain;
FETCH kept;
UPDATE stored SET f = one_key(6, capacity);
TABLE held;
FETCH ALL FROM plain;
COMMIT;
TRUNCATE stored;
INSERT INTO stored SELECT name, capacity, one_key(7, capacity) FROM shapes;
TABLE held;
FETCH ALL FROM kept;
CLOSE kept;

-- PL/pgSQL keeps its call sites, and reuses the addresses of its variables.
CREATE PROCEDURE churn(commits bool, INOUT checked int = 0) LANGUAGE plpgsql AS $$
DECLARE
	shape text;
	old bloom;
	new bloom;
BEGIN
	FOR shape IN SELECT name FROM shapes LOOP
		UPDATE stored SET f = one_key(1, capacity) WHERE name = shape;
		FOR key IN 2 .. 6 LOOP
			SELECT f INTO old FROM stored WHERE name = shape;
			UPDATE stored SET f = one_key(key, capacity) WHERE name = shape;
			IF commits THEN
				COMMIT;
			END IF;
			SELECT f INTO new FROM stored WHERE name = shape;
			ASSERT keys_of(old) = ARRAY[key - 1] AND keys_of(new) = ARRAY[key], shape;
			checked := checked + 1;
		END LOOP;
	END LOOP;
END $$;
CALL churn(commits => false);
CALL churn(commits => true);

-- How many times over a query reads the TOAST table, and its answer.
CREATE FUNCTION reads(tbl regclass, query text, OUT answer text, OUT chunks bigint,
	OUT passes numeric) LANGUAGE plpgsql AS $$
DECLARE
	toast regclass := (SELECT reltoastrelid FROM pg_class WHERE oid = tbl);
	index oid := (SELECT indexrelid FROM pg_index WHERE indrelid = toast);
	before bigint := pg_stat_get_xact_tuples_returned(index);
BEGIN
	EXECUTE query INTO answer;
	chunks := pg_stat_get_xact_tuples_returned(index) - before;
	EXECUTE format('SELECT round($1 / count(*)) FROM %s', toast)
		INTO passes USING chunks::numeric;
END $$;

CREATE TABLE eight AS
SELECT i % 8 AS id, bloom_agg(i, 0.01, 500000) AS f
FROM generate_series(1, 8000) i GROUP BY 1;
CREATE TABLE keys AS SELECT generate_series(1, 8000) AS k;
ANALYZE eight, keys;

-- Of the 330 chunks of a filter, a few probes read only the head and their blocks.
SELECT answer, chunks <= at_most AS few_chunks
FROM (VALUES
	('bloom_count(f)', 1),
	('f @> NULL::int', 1),
	('f @> 8', 3),
	('bloom_contains_each(f, ARRAY[8, 9, 16])', 7)) v(expression, at_most),
	reads('eight', format('SELECT %s FROM eight WHERE id = 0', expression));

-- Rows alternate between the filters.
\set alternate 'SELECT count(*) FROM keys WHERE (SELECT f FROM eight WHERE id = k % 8) @> k'
SELECT answer, passes FROM reads('eight', :'alternate');
SELECT answer, passes FROM reads('compressed_toasted',
	'SELECT count(*) FROM keys WHERE (SELECT f FROM compressed_toasted) @> k');

-- A cache that holds none of them changes no answer.
SET pg_bloom.cache_size = '64kB';
SELECT answer FROM reads('eight', :'alternate');
TABLE held;
RESET pg_bloom.cache_size;

-- The cache ends with the transaction.
BEGIN;
TABLE held;
SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'bloom cache';
COMMIT;
SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'bloom cache';

DROP VIEW held;
DROP TABLE shapes, stored, eight, keys;
DROP ROUTINE one_key, keys_of, churn, reads;
