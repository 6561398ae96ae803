# Stored filters and indexes come through pg_dump and restore, into any encoding.
use strict;
use warnings;

use BloomTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
my $dir = PostgreSQL::Test::Utils::tempdir();
my $name = q{U&'caf\00E9'::citext};

store_filters($node);
store_indexed($node);
$node->safe_psql('postgres',
	"CREATE EXTENSION citext; INSERT INTO filters SELECT 'citext', bloom_agg($name)");
my $digest = filter_digest($node, 'postgres');

for my $format (qw(plain custom))
{
	$node->command_ok([ 'pg_dump', "--format=$format", "--file=$dir/$format", 'postgres' ],
		"$format dump");

	for my $encoding (qw(UTF8 LATIN1))
	{
		my $database = lc "${format}_$encoding";
		my @restore = $format eq 'plain'
		  ? qw(psql -X -v ON_ERROR_STOP=1 -f) : qw(pg_restore --exit-on-error);

		$node->safe_psql('postgres',
			"CREATE DATABASE $database TEMPLATE template0 ENCODING '$encoding'");
		$node->command_ok([ shift @restore, '-d', $database, @restore, "$dir/$format" ],
			"$database: restore");
		is(filter_digest($node, $database), $digest, "$database: the same bytes");
		is(missing_keys($node, $database), '', "$database: every key is found");
		is(lost_keys($node, $database), 0, "$database: also by the indexes");

		my (undef, $out, $err) =
		  $node->psql($database, "SELECT f @> $name FROM filters WHERE name = 'citext'");
		like("$out$err", $encoding eq 'UTF8' ? qr/^t$/ : qr/ERROR.*encoding=UTF8/s,
			"$database: a hash that depends on the encoding works or is refused");
	}
}

# The restored type has other OIDs, so only the order of its labels shows a swap.
$node->safe_psql(
	'plain_utf8', q{
	ALTER TYPE mood RENAME VALUE 'calm' TO 'x';
	ALTER TYPE mood RENAME VALUE 'glad' TO 'calm';
	ALTER TYPE mood RENAME VALUE 'x' TO 'glad'});
$node->psql('plain_utf8', "SELECT f @> mood 'calm' FROM filters WHERE name = 'enum'",
	stderr => \my $swapped);
like($swapped, qr/enum with other labels/, 'labels swapped after a restore are refused');

done_testing();
