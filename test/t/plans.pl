# Parallel plans and JIT give the answers of a plain plan.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $node = start_node('main');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE t AS
	SELECT i, i % 7 AS g, nullif(i % 40000, 5) AS k, 'key ' || i % 30000 AS s
	FROM generate_series(1, 50000) i;
	CREATE TABLE parts AS
	SELECT i % 50 AS id, bloom_agg(k, 0.01, 50000) AS f FROM t GROUP BY 1;
	ALTER TABLE parts SET (parallel_workers = 4);
	ANALYZE});

my @queries = (
	'SELECT md5(bloom_agg(k)::bytea), md5(bloom_agg(s, 1e-6)::bytea) FROM t',
	'SELECT md5(bloom_agg((k, s), 0.01, 1e6)::bytea) FROM t',
	'SELECT md5(bloom_duplicates_agg(s)::bytea) FROM t',
	'SELECT g, md5(bloom_agg(k)::bytea) FROM t GROUP BY g ORDER BY g',
	'SELECT md5(bloom_union_agg(f)::bytea) FROM parts',
	'SELECT count(*) FROM t WHERE (SELECT f FROM parts WHERE id = 3) @> k',
	'SELECT count(*) FROM t JOIN parts ON id = g WHERE f @> k',

	# All workers but one, or all, get no rows.
	map {
		("SELECT md5(bloom_agg(k)::bytea), md5(bloom_agg(k, 0.001, 99)::bytea),
			md5(bloom_duplicates_agg(g, 0.1)::bytea) FROM t WHERE i <= $_",
			"SELECT md5(bloom_union_agg(f)::bytea) FROM parts WHERE id < $_")
	} 0, 9);

my $jit = 'SET jit = on; SET jit_above_cost = 0; SET jit_inline_above_cost = 0;
	SET jit_optimize_above_cost = 0;';
my @modes = (
	[ 'parallel', force_parallel(4), qr/Gather/ ],
	[ 'workers only', force_parallel(4) . 'SET parallel_leader_participation = off;', qr/Gather/ ],
	[ 'JIT', $jit, qr/JIT:/ ]);
my $has_jit = $node->safe_psql('postgres', "$jit SELECT pg_jit_available()") eq 't';

for my $n (0 .. $#queries)
{
	my $query = $queries[$n];
	my $plain = $node->safe_psql('postgres', force_parallel(0) . $query);

	for my $mode (@modes)
	{
		my ($name, $set, $plan) = @$mode;

	  SKIP:
		{
			skip 'this server has no JIT', 2 if $name eq 'JIT' && !$has_jit;
			like($node->safe_psql('postgres', "$set EXPLAIN $query"),
				$plan, "query $n, $name: plan");
			is($node->safe_psql('postgres', "$set $query"), $plain, "query $n, $name: answer");
		}
	}
}

done_testing();
