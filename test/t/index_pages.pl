# The pages of format version 1 stay readable, and a damaged one is an error.
use strict;
use warnings;

use BloomTest;
use IO::Uncompress::Gunzip 'gunzip';
use PostgreSQL::Test::Utils;
use Test::More;

my $PAGE = 8192;

# Without the server's checksums, which would find the damage first.
my $node = start_node('pages',
	extra => [ `initdb --help` =~ /--no-data-checksums/ ? '--no-data-checksums' : () ]);

# A built layer and a grown one, both with folded and with pending keys.
$node->safe_psql(
	'postgres', q{
	\i test/data/index_checks.sql
	CREATE TABLE t AS SELECT n AS k, 'key ' || n AS v FROM generate_series(1, 12000) n;
	CREATE INDEX ON t (k);
	CREATE INDEX t_k ON t USING bloom_filter (k);
	INSERT INTO t VALUES (12001), (NULL);
	INSERT INTO t SELECT generate_series(13001, 17000);
	INSERT INTO t SELECT generate_series(17001, 17100)});
my $path = $node->data_dir . '/' . $node->safe_psql('postgres', "SELECT pg_relation_filepath('t_k')");
my $check = "SELECT lost_keys('t')";
$node->stop;

# The place in the WAL differs from run to run.
my $built = slurp_file($path);
substr($built, $_ * $PAGE, 8) = "\0" x 8 for 0 .. length($built) / $PAGE - 1;
gunzip('test/data/index_v1.gz', \my $fixture) or die 'cannot read the fixture';
ok($built eq $fixture, 'the same rows give the pages of the fixture');

# Runs statements on an index with these bytes, and returns what each one says.
sub with_pages
{
	my ($bytes, @statements) = @_;

	open my $file, '>:raw', $path or die "$path: $!";
	print $file $bytes;
	close $file or die "$path: $!";
	$node->start;
	my @answers = map { join '', ($node->psql('postgres', "\\set VERBOSITY verbose\n$_"))[ 1, 2 ] } @statements;
	$node->stop;
	return @answers;
}

sub changed
{
	my ($block, $offset, $new) = @_;
	my $bytes = $fixture;

	substr($bytes, $block * $PAGE + $offset, length $new) = $new;
	die 'nothing has changed' if $bytes eq $fixture;
	return $bytes;
}

is_deeply(
	[ with_pages($fixture, $check, "SELECT layers, keys / 100 FROM bloom_index_info('t_k')",
			"BEGIN; INSERT INTO t SELECT generate_series(20001, 30000); $check") ],
	[ 0, '2|161', 0 ], 'the fixture has its keys, and takes more');

my %damaged = (
	'a cleared byte of a filter page' => changed(2, 5000, "\0"),
	'a changed hash on a pending page' => changed(1, 40, 'x'),
	'a pending page that seems empty' => changed(1, 12, pack 'v', 40),
	'a filter page that seems empty' => changed(3, 12, pack 'v', 32),
	'a layer less on the meta page' => changed(0, 48, "\1"),
	'a page of zeros' => changed(4, 0, "\0" x $PAGE),
	'a meta page of zeros' => changed(0, 0, "\0" x $PAGE),
	'a page in the place of another' => changed(2, 0, substr $fixture, 3 * $PAGE, $PAGE),
	'another version on one page' => changed(2, 28, "\2"));

for my $name (sort keys %damaged)
{
	like($_, qr/ERROR:  XX002: index "t_k" has a damaged page/, $name)
	  for with_pages($damaged{$name}, $check, "SELECT bloom_index_info('t_k')");
}
like((with_pages(substr($fixture, 0, 8 * $PAGE), $check))[0], qr/ERROR:  XX001/, 'a file that is cut short');
like((with_pages(changed(6, 40, 'x'), 'INSERT INTO t SELECT generate_series(1, 100)'))[0],
	qr/ERROR:  XX002/, 'a writer does not put a new checksum on a damaged page');

my @answers = with_pages(changed(0, 28, "\2"), $check, 'INSERT INTO t VALUES (0)', "REINDEX INDEX t_k; $check");
like($_, qr/ERROR:  0A000: index "t_k" has unknown format version 2/, 'an unknown version') for @answers[ 0, 1 ];
is($answers[2], 0, 'REINDEX mends it');

done_testing();
