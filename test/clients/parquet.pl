# Exchanges filters with DuckDB, and runs docs/parquet.md.
#
# It also reads the Bloom filter files of apache/parquet-testing, if they lie beside
# the checkout in ../shared/parquet. tools/run-tests copies them from there.
use strict;
use warnings;

use BloomTest;
use File::Copy;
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

my $page = ManualPage->new('parquet', 'sql');
my $list = ManualPage->new('parquet', 'duckdb')->take('parquet_metadata');
my $import = $page->take('bloom_from_parquet');
my $search = $page->take('FROM lake');

# Follows the page for the files of a folder, and a batch with these keys.
# Returns the row groups to read, such as "a:0 a:2" for two of a.parquet.
sub row_groups_for
{
	my ($lake, $column, @keys) = @_;
	my $values = join ', ', map { "($_)" } @keys;
	my %ours = (
		'/data/events' => $lake,
		'row_groups.csv' => "$folder/row_groups.csv",
		"'id'" => "'$column'");
	my $theirs = join '|', map { quotemeta } keys %ours;

	duckdb($list =~ s/($theirs)/$ours{$1}/gr);
	sql($import =~ s/($theirs)/$ours{$1}/gr);
	return join ' ',
	  sql("CREATE TEMP TABLE batch (id) AS VALUES $values; $search") =~
	  s/^\Q$lake\E\/(\w+)\.parquet\|/$1:/mgr =~ /\S+/g;
}

sub new_lake
{
	sql('DROP TABLE IF EXISTS lake');
	return PostgreSQL::Test::Utils::tempdir();
}

# Writes three row groups, with columns that are expressions of n. The first has
# n from 0 to 9 and the second from 10 to 19, each with filters. The third has 20 to
# 119, which is too many for a dictionary, and so has no filters.
sub write_row_groups
{
	my ($path, $columns) = @_;

	duckdb(
		qq{COPY (SELECT $columns
				 FROM (SELECT i // 2048 * 10 + i % if(i < 4096, 10, 100) AS n
					   FROM range(3 * 2048) rows (i)))
		   TO '$path' (ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 20,
					   BLOOM_FILTER_FALSE_POSITIVE_RATIO 0.0001)});
}

# A column, the key of its row with n = 15, and whether the page probes that type.
my @searches = (
	[ '(-n)::tinyint', '-15', 1 ],
	[ '(n + 100)::utinyint', '115', 1 ],
	[ '(-n)::smallint', '-15', 1 ],
	[ '(n + 60000)::usmallint', '60015', 1 ],
	[ '(-n)::integer', '-15::bigint', 1 ],
	[ '(n + 4000000000)::uinteger', '4000000015', 1 ],
	[ '-n', '-15', 1 ],
	[ 'n::ubigint + (1::ubigint << 63)', '(9223372036854775823 - 2::numeric ^ 64)::bigint', 1 ],
	[ "n || ' '", "'15 '", 1 ],
	[ 'n::text::blob', "'15'::bytea", 1 ],
	[ 'md5(n::text)::uuid', "md5('15')::uuid", 1 ],
	[ 'n::decimal(9, 2)', '15', 0 ],
	[ 'n::decimal(18, 2)', '15.00', 0 ],
	[ 'n::double', '15', 0 ],
	[ "date '2000-01-01' + n::integer", "date '2000-01-16'", 0 ],
	[ 'to_timestamp(n)', 'to_timestamp(15)', 0 ],
	[ 'make_timestamp_ns(n * 1000)', "timestamp '1970-01-01 00:00:00.000015'", 0 ]);

for (@searches)
{
	my ($column, $key, $is_probed) = @$_;
	my $lake = new_lake();

	write_row_groups("$lake/a.parquet", "$column AS id");
	is( row_groups_for($lake, 'id', $key),
		$is_probed ? 'a:1 a:2' : 'a:0 a:1 a:2',
		"page: the row groups to read for $column");
}

my $lake = new_lake();
write_row_groups("$lake/a.parquet", 'nullif(n, 3) AS id');
is(row_groups_for($lake, 'id', 999), 'a:2', 'page: an absent key leaves the group without a filter');
is(row_groups_for($lake, 'id', 'NULL::bigint'), 'a:0', 'page: a NULL key leads to the NULLs');
is(row_groups_for($lake, 'id', 5, 15), 'a:0 a:1 a:2', 'page: several keys');

