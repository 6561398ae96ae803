# Memory stays bounded in large queries, and comes back after failed ones.
use strict;
use warnings;

use BloomTest;
use Test::More;

plan skip_all => 'needs /proc' unless -r '/proc/self/status';

my $node = start_node('main',
	conf => "shared_buffers = 2MB\nwork_mem = 4MB\nmax_parallel_workers_per_gather = 0");

$node->safe_psql(
	'postgres', q{
	CREATE UNLOGGED TABLE filters AS
	SELECT id, bloom_add(bloom_empty(0.01, 12000), id) AS f
	FROM generate_series(1, 10000) id;
	CREATE UNLOGGED TABLE t AS SELECT generate_series(1, 4000000) AS i;
	ANALYZE});

# Bounds are in MiB, and include about 6 for code and buffers.
sub bounded
{
	my ($name, $bound, $sql, $answer) = @_;
	my ($growth, $output) = peak_growth($node, $sql);

	note "$name: $growth MiB";
	is($output, $answer, "$name: answer");
	cmp_ok($growth, '<', $bound, "$name: memory");
}

bounded('a union of 150 MiB of filters', 12,
	'SELECT bloom_count(bloom_union_agg(f)) FROM filters', 10000);

my $join = 'SELECT count(*) FROM filters, generate_series(0, 2) n WHERE f @> (id + n * 0)';
bounded('10,000 filters in a join', 24, "SET pg_bloom.cache_size = '8MB'; $join", 30000);
cmp_ok((peak_growth($node, $join))[0], '>', 100, 'a larger cache is seen to hold them');

# The hashes take 150 MiB and the result 25. Write buffers take up to 16.
my $rows = '(SELECT generate_series(1, 20000000) AS i) s';
bounded('bloom_agg', 56, "SELECT bloom_count(bloom_agg(i)) FROM $rows", 20000000);
bounded('bloom_duplicates_agg', 48,
	"SELECT bloom_count(bloom_duplicates_agg(i)) FROM $rows", 0);

# The same from a table, which BloomBuild reads.  Here the hashes take 30 MiB.
for my $workers (0, 2)
{
	my $set = force_parallel($workers);

	bounded("$_->[0] of a table, $workers workers",
		32, "$set SELECT bloom_count($_->[0]) FROM t", $_->[1])
	  for [ 'bloom_agg(i)', 4000000 ], [ 'bloom_agg(i, 0.01, 4e6)', 4000000 ],
	  [ 'bloom_duplicates_agg(i)', 0 ];
}

# The shared filter takes 23 MiB, and must not exist twice while the leader copies it.
bounded('bloom_agg with workers', 44,
	force_parallel(1) . 'SELECT bloom_count(bloom_agg(i, 1e-9)) FROM t', 4000000);

my $groups = 'SET enable_sort = off; SELECT sum(bloom_count(f)) FROM
	(SELECT %s(i) AS f FROM t GROUP BY i %% %d) s';
bounded("bloom_agg in $_ groups", 48, sprintf($groups, 'bloom_agg', $_), 4000000)
  for 50, 1000, 20000, 1000000;
bounded("bloom_duplicates_agg in $_ groups",
	64, sprintf($groups, 'bloom_duplicates_agg', $_), 0)
  for 50, 1000;

for my $workers (0, 2)
{
	bounded(
		"300 failures with $workers workers", 16, force_parallel($workers) . q{
		SET work_mem = '64kB';
		DO $$
		BEGIN
			FOR n IN 1 .. 300 LOOP
				BEGIN
					PERFORM bloom_agg(i), bloom_agg(i, 0.01, 1e6), bloom_duplicates_agg(i)
					FROM t WHERE 1 / (i % 20000) >= 0;
					ASSERT false;
				EXCEPTION WHEN division_by_zero THEN
				END;
			END LOOP;
		END $$;
		SELECT count(*) FROM pg_ls_dir('base/pgsql_tmp', true, false)}, 0);
}

done_testing();
