# After any sequence of writes and maintenance, the index has the key of every row that
# a scan of its table finds. SEED and STEPS in the environment give other sequences.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $steps = $ENV{STEPS} // 180;
my $node = start_node('model', conf => "max_prepared_transactions = 2\nwork_mem = 64kB");

srand($ENV{SEED} // 1);
$node->safe_psql('postgres', '\i test/data/index_checks.sql');

sub pick { return $_[ rand @_ ]; }

my $next_key = 0;

# Mostly new keys, in batches that stay on a pending page, fold it, or start a layer.
sub new_keys
{
	my $count = pick(1, 1, 1, 30, 30, 900, 3000, 25000);
	my $first = rand() < 0.2 ? int(rand $next_key) : $next_key;

	$next_key += $count;
	return ($first, $first + $count - 1);
}

sub some_rows { return 'n % ' . pick(7, 50, 1000) . ' = ' . int(rand 7); }

sub random_write
{
	my ($first, $last) = new_keys();
	my $numbers = "generate_series($first, $last) n";
	my $part = int(rand 3);

	return pick(
		"INSERT INTO t SELECT n % 3, nullif('k' || n, 'k5'), n FROM $numbers;",
		"INSERT INTO t_$part SELECT $part, 'k' || n, n FROM $numbers;",
		"COPY t FROM stdin;\n" . join('', map { $_ % 3 . "\tk$_\t$_\n" } $first .. $last) . "\\.\n",
		"UPDATE t SET k = k || '+$first' WHERE " . some_rows() . ';',
		'UPDATE t SET part = (part + 1) % 3 WHERE ' . some_rows() . ';',
		'UPDATE t SET n = n + 1 WHERE ' . some_rows() . ';',
		'DELETE FROM t WHERE ' . some_rows() . ';',
		"MERGE INTO t USING (SELECT 'k' || n AS k, n FROM $numbers) s ON t.k = s.k
			WHEN MATCHED THEN UPDATE SET k = 'merged' || s.n + $first
			WHEN NOT MATCHED THEN INSERT VALUES (s.n % 3, s.k, s.n);",
		"DO \$\$ BEGIN FOR n IN $first .. least($last, $first + 50) LOOP
			BEGIN INSERT INTO t VALUES (n % 3, 'k' || n, 1 / (n % 4));
			EXCEPTION WHEN division_by_zero THEN END; END LOOP; END \$\$;");
}

my $check = "SELECT lost_keys('t');";

sub random_transaction
{
	my ($is_temporary) = @_;
	my $part = int(rand 3);
	my $undone = pick(random_write(), "TRUNCATE t_$part;", 'REINDEX TABLE t_' . $part . ';');

	return 'BEGIN;' . random_write() . 'SAVEPOINT s;' . $undone . random_write() . $check
	  . pick('ROLLBACK TO s;', 'RELEASE s;') . random_write()
	  . pick('COMMIT;', 'COMMIT;', 'ROLLBACK;',
		$is_temporary ? () : "PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p';");
}

sub random_maintenance
{
	my $part = int(rand 3);

	return pick(
		'VACUUM t;', "VACUUM FULL t_$part;", "TRUNCATE t_$part;",
		"CLUSTER t_$part USING t_${part}_k_idx;",
		'REINDEX INDEX t_filter;', 'REINDEX INDEX CONCURRENTLY t_filter;',
		"ALTER TABLE t DETACH PARTITION t_$part;
		INSERT INTO t_$part VALUES ($part, 'detached $next_key', 0);
		" . pick('', "DROP INDEX t_${part}_k_idx1;",
			"DROP INDEX t_${part}_k_idx1; CREATE INDEX CONCURRENTLY ON t_$part USING bloom_filter (k);")
		  . "ALTER TABLE t ATTACH PARTITION t_$part FOR VALUES IN ($part);");
}

for my $persistence ('', 'UNLOGGED', 'TEMP')
{
	my $is_temporary = $persistence eq 'TEMP';
	my $script = 'CREATE ' . ($is_temporary ? 'TEMP' : '')
	  . ' TABLE t (part int, k text, n int) PARTITION BY LIST (part);'
	  . join('', map { "CREATE $persistence TABLE t_$_ PARTITION OF t FOR VALUES IN ($_);" } 0 .. 2)
	  . 'CREATE INDEX ON t (k); CREATE INDEX t_filter ON t USING bloom_filter (k) WITH (fpp = 1e-6);';

	$next_key = 0;
	for (1 .. $steps / 3)
	{
		my $dice = rand;

		$script .= "\n"
		  . ($dice < 0.5 ? random_write() : $dice < 0.75 ? random_transaction($is_temporary) : random_maintenance())
		  . "$check SELECT 'layers', layers FROM bloom_index_info('t_filter');";
	}

	my @lines = split /\n/, $node->safe_psql('postgres', "$script DROP TABLE t");
	my $name = lc($persistence || 'logged');

	is_deeply([ grep { !/^(0|layers.*)$/ } @lines ], [], "$name: no key is lost in " . @lines . ' checks');
	ok((grep { /^layers\|[2-9]/ } @lines), "$name: the index has grown");
}

# A crash empties an unlogged table, and leaves an index that works.
$node->safe_psql(
	'postgres', q{
	CREATE UNLOGGED TABLE emptied AS SELECT generate_series(1, 50000) AS k;
	CREATE INDEX emptied_k ON emptied USING bloom_filter (k);
	CREATE INDEX ON emptied (k);
	CREATE TABLE prepared (LIKE emptied INCLUDING INDEXES);
	BEGIN; INSERT INTO prepared TABLE emptied; PREPARE TRANSACTION 'p'});
$node->stop('immediate');
$node->start;
is( $node->safe_psql(
		'postgres', q{
		SELECT keys FROM bloom_index_info('emptied_k');
		INSERT INTO emptied SELECT generate_series(1, 50000);
		SELECT lost_keys('emptied')}),
	"0\n0", 'an unlogged index starts anew after a crash');
is($node->safe_psql('postgres', "COMMIT PREPARED 'p'; SELECT count(*), lost_keys('prepared') FROM prepared"),
	'50000|0', 'the keys of a prepared transaction come through a crash');

done_testing();
