-- pg_bloom extension, from 1.0 to 1.1
\echo Use "ALTER EXTENSION pg_bloom UPDATE" to load this file. \quit
