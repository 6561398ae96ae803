# Exchanges filters with DuckDB, and runs docs/parquet.md.
#
# PARQUET_TESTING names a folder with the data files of apache/parquet-testing.
# Without it, the tests of those files are skipped.
use strict;
use warnings;

use BloomTest;
use IPC::Run;
use ManualPage;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('parquet');
my $folder = $node->basedir;

sub sql { return $node->safe_psql('postgres', shift) }
sub literal { return "'\\x" . unpack('H*', shift) . "'::bytea" }
sub bytes_of { return pack 'H*', substr(sql(shift), 2) }

sub duckdb
{
	my $query = shift;
	IPC::Run::run([qw(duckdb -bail -list -noheader)], \$query, \my $output)
	  or die "duckdb failed on $query";
	chomp $output;
	return $output;
}

# Makes a one-column file, and returns its filter's offset and length.
sub write_file
{
	my ($path, $key, $rows) = @_;

	# DuckDB writes filters only for columns that repeat enough for a dictionary.
	return split /\|/, duckdb(
		qq{COPY (SELECT $key AS k FROM range($rows) keys (i), range(20)) TO '$path';
		   SELECT bloom_filter_offset, bloom_filter_length FROM parquet_metadata('$path')});
}

sub overwrite
{
	my ($path, $offset, $bytes) = @_;
	open my $file, '+<:raw', $path or die "$path: $!";
	seek $file, $offset, 0;
	print $file $bytes;
	close $file or die "$path: $!";
}

# Thrift's encoding of a number that is not negative.
sub varint
{
	my ($rest, $bytes) = (2 * shift, '');
	for (; $rest >= 128; $rest >>= 7) { $bytes .= chr($rest & 127 | 128) }
	return $bytes . chr $rest;
}

# Puts a filter of about the same size in the place of the file's own.
sub replace_filter
{
	my ($path, $offset, $length, $filter) = @_;
	my $i32_field = "\x15";
	my $place = varint($offset) . $i32_field;
	my ($old, $new) = map { $place . varint($_) } $length, length $filter;
	my $at = rindex slurp_file($path), $old;

	die "the filter does not fit"
	  if $at < 0 || length $filter > $length || length $old != length $new;
	overwrite($path, $offset, $filter);
	overwrite($path, $at, $new);
}

# An empty filter with a bitset of this many bytes.
sub empty_filter
{
	my ($bytes, $type) = @_;
	my $header = "\x15" . varint($bytes) . "\x1c\x1c\0\0" x 3 . "\0";
	return 'bloom_from_parquet(' . literal($header . "\0" x $bytes) . ", '$type')";
}

# The key type, the key of row i, and DuckDB's form of it where that differs.
my @columns = (
	[ 'smallint', 'int32', '(i * 7 - 3000)::smallint' ],
	[ 'int32', 'int32', '(i * 700001 - 1000000000)::integer' ],
	[ 'uint32', 'int32', 'i * 1000003 + 1600000000', '(i * 1000003 + 1600000000)::uinteger' ],
	[ 'int64', 'int64', '(i - 500) * 10000000019' ],
	[ 'uuid', 'uuid', 'md5(i::text)::uuid' ],
	[ 'long string', 'string', 'repeat(md5(i::text), (i % 9)::integer) || chr(233) || i' ],
	[ 'binary', 'binary', "decode(md5(i::text), 'hex')", 'unhex(md5(i::text))' ]);

