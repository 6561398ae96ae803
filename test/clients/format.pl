# docs/format.md is enough to read and write filters in another language.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('format');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_bloom;
	CREATE EXTENSION citext;
	CREATE TYPE mood AS ENUM ('sad', 'fine');
	CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
	CREATE FUNCTION accepted(bytes bytea) RETURNS boolean LANGUAGE plpgsql AS $$
	BEGIN
		RETURN bytes::bloom IS NOT NULL;
	EXCEPTION WHEN invalid_binary_representation OR feature_not_supported THEN
		RETURN false;
	END $$});

my $python = $ENV{PYTHON} || '/usr/bin/python3';
local $ENV{PGCLIENTENCODING} = 'UTF8';
$node->command_ok([ $python, '-B', 'test/clients/format_check.py', $_ ], $_)
  for qw(vectors fixtures random_keys probes sizing growth unions validation old_collation page);

done_testing();
