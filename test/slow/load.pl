# Eight clients that add to and probe one stored filter lose no key.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $seconds = $ENV{BLOOM_LOAD_SECONDS} // 60;
my $node = start_node('main', conf => "autovacuum = on\nautovacuum_naptime = 1");

$node->safe_psql(
	'postgres', q{
	CREATE TABLE filter AS SELECT bloom_empty() AS f;
	CREATE TABLE added (k bigint PRIMARY KEY)});

# A miss ends the client with a division by zero.
$node->pgbench(
	"--no-vacuum --client=8 --time=$seconds --protocol=prepared",
	0, [qr{processed: [1-9]}], [qr{^$}], 'clients add and probe',
	{
		bloom_add => q{
			BEGIN;
			UPDATE filter SET f = bloom_add(f, txid_current());
			INSERT INTO added VALUES (txid_current());
			SELECT 1 / (f @> txid_current())::int FROM filter;
			COMMIT;},
		bloom_add_all => q{
			WITH batch AS (
				INSERT INTO added SELECT -(txid_current() * 20 + generate_series(0, 19))
				RETURNING k)
			UPDATE filter SET f = bloom_add_all(f, ARRAY(TABLE batch));},
		bloom_probe => q{
			SELECT count(1 / ((SELECT f FROM filter) @> k)::int)
			FROM (SELECT k FROM added ORDER BY k LIMIT 100) newest;}
	});

my ($keys, $missing, $count, $layers) = split /\|/, $node->safe_psql(
	'postgres', q{
	SELECT count(*), count(*) FILTER (WHERE NOT f @> k),
		min(bloom_count(f)), (SELECT (bloom_info(f)).layers FROM filter)
	FROM added, filter});
note "$keys keys in $layers layers";
is($missing, 0, 'every key is found');
is($count, $keys, 'every add is counted');

done_testing();
