# Growth, rates and unions at sizes that are too slow for pg_regress.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $node = start_node('main', conf => 'shared_buffers = 16MB');
my $total = 10_000_000;
my $probes = 1_000_000;

$node->safe_psql(
	'postgres', q{
	CREATE TABLE filters (name text PRIMARY KEY, f bloom);

	CREATE FUNCTION keys(first int, last int) RETURNS int[] LANGUAGE sql
	AS 'SELECT ARRAY(SELECT generate_series(first, last))';

	CREATE FUNCTION hits(f bloom, first int, last int) RETURNS bigint LANGUAGE sql
	AS 'SELECT count(*) FROM (SELECT generate_series(first, last)) s (k) WHERE f @> k';

	CREATE FUNCTION in_batches(f bloom, total int, batch int) RETURNS bloom
	LANGUAGE plpgsql AS $$
	BEGIN
		FOR k IN 1 .. total BY batch LOOP
			f := bloom_add_all(f, keys(k, k + batch - 1));
			ASSERT bloom_fpp(f) <= 2 * (bloom_info(f)).target_fpp;
		END LOOP;
		RETURN f;
	END $$;
});

# Before PostgreSQL 18 each assignment copies the filter; nested calls share a copy.
my $nested = 2500;
my $adds = 'bloom_add(' x $nested . 'f' . join '', map { ", k + $_)" } 0 .. $nested - 1;

$node->safe_psql(
	'postgres', qq{
	CREATE FUNCTION by_key(f bloom, total int) RETURNS bloom LANGUAGE plpgsql AS \$\$
	BEGIN
		FOR k IN 1 .. total BY $nested LOOP
			f := $adds;
		END LOOP;
		RETURN f;
	END \$\$;
});

# Checks a filter of the keys 1 to $total, whose rate may be that many times its fpp.
sub check_filter
{
	my ($name, $expression, $times) = @_;

	$node->safe_psql('postgres', "INSERT INTO filters SELECT '$name', $expression");
	my ($found, $passed, $count, $cardinality, $target, $fpp) = split /\|/,
	  $node->safe_psql(
		'postgres', qq{
		SELECT hits(f, 1, $total), hits(f, -$probes, -1), count, cardinality, target_fpp, fpp
		FROM filters, bloom_info(f::bytea::bloom) WHERE name = '$name'});
	my $expected = $fpp * $probes;
	my $noise = 4 * sqrt($expected) + 1;

	is($found, $total, "$name: every key is found");
	is($count, $total, "$name: every key is counted");
	cmp_ok($fpp, '<=', $times * $target, "$name: bloom_fpp is within the promise");
	cmp_ok($passed, '<=', $times * $target * $probes + $noise, "$name: so is the measure");
	# bloom_fpp takes the layers to be independent, which shows at the highest rates.
	cmp_ok(abs($passed - $expected), '<=', $noise + 0.1 * $fpp * $expected,
		"$name: $passed false positives agree with bloom_fpp, $fpp");
	cmp_ok(abs($cardinality / $total - 1), '<=', 0.02, "$name: cardinality $cardinality");
}

check_filter('key by key', "by_key(bloom_empty(0.01, 1000), $total)", 2);
check_filter("batches at $_", "in_batches(bloom_empty($_, 1000), $total, 100000)", 2)
  for qw(0.25 0.01 1e-6);
check_filter('one batch', "in_batches(bloom_empty(0.01, 1000), $total, $total)", 2);
check_filter("at capacity at $_",
	"bloom_agg(k, $_, $total) FROM (SELECT generate_series(1, $total)) s (k)", 1)
  for qw(0.25 0.001 1e-6);

my (undef, undef, $error) = $node->psql(
	'postgres', q{
	SELECT bloom_count(bloom_add(bloom_empty(0.01, n), 1)
		|| bloom_add(bloom_empty(0.01, n + 1e7), 2))
	FROM generate_series(2e8, 2e8) n});
like($error, qr/would take \d+ bytes, and the limit is 524288000/, 'a union too large');

SKIP:
{
	skip 'needs /proc', 2 unless -r '/proc/self/status';

	# So much work_mem keeps every group's state in memory at once.
	my ($growth, $bytes) = peak_growth(
		$node, q{
		SET work_mem = '16GB';
		SET enable_sort = off;
		SELECT sum((bloom_info(f)).bytes)
		FROM (SELECT bloom_agg(k) FROM (SELECT generate_series(0, 2999999)) s (k)
			GROUP BY k / 3) groups (f)});
	is($bytes, 108e6, 'a million small groups get one block each');
	cmp_ok($growth, '<', 4 * $bytes / 2**20, sprintf('and take %.0f MiB', $growth));
}

done_testing();
