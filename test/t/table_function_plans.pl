# The table functions' statements get filters and workers, without any preloading.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $node = start_node(
	'plans',
	conf => q{
		session_preload_libraries = 'auto_explain'
		auto_explain.log_nested_statements = on
		auto_explain.log_analyze = on
		auto_explain.log_timing = off
		auto_explain.log_level = notice});

$node->safe_psql(
	'postgres', q{
	CREATE TABLE t AS SELECT n AS id, 'User ' || n - (n % 100 = 0)::int AS name, NULL::json AS doc
	FROM generate_series(1, 300000) n;
	CREATE TABLE staging AS SELECT n::text AS id, 'user ' || n AS name FROM generate_series(299001, 301000) n;
	CREATE TABLE batch AS SELECT * FROM t WHERE id <= 1000;
	ANALYZE});

for my $case (
	[ q{count(*) FROM bloom_duplicates(NULL::t, '{name}')}, 3000 ],
	[ q{bloom_delete_duplicates('t', key_sql => 'lower(trim(name))', only_where => 'id % 2 >= 0')}, 3000 ],
	[ q{bloom_delete_duplicates('t')}, 0 ],
	[ q{bloom_insert_new('t', 'staging', '{id}')}, 1000 ],
	[ q{bloom_insert_new('t', 'staging', key_sql => 'lower(name)')}, 1010 ],
	[ q{bloom_insert_new('t', 'batch')}, 0 ])
{
	my ($call, $count) = @$case;
	my (undef, $output, $plans) = $node->psql('postgres',
		"BEGIN; SET auto_explain.log_min_duration = 0; SET parallel_setup_cost = 100; SELECT $call");

	is($output, $count, $call);
	like($plans, qr/Parallel Custom Scan \(BloomPrune\) on t\b.*?Rows Removed by Bloom Filter: [1-9]/s,
		'workers prune the table');
}

done_testing();
