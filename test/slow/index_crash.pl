# Writers, readers, folds and growth at once, with a process killed at random moments.
# Every committed key is found, on the primary and on a standby during replay.
use strict;
use warnings;

use BloomTest;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes 'sleep';

my $rounds = $ENV{ROUNDS} // 8;
my $primary = start_node(
	'primary',
	allows_streaming => 1,
	conf => q{
		wal_consistency_checking = generic
		restart_after_crash = on
		max_connections = 20
		shared_buffers = 16MB
		wal_keep_size = 4GB
		max_standby_streaming_delay = -1});

srand($ENV{SEED} // 1);

# The low rate makes for small layers, so that the index grows often.
$primary->safe_psql(
	'postgres', q{
	\i test/data/index_checks.sql
	CREATE SEQUENCE keys;
	CREATE TABLE t (k bigint);
	CREATE INDEX ON t (k);
	CREATE INDEX t_k ON t USING bloom_filter (k) WITH (fpp = 1e-9);
	ALTER DATABASE postgres SET pg_bloom.accelerate = always});
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

# A miss ends the client with a division by zero.
my $reader = q{
	WITH newest AS MATERIALIZED (SELECT k FROM t ORDER BY k DESC LIMIT 2000)
	SELECT 1 / (count(*) = 0)::int FROM newest n WHERE NOT EXISTS (SELECT FROM t WHERE t.k = n.k);};
my %scripts = (
	'single@20' => q{INSERT INTO t VALUES (nextval('keys'));},
	'bulk@4' => "\\set n random(1, 2500)\nINSERT INTO t SELECT nextval('keys') FROM generate_series(1, :n);",
	'undone@1' => "BEGIN; INSERT INTO t SELECT nextval('keys') FROM generate_series(1, 300); ROLLBACK;",
	'reader@4' => $reader);
my $settings = '-c enable_nestloop=off -c enable_mergejoin=off';
my $folder = PostgreSQL::Test::Utils::tempdir();

append_to_file("$folder/" . s/@.*//r, $scripts{$_}) for keys %scripts;
$primary->safe_psql('postgres', "INSERT INTO t SELECT nextval('keys') FROM generate_series(1, 3000)");
like($primary->safe_psql('postgres', "SET enable_nestloop = off; SET enable_mergejoin = off; EXPLAIN ANALYZE $reader"),
	qr/Access: lookup/, 'the readers rest on the index');

sub start_clients
{
	my ($node, $output, $options, @names) = @_;
	local @ENV{qw(PGOPTIONS PGAPPNAME)} = ($settings, 'pgbench');

	return IPC::Run::start(
		[ 'pgbench', '-n', @$options, (map { "-f$folder/$_" } @names), $node->connstr('postgres') ],
		'>&', $output);
}

for my $round (1 .. $rounds)
{
	my ($on_primary, $on_standby) = ('', '');
	my $writers = start_clients($primary, \$on_primary, [qw(-c4 -T60 -R300)], sort keys %scripts);
	my $readers = start_clients($standby, \$on_standby, [qw(-c1 -T2)], 'reader');

	sleep rand 1;
	$primary->safe_psql('postgres', 'CHECKPOINT') if rand() < 0.5;
	sleep 0.5 + rand 1;
	my $victim = $primary->safe_psql('postgres',
		"SELECT pid FROM pg_stat_activity WHERE application_name = 'pgbench' ORDER BY state LIMIT 1");
	kill 'KILL', $victim or die "could not kill '$victim': $on_primary";
	$writers->finish;
	ok($readers->finish, "round $round: no reader on the standby misses a key") or diag $on_standby;
	unlike($on_primary, qr/ERROR/, "round $round: nor one on the primary");

	$primary->poll_query_until('postgres', 'SELECT NOT pg_is_in_recovery()') or die 'no recovery';
	is($primary->safe_psql('postgres', "SELECT lost_keys('t')"), 0, "round $round: all keys are found");
}

my $figures = q{SELECT count(*), lost_keys('t'), (SELECT i FROM bloom_index_info('t_k') i) FROM t};
my $wanted = $primary->safe_psql('postgres', $figures);

note $wanted;
$primary->wait_for_catchup($standby);
is($standby->safe_psql('postgres', $figures), $wanted, 'the standby has the same index');
is($primary->safe_psql('postgres', "SELECT layers > 2 AND fpp < 2e-9 FROM bloom_index_info('t_k')"),
	't', 'it has grown within its rate');

done_testing();
