# What the TAP tests share.
package BloomTest;

use strict;
use warnings;

use Exporter 'import';
use File::Find;
use PostgreSQL::Test::Cluster;
use Test::More;

our @EXPORT = qw(require_extension start_node force_parallel temp_files peak_growth
  store_filters missing_keys filter_digest store_indexed lost_keys);

# Skips the whole test unless the server has that extension.
sub require_extension
{
	my ($name) = @_;
	chomp(my $share = `pg_config --sharedir`);

	plan skip_all => "the server lacks $name" unless -e "$share/extension/$name.control";
}

# A running server with the extension. Takes lines for postgresql.conf as "conf";
# other options go to init() and, for install_path, to new().
sub start_node
{
	my ($name, %options) = @_;
	my $conf = delete $options{conf} // '';
	my $install_path = delete $options{install_path};
	my $node = PostgreSQL::Test::Cluster->new($name,
		$install_path ? (install_path => $install_path) : ());

	$node->init(%options,
		extra => [ '--encoding=UTF8', '--no-locale', @{ $options{extra} // [] } ]);
	$node->append_conf('postgresql.conf',
		"autovacuum = off\nlog_statement = none\njit = off\n$conf");
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION pg_bloom');
	return $node;
}

# SQL that makes the planner use that many workers wherever it can.
sub force_parallel
{
	my $workers = shift // 2;

	return qq{
		SET parallel_setup_cost = 0;
		SET parallel_tuple_cost = 0;
		SET min_parallel_table_scan_size = 0;
		SET max_parallel_workers_per_gather = $workers;
	};
}

# The temporary files and file sets in all tablespaces, one a line.
sub temp_files
{
	my ($node) = @_;
	my @found;

	find(
		{
			wanted => sub { push @found, $_ if m{/pgsql_tmp/} },
			follow_fast => 1,
			no_chdir => 1
		},
		map { $node->data_dir . "/$_" } qw(base pg_tblspc));
	return join "\n", @found;
}

# Runs SQL in a new session. Returns by how many MiB it raised the peak of the
# backend's resident memory, and its output. Needs Linux, and small shared_buffers.
sub peak_growth
{
	my ($node, $sql) = @_;
	my $peak = q{SELECT substring(pg_read_file('/proc/self/status')
		FROM 'VmHWM:\s*(\d+)');};
	my @lines = split /\n/, $node->safe_psql('postgres', "$peak $sql; $peak");
	my ($before, $after) = (shift @lines, pop @lines);

	return (($after - $before) / 1024, join "\n", @lines);
}

# Each is an expression of i, for i from 1 to the number.
my %stored = (
	bigint => [ 'i::bigint << 32', 200000 ],
	float => [ 'i / 7::float8', 100 ],
	numeric => [ 'i / 7.0', 100 ],
	text => [ q{U&'caf\00E9 ' || i}, 5000 ],
	bytea => [ 'int4send(i)', 100 ],
	uuid => [ 'md5(i::text)::uuid', 100 ],
	date => [ q{date '2000-01-01' + i}, 100 ],
	timestamptz => [ 'to_timestamp(i)', 100 ],
	enum => [ '(enum_range(NULL::mood))[i]', 3 ],
	row => [ q{(i, U&'\00FC' || i, 'calm'::mood, NULL::int)}, 100 ],
	array => [ q{ARRAY[U&'\00DF' || i, NULL]}, 100 ],
	jsonb => [ q{jsonb_build_object(U&'\00E9', -i, 'zz', U&'\00FC')}, 100 ],
	padded => [ q{(i || ' ')::varchar}, 100 ],
	nulls => [ 'nullif(i, 1)', 100 ],
	inet => [ q{inet '10.0.0.0' + i}, 100 ],
	interval => [ q{i * interval '1 hour'}, 100 ]);

# Fills the table "filters": many kinds, and inline, TOASTed, layered and empty ones.
sub store_filters
{
	my ($node) = @_;
	my $sql = q{
		CREATE TYPE mood AS ENUM ('calm', U&'na\00EFve', 'glad');
		CREATE TABLE filters (name text PRIMARY KEY, f bloom);
		INSERT INTO filters VALUES ('empty', bloom_empty()), ('null', NULL);
		INSERT INTO filters
		SELECT 'layered', bloom_add_all(bloom_empty(1e-6, 10), array_agg(i))
		FROM generate_series(1, 20000) i;
	};

	$sql .= "INSERT INTO filters SELECT '$_', bloom_agg($stored{$_}[0])
		FROM generate_series(1, $stored{$_}[1]) i;" for sort keys %stored;
	$node->safe_psql('postgres', $sql);
}

# The names of the filters of store_filters() that lack one of their keys.
sub missing_keys
{
	my ($node, $database) = @_;
	my %keys = (%stored, layered => [ 'i', 20000 ]);

	return $node->safe_psql(
		$database,
		join ' UNION ALL ',
		map {
			"SELECT DISTINCT '$_' FROM generate_series(1, $keys{$_}[1]) i
			WHERE (SELECT f FROM filters WHERE name = '$_') @> ($keys{$_}[0]) IS NOT TRUE"
		} sort keys %keys);
}

# Makes a table with a bloom_filter index for some of those kinds, after store_filters().
# Some rows are there for the build, and some come later.
my @indexed = qw(bigint enum inet jsonb text);

sub store_indexed
{
	my ($node) = @_;
	my $sql = "\\i test/data/index_checks.sql\n";

	for my $name (@indexed)
	{
		my $keys = "SELECT $stored{$name}[0] AS k FROM generate_series(1, $stored{$name}[1]) i";

		$sql .= "CREATE TABLE indexed_$name AS $keys WHERE i % 2 = 0;
			CREATE INDEX ON indexed_$name USING bloom_filter (k) WITH (fpp = 0.0001);
			CREATE INDEX ON indexed_$name (k);
			INSERT INTO indexed_$name $keys WHERE i % 2 = 1;";
	}
	$node->safe_psql('postgres', $sql);
}

# How many keys of those tables their indexes deny.
sub lost_keys
{
	my ($node, $database) = @_;

	return $node->safe_psql($database, 'SELECT ' . join ' + ', map { "lost_keys('indexed_$_')" } @indexed);
}

sub filter_digest
{
	my ($node, $database) = @_;

	return $node->safe_psql($database,
		'SELECT name, md5(f::bytea) FROM filters ORDER BY name');
}

1;
