# Installs from the PGXN archive, the .deb and a git clone, and runs the README's first
# example on each. Needs Debian's own PostgreSQL.
use strict;
use warnings;

use Installation;
use JSON::PP;
use PostgreSQL::Test::Utils;
use Test::More;

# tools/run-tests has cloned the project's last commit here.
my $clone = 'tmp_check/clone';
my $unzipped = PostgreSQL::Test::Utils::tempdir_short();
my ($major) = output_of(qw(pg_config --version)) =~ /(\d+)/;

command_ok([ 'make', '-C', $clone, $_ ], "make $_") for qw(dist deb);
my ($deb) = glob "$clone/dist/postgresql-$major-pg-bloom_*.deb";
system_or_bail(qw(unzip -q), glob("$clone/dist/*.zip"), '-d', $unzipped);
my ($archive) = glob "$unzipped/*";

# The rules are those of the PGXN Meta Spec 1.0.0.
my $meta = decode_json(slurp_file("$archive/META.json"));
my @provided = values %{ $meta->{provides} };
is_deeply([ grep { !$meta->{$_} } qw(name abstract maintainer license provides) ],
	[], 'META.json has the required keys');
like($_->{version}, qr/^\d+\.\d+\.\d+$/, 'a version in META.json has three numbers')
  for $meta, $meta->{'meta-spec'}, @provided;
ok(-f "$archive/$_", "META.json's $_ is in the archive")
  for map { @$_{qw(file docfile)} } @provided;

my %servers = map { $_ => 1 }
  split /\n/, output_of(qw(dpkg -L), "postgresql-$major", "postgresql-client-$major");
my @ours = output_of(qw(dpkg-deb --contents), $deb) =~ m{ \.(/\S*[^/\s])$}mg;
ok((grep { /pg_bloom\.so$/ } @ours), 'the .deb has the library');
is_deeply([ grep { $servers{$_} } @ours ], [], "the .deb shares no file with PostgreSQL's packages");

my ($example) = slurp_file("$clone/README.md") =~ /^```sql\n(.*?)^```$/ms;
like($example, qr/CREATE EXTENSION pg_bloom.*bloom_/s, 'the README has an example');

my %install_command = (
	archive => sub { shift->make('-C', $archive, 'install') },
	clone => sub { shift->make('-C', $clone, 'install') },
	deb => sub { [ qw(dpkg-deb -x), $deb, shift->{bindir} =~ s{/usr/lib/postgresql/\d+/bin$}{}r ] });

for my $source (sort keys %install_command)
{
	my $copy = Installation->new;

	command_ok($install_command{$source}->($copy), "install from the $source");
	my $node = $copy->start($source);
	is($node->psql('postgres', $example), 0, "... and the README's example runs");
	filter_works($node, 'postgres', '... and a filter works');
	$node->stop;
}

done_testing();