for my $column (@columns)
{
	my ($name, $type, $key, $duckdb_key) = @$column;
	my $path = "$folder/column.parquet";
	my ($offset, $length) = write_file($path, $duckdb_key // $key, 1000);
	my $theirs = "pg_read_binary_file('$path', $offset, $length)";
	my $rows = 'generate_series(0::bigint, 999) i';

	is( sql(qq{
			SELECT count(*) FILTER (WHERE i < 1000), count(*) FILTER (WHERE i >= 1000) < 10
			FROM generate_series(0::bigint, 1999) i, bloom_from_parquet($theirs, '$type') f
			WHERE f @> ($key)}),
		'1000|t',
		"$name: we find DuckDB's keys, and few others");

	my $empty = empty_filter($length - 16, $type);
	is( sql("SELECT bloom_to_parquet(bloom_add_all($empty, array_agg($key))) = $theirs FROM $rows"),
		't', "$name: we write the same bytes");

	# Even on its own filters, DuckDB 1.5.1 passes absent UUIDs and misses blobs.
	next if $type eq 'uuid' || $type eq 'binary';

	# Half of the keys, in a size that is no power of two.
	my $half = $type eq 'int32'
	  ? 'bloom_add_all(' . empty_filter(25 * 32, $type) . ", array_agg($key))"
	  : "bloom_agg($key)";
	my $ours = bytes_of("SELECT bloom_to_parquet($half) FROM $rows WHERE i % 2 = 0");
	replace_filter($path, $offset, $length, $ours);

	my @keys = split /\n/, duckdb('SELECT ' . ($duckdb_key // $key) . ' FROM range(40) keys (i)');
	my $answers = duckdb(
		join '', map {
			"SELECT (NOT bloom_filter_excludes)::integer FROM parquet_bloom_probe('$path', 'k', '$_');\n"
		} map { s/'/''/gr } @keys);
	is($answers =~ tr/\n//dr, '10' x 20, "$name: DuckDB answers from our filter");
}

# The page, on a file of three row groups.
my $page = ManualPage->new('parquet', 'sql');
my $events = "$folder/events.parquet";
duckdb(
	qq{COPY (SELECT i // 16 AS id FROM range(3 * 16384) keys (i))
	   TO '$events' (ROW_GROUP_SIZE 16384, BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.001)});
my $locate = ManualPage->new('parquet', 'duckdb')->take('parquet_metadata');
my $import = $page->take('bloom_from_parquet');
for (split /\n/, duckdb($locate =~ s/events\.parquet/$events/r))
{
	my ($group, $offset, $length) = split /\|/;
	sql("\\set file '$events'\n\\set row_group $group\n"
		  . "\\set offset $offset\n\\set length $length\n$import");
}
sql('CREATE TABLE batch (id bigint); INSERT INTO batch VALUES (5), (3000), (9000), (NULL)');
is(sql($page->take('FROM lake')), "$events|0\n$events|2", 'page: the row groups to read');

sql('INSERT INTO batch SELECT generate_series(10001, 11000)');
for my $type (qw(int64 int32))
{
	my $bytes = bytes_of($page->take('bloom_parquet_capacity'));
	like(length($bytes) - 16, qr/^(2048|4096)$/, "page, $type: a power of two");
	is( sql("SELECT count(*) FROM batch WHERE bloom_from_parquet(@{[ literal($bytes) ]}, '$type') @> id"),
		1003, "page, $type: all keys");
}
is($page->unused, 0, 'every block of the page ran');

my $words = 'Hello|This is|a|test|How|are you|doing |today|the quick|brown fox|jumps|over|the lazy|dog';
my @public_files = (
	[ 'bloom_filter.xxhash.bin', 0, 1024, 'hello|parquet|bloom|filter' ],
	[ 'data_index_bloom_encoding_stats.parquet', 192, 1024, $words ],
	[ 'data_index_bloom_encoding_with_length.parquet', 253, 2048, $words ]);

SKIP:
{
	skip 'PARQUET_TESTING is not set', 2 * @public_files unless $ENV{PARQUET_TESTING};
	for (@public_files)
	{
		my ($name, $offset, $bitset, $keys) = @$_;
		my $rest = substr slurp_file("$ENV{PARQUET_TESTING}/$name"), $offset;

		is( sql(qq{
				SELECT bool_and(f @> key), bool_or(f @> (key || '?'))
				FROM string_to_table('$keys', '|') key,
					 bloom_from_parquet(@{[ literal($rest) ]}, 'string') f}),
			't|f',
			"$name: we find its keys, and no others");
		ok( bytes_of(qq{
				SELECT bloom_to_parquet(bloom_agg(key, 0.01, bloom_parquet_capacity($bitset / 2)))
				FROM string_to_table('$keys', '|') key}) eq substr($rest, 0, 16 + $bitset),
			"$name: we write the same bytes");
	}
}

done_testing();
