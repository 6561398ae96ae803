# The planner's rules change nothing that a random statement does. SEED and SCHEMAS in
# the environment give other statements, and more.
use strict;
use warnings;

use BloomTest;
use RandomSql;
use Test::More;

my $STATEMENTS = 25;
my $schemas = $ENV{SCHEMAS} // 40;
my $node = start_node('random', conf => 'max_parallel_workers_per_gather = 2');
my (%tried, %filtered, $indexed);

srand($ENV{SEED} // 1);
$node->safe_psql('postgres', "\\i test/data/compare.sql\n$RandomSql::TYPES GRANT ALL ON ticks TO loader");

for my $number (1 .. $schemas)
{
	my $schema = random_schema();
	my @cases = map { [ random_statement(), random_settings() ] } 1 .. $STATEMENTS;
	my $script = join '', map {
		"RESET ALL; $_->[2] SET ROLE loader; SELECT compare(\$q\$$_->[1]\$q\$); RESET ROLE;\n"
	} @cases;
	my @verdicts = grep { $_ ne '' } split /\n/,
	  $node->safe_psql('postgres', "LOAD 'pg_bloom'; $schema $script DROP TABLE t, s;");
	my @wrong;

	die "expected $STATEMENTS verdicts, not: @verdicts" unless @verdicts == $STATEMENTS;
	for my $i (0 .. $#cases)
	{
		my ($rule, $statement, $settings) = @{ $cases[$i] };

		$tried{$rule}++;
		$filtered{$rule}++ if $verdicts[$i] =~ /^(filtered|indexed)$/;
		$indexed++ if $verdicts[$i] eq 'indexed';
		note "$verdicts[$i]: $statement" if $verdicts[$i] =~ /^error/;
		push @wrong, "$verdicts[$i]\n$settings\n$statement;\n" if $verdicts[$i] =~ /^WRONG/;
	}
	is(join('', @wrong), '', "schema $number") or diag $schema;
}

for my $rule (sort keys %tried)
{
	cmp_ok($filtered{$rule} / $tried{$rule},
		'>', 0.2, "$rule: a filter removed rows in $filtered{$rule} of $tried{$rule} statements");
}
cmp_ok($indexed / $schemas, '>', 0.5, "an index spared a scan in $indexed statements");

done_testing();
