# This library with the catalog of 1.0, and ALTER EXTENSION UPDATE from there.
use strict;
use warnings;

use BloomTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';

# An ordinary user owns the extension, in a schema that needs quotes.
my $as_owner = 'SET ROLE owner; SET search_path = "odd schema";';

sub sql { return $node->safe_psql(shift, "$as_owner @_") }
sub error_of { return ($node->psql(shift, "$as_owner @_"))[2] }

# The schema already has functions of the same names, and operators that must not run.
sub create_database
{
	my ($name) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $name OWNER owner");
	sql($name, q{
		CREATE SCHEMA "odd schema";
		CREATE FUNCTION bloom_add(bits bytea, item text) RETURNS bytea RETURN bits;
		CREATE FUNCTION bloom_insert_new(int) RETURNS int RETURN 1;
		CREATE FUNCTION bloom_delete_duplicates(int) RETURNS int RETURN 1;
		CREATE FUNCTION trap(oid, regprocedure) RETURNS boolean LANGUAGE plpgsql
			AS $$ BEGIN RAISE 'trapped'; END $$;
		CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = regprocedure, FUNCTION = trap)});
}

$node->safe_psql('postgres', 'CREATE ROLE owner; CREATE ROLE loader');
create_database($_) for qw(updated fresh);
sql('fresh', 'CREATE EXTENSION pg_bloom');
sql('updated', q{
	CREATE EXTENSION pg_bloom VERSION '1.0';
	CREATE TABLE source (id int PRIMARY KEY, k int);
	INSERT INTO source VALUES (1, 1), (2, 1), (3, NULL), (4, NULL);
	CREATE TABLE target (LIKE source);
	CREATE TABLE narrow (k int);
	CREATE TABLE referring (id int REFERENCES source ON DELETE CASCADE);
	INSERT INTO referring VALUES (2);
	CREATE TABLE filters AS SELECT bloom_agg(k) AS f FROM source;

	CREATE VIEW load AS SELECT bloom_insert_new('target', 'source', '{k}');
	CREATE VIEW surplus AS SELECT bloom_delete_duplicates('source', '{k}', dry_run => true);
	CREATE FUNCTION cleanup() RETURNS bigint RETURN bloom_delete_duplicates('target', '{k}')});
$node->safe_psql('updated', q{
	REVOKE EXECUTE ON FUNCTION "odd schema".bloom_insert_new(regclass, regclass, text[]) FROM PUBLIC;
	GRANT EXECUTE ON FUNCTION "odd schema".bloom_insert_new(regclass, regclass, text[])
		TO owner, loader});

sub check_stored_calls
{
	my ($database, $when) = @_;

	is( sql($database, q{
			BEGIN;
			TABLE load; TABLE surplus;
			INSERT INTO target TABLE source;
			SELECT cleanup();
			SELECT f @> 1, f @> 2 FROM filters;
			ROLLBACK}),
		"3\n1\n2\nt|f", "$when: stored calls run, with NULLs distinct");
	like(error_of($database, q{SELECT bloom_delete_duplicates('source', '{k}')}),
		qr/1 row of table "referring"/, "$when: a referenced row is refused");
	like(error_of($database, q{SELECT bloom_insert_new('narrow', 'source', '{k}')}),
		qr/source column "id" does not exist/, "$when: a stray column is refused");
	is( sql($database, q{
			SELECT has_function_privilege('loader', oid, 'EXECUTE'),
				   has_function_privilege('public', oid, 'EXECUTE')
			FROM pg_proc WHERE prosrc = 'bloom_insert_new'}),
		't|f', "$when: the grants hold");
}

check_stored_calls('updated', 'before the update');
is(sql('updated', q{
		PREPARE early AS TABLE surplus; EXECUTE early;
		ALTER EXTENSION pg_bloom UPDATE;
		EXECUTE early}),
	"1\n1", 'a statement prepared before the update runs after it');
check_stored_calls('updated', 'after the update');

is( sql('updated', q{
		BEGIN;
		SELECT bloom_insert_new('narrow', 'source', '{k}', nulls_distinct => false,
								ignore_columns => '{id}');
		SELECT bloom_delete_duplicates('source', '{k}', nulls_distinct => false,
									   foreign_keys => 'cascade');
		ROLLBACK}),
	"2\n2", 'the new arguments work');

my $members = q{
	SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::text),
		   CASE WHEN prokind = 'f' THEN pg_get_functiondef(objid) END
	FROM pg_depend LEFT JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
	WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'pg_bloom')
	ORDER BY 1};
is(sql('updated', $members), sql('fresh', $members), 'the catalog is that of a new install');
is(sql('updated', q{SELECT count(*) FROM pg_proc WHERE proname LIKE 'bloom%template'}),
	0, 'no template is left');

$node->safe_psql('postgres', 'CREATE DATABASE restored');
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'updated' ], 'dump');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'restore');
check_stored_calls('restored', 'after a restore');

done_testing();
