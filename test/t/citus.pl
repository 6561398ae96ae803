# Runs docs/citus.md and the other features on a Citus coordinator with two workers.
use strict;
use warnings;

use BloomTest;
use ManualPage;
use Test::More;

require_extension('citus');

my ($coordinator, @workers) = map {
	my $node = PostgreSQL::Test::Cluster->new($_);

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
	$node->append_conf(
		'postgresql.conf', q{
		shared_preload_libraries = citus
		citus.enable_statistics_collection = off
		citus.shard_count = 4
		max_prepared_transactions = 20
		autovacuum = off});
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION citus');
	$node;
} qw(coordinator east west);

sub sql { return $coordinator->safe_psql('postgres', shift) }
sub sorted { return join "\n", sort split /\n/, sql(shift) }
sub error_of { return ($coordinator->psql('postgres', "\\set VERBOSITY verbose\n$_[0]"))[2] }
sub on_plain_table { return $_[0] =~ s/\bevents\b/plain_events/gr }

my $page = ManualPage->new('citus', 'sql');
my $loaded = q{LOAD 'pg_bloom';};

sql(sprintf "SELECT citus_set_coordinator_host('%s', %d)", $coordinator->host, $coordinator->port);
sql(sprintf "SELECT citus_add_node('%s', %d)", $_->host, $_->port) for @workers;
sql($page->take('create_distributed_table') . q{
	CREATE EXTENSION citext;
	CREATE TYPE mood AS ENUM ('a', 'b', 'c');
	INSERT INTO events SELECT n % 101, nullif(n - (n % 100 = 0)::int, 7), 'S' || n % 2 || ' '
	FROM generate_series(1, 60000) n;
	INSERT INTO batch SELECT n, nullif(n * 101, 101), 'S1 ' FROM generate_series(1, 1000) n;
	CREATE TABLE plain_events AS TABLE events;
	ANALYZE});

for my $call (
	'bloom_agg(id)', 'bloom_agg(id, 0.001)', 'bloom_agg(id, 0.001, 1e5)', 'bloom_agg((id, source))',
	'bloom_agg(source::varchar)', 'bloom_agg(source::bpchar)', 'bloom_agg(source::citext)', 'bloom_agg(ARRAY[id])',
	'bloom_agg(id) FILTER (WHERE id < 0)', 'bloom_agg(DISTINCT id)', 'bloom_agg(id ORDER BY tenant)',
	'bloom_duplicates_agg(id)', 'bloom_duplicates_agg((id / 2, source), 0.01, 10)',
	'bloom_union_agg(bloom_add(bloom_empty(0.01, 200), tenant))')
{
	my $query = "SELECT md5(${call}::text) FROM events";

	is(sql($query), sql(on_plain_table($query)), "$call: the bytes of a plain table's filter");
}
is( sql(q{SELECT bloom_contains_each(bloom_agg((CASE id % 2 WHEN 0 THEN 'a' ELSE 'c' END)::mood), '{a,b,c}'::mood[])
	FROM events}), '{t,f,t}', 'an enum, whose OIDs differ between the nodes');
like(sql("$loaded EXPLAIN VERBOSE SELECT bloom_agg(id) FROM events"),
	qr/Query: SELECT worker_\w*partial_agg/, 'the workers aggregate');

my $grouped = 'SELECT source, md5(bloom_agg(id)::text) FROM events GROUP BY source HAVING count(*) > 1';
like(error_of($grouped), qr/55000.*Run the statement again/s, 'a first statement that is too late says what to do');
is(sorted("$loaded $grouped"), sorted(on_plain_table($grouped)), 'and works once the library is loaded');
like(error_of(q{SELECT bloom_agg_hashed(int8send(id)) FROM events}), qr/22P03/, 'other bytes are no hashed key');

my $repeats = $page->take('bloom_duplicates_agg');
my $plain_repeats = 'SELECT id, count(*) FROM events GROUP BY id HAVING count(*) > 1';
is(sorted($repeats), sorted(on_plain_table($plain_repeats)), 'repeats: exact');
is(scalar split(/\n/, sql($repeats)), 600, 'repeats: there are some');
like(sql("$loaded EXPLAIN VERBOSE $repeats"), qr/Query: SELECT .*count.*bloom_contains/, 'repeats: the workers probe');

my $new_rows = $page->take('MATERIALIZED');
my $wanted = sorted('SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM plain_events e WHERE e.id = b.id)');
is(sorted($new_rows), $wanted, 'new rows: exact');
is(scalar split(/\n/, $wanted), 412, 'new rows: there are new and known ones');
is(sql('BEGIN;' . $new_rows =~ s/^SELECT \*/INSERT INTO events $&/mr . 'SELECT count(*) FROM events; ROLLBACK'),
	60412, 'new rows: loaded');
is($page->unused, 0, 'every block of the page ran');

like(error_of("SELECT $_"), qr/42809: "events" is not a local table/, "$_ is refused")
  for "bloom_delete_duplicates('events')", "bloom_duplicates(NULL::events)", "bloom_insert_new('events', 'batch')";
is(sql(q{CREATE TEMP TABLE copy (LIKE events); SELECT bloom_insert_new('copy', 'events', '{id}')}),
	59400, 'a load reads a distributed source');

# The rules, on all nodes.
sql(q{
	CREATE TABLE arrivals (LIKE events);
	SELECT create_distributed_table('arrivals', 'tenant');
	INSERT INTO arrivals SELECT coalesce(id % 101, 0), id, source FROM batch;
	CREATE INDEX ON events USING bloom_filter (id);
	CREATE INDEX ON events (id)});
my $colocated = 'SELECT id FROM arrivals a WHERE NOT EXISTS (SELECT FROM events e WHERE (e.tenant, e.id) = (a.tenant, a.id))';
my @statements = (
	$colocated, $plain_repeats,
	'SELECT tenant, id / 2 FROM events GROUP BY 1, 2 HAVING count(*) > 1',
	'SELECT count(DISTINCT id) FROM events',
	'SELECT id FROM arrivals WHERE id NOT IN (SELECT id FROM events WHERE id IS NOT NULL)',
	'SELECT id FROM batch EXCEPT SELECT id FROM events',
	'SELECT * FROM events WHERE id IN (-1, 55, 99)',
	'BEGIN; DELETE FROM events e USING arrivals a WHERE (e.tenant, e.id) = (a.tenant, a.id) RETURNING e.id; ROLLBACK');

sub set_everywhere
{
	$_->safe_psql('postgres', "$loaded ALTER SYSTEM SET session_preload_libraries = pg_bloom;
		ALTER SYSTEM SET pg_bloom.accelerate = $_[0]; SELECT pg_reload_conf()")
	  for $coordinator, @workers;
	$_->poll_query_until('postgres', 'SHOW pg_bloom.accelerate', $_[0]) or die for $coordinator, @workers;
}

set_everywhere('off');
my @results = map { sorted($_) } @statements;
set_everywhere('always');
is(sorted($statements[$_]), $results[$_], $statements[$_]) for 0 .. $#statements;
like(sql("EXPLAIN ANALYZE $colocated"), qr/Access: lookup/, 'a worker uses its index');

done_testing();
