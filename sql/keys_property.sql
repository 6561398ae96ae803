-- For every hashable built-in type: if a = b, a filter that holds a finds b or
-- refuses its kind.
CREATE SCHEMA samples;
SET search_path = samples, public;
DO 'BEGIN PERFORM setseed(0.25); END';

-- Values come from small sets with several spellings, so that many are equal.
CREATE FUNCTION pick(VARIADIC choices anycompatiblearray) RETURNS anycompatible
    LANGUAGE sql AS 'SELECT choices[1 + floor(random() * cardinality(choices))]';
CREATE FUNCTION small() RETURNS int RETURN floor(random() * 7) - 3;
CREATE FUNCTION word() RETURNS text
    RETURN pick(text '', 'a', 'A', 'é', repeat('long', 12)) || pick(text '', '', ' ');
CREATE FUNCTION scaled(n numeric) RETURNS numeric RETURN round(n, pick(4, 5, 8, 70));
CREATE FUNCTION special() RETURNS text RETURN pick(text 'NaN', 'Infinity', '-Infinity', '-0');
CREATE FUNCTION day() RETURNS date RETURN date '2000-01-01' + small();
CREATE FUNCTION bounds() RETURNS text RETURN pick(text '[]', '[)', '(]', '()');

-- Some types have no input function, and only a catalog holds their values.
CREATE TABLE analyzed AS SELECT i % 2 AS a, i % 4 AS b, i % 8 AS c FROM generate_series(1, 64) i;
CREATE STATISTICS ab ON a, b FROM analyzed;
CREATE STATISTICS bc ON b, c FROM analyzed;
ANALYZE analyzed;

CREATE TABLE generators (types regtype[], value text);
COPY generators FROM stdin (DELIMITER '#');
{bool}#small() > 0
{int2}#small() * pick(1, 10000)
{int4}#small() * pick(1, 10000, 1 << 29)
{int8}#small() * pick(1, 10000, 1 << 29, 1::int8 << 32)
{float4,float8}#pick(special(), (small() / pick(1.0, 2, 10))::text)
{numeric}#pick(special()::numeric, scaled(small() * pick(1, 0.5, 0.0001, 10000, 1e300)))
{text,varchar,bpchar,name}#word()
{"\\"char\\""}#small()
{bytea}#convert_to(word(), 'UTF8')
{uuid}#md5(small()::text)
{date,timestamp,timestamptz}#pick(day(), day(), 'infinity', '-infinity')
{time}#time '00:00' + small() * interval '8 hours'
{timetz}#pick(text '01:00', '02:00', '24:00') || pick(text '+00', '+01', '-01')
{interval}#pick(interval '1 month', '30 days', '720 hours', '1 day', '24 hours') * small()
{oid,xid,cid,xid8}#pick(text '0', '1', '2', '4294967295')
{regproc,regprocedure,regoper,regoperator,regclass,regcollation}#small()::oid
{regtype,regrole,regnamespace,regconfig,regdictionary}#small()::oid
{tid}#format('(%s,%s)', abs(small()), abs(small()))
{pg_lsn}#format('%s/%s', abs(small()), abs(small()))
{inet,cidr}#pick(text '10.0.0.0', '11.0.0.0', '::', 'a00::') || pick(text '', '/8', '/32')
{macaddr,macaddr8}#'08:00:2b:01:02:0' || abs(small())
{aclitem}#makeaclitem(0, 10, pick(text 'SELECT', 'INSERT', 'USAGE'), false)
{jsonb}#pick(to_jsonb(scaled(small())), jsonb_build_object(word(), scaled(1)), jsonb_build_array(small()), 'null')
{int2vector,oidvector}#pick(text '', '1', '1 2', '2 1')
{int4range}#int4range(pick(NULL, 0, 1), pick(NULL, 1, 2), bounds())
{int8range}#int8range(pick(NULL, 0, 1), pick(NULL, 1, 2), bounds())
{numrange}#numrange(scaled(pick(NULL, 0, 1)), scaled(pick(NULL, 1, 2)), bounds())
{daterange}#daterange(day(), pick(NULL, date 'infinity', '2000-01-04'), bounds())
{tsrange}#tsrange(day(), pick(NULL, date 'infinity', '2000-01-04'), bounds())
{tstzrange}#tstzrange(day(), pick(NULL, date 'infinity', '2000-01-04'), bounds())
{int4multirange,int8multirange,nummultirange}#format('{[%s,4),[%s,6)}', small(), pick(4, 5))
{datemultirange,tsmultirange,tstzmultirange}#format('{(,%s),[%s,)}', day(), day())
{pg_node_tree}#(SELECT ev_action FROM pg_rewrite ORDER BY length(ev_action), oid OFFSET i % 3 LIMIT 1)
{pg_ndistinct}#(SELECT stxdndistinct FROM pg_statistic_ext_data OFFSET i % 2 LIMIT 1)
{pg_dependencies}#(SELECT stxddependencies FROM pg_statistic_ext_data OFFSET i % 2 LIMIT 1)
{pg_mcv_list}#(SELECT stxdmcv FROM pg_statistic_ext_data OFFSET i % 2 LIMIT 1)
\.
CREATE TABLE sampled AS
SELECT type, value, quote_ident('of_' || typname) AS tbl
FROM generators, unnest(types) AS type JOIN pg_type ON oid = type;

