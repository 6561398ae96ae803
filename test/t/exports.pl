# The server loads libraries into one namespace, where any exported symbol but our
# entry points could clash with its own or another extension's.
use strict;
use warnings;

use BloomTest;
use Installation qw(output_of);
use Test::More;

sub exports
{
	my ($folder_option, $file) = @_;
	my $path = output_of('pg_config', $folder_option) . "/$file";

	return output_of(qw(nm -D --defined-only), $path) =~ /(\S+)$/mg;
}

my @ours = exports('--pkglibdir', 'pg_bloom.so');
my %servers = map { $_ => 1 } exports('--bindir', 'postgres');
my @entry_points = split /\n/, start_node('exports')->safe_psql(
	'postgres', q{
	SELECT DISTINCT unnest(ARRAY[prosrc, 'pg_finfo_' || prosrc, 'Pg_magic_func', '_PG_init'])
	FROM pg_proc WHERE probin LIKE '%/pg_bloom'});

die 'nm did not list the symbols of the server' unless $servers{palloc};
is_deeply([ sort @ours ], [ sort @entry_points ],
	'just the functions that the SQL script names are exported');
is_deeply([ grep { $servers{$_} } @ours ], [], 'the server exports none of these names');

done_testing();
