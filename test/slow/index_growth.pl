# An index keeps its rate at a thousand times its first size, and is built in little memory.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $node = start_node('growth', conf => 'shared_buffers = 4MB');

$node->safe_psql(
	'postgres', q{
	\i test/data/index_checks.sql
	CREATE UNLOGGED TABLE t AS SELECT generate_series(1, 15000) AS k;
	CREATE INDEX t_k ON t USING bloom_filter (k)});

my $last = 15000;
for my $size (map { 15000 * $_ } 2, 5, 14, 30, 100, 200, 500, 1000)
{
	$node->safe_psql('postgres', "INSERT INTO t SELECT generate_series($last + 1, $size)");
	$last = $size;
	is( $node->safe_psql(
			'postgres', "SELECT fpp < 0.002, keys > 0.998 * $size, bytes < 11 * $size + 1e6
			FROM bloom_index_info('t_k')"),
		't|t|t', "$size keys: the rate, the count and the size");
}

# Any btree lets the plan count its candidates.
my $passed = $node->safe_psql(
	'postgres', q{
	CREATE INDEX ON t (k) WHERE k < 0;
	SET pg_bloom.accelerate = always;
	SELECT jsonb_path_query_first(plan_of(
		'SELECT FROM t WHERE k < 0 AND k = ANY (ARRAY(SELECT generate_series(-1000000, -1)))'),
		'strict $.**.Candidates')});
ok($passed > 500 && $passed < 2000, "$passed of a million absent keys pass");

my ($megabytes) = peak_growth($node, "SET maintenance_work_mem = '32MB'; REINDEX INDEX t_k");
cmp_ok($megabytes, '<', 32 + 8, 'a build keeps to maintenance_work_mem');
is($node->safe_psql('postgres', "SELECT layers, fpp < 0.001, keys > 0.999 * $last FROM bloom_index_info('t_k')"),
	'1|t|t', 'and leaves one layer');
is( $node->safe_psql(
		'postgres', q{
		DELETE FROM t WHERE k % 50 <> 0; CREATE INDEX ON t (k); SELECT lost_keys('t')}),
	0, 'which has the keys');

done_testing();
