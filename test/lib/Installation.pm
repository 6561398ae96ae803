# A disposable copy of PostgreSQL, for the tests that install the extension.
package Installation;

use strict;
use warnings;

use Exporter 'import';
use File::Basename;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT = qw(output_of filter_works);

# What a command prints, without the last newline. Dies if the command fails.
sub output_of
{
	IPC::Run::run([@_], \undef, \my $output) or die "failed: @_";
	chomp $output;
	return $output;
}

sub filter_works
{
	my ($node, $database, $name) = @_;
	my $answers = $node->safe_psql(
		$database, q{
		SELECT bloom_contains(f, 7), bloom_contains(f, -7)
		FROM (SELECT bloom_agg(k, 1e-9) f FROM generate_series(1, 100) k) s});

	return is($answers, 't|f', $name);
}

# Copies the installation under test, less its pg_bloom. The fields are paths:
# root, under which the copy lies, and its bindir, libdir and extdir.
sub new
{
	my ($class) = @_;
	my $root = PostgreSQL::Test::Utils::tempdir_short();
	my $bindir = output_of('bash', '-c', '. tools/common.sh && copy_server "$PG_CONFIG" "$0"', $root);
	my $libdir = output_of("$bindir/pg_config", '--pkglibdir');
	my $extdir = output_of("$bindir/pg_config", '--sharedir') . '/extension';

	unlink glob "$libdir/pg_bloom.* $extdir/pg_bloom{.control,--*}";
	return bless { root => $root, bindir => $bindir, libdir => $libdir, extdir => $extdir }, $class;
}

# The command that runs make with these arguments against the copy.
sub make
{
	my ($self, @arguments) = @_;

	return [
		qw(make -s -j 4), "PG_CONFIG=$self->{bindir}/pg_config",
		$ENV{CC} ? "CC=$ENV{CC}" : (), @arguments
	];
}

# A running server of the copy, without the extension.
sub start
{
	my ($self, $name) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name, install_path => dirname($self->{bindir}));

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
	$node->start;
	return $node;
}

1;
