-- The bloom_filter index: its options, its figures, its growth and its keys.
SET client_min_messages = warning;
CREATE SCHEMA index_basics;
SET search_path = index_basics, public;
\set ECHO none
\i test/data/index_checks.sql
\set ECHO all
\pset format unaligned

CREATE TABLE t AS SELECT n AS k, n % 10 AS few FROM generate_series(1, 100000) n;
CREATE INDEX t_btree ON t (k);
CREATE INDEX t_k ON t USING bloom_filter (k);
CREATE INDEX t_few ON t USING bloom_filter (few) WITH (fpp = 0.01);
SELECT keys BETWEEN 99900 AND 100000 AS keys, target_fpp, fpp BETWEEN 0.0007 AND 0.0011 AS fpp, layers,
    bytes = pg_relation_size('t_k') AS bytes, bytes < pg_relation_size('t_btree') / 9 AS small
FROM bloom_index_info('t_k');
SELECT keys, target_fpp, layers, bytes FROM bloom_index_info('t_few');
SELECT lost_keys('t');
SELECT relname, reltuples FROM pg_class WHERE oid IN ('t'::regclass, 't_k'::regclass) ORDER BY 1;
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'bloom_filter_ops';

-- A new rate applies from the next build on, and so does a deletion.
ALTER INDEX t_few SET (fpp = 0.0001);
DELETE FROM t WHERE few = 0;
VACUUM t;
SELECT keys, target_fpp FROM bloom_index_info('t_few');
REINDEX INDEX t_few;
SELECT keys, target_fpp FROM bloom_index_info('t_few');

-- Keys that come again take no room: those of an update, and of a concurrent build.
REINDEX INDEX t_k;
SELECT keys AS keys_before, bytes AS bytes_before FROM bloom_index_info('t_k') \gset
UPDATE t SET few = few + 1;
SELECT keys = :keys_before AS same_keys, bytes = :bytes_before AS same_bytes FROM bloom_index_info('t_k');
REINDEX INDEX CONCURRENTLY t_k;
SELECT abs(keys - :keys_before) < 20 AS same_keys, bytes = :bytes_before AS same_bytes FROM bloom_index_info('t_k');

\set VERBOSITY sqlstate
CREATE INDEX ON t USING bloom_filter (k) WITH (fpp = 0.5);
CREATE INDEX ON t USING bloom_filter (k) WITH (fpp = 0);
CREATE INDEX ON t USING bloom_filter (k) WITH (fpp = 'NaN');
CREATE INDEX ON t USING bloom_filter (k) WITH (capacity = 10);
CREATE UNIQUE INDEX ON t USING bloom_filter (k);
CREATE INDEX ON t USING bloom_filter (k) INCLUDE (few);
CLUSTER t USING t_k;
\set VERBOSITY default
CREATE INDEX ON t USING bloom_filter (point(k, few));
SELECT bloom_index_info('t_btree');
SELECT bloom_index_info('t');
CREATE ROLE regress_bloom_stranger;
GRANT USAGE ON SCHEMA index_basics TO regress_bloom_stranger;
SET ROLE regress_bloom_stranger;
SELECT bloom_index_info('t_k');
RESET ROLE;
DROP TABLE t;

-- The rate holds while the index grows, by large batches and by small ones.
CREATE FUNCTION measured_rate(tbl regclass, probes int) RETURNS float8 LANGUAGE sql
    SET pg_bloom.accelerate = always
RETURN coalesce((jsonb_path_query_first(plan_of(format(
    'SELECT FROM %s WHERE k = ANY (ARRAY(SELECT generate_series(-%s, -1)))', tbl, probes)),
    'strict $.**.Candidates'))::float8, 0) / probes;
CREATE FUNCTION grow(target float8, batch int, total int,
    OUT layers int, OUT within_twice boolean, OUT as_measured boolean, OUT counted boolean, OUT lost bigint)
LANGUAGE plpgsql AS $$
DECLARE
    info record;
