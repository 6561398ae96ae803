# A role that preloads the library gets filters, also in a database without the extension.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $node = start_node('preload');
my $repeats = 'SELECT count(*) FROM (SELECT FROM t GROUP BY k HAVING count(*) > 1) g';
my $new_rows = 'SELECT count(*) FROM batch b
	WHERE NOT EXISTS (SELECT FROM t WHERE t.k = b.k)';

$node->safe_psql(
	'postgres', q{
	CREATE ROLE etl LOGIN;
	CREATE ROLE analyst LOGIN;
	ALTER ROLE etl SET session_preload_libraries = 'pg_bloom';
	CREATE DATABASE bare});

sub as { return $node->safe_psql($_[1], $_[2], extra_params => [ '-U', $_[0] ]); }

for my $database (qw(postgres bare))
{
	$node->safe_psql(
		$database, q{
		CREATE TABLE t AS SELECT n - (n % 100 = 0)::int AS k FROM generate_series(1, 100000) n;
		CREATE TABLE batch AS SELECT generate_series(99901, 100400) AS k;
		ANALYZE;
		GRANT SELECT ON t, batch TO etl, analyst});

	for my $case ([ $repeats, 1000 ], [ $new_rows, 401 ])
	{
		my ($query, $count) = @$case;

		for my $settings ('', force_parallel(), 'SET jit = on; SET jit_above_cost = 0;')
		{
			is(as('etl', $database, "$settings $query"), $count, "$database: the count");
			like(as('etl', $database, "$settings EXPLAIN ANALYZE $query"),
				qr/Rows Removed by Bloom Filter: [1-9]/, "$database: with a filter");
		}
	}
}

unlike(as('analyst', 'postgres', "EXPLAIN $repeats"), qr/Bloom/, 'another role gets no filter');
like(as('analyst', 'postgres', "SELECT bloom_empty(); EXPLAIN $repeats"),
	qr/BloomPrune/, 'until it calls a function of the extension');

done_testing();
