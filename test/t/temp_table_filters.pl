# Parallel workers can use a filter that is stored in a temporary table.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $node = start_node('main', conf => 'shared_buffers = 4MB');

$node->safe_psql(
	'postgres', q{
	CREATE TABLE t WITH (parallel_workers = 2) AS SELECT generate_series(1, 5000) AS k;
	CREATE DOMAIN checked AS bloom CHECK (VALUE IS NOT NULL);
	CREATE TABLE filters AS
	SELECT id, f, f::checked AS in_domain, f::bytea AS bytes
	FROM generate_series(1, 3) id,
	LATERAL (SELECT bloom_agg(k, 1e-6, 500000) AS f FROM t WHERE k <= 10 * id) s;
	ANALYZE;

	CREATE FUNCTION by_variable() RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE
		v bloom := (SELECT f FROM staged WHERE id = 1);
		lowest int := 0;
	BEGIN
		RETURN (SELECT count(*) FROM t WHERE coalesce(v, NULL) @> k AND k > lowest);
	END $$;

	CREATE FUNCTION by_field() RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE
		r record;
	BEGIN
		SELECT * INTO r FROM staged WHERE id = 1;
		RETURN (SELECT count(*) FROM t WHERE r.f @> ANY (ARRAY[k]));
	END $$;

	CREATE FUNCTION by_argument(f bloom) RETURNS bigint LANGUAGE plpgsql AS $$
	DECLARE
		hits bigint;
	BEGIN
		EXECUTE 'SELECT count(*) FROM t WHERE $1 @> ANY (ARRAY[k])' INTO hits USING f;
		RETURN hits;
	END $$});

# Copying a table does not load the library, so each test's statement is the first
# to.  Only workers scan, and auto_explain tells whether there were any.
my $setup = force_parallel() . q{
	CREATE TEMP TABLE staged AS TABLE filters;
	CREATE TEMP VIEW first AS SELECT f FROM staged WHERE id = 1;
	SET parallel_leader_participation = off;
	SET plan_cache_mode = force_generic_plan;
	SET enable_material = off;
	LOAD 'auto_explain';
	SET auto_explain.log_min_duration = 0;
	SET auto_explain.log_analyze = on;
	SET auto_explain.log_timing = off;
	SET auto_explain.log_nested_statements = on;
	SET auto_explain.log_level = notice;
};

sub in_workers
{
	my ($name, $sql, $expected, $plan) = @_;
	my (undef, $output, $messages) = $node->psql('postgres', "$setup $sql");

	is($output, $expected, "$name: answer") or diag $messages;
	like($messages, qr/Workers Launched: [12]/, "$name: workers");
	like($messages, $plan, "$name: plan") if $plan;
}

is( $node->safe_psql(
		'postgres',
		"$setup SELECT count(*) FROM pg_settings WHERE name LIKE 'pg_bloom.%'"),
	0,
	'the setup does not load the library');

my $f = '(SELECT f FROM staged WHERE id = 1)';

in_workers($_, "SELECT count(*) FROM t WHERE $_", 10)
  for "$f @> k",
  "bloom_contains(coalesce($f, bloom_empty()), k)",
  "CASE WHEN k > 0 THEN $f END @> k",
  "$f @> ANY (ARRAY[k])",
  "(bloom_contains_each($f, ARRAY[k]))[1]",
  "k <= bloom_count($f)",
  '(SELECT in_domain FROM staged WHERE id = 1) @> k',
  'CASE WHEN k <= 12 THEN (SELECT bytes FROM staged WHERE id = 1)::bloom @> k END',
  '(TABLE first) @> k';

in_workers('a CTE',
	'WITH c AS MATERIALIZED (TABLE first) SELECT count(*) FROM t WHERE (TABLE c) @> k', 10);
in_workers('a Gather in a subquery',
	"SELECT (SELECT count(*) FROM t WHERE $f @> k)", 10);
in_workers(
	'a Gather Merge',
	"SELECT k FROM t WHERE $f @> ANY (ARRAY[k]) OR k > 4000 ORDER BY k LIMIT 2 OFFSET 9",
	"10\n4001", qr/Gather Merge/);
in_workers(
	'a prepared statement',
	'PREPARE q (int) AS
		SELECT count(*) FROM t WHERE (SELECT f FROM staged WHERE id = $1) @> ANY (ARRAY[k]);
	EXECUTE q(1); EXECUTE q(2)',
	"10\n20");

for my $mode (qw(force_generic_plan force_custom_plan))
{
	in_workers("$_, $mode", "SET plan_cache_mode = $mode; SELECT $_", 10)
	  for 'by_variable()', 'by_field()', "by_argument($f)";
}

in_workers(
	'a rescan with the same filter',
	"SELECT n FROM (VALUES (1), (2), (3)) v (i)
	LEFT JOIN (SELECT count(*) FROM t WHERE $f @> k) s (n) ON true",
	"10\n10\n10", qr/Gather .* loops=3/);

sub rescans
{
	my ($times) = @_;

	return "SELECT sum((SELECT count(*) FROM t
		WHERE (SELECT f FROM staged WHERE id = 1 + i % 3) @> k))
	FROM generate_series(1, $times) i";
}

in_workers('a rescan with another filter', rescans(3), 60, qr/Gather .* loops=3/);

SKIP:
{
	skip 'needs /proc', 2 unless -e '/proc/self/status';
	my ($growth, $output) = peak_growth($node, $setup . rescans(45));

	is($output, 900, 'many rescans: answer');
	cmp_ok($growth, '<', 50, 'many rescans: the old filters, 3 MiB each, are freed');
}

in_workers('an unrelated temporary table',
	'SELECT count(*) FROM t WHERE (SELECT f FROM filters WHERE id = 2) @> k', 20);
in_workers(
	'an unrelated temporary table, and a parameter',
	'PREPARE q (bloom) AS SELECT count(*) FROM t WHERE $1 @> k;
	EXECUTE q(bloom_add(NULL, 1))', 1);

done_testing();
