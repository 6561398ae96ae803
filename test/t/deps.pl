# Building only names the packages that are missing. The targets that install them
# never restart a running server.
#
# All of the machine's package tools are mocks here, and the mock of sudo runs nothing.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

die 'root would not go through the mock of sudo' if $> == 0;

my $folder = PostgreSQL::Test::Utils::tempdir();
my $real_pg_config = $ENV{PG_CONFIG};

# Until sudo is asked to install them, pg_config lacks the server's headers, and
# cc lacks xxhash.h if NO_XXHASH is set.
my %mocks = (
	'sudo' => q{
		echo "sudo $*" >>"$MOCKS/calls"
		case $* in *' install '*) touch "$MOCKS/pgxs.mk" "$MOCKS/postgres.h" ;; esac},
	'apt-get' => q{
		echo "apt-get $*" >>"$MOCKS/calls"
		echo "$PLAN"},
	'pg_lsclusters' => q{echo "$CLUSTERS"},
	'dpkg-query' => 'exit 1',
	'cc' => q{! grep -q xxhash.h || [ -z "$NO_XXHASH" ]},
	'pg_config' => q{
		case $1 in
		--version) echo PostgreSQL 15.1 ;;
		--bindir) echo /usr/lib/postgresql/15/bin ;;
		--pgxs) echo "$MOCKS/pgxs.mk" ;;
		--includedir-server) echo "$MOCKS" ;;
		esac});

for my $name (keys %mocks)
{
	append_to_file("$folder/$name", "#!/bin/sh\n$mocks{$name}\n");
	chmod 0755, "$folder/$name" or die "$name: $!";
}
@ENV{qw(MOCKS PATH PG_CONFIG CC)} = ($folder, "$folder:$ENV{PATH}", 'pg_config', 'cc');

# Runs a command on a fresh mock machine. Returns whether it succeeded, its output,
# and its calls of sudo and apt-get.
sub try_command
{
	unlink map { "$folder/$_" } qw(calls pgxs.mk postgres.h);
	append_to_file("$folder/calls", '');
	my $succeeded = IPC::Run::run([@_], \undef, '>&', \my $output);
	return ($succeeded, $output, slurp_file("$folder/calls"));
}

for my $target (qw(all install))
{
	for (
		[ 'postgresql-server-dev-15', 'pg_config', '' ],
		[ 'libxxhash-dev', $real_pg_config, 1 ])
	{
		my ($package, $pg_config, $no_xxhash) = @$_;
		local $ENV{NO_XXHASH} = $no_xxhash;
		my ($succeeded, $output, $calls) =
		  try_command('make', $target, "PG_CONFIG=$pg_config", 'CC=cc', "DESTDIR=$folder/root");

		ok(!$succeeded, "make $target fails without $package");
		like($output, qr/^Missing: .*sudo apt-get install $package$/ms, '... gives the command');
		is($calls, '', '... and runs neither sudo nor apt-get');
	}
}

my $headers = 'Inst postgresql-server-dev-15 (15.2-1 Debian:12/stable [amd64])';
my $upgrade = "Inst postgresql-15 [15.1-1] (15.2-1 Debian:12/stable [amd64])\n$headers";
my $removal = "Remv postgresql-15 [15.1-1]\n$headers";
my $client = "Inst postgresql-client-15 [15.1-1] (15.2-1 Debian:12/stable [amd64])\n$headers";
my $installs = qr/^sudo .*apt-get .* install postgresql-server-dev-15$/m;

# Lines of pg_lsclusters, from "15/online" and the like.
sub clusters
{
	return join "\n", map { s{(.*)/(.*)}{$1 main 5432 $2 postgres /data /log}r } @_;
}

for (
	[ 'no cluster exists', $upgrade ],
	[ 'the server is down', $upgrade, '15/down' ],
	[ 'only another version runs', $upgrade, '14/online', '15/down' ],
	[ 'the server is not upgraded', $headers, '15/online' ],
	[ 'only the client is upgraded', $client, '15/online' ])
{
	my ($name, $plan, @clusters) = @$_;
	local @ENV{qw(PLAN CLUSTERS)} = ($plan, clusters(@clusters));
	my ($succeeded, $output, $calls) = try_command(qw(tools/deps --install build));

	ok($succeeded && $calls =~ $installs, "the headers are installed when $name")
	  or diag $output, $calls;
}

for (
	[ 'demo', 'upgrade a server', $upgrade, '15/online' ],
	[ 'test', 'upgrade a standby', $upgrade, '15/online,recovery' ],
	[ 'psql', 'upgrade one of two servers', $upgrade, '14/online', '15/online' ],
	[ 'demo', 'remove a server', $removal, '15/online' ])
{
	my ($target, $name, $plan, @clusters) = @$_;
	local @ENV{qw(PLAN CLUSTERS)} = ($plan, clusters(@clusters));
	my ($succeeded, $output, $calls) = try_command('make', $target);

	ok(!$succeeded, "make $target stops if apt would $name");
	like(
		$output,
		qr{restart the running server 15/main\n.*apt-get install postgresql-server-dev-15},
		'... says so, with the command');
	unlike($calls, qr/^sudo .* install /m, '... and installs nothing');
}

done_testing();
