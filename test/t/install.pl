# Installing and uninstalling never harm another extension, above all contrib's bloom.
use strict;
use warnings;

use File::Basename;
use File::Path qw(make_path remove_tree);
use Installation;
use PostgreSQL::Test::Utils;
use Test::More;

my $copy = Installation->new;
my ($root, $libdir, $extdir) = @$copy{qw(root libdir extdir)};

# The inode and time show a file that was rewritten with the same bytes.
sub snapshot
{
	return [ sort split /\n/, output_of('find', shift, qw(-type f -printf), '%p %s %i %T@\n') ];
}

# Both targets must say why they fail, and change nothing in the folder.
sub make_refuses
{
	my ($why, $folder, @variables) = @_;
	my $before = snapshot($folder);

	for my $target (qw(install uninstall))
	{
		command_fails_like(
			$copy->make('-k', $target, @variables),
			qr/belongs to another extension/,
			"$target refuses $why");
		is_deeply(snapshot($folder), $before, '... and changes nothing');
	}
}

my $pristine = snapshot($root);
command_ok($copy->make('install'), 'install');
my $node = $copy->start('install');
$node->safe_psql('postgres', 'CREATE EXTENSION pg_bloom');
filter_works($node, 'postgres', 'pg_bloom works');

SKIP:
{
	skip "this PostgreSQL lacks contrib's bloom", 1
	  if !-f "$extdir/bloom.control" || slurp_file("$extdir/bloom.control") =~ /pg_bloom/;

	is( $node->safe_psql(
			'postgres', q{
			CREATE EXTENSION bloom;
			CREATE TABLE t AS SELECT k FROM generate_series(1, 1000) k;
			CREATE INDEX ON t USING bloom (k);
			SET enable_seqscan = off;
			SELECT k FROM t WHERE k = 7 AND bloom_contains((SELECT bloom_agg(k) FROM t), k)}),
		7,
		"contrib's bloom index works in the same database");
	make_refuses("EXTNAME=bloom beside contrib's", $root, 'EXTNAME=bloom');
}

command_ok($copy->make('install'), 'install over an earlier install');
command_ok($copy->make('uninstall'), 'uninstall');
is_deeply(snapshot($root), $pristine, 'every other file is as it was, and none of ours is left');

# One foreign file is enough, under either name.
for my $file (
	(map { "$extdir/$_" } qw(bloom.control bloom--0.9.sql pg_bloom.control)),
	(map { "$libdir/$_" } qw(bloom.so bitcode/bloom.index.bc pg_bloom.so)))
{
	my $stage = PostgreSQL::Test::Utils::tempdir_short();
	my $name = basename($file);

	make_path(dirname("$stage$file"));
	append_to_file("$stage$file", "of another extension\n");
	make_refuses("a foreign $name under DESTDIR",
		$stage, "DESTDIR=$stage", 'EXTNAME=' . $name =~ s/[.-].*//r);
}

remove_tree(glob "$extdir/bloom{.control,--*} $libdir/bloom.* $libdir/bitcode/bloom{,.*}");
$pristine = snapshot($root);
command_ok($copy->make(qw(install EXTNAME=bloom)), "install EXTNAME=bloom without contrib's");
$node->safe_psql('postgres', 'CREATE DATABASE renamed');
is( $node->safe_psql(
		'renamed', q{
		CREATE EXTENSION bloom;
		SELECT extversion FROM pg_extension WHERE extname = 'bloom'}),
	output_of('tools/version'),
	'CREATE EXTENSION bloom');
filter_works($node, 'renamed', 'bloom works');
$node->stop;
command_ok($copy->make(qw(uninstall EXTNAME=bloom)), 'uninstall EXTNAME=bloom');
is_deeply(snapshot($root), $pristine, 'none of its files is left');

done_testing();
