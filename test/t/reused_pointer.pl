# After the OID counter has wrapped, a new filter can get the TOAST pointer of one
# that the transaction has cached.
use strict;
use warnings;

use BloomTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');

for my $case (qw(truncated vacuumed))
{
	my $insert = "INSERT INTO $case VALUES (bloom_add(bloom_empty(0.01, 10000), %d))";

	# Leave some free numbers below that of the value.
	$node->safe_psql('postgres',
		"CREATE TABLE $case (f bloom); SELECT lo_create(0) FROM generate_series(1, 9);"
		  . sprintf($insert, 1));
	my $toast = $node->safe_psql('postgres',
		"SELECT reltoastrelid::regclass FROM pg_class WHERE relname = '$case'");
	my $find_id = "SELECT DISTINCT chunk_id FROM $toast";
	my $id = $node->safe_psql('postgres', $find_id);

	# TRUNCATE spends a few numbers on its new files.
	for my $spent (0, 3, 2, 4)
	{
		$node->stop;
		system_or_bail('pg_resetwal', '-o', $id - $spent, $node->data_dir);
		$node->start;

		my $session = $node->background_psql('postgres');
		my $key = $spent + 2;

		$session->query_safe("BEGIN; SELECT f @> 1 FROM $case");
		if ($case eq 'truncated')
		{
			$session->query_safe("TRUNCATE $case");
		}
		else
		{
			$node->safe_psql('postgres', "DELETE FROM $case; VACUUM (TRUNCATE off) $case");
		}
		$session->query_safe(sprintf($insert, $key));
		my ($new_id, $found) = map { scalar $session->query_safe($_) } $find_id,
		  "SELECT f @> $key FROM $case";
		$session->query_safe('ROLLBACK');
		$session->quit;

		next if $new_id != $id;
		is($found, 't', "$case: the new filter is read");
		last;
	}
}

done_testing(2);