BEGIN
    CREATE TEMP TABLE growing (k int);
    EXECUTE format('CREATE INDEX growing_k ON growing USING bloom_filter (k) WITH (fpp = %s)', target);
    FOR low IN 1 .. total BY batch LOOP
        INSERT INTO growing SELECT generate_series(low, low + batch - 1);
    END LOOP;
    CREATE INDEX ON growing (k);
    info := bloom_index_info('growing_k');
    SELECT info.layers, info.fpp < 2 * target,
        abs(measured_rate('growing', 200000) - info.fpp) < 4 * sqrt(info.fpp / 200000) + 1e-5,
        info.keys BETWEEN total * (1 - target) - 1 AND total, lost_keys('growing')
    INTO layers, within_twice, as_measured, counted, lost;
    DROP TABLE growing;
END $$;
SELECT target, batch, g.*
FROM (VALUES (0.001, 1000, 400000), (0.001, 100000, 400000), (0.001, 1, 20000), (0.25, 5000, 200000),
    (1e-9, 700, 70000)) cases (target, batch, total), grow(target, batch, total) g;

-- Each kind of key is found, also when it is spelled in another way.
CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('calm', 'glad', 'sad');
CREATE TYPE pair AS (m mood, n numeric);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE FUNCTION finds(type text, stored text, asked text, OUT built text, OUT inserted text)
LANGUAGE plpgsql SET pg_bloom.accelerate = always AS $$
DECLARE
    query text := format('SELECT FROM one WHERE k = (%s)', asked);
