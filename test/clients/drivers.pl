# Stores, fetches and probes filters from psycopg 3, SQLAlchemy, pandas and node-postgres,
# and runs docs/clients.md.  PYTHON names the interpreter, and NODE_PATH the folder with pg.
use strict;
use warnings;

use BloomTest;
use IPC::Run;
use ManualPage;
use Test::More;

my $python = $ENV{PYTHON} // '/usr/bin/python3';
my $node = start_node('drivers');
$node->safe_psql(
	'postgres', q{
	CREATE TABLE filters (name text PRIMARY KEY, f bloom);
	INSERT INTO filters SELECT 'seen', bloom_agg(i, 0.001, 50000) FROM generate_series(1, 1000) i});

local @ENV{qw(PGHOST PGPORT PGDATABASE PGUSER)} =
  ($node->host, $node->port, 'postgres', $node->safe_psql('postgres', 'SELECT current_user'));

my %expected = (page => '[true, false]');
for my $mode ('text', 'text prepared', 'binary', 'binary prepared')
{
	my %checks = (
		'form' => $mode =~ /binary/ ? 'bytes' : 'str',
		'store' => 'true',
		'fetch' => 'true',
		'probe' => '1001' x 4,
		'missed keys' => '',
		'row key' => 'true',
		'no rows' => 500,
		'untyped key' => '42804',    # datatype mismatch
		'cut filter' => '22');       # the class of data exceptions
	$expected{"$mode $_"} = $checks{$_} for keys %checks;
}

for (
	[ 'psycopg', 'python', $python, 'psycopg_client.py' ],
	[ 'node-postgres', 'js', 'node', 'node_client.js' ])
{
	my ($driver, $language, $interpreter, $program) = @$_;
	my $example = ManualPage->new('clients', $language)->take('bloom_contains_each');

	ok(IPC::Run::run([ $interpreter, "test/clients/$program", $example ], '>', \my $output),
		"$driver runs");
	my %results = lc($output) =~ /^(.*?): (.*)$/mg;
	is($results{$_}, $expected{$_}, "$driver: $_") for sort keys %expected;
}

my $page = ManualPage->new('clients', 'python');
$page->take('bloom_contains_each');
ok( IPC::Run::run(
		[ $python, 'test/clients/pandas_client.py', $page->take('engine.begin()') ], '>', \my $output),
	'SQLAlchemy and pandas run');
is( $output, <<~'END', 'read_sql undoes a load, and the page commits it');
	read_sql: 2 reported, 1 stored
	page: 2 reported, 3 stored
	duplicates: ['ann@example.com']
	filter: [True, False]
	END

done_testing();
