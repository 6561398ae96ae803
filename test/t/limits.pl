# Refusals come before any large allocation, and loops look for a cancel.
use strict;
use warnings;

use BloomTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');

SKIP:
{
	skip 'needs prlimit', 1 if system('prlimit --version >/dev/null 2>&1') != 0;

	my $session = $node->background_psql('postgres', on_error_stop => 0);
	my $pid = $session->query_safe('SELECT pg_backend_pid()');
	my $too_large = qr/would be too large.*limit is 500 MiB.*HINT/s;
	my $bad_rate = qr/out of range.*between 1e-09 and 0.25.*HINT/s;
	my $unlike = 'SELECT bloom_union_agg(bloom_add(bloom_empty(0.1, 1000 * i), i))
		FROM generate_series(1, 40) i';

	system_or_bail('prlimit', "--pid=$pid", '--data=' . 64 * 1024 * 1024);
	for my $case (
		[ 'SELECT bloom_count(bloom_empty(0.01, 1e8))', qr/out of memory/ ],
		[ 'SELECT bloom_count(bloom_agg(1, 0.01, 1e8))', qr/out of memory/ ],
		[ 'SELECT bloom_empty(0.01, 4e8)', $too_large ],
		[ 'SELECT bloom_empty(1e-9, 1e8)', $too_large ],
		[ 'SELECT bloom_empty(0.25, 1e300)', $too_large ],
		[ 'SELECT bloom_agg(1, 0.01, 4e8)', $too_large ],
		[ 'SELECT bloom_agg(1, 0.01, 4e8) WHERE false', $too_large ],
		[ 'SELECT bloom_empty(1e-10, 1e8)', $bad_rate ],
		[ 'SELECT bloom_agg(1, 0.26, 3e8)', $bad_rate ],
		[ q{SELECT bloom_duplicates_agg(1, 'NaN')}, $bad_rate ],
		[ $unlike, qr/adds up to more than 0.25.*HINT.*40 parts.*fpp 0.002\./s ])
	{
		$session->query($case->[0]);
		like($session->{stderr}, $case->[1], $case->[0] =~ s/\s+/ /gr);
		$session->{stderr} = '';
	}
	is($session->query_safe('SELECT bloom_agg(1) @> 1'), 't', 'the session goes on');
	$session->quit;
}

# The cancel is sent as the last argument is computed. Unless the call itself looks
# for it, the division that follows fails first.
$node->safe_psql(
	'postgres', q{
	CREATE TABLE t AS
	SELECT bloom_agg(i) AS f, array_agg(i) AS keys FROM generate_series(1, 100) i});
my $cancel = 'CASE WHEN pg_cancel_backend(pg_backend_pid()) THEN %s END';
for my $case (
	[ 'bloom_count(%s)', 'f', 'division by zero' ],
	[ 'bloom_count(bloom_add_all(f, %s))', 'keys' ],
	[ 'cardinality(bloom_contains_each(f, %s))', 'keys' ],
	[ '(f @> %s)::int', 'keys' ],
	[ 'bloom_count(f || %s)', 'f' ],
	[ 'length((%s)::text)', 'f' ],
	[ 'bloom_count((%s)::bloom)', 'text' ])
{
	my ($call, $argument, $error) = @$case;
	my $sql = sprintf $call, sprintf($cancel, $argument);

	$node->psql(
		'postgres',
		"SELECT $sql / 0 FROM (SELECT *, f::text AS text FROM t OFFSET 0) t",
		stderr => \my $message);
	like($message, $error ? qr/$error/ : qr/canceling statement/, "cancel in $call");
}

for my $aggregate ('bloom_agg(i)', 'bloom_agg(i % 9, 0.01, 9)', 'bloom_duplicates_agg(i)')
{
	$node->psql(
		'postgres', "SET statement_timeout = '200ms';
		SELECT $aggregate FROM (SELECT generate_series(1, 1e15::bigint) AS i) s",
		stderr => \my $message);
	like($message, qr/statement timeout/, "timeout in $aggregate");
}
is(temp_files($node), '', 'no file is left');

done_testing();
