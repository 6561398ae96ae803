# Stored filters and indexes come through pg_upgrade.
use strict;
use warnings;

use BloomTest;
use File::Basename;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'OLD_PG_CONFIG names no older server' unless $ENV{OLD_BINDIR};

# Checksums must agree, and from 18 they are on by default.
my $old = start_node('old', install_path => dirname($ENV{OLD_BINDIR}),
	extra => ['--data-checksums']);
store_filters($old);
store_indexed($old);
my $digest = filter_digest($old, 'postgres');

# Minor releases from 15.20 on give each column an option that 18.6 does not know.
$old->safe_psql($_,
	q{UPDATE pg_attribute SET attoptions = NULL WHERE attoptions::text ~ 'pg_attver'})
  for 'postgres', 'template1';
$old->stop;

my $new = PostgreSQL::Test::Cluster->new('new');
$new->init(extra => [ '--data-checksums', '--encoding=UTF8', '--no-locale' ]);

# pg_upgrade writes to its working directory.
chdir $PostgreSQL::Test::Utils::tmp_check or die "chdir: $!";
command_ok(
	[
		'pg_upgrade', '--no-sync',
		'-b', $ENV{OLD_BINDIR}, '-d', $old->data_dir, '-p', $old->port,
		'-D', $new->data_dir, '-P', $new->port, '-s', $new->host
	],
	'pg_upgrade')
  or diag(map { slurp_file($_) =~ /^.*error.*\n/gim }
	  glob $new->data_dir . '/pg_upgrade_output.d/*/log/pg_upgrade_dump_*.log');

$new->start;
is(filter_digest($new, 'postgres'), $digest, 'the same bytes');
is(missing_keys($new, 'postgres'), '', 'every key is found');
is(lost_keys($new, 'postgres'), 0, 'also by the indexes');

done_testing();
