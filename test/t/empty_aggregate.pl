# An aggregate over no rows finds its fpp and capacity in the plan.  Where it
# cannot, as below some nodes of other extensions, it takes the defaults.
# This is about the server's Agg node, so BloomBuild is turned off.
use strict;
use warnings;

use BloomTest;
use Cwd 'abs_path';
use PostgreSQL::Test::Utils;
use Test::More;

my $build = abs_path(PostgreSQL::Test::Utils::tempdir());
my $source = abs_path('test/modules/pass_through');

system_or_bail('make', '-s', '-C', $build, '-f', "$source/Makefile", "VPATH=$source",
	$ENV{CC} ? "CC=$ENV{CC}" : ());

my $node = start_node('main', conf => 'pg_bloom.enable_scan = off');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 5000) AS k;
	CREATE TABLE parted (k int) PARTITION BY HASH (k);
	CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO parted TABLE t;
	ANALYZE;

	CREATE AGGREGATE renamed(int, float8, float8) (
		STYPE = internal, SFUNC = bloom_agg_transfn, FINALFUNC = bloom_agg_finalfn);
	CREATE AGGREGATE options_first(float8, float8, float8, int) (
		STYPE = internal, SFUNC = bloom_agg_fields_transfn, FINALFUNC = bloom_agg_finalfn);
	CREATE AGGREGATE of_text(text, text) (
		STYPE = internal, SFUNC = string_agg_transfn, FINALFUNC = bloom_agg_finalfn);
	CREATE AGGREGATE of_floats(float8, float8) (
		STYPE = internal, SFUNC = json_object_agg_transfn, FINALFUNC = bloom_agg_finalfn);
	CREATE AGGREGATE moving(int) (
		STYPE = bloom, SFUNC = bloom_add, MSTYPE = internal, MSFUNC = bloom_agg_transfn,
		MINVFUNC = bloom_agg_transfn, MFINALFUNC = bloom_agg_finalfn)});

my $asked = 'bloom_empty(0.001, 1e5)';
my $default = 'bloom_empty()';

# Checks that the query's plan matches the pattern, and that it gives the filter.
sub gives
{
	my ($name, $setup, $query, $plan, $filter) = @_;

	like($node->safe_psql('postgres', "$setup EXPLAIN $query"), $plan, "$name: plan");
	ok( $node->safe_psql('postgres', "$setup $query") eq
		  $node->safe_psql('postgres', "SELECT $filter"),
		"$name: filter");
}

for my $case (
	[ 'aggregates', $asked ],
	[ 'input', $asked ],
	[ 'other aggregates', $default ],
	[ 'missing input', $default ],
	[ 'nulls', $default ])
{
	my ($columns, $filter) = @$case;
	my $setup = force_parallel() . qq{
		SET cpu_operator_cost = 1;
		LOAD '$build/pass_through';
		SET pass_through.columns = '$columns';};
	my $plan = qr/Finalize Aggregate.*\n.*PassThrough/;

	gives("custom node of $columns, key $_",
		$setup, "SELECT bloom_agg($_, 0.001, 1e5) FROM t WHERE k + 0 < 0", $plan, $filter)
	  for 'k', '(k, k)';
	gives("custom node of $columns, with rows",
		$setup, 'SELECT bloom_agg(k, 0.001, 1e5) FROM t WHERE k + 0 < 2',
		$plan, "bloom_add($asked, 1)");
}

gives(
	'partial aggregates of partitions',
	'SET enable_partitionwise_aggregate = on;',
	'SELECT bloom_agg(k, 0.001, 1e5) FROM parted WHERE k + 0 < 0',
	qr/Finalize Aggregate.*\n.*Append/, $asked);
gives(
	'partial aggregates below BloomFiles',
	'SET enable_partitionwise_aggregate = on;',
	'SELECT bloom_agg(k, 0.001) FROM parted WHERE k + 0 < 0',
	qr/Finalize Aggregate.*\n.*BloomFiles/, 'bloom_empty(0.001)');
gives(
	'a subquery', '',
	'SELECT bloom_agg(k, fpp, capacity) FROM (
		SELECT k, 0.001::float8 AS fpp, 1e5::float8 AS capacity FROM t OFFSET 0) s
	WHERE k < 0',
	qr/Subquery Scan/, $asked);
gives(
	'branches that differ', '',
	'SELECT bloom_agg(k, fpp) FROM (
		SELECT k, 0.1::float8 AS fpp FROM parted_0 UNION ALL SELECT k, 0.2 FROM parted_1) s
	WHERE k < 0',
	qr/Append/, $default);

# Aggregates that others have built on our functions.
gives($_->[0], '', "SELECT $_->[0] FROM t WHERE k < 0", qr/Aggregate/, $_->[1])
  for [ 'renamed(k, 0.001, 1e5)', $asked ],
  [ 'options_first(0.001, 1e5, NULL, k)', $asked ],
  [ q{of_text('a', 'b')}, $default ],
  [ 'of_floats(k, 7)', $default ];
gives(
	'a moving aggregate', '',
	'SELECT moving(k) OVER (ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING) FROM t LIMIT 1',
	qr/WindowAgg/, $default);

done_testing();