-- The types that the server or the extension can hash must all have samples.
CREATE FUNCTION is_key(type regtype) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT bloom_add(NULL, NULL::%s)', type);
    RETURN true;
EXCEPTION WHEN undefined_function THEN
    RETURN false;
END $$;
SELECT typname AS without_samples
FROM pg_type t
WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype IN ('b', 'r', 'm')
  AND typname !~ '^_' AND oid NOT IN (SELECT type FROM sampled)
  AND (is_key(oid) OR EXISTS (
      SELECT FROM pg_amproc JOIN pg_opfamily f ON f.oid = amprocfamily
      WHERE opfmethod = (SELECT oid FROM pg_am WHERE amname = 'hash')
        AND amproclefttype = t.oid));

-- Each sample has filters of itself alone, in a row and in an array.
DO $$
DECLARE
    s record;
BEGIN
    FOR s IN SELECT * FROM sampled ORDER BY type LOOP
        EXECUTE format(
            'CREATE TABLE %s AS
             SELECT v, bloom_add(bloom_empty(1e-9, 1), v) AS alone,
                    bloom_add(bloom_empty(1e-9, 1), (1, v)) AS in_row, %s AS in_array
             FROM (SELECT (%s)::%s AS v FROM generate_series(1, 80) i OFFSET 0) s',
            s.tbl,
            (SELECT CASE WHEN typarray = 0 THEN 'NULL::bloom'
                         ELSE 'bloom_add(bloom_empty(1e-9, 1), ARRAY[v])' END
             FROM pg_type WHERE oid = s.type),
            s.value, format_type(s.type, -1));
    END LOOP;
END $$;

-- The statistics types have a hash but no equality, so they get bytea's.
DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY '{pg_ndistinct, pg_dependencies, pg_mcv_list}'::text[] LOOP
        EXECUTE format(
            'CREATE FUNCTION same(a %s, b %1$s) RETURNS boolean RETURN a::bytea = b::bytea;
             CREATE OPERATOR = (FUNCTION = same, LEFTARG = %1$s, RIGHTARG = %1$s)', type);
    END LOOP;
END $$;

CREATE FUNCTION compare(a text, b text, OUT refused boolean, OUT equal bigint,
                        OUT missed bigint, OUT confused bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT a.v = b.v FROM %s a, %s b LIMIT 0', a, b);
    EXECUTE format('SELECT a.alone @> b.v FROM %s a, %s b LIMIT 1', a, b);
    refused := false;
    EXECUTE format(
        'SELECT count(*) FILTER (WHERE a.v = b.v),
                count(*) FILTER (WHERE a.v = b.v AND
                                 NOT (a.alone @> b.v AND a.in_row @> (1, b.v))),
                count(*) FILTER (WHERE NOT a.v = b.v AND
                                 (a.alone @> b.v OR a.in_row @> (1, b.v)))
         FROM %s a, %s b', a, b) INTO equal, missed, confused;
    -- Equal keys set the same bits, which lie just before the checksum.
    EXECUTE format(
        'SELECT $1 + count(*) FROM %s a, %s b
         WHERE a.v = b.v AND left(right(a.in_array::text, 80), 64) <>
                             left(right(b.in_array::text, 80), 64)
           AND NOT (a.v::text LIKE ''%% '' OR b.v::text LIKE ''%% '')',
        a, b) INTO missed USING missed;
EXCEPTION
    WHEN datatype_mismatch THEN refused := true;
    WHEN undefined_function OR ambiguous_function THEN refused := NULL; -- no a = b
END $$;
CREATE TABLE results AS
SELECT a.type AS a, b.type AS b, c.* FROM sampled a, sampled b, compare(a.tbl, b.tbl) c;

-- Within a type: equal and unequal pairs were tried, and each got the right answer.
SELECT count(*) AS types FROM results WHERE a = b;
SELECT * FROM results
WHERE a = b AND (NOT refused AND equal BETWEEN 81 AND 80 * 79 AND missed + confused = 0)
                IS NOT TRUE;

-- Across types.  A filter of char(n) keys ignores trailing blanks, where text does not.
SELECT a, b, equal > 0 AS some_equal, missed > 0 AS missed, confused > 0 AS confused
FROM results WHERE a <> b AND NOT refused ORDER BY a, b;
-- A varchar with trailing blanks refuses char(n) keys.  One without them does not.
SELECT compare('of_varchar', 'of_bpchar') AS with_blanks;
DELETE FROM of_varchar WHERE v LIKE '% ';
SELECT equal > 0 AS some_equal, missed FROM compare('of_varchar', 'of_bpchar');
SELECT count(*) > 100 AS others_refused FROM results WHERE refused;

SET client_min_messages = warning;
DROP SCHEMA samples CASCADE;
