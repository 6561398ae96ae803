# The index on a table whose partitions pg_partman makes, fills and drops.
use strict;
use warnings;

use BloomTest;
use Test::More;

require_extension('pg_partman');

my $node = start_node('partman', conf => 'client_min_messages = warning');

sub sql { return $node->safe_psql('postgres', shift) }

sql(q{
	CREATE EXTENSION pg_partman;
	\i test/data/index_checks.sql
	CREATE TABLE events (k bigint, day date NOT NULL) PARTITION BY RANGE (day);
	CREATE INDEX events_filter ON events USING bloom_filter (k);
	CREATE INDEX ON events (k)});

# Version 5 of pg_partman has other names for the same thing.
my ($type, $interval) = sql(q{SELECT extversion < '5' FROM pg_extension WHERE extname = 'pg_partman'}) eq 't'
  ? qw(native daily) : ('range', '1 day');
sql(qq{
	SELECT create_parent('public.events', 'day', p_type => '$type', p_interval => '$interval', p_premake => 2);
	INSERT INTO events SELECT n, current_date - 6 + n % 8 FROM generate_series(1, 80000) n});

my $state = q{SELECT count(*), count(DISTINCT tableoid), lost_keys('events') FROM events};
is(sql($state), '80000|5|0', 'older rows start in the default partition');

sql(q{CALL partition_data_proc('public.events', p_wait => 0, p_quiet => true); SELECT run_maintenance()});
is(sql($state), '80000|8|0', 'and keep their keys when they move to new partitions');

sql(q{UPDATE part_config SET retention = '3 days', retention_keep_table = false; SELECT run_maintenance();
	CREATE TABLE batch AS SELECT n * 100::bigint + n % 8 AS k, current_date AS day FROM generate_series(700, 1700) n;
	ANALYZE});
my $new_rows = 'SELECT count(*) FROM batch b WHERE NOT EXISTS (SELECT FROM events e WHERE e.k = b.k)';
cmp_ok(sql('SELECT count(*) FROM events'), '<', 80000, 'old partitions are dropped');
is(sql($new_rows), sql("SET pg_bloom.accelerate = off; $new_rows"), 'a load finds the same new rows');
like(sql("SET max_parallel_workers_per_gather = 0; EXPLAIN ANALYZE $new_rows"), qr/Access: lookup/, 'through the index');

done_testing();
