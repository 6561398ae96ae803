-- A filter moves between databases of different encodings, or is refused.
SELECT current_database() AS home, extname AS extension
FROM pg_extension WHERE extname IN ('pg_bloom', 'bloom') \gset
CREATE EXTENSION citext;
CREATE TYPE drink AS ENUM (U&'caf\00E9');
SELECT bloom_add(NULL, U&'\20ACuro') AS text,
       bloom_add(NULL, (U&'caf\00E9'::drink, U&'\00E9'::name, U&'\00E9'::char(3))) AS row,
       bloom_add(NULL, U&'{"\00E9": "\20AC", "zz": 1}'::jsonb) AS jsonb,
       bloom_add(NULL, citext 'a') AS citext,
       bloom_add(NULL, bytea '\x81e9') AS bytes \gset
DROP TYPE drink;
DROP EXTENSION citext;

CREATE DATABASE regress_bloom_win1252 TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C';
\c regress_bloom_win1252
CREATE EXTENSION :"extension";
CREATE TYPE drink AS ENUM (E'caf\xe9');
SELECT bloom_add(NULL, E'\x80uro') = :'text' AS text,
       bloom_contains(:'row', (E'caf\xe9'::drink, E'\xe9'::name, E'\xe9'::char(3))) AS row,
       bloom_add(NULL, E'{"\xe9": "\x80", "zz": 1}'::jsonb) = :'jsonb' AS jsonb;

-- citext's own hash reads its strings as they are stored.
CREATE EXTENSION citext;
SELECT bloom_contains(:'citext', citext 'a');

-- 0x81 has no UTF-8 form, so a string with it is hashed as its bytes.
SELECT bloom_to_parquet(bloom_add(NULL, E'\x81\xe9')) = bloom_to_parquet(:'bytes') AS as_bytes;
CREATE TABLE t AS SELECT unnest(ARRAY[E'\x81', E'\x81', E'\x8d', E'\xe9']) AS k;
SELECT bloom_delete_duplicates('t', '{k}') AS deleted;

\c :home
DROP DATABASE regress_bloom_win1252;