write_row_groups("$lake/a.parquet", "{'id': n::text} AS nested, [n] AS list, (n + 10)::integer AS id");
write_row_groups("$lake/b.parquet", 'n AS id');
write_row_groups("$lake/c.parquet", 'n AS other');
is( row_groups_for($lake, 'id', 15),
	'a:0 a:2 b:1 b:2 c:0 c:1 c:2',
	'page: a rewritten file, two widths, a nested namesake and a file without the column');

# Gives each bloom_filter_length a field id that Parquet does not use.
sub hide_filter_lengths
{
	my ($path) = @_;
	my $places = "SELECT bloom_filter_offset, bloom_filter_length FROM parquet_metadata('$path')
		WHERE bloom_filter_length IS NOT NULL";

	for (split /\n/, duckdb($places))
	{
		my ($offset, $length) = map { varint($_) } split /\|/;
		overwrite($path, rindex(slurp_file($path), "$offset\x15$length"), "$offset\xf5");
	}
	die "$path still has lengths" if duckdb($places) ne '';
}

$lake = new_lake();
write_row_groups("$lake/a.parquet", 'n AS id');
hide_filter_lengths("$lake/a.parquet");
is(row_groups_for($lake, 'id', 15), 'a:1 a:2', 'page: filters without a length');

# The table of conversions, by the Parquet column that each row starts with.
my %conversion = slurp_file('docs/parquet.md') =~ /^\| `(\w+)`[^|]*\| `([^`]*\bk\b[^`]*)` \|$/mg;
for (
	[ 'DATE', 'int32', "date '1969-01-01' + i::integer" ],
	[ 'TIMESTAMP', 'int64', "timestamp '1969-12-31' + i * interval '100001 milliseconds'" ],
	[ 'DECIMAL', 'int32', '(i * 0.37 - 100)::decimal(9, 2)' ],
	[ 'DECIMAL', 'int64', '(i * 0.37 - 100)::decimal(18, 2)' ])
{
	my ($name, $type, $key) = @$_;
	my $path = "$folder/column.parquet";
	my ($offset, $length) = write_file($path, $key, 1000);

	is( sql(qq{
			SELECT count(*) FROM (SELECT $key AS k FROM generate_series(0, 999) i) keys
			WHERE bloom_from_parquet(pg_read_binary_file('$path', $offset, $length), '$type')
				  @> ($conversion{$name})}),
		1000,
		"page: converted $name keys are found in an $type filter");
}

for my $type (qw(int64 int32))
{
	my $write = $page->take('bloom_parquet_capacity');
	my $batch = 'CREATE TEMP TABLE batch AS SELECT nullif(i, 0) AS id FROM generate_series';
	my $bytes = bytes_of("$batch(0, 1000) i; $write");

	like(length($bytes) - 16, qr/^(2048|4096)$/, "page, $type: a power of two");
	is( sql(qq{SELECT count(*) FROM generate_series(1, 1000) id
			   WHERE bloom_from_parquet(@{[ literal($bytes) ]}, '$type') @> id}),
		1000,
		"page, $type: all keys");
	is( sql("$batch(0, $_->[0]) i; $write"),
		sql('SELECT bloom_to_parquet(bloom_empty())'),
		"page, $type: $_->[1] gives an empty filter")
	  for [ 0, 'only a NULL' ], [ -1, 'no row' ];
}
is($page->unused, 0, 'every block of the page ran');

my $words = 'Hello|This is|a|test|How|are you|doing |today|the quick|brown fox|jumps|over|the lazy|dog';
my @public_files = (
	[ 'bloom_filter.xxhash.bin', 0, 1024, 'hello|parquet|bloom|filter' ],
	[ 'data_index_bloom_encoding_stats.parquet', 192, 1024, $words ],
	[ 'data_index_bloom_encoding_with_length.parquet', 253, 2048, $words ]);

SKIP:
{
	my $public = 'tmp_check/public_parquet';
	skip "no folder ../shared/parquet has Parquet's public test files", 2 * @public_files + 2
	  unless -d $public;
	for (@public_files)
	{
		my ($name, $offset, $bitset, $keys) = @$_;
		my $rest = substr slurp_file("$public/$name"), $offset;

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

	# One of the two gives no bloom_filter_length.
	my @whole_files = grep { /\.parquet$/ } map { $_->[0] } @public_files;
	$lake = new_lake();
	copy("$public/$_", $lake) or die "$_: $!" for @whole_files;
	is( row_groups_for($lake, 'String', "'doing '"),
		join(' ', map { s/\.parquet$/:0/r } @whole_files),
		'page: a key of the public files leads to both');
	is(row_groups_for($lake, 'String', "'doing'"), '', 'page: another key leads to neither');
}

done_testing();
