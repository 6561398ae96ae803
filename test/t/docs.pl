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
my %tested_elsewhere = map { $_ => 1 } qw(citus.md shards.md parquet.md);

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

# Each example of dedup.md against plain SQL, on larger tables with NULL keys,
# for keys of several types.
my @dedup = map { $_->{sql} } read_examples('docs/dedup.md');

sub example
{
	my ($pattern) = @_;
	my @found = grep { /$pattern/ } @dedup;

	die "dedup.md should have one example like $pattern" if @found != 1;
	return $found[0];
}

# For each type, the key that a number i stands for.  Fields and elements may be NULL.
my %keys = (
	text => 'i',
	pair => 'ROW(nullif(i / 2, 3), nullif(i % 2, 0))::pair',
	'int[]' => 'array_fill(nullif(i / 3, 5), ARRAY[i % 3])');

# The page's tables, with that type of key.  About one key in 100 is NULL.
sub tables
{
	my ($type) = @_;
	my $key = "CASE WHEN n % 100 > 0 THEN $keys{$type} END";

	return example(qr/CREATE TABLE people/) . qq{
		TRUNCATE people, batch;
		ALTER TABLE people ALTER email TYPE $type USING NULL;
		ALTER TABLE batch ALTER email TYPE $type USING NULL;
		INSERT INTO people SELECT $key, 'old' || n, date '2000-01-01' + n
		FROM generate_series(1, 3000) n, abs(hashint4(n) % 2000) i;
		INSERT INTO batch SELECT $key, 'new' || n
		FROM generate_series(10001, 12000) n, abs(hashint4(n) % 4000) i;
	};
}

my $contents = 'TABLE people;';

# A unique index is the model.  It comes after the old rows, which repeat.
my $plain_load = q{
	CREATE TEMP TABLE firsts (LIKE people, UNIQUE (email));
	INSERT INTO firsts SELECT * FROM people ON CONFLICT DO NOTHING;
	WITH added AS (
		INSERT INTO firsts SELECT * FROM batch ORDER BY name ON CONFLICT DO NOTHING RETURNING *)
	INSERT INTO people TABLE added;
	DROP TABLE firsts;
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
		'SELECT email, name FROM batch b
		 WHERE NOT EXISTS (SELECT FROM people p WHERE p.email = b.email);'
	],
	[ 'bloom_insert_new', example(qr/bloom_insert_new/), $plain_load, $contents ],
	[
		'bloom_delete_duplicates',
		example(qr/keep_highest/),
		'DELETE FROM people a USING people b WHERE a.email = b.email AND a.seen < b.seen;',
		$contents
	]);

$node->safe_psql('postgres', 'CREATE EXTENSION pg_bloom; CREATE TYPE pair AS (x int, y int)');

# The sorted rows of the last of the scripts.
sub rows_after
{
	my $last = pop;
	my $output = $node->safe_psql('postgres',
		"DROP TABLE IF EXISTS people, batch; @_\n\\echo rows:\n$last");

	return [ sort split /\n/, $output =~ s/.*^rows:$//msr ];
}

for my $type (sort keys %keys)
{
	for my $case (@cases)
	{
		my ($name, $ours, $plain, @result) = @$case;
		my $wanted = rows_after(tables($type), $plain, @result);

		die "$name tests too little" if @$wanted < 100;
		is_deeply(rows_after(tables($type), $ours, @result),
			$wanted, "dedup.md: $name equals plain SQL for $type keys");
	}
}

done_testing();