BEGIN
    EXECUTE format('CREATE TABLE one (k %s); CREATE INDEX ON one USING bloom_filter (k);
        INSERT INTO one VALUES (%s)', type, stored);
    inserted := concat_ws(' ', accesses(plan_of(query)), (plan_of(query) -> 'Actual Rows')::int);
    REINDEX TABLE one;
    built := concat_ws(' ', accesses(plan_of(query)), (plan_of(query) -> 'Actual Rows')::int);
    DROP TABLE one;
END $$;
SELECT type, asked, f.* FROM (VALUES
    ('smallint', '-5', '-5::bigint'), ('bigint', '5', '5'), ('bigint', '5', '6'), ('positive', '5', '5'),
    ('real', '0.5', '0.5::float8'), ('float8', '0', $$'-0'$$), ('numeric', '5', '5.00'),
    ('text', $$'a'$$, $$'a'::name$$), ('text', $$'a'$$, $$'a '$$), ('text', $$'a'$$, $$'a' COLLATE "POSIX"$$),
    ('varchar', $$'a '$$, $$'a '$$), ('varchar', $$'a '$$, $$'a'::char(3)$$), ('char(4)', $$'a'$$, $$'a '$$),
    ('text', $$repeat(md5('a'), 9000)$$, $$repeat(md5('a'), 9000)$$),
    ('citext', $$'Ann'$$, $$'aNN'$$), ('citext', $$'Ann'$$, $$'Ann'::text$$),
    ('interval', $$'1 day'$$, $$'24 hours'$$), ('date', $$'2000-01-01'$$, $$timestamp '2000-01-01'$$),
    ('jsonb', $$'{"a": 1.0}'$$, $$'{"a": 1}'$$), ('cidr', $$'10.0.0.0/8'$$, $$inet '10.0.0.0/8'$$),
    ('mood', $$'sad'$$, $$'sad'$$), ('mood[]', $$'{sad,NULL}'$$, $$'{sad,NULL}'$$),
    ('pair', $$'(sad,1)'$$, $$'(sad,1.0)'::pair$$), ('int4range', $$'[1,2]'$$, $$'[1,3)'$$),
    ('regclass', $$'pg_class'$$, $$1259::oid$$)
) cases (type, stored, asked), finds(type, stored, asked) f;

-- The value may be a row of another type, with its fields in other places.
CREATE TYPE gapped AS (a int, gone text, b int);
ALTER TYPE gapped DROP ATTRIBUTE gone;
SELECT * FROM finds('gapped', $$'(5,5)'$$, 'ROW(5, 5)');

-- A build folds text in its own way, with or without the server's scan.
CREATE TABLE emails AS SELECT (CASE n % 3 WHEN 0 THEN ' A' WHEN 1 THEN 'a' END || n)::varchar AS email
FROM generate_series(1, 300) n;
CREATE INDEX ON emails (lower(trim(email)));
CREATE VIEW folded AS SELECT lower(trim(email)) AS k FROM emails;
CREATE INDEX emails_k ON emails USING bloom_filter (lower(trim(email)));
SELECT lost_keys('folded');
REINDEX INDEX CONCURRENTLY emails_k;
SELECT lost_keys('folded');

-- A renamed label keeps its rows.
CREATE TABLE moods (k pair);
CREATE INDEX moods_k ON moods USING bloom_filter (k);
CREATE INDEX ON moods (k);
INSERT INTO moods VALUES ('(calm,1)'), ('(glad,2)');
ALTER TYPE mood RENAME VALUE 'calm' TO 'quiet';
ALTER TYPE mood ADD VALUE 'calm' BEFORE 'quiet';
INSERT INTO moods VALUES ('(calm,3)');
SELECT lost_keys('moods');

-- A change that alters the hashes takes the index out of use, for good once a row is written.
BEGIN;
SET LOCAL enable_indexscan = off;
SET LOCAL enable_bitmapscan = off;
ALTER TYPE pair ADD ATTRIBUTE more int;
SELECT accesses(plan_of($$SELECT FROM moods WHERE k = '(glad,2,)'::pair$$)), count(*) FROM moods WHERE k = '(glad,2,)'::pair;
ROLLBACK;
SELECT lost_keys('moods');
ALTER TYPE pair ADD ATTRIBUTE more int;
INSERT INTO moods VALUES ('(sad,4,4)');
INSERT INTO moods VALUES ('(sad,5,5)');
SELECT bloom_index_info('moods_k');
REINDEX INDEX moods_k;
SELECT lost_keys('moods');

-- A statement's keys are in the index before the next one moves its file.
CREATE TABLE moved (k varchar(10));
CREATE INDEX ON moved USING bloom_filter (k);
CREATE INDEX ON moved (k);
BEGIN;
INSERT INTO moved VALUES ('widened');
ALTER TABLE moved ALTER k TYPE varchar(20);
COPY moved FROM stdin;
copied
\.
SAVEPOINT emptied;
TRUNCATE moved;
SELECT lost_keys('moved');
ROLLBACK TO emptied;
COMMIT;
SELECT lost_keys('moved'), count(*) FROM moved;

-- A trigger finds the rows that its own statement has inserted, even through a worker.
CREATE TABLE once (k int);
CREATE INDEX ON once USING bloom_filter (k);
CREATE FUNCTION skip_known() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    known bigint;
BEGIN
    EXECUTE 'SELECT count(*) FROM (SELECT FROM once WHERE k = $1 OFFSET 0) o' INTO known USING NEW.k;
    RETURN CASE WHEN known = 0 THEN NEW END;
END $$;
CREATE TRIGGER skip_known BEFORE INSERT ON once FOR EACH ROW EXECUTE FUNCTION skip_known();
INSERT INTO once SELECT n % 50 FROM generate_series(1, 200) n;
SELECT set_config(name, 'on', false) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
INSERT INTO once VALUES (100), (100), (101), (100);
RESET ALL;
SELECT count(*), count(DISTINCT k) AS keys FROM index_basics.once;

-- A build reports its progress.
CREATE TABLE watched AS SELECT generate_series(1, 1000) AS k;
CREATE FUNCTION watch(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF k = 1000 THEN
        PERFORM pg_stat_clear_snapshot();
        RAISE NOTICE '%', (SELECT (phase, blocks_done, blocks_total > blocks_done)
            FROM pg_stat_progress_create_index WHERE pid = pg_backend_pid());
    END IF;
    RETURN k;
END $$;
CREATE INDEX ON watched USING bloom_filter (watch(k));
DROP TABLE watched;
DROP FUNCTION watch;

SET client_min_messages = warning;
DROP SCHEMA index_basics CASCADE;
DROP ROLE regress_bloom_stranger;
