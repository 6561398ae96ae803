# Stored filters and indexes come through a crash, and streaming and logical replication.
use strict;
use warnings;

use BloomTest;
use Test::More;

my $primary = start_node('primary', allows_streaming => 'logical');
$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;

store_filters($primary);
store_indexed($primary);

# With no key, the subscriber finds a row by comparing its filter.
$primary->safe_psql('postgres',
	'ALTER TABLE filters REPLICA IDENTITY FULL; ALTER TABLE indexed_text REPLICA IDENTITY FULL;
	CREATE PUBLICATION everything FOR TABLE filters, indexed_text');

my $subscriber = start_node('subscriber');
my %binary = (as_text => 'false', as_binary => 'true');
my $source = $primary->connstr . ' dbname=postgres';
for my $name (sort keys %binary)
{
	$subscriber->safe_psql('postgres', "CREATE DATABASE $name");
	$subscriber->safe_psql(
		$name, qq{
		CREATE EXTENSION pg_bloom;
		CREATE TYPE mood AS ENUM ('calm', U&'na\\00EFve', 'glad');
		CREATE TABLE filters (name text, f bloom);
		\\i test/data/index_checks.sql
		CREATE TABLE indexed_text (k text);
		CREATE INDEX ON indexed_text USING bloom_filter (k);
		CREATE INDEX ON indexed_text (k);
		CREATE SUBSCRIPTION $name CONNECTION '$source' PUBLICATION everything
			WITH (binary = $binary{$name})});
	$subscriber->wait_for_subscription_sync($primary, $name, $name);
}

$primary->safe_psql(
	'postgres', q{
	INSERT INTO filters SELECT 'copy of ' || name, f FROM filters;
	UPDATE filters SET f = bloom_add(f, -1) WHERE name IN ('bigint', 'empty', 'null');
	UPDATE filters SET name = 'renamed' WHERE name = 'copy of layered';
	INSERT INTO indexed_text SELECT generate_series(1, 2000);
	UPDATE indexed_text SET k = k || ' changed' WHERE k LIKE '19_';
	DELETE FROM filters WHERE name = 'copy of bigint'});
my $digest = filter_digest($primary, 'postgres');

sub intact
{
	my ($name, $node, $database) = @_;

	is(filter_digest($node, $database), $digest, "$name: the same bytes");
	is(missing_keys($node, $database), '', "$name: every key is found");
	is( $node->safe_psql($database, "SELECT count(*), lost_keys('indexed_text') FROM indexed_text"),
		'7000|0', "$name: also by an index");
}

$primary->wait_for_catchup($_) for 'standby', sort keys %binary;
is( $standby->safe_psql(
		'postgres', q{SELECT (duplicate).name, (kept).name
		FROM bloom_duplicates(NULL::filters, key_sql => $$replace(name, 'copy of ', '')$$,
			order_by => 'name', only_where => $$name LIKE '%uuid'$$)}),
	'uuid|copy of uuid',
	'a standby previews a cleanup');
intact('standby', $standby, 'postgres');
intact($_, $subscriber, $_) for sort keys %binary;
$_->stop for $subscriber, $standby;

my $log_start = -s $primary->logfile;
$primary->stop('immediate');
$primary->start;
ok($primary->log_contains('redo starts', $log_start), 'the primary recovers');
intact('after a crash', $primary, 'postgres');

done_testing();
