# Runs the SQL in the README and the docs, and checks the output that they show.
#
# A page's ```sql blocks run in order in one session.  A ```text block right after
# one is its output from psql, without command tags.  Spacing does not matter.
use strict;
use warnings;

use File::Basename;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

# These need other servers or files.
my %tested_elsewhere = map { $_ => 1 } qw(shards.md parquet.md);

my $node = PostgreSQL::Test::Cluster->new('docs');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->start;

sub read_examples
{
	my $page = slurp_file(shift);
	my @examples;

	while ($page =~ /^[ ]*```sql\n(.*?)^[ ]*```$ (?:\s*^[ ]*```text\n(.*?)^[ ]*```$)?/msgx)
	{
		my $line = 1 + substr($page, 0, $-[0]) =~ tr/\n//;
		push @examples, { sql => $1, shown => $2, line => $line };
	}
	return @examples;
}

sub without_spacing
{
	my $text = shift // '(did not run)';

	$text =~ s/^[-+ ]+$//mg;
	$text =~ s/[ \t]+//g;
	return join "\n", grep { length } split /\n/, $text;
}

my $databases = 0;

# Returns each block's output, from a new database.
sub run_blocks
{
	my ($name, $create_extension, @blocks) = @_;
	my $database = 'page' . ++$databases;
	my $separator = 'end-of-block';

	$node->safe_psql('postgres', "CREATE DATABASE $database");
	$node->safe_psql($database, 'CREATE EXTENSION pg_bloom') if $create_extension;
	my ($status, $output, $errors) = $node->psql(
		$database,
		"\\pset format aligned\n\\pset tuples_only off\n"
		  . join('', map { "$_\n\\echo $separator\n" } @blocks),
		on_error_stop => 1);
	is($status, 0, "$name runs") or diag $errors;
	return split /^$separator$/m, $output;
}

for my $path (grep { -e && !$tested_elsewhere{ basename $_ } } 'README.md', glob 'docs/*.md')
{
	my @examples = read_examples($path) or next;
	my @outputs = run_blocks($path, $path ne 'README.md', map { $_->{sql} } @examples);

	for my $example (@examples)
	{
		my $output = shift @outputs;

		next unless defined $example->{shown};
		is( without_spacing($output),
			without_spacing($example->{shown}),
			"output at $path:$example->{line}");
	}
}

# Each example of dedup.md against plain SQL, on larger tables with NULL keys.
my @dedup = map { $_->{sql} } read_examples('docs/dedup.md');

sub example
{
	my ($pattern) = @_;
	my @found = grep { /$pattern/ } @dedup;

	die "dedup.md should have one example like $pattern" if @found != 1;
	return $found[0];
}

my $tables = example(qr/CREATE TABLE people/) . q{
	SELECT FROM setseed(0.5) \gset
	INSERT INTO people SELECT nullif((random() * 4000)::int / 2, 7), 'old' || i, date '2000-01-01' + i
	FROM generate_series(1, 3000) i;
	INSERT INTO batch SELECT nullif((random() * 4000)::int, 7), 'new' || 10000 + i
	FROM generate_series(1, 1000) i;
	DELETE FROM batch WHERE name = 'Nameless';
	INSERT INTO batch VALUES (NULL, 'z1'), (NULL, 'z2');
};
my $contents = 'TABLE people;';
my $stored = example(qr/CREATE TABLE filters/) . example(qr/SET f = \(SELECT bloom_agg/);
my $load = example(qr/WITH added/);
my $no_nulls = 'DELETE FROM people WHERE email IS NULL;';
my $plain_load = q{
	INSERT INTO people (email, name) SELECT DISTINCT ON (email) email, name FROM batch b
	WHERE NOT EXISTS (SELECT FROM people p WHERE p.email IS NOT DISTINCT FROM b.email)
	ORDER BY email, name;
};

my @cases = (
	[
		'repeated keys',
		example(qr/bloom_duplicates_agg/),
		'SELECT email, count(*) FROM people GROUP BY email HAVING count(*) > 1;'
	],
	[
		'new rows',
		example(qr/bloom_agg\(email\) FROM batch/),
		'SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM people p WHERE p.email = b.email);'
	],
	[ 'bloom_insert_new', example(qr/bloom_insert_new/), $plain_load, $contents ],
	[
		'bloom_delete_duplicates',
		example(qr/bloom_delete_duplicates/),
		'DELETE FROM people WHERE ctid NOT IN
		   (SELECT DISTINCT ON (email) ctid FROM people ORDER BY email, seen DESC);',
		$contents
	],
	[ 'the load, twice', "$stored $load $load", $plain_load, $contents ],
	[
		'the load of a new NULL key',
		"$no_nulls $stored $load $load",
		"$no_nulls $plain_load",
		$contents
	],
	[
		'the load with a NULL filter',
		"$stored UPDATE filters SET f = NULL; $load $load",
		$plain_load, $contents
	],
	[
		'the load with no filter', "$stored DELETE FROM filters; $load $load",
		$plain_load, $contents
	],
	[
		'the load of an empty table',
		"TRUNCATE people; $stored $load $load",
		"TRUNCATE people; $plain_load",
		$contents
	]);

$node->safe_psql('postgres', 'CREATE EXTENSION pg_bloom');

# The sorted rows of the last of the scripts.
sub rows_after
{
	my $last = pop;
	my $output = $node->safe_psql('postgres',
		"DROP TABLE IF EXISTS people, batch, filters; $tables @_\n\\echo rows:\n$last");

	return [ sort split /\n/, $output =~ s/.*^rows:$//msr ];
}

for my $case (@cases)
{
	my ($name, $ours, $plain, @result) = @$case;
	my $wanted = rows_after($plain, @result);

	die "$name tests too little" if @$wanted < 100;
	is_deeply(rows_after($ours, @result), $wanted, "dedup.md: $name equals plain SQL");
}

done_testing();
