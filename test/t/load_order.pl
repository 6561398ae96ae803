# bloom_insert_new() inserts rows in the order that the source stores them.
use strict;
use warnings;

use BloomTest;
use Test::More;

# Scans are synchronized on tables larger than a quarter of shared_buffers.
my $node = start_node('main', conf => 'shared_buffers = 1MB');

sub sql { return $node->safe_psql('postgres', shift) }

# The keys are in no order, and the last third of the rows repeats earlier keys.  All
# rows have one size, so that none can fill a gap on an earlier page.
sql(q{
	CREATE TABLE source AS
	SELECT n, CASE WHEN n % 100 > 0 THEN n % 40000 * 7919 % 40009 END AS k
	FROM generate_series(1, 60000) n;
	CREATE TABLE target (LIKE source);
	ANALYZE source});

my $stop_midway = 'SELECT FROM source OFFSET 30000 LIMIT 1;';
cmp_ok(sql("$stop_midway SELECT n FROM source LIMIT 1"), '>', 1, 'a scan starts midway');

my %plans = (
	'an empty target' => '',
	'a target worth a filter' =>
	  'INSERT INTO target SELECT -n, -n FROM generate_series(1, 200000) n; ANALYZE target;');
for my $plan (sort keys %plans)
{
	for my $nulls_distinct (qw(true false))
	{
		my $wanted = $nulls_distinct eq 'true' ? 'k IS NULL OR n <= 40000'
		  : 'n = 100 OR k IS NOT NULL AND n <= 40000';

		sql(qq{
			TRUNCATE target; $plans{$plan} $stop_midway
			SELECT bloom_insert_new('target', 'source', '{k}', nulls_distinct => $nulls_distinct)});
		is( sql(qq{
				SELECT ARRAY(SELECT n FROM target WHERE n > 0 ORDER BY ctid)
					 = ARRAY(SELECT n FROM source WHERE $wanted ORDER BY n)}),
			't', "$plan, nulls_distinct $nulls_distinct: the first rows, in order");
	}
}

is(sql(q{SELECT bloom_insert_new('target', 'source', '{k}', nulls_distinct => false); SHOW synchronize_seqscans}),
	"0\non", 'the setting is back afterwards');

done_testing();
