# The rules, the index and the functions on a hypertable, before and after compression.
use strict;
use warnings;

use BloomTest;
use Test::More;

require_extension('timescaledb');

my $node = start_node(
	'timescaledb', conf => q{
	shared_preload_libraries = timescaledb
	timescaledb.telemetry_level = off
	timescaledb.max_background_workers = 0
	timescaledb.max_tuples_decompressed_per_dml_transaction = 0
	client_min_messages = error});

sub sql { return $node->safe_psql('postgres', shift) }

sql(q{
	CREATE EXTENSION timescaledb;
	\i test/data/compare.sql
	\i test/data/index_checks.sql
	CREATE TABLE t (k bigint, at timestamptz NOT NULL, g int);
	SELECT create_hypertable('t', 'at', chunk_time_interval => interval '10 days');
	CREATE INDEX ON t (k);
	CREATE INDEX ON t USING bloom_filter (k);
	INSERT INTO t SELECT 2 * (n - (n % 100 = 0)::int), timestamptz '2020-01-01' + n * interval '1 minute', n % 3
	FROM generate_series(1, 60000) n;
	CREATE TABLE s AS SELECT n * 799::bigint AS k, timestamptz '2020-06-01' AS at, 0 AS g FROM generate_series(1, 200) n;
	CREATE TABLE plain_t AS TABLE t;
	ANALYZE});

my $new_rows = 'SELECT * FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k)';
my @readers = (
	$new_rows, "INSERT INTO t $new_rows",
	'SELECT * FROM s WHERE NOT EXISTS (SELECT FROM t WHERE t.k = s.k AND t.at < now())',
	'SELECT * FROM s WHERE k NOT IN (SELECT k FROM t)',
	'SELECT k FROM s EXCEPT SELECT k FROM t',
	'SELECT k FROM t GROUP BY k HAVING count(*) > 1',
	'SELECT count(DISTINCT k) FROM t',
	'SELECT * FROM t WHERE k = 2000 ORDER BY at DESC');
my @writers = (
	'DELETE FROM t USING s WHERE t.k = s.k',
	'UPDATE t SET g = 9 FROM s WHERE t.k = s.k',
	'DELETE FROM t WHERE k = 2000');

sub same_as_plain
{
	my ($stage, $statement) = @_;
	my $plain = $statement =~ s/\bt\b/plain_t/gr;

	is(sql("BEGIN; $statement; ROLLBACK"), sql("BEGIN; $plain; ROLLBACK"), "$stage: $statement");
}

sub check_all
{
	my ($stage) = @_;

	# The order of the two extensions' hooks follows the order of loading.
	for my $preloaded ('', 'pg_bloom')
	{
		local $ENV{PGOPTIONS} = "-c session_preload_libraries=$preloaded";

		unlike(sql("LOAD 'pg_bloom'; SELECT compare('$_')"), qr/^(WRONG|error|only)/, "$stage: $_")
		  for @readers, @writers;
		is(sql("LOAD 'pg_bloom'; SELECT compare('INSERT INTO t $new_rows')"), 'indexed', "$stage: a load uses the index");
	}
	same_as_plain($stage, $_)
	  for 'SELECT md5(bloom_agg(k)::text), md5(bloom_duplicates_agg((k, 1))::text) FROM t WHERE at < now()',
	  'SELECT count(*) FROM t WHERE bloom_contains((SELECT bloom_agg(k) FROM s), k)',
	  'DELETE FROM t WHERE bloom_contains((SELECT bloom_agg(k) FROM s), k); SELECT count(*) FROM t',
	  q{SELECT bloom_insert_new('t', 's', '{k}'); SELECT count(*) FROM t};
}

my $cleanup = q{SELECT bloom_delete_duplicates('t', '{k}', keep_lowest => 'at'); SELECT count(*), sum(g) FROM t};

check_all('uncompressed');
same_as_plain('uncompressed', $cleanup);

# One of the compressed chunks gets enough new rows for a scan of ours.
sql(q{
	ALTER TABLE t SET (timescaledb.compress, timescaledb.compress_segmentby = 'g');
	SELECT compress_chunk(c) FROM (SELECT show_chunks('t') c LIMIT 3) chunks;
	WITH late AS (INSERT INTO plain_t SELECT 2 * n + 1, '2020-01-12', 1 FROM generate_series(1, 9000) n RETURNING *)
	SELECT * INTO late FROM late;
	INSERT INTO t TABLE late;
	ANALYZE});
check_all('compressed');
like(($node->psql('postgres', $cleanup))[2], qr/ERROR.*compress/, 'compressed: a cleanup fails');

sql(q{SELECT decompress_chunk(c, if_compressed => true) FROM show_chunks('t') c});
is(sql("SELECT count(*), lost_keys('t') FROM t"), '69000|0', 'decompressed rows are in the index');

done_testing();
