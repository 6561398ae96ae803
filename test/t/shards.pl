# Runs docs/shards.md on a coordinator and two shard servers.
use strict;
use warnings;

use ManualPage;
use PostgreSQL::Test::Cluster;
use Test::More;

my $page = ManualPage->new('shards', 'sql');

sub start_node
{
	my ($name, $encoding) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);
	$node->init(extra => [ '--no-locale', "--encoding=$encoding" ]);
	$node->append_conf('postgresql.conf', "autovacuum = off\nclient_encoding = UTF8");
	$node->start;
	return $node;
}

my $coordinator = start_node('coordinator', 'UTF8');

# Text keys must agree between encodings.
my %shards = (east => start_node('east', 'UTF8'), west => start_node('west', 'LATIN1'));

sub sql { return $coordinator->safe_psql('postgres', shift) }
sub sorted { return join "\n", sort split /\n/, sql(shift) }

# Explains the last statement of a block.
sub plan_of
{
	my ($block, $options) = @_;
	my ($before, $last) = ($block =~ s/;\s*\z//r) =~ /\A(.*;)?(.*)/s;
	return sql(($before // '') . "EXPLAIN (VERBOSE, COSTS OFF" . ($options // '') . ") $last");
}

sub both_shards_run
{
	my ($block, $expected, $name) = @_;
	my @remote = plan_of($block) =~ /Remote SQL: (.*)/g;
	s/\$\d+/\$n/g for @remote;
	is_deeply(\@remote, [ ($expected) x 2 ], "$name: remote SQL");
}

sub rows_fetched
{
	my $total = 0;
	for (split /\n/, plan_of(shift, ', ANALYZE'))
	{
		$total += $1 * $2 if /Foreign Scan.*rows=([\d.]+) loops=(\d+)/;
	}
	return $total;
}

my $shard_setup = $page->take('CREATE INDEX');
my $setup = $page->take('CREATE SERVER');
for my $region (sort keys %shards)
{
	my $node = $shards{$region};
	my $first = $region eq 'east' ? 1 : 2;
	my ($host, $port) = ($node->host, $node->port);

	$node->safe_psql(
		'postgres', qq{
		$shard_setup
		INSERT INTO events
		SELECT '$region', i, U&'caf\\00e9' || i % 3 FROM generate_series($first, 60000, 2) i;
		INSERT INTO events VALUES ('$region', NULL, NULL), ('$region', -$first, NULL);
		ANALYZE events});
	$setup =~ s/host '$region.example', port '5432'/host '$host', port '$port'/
	  or die "the page has no server $region";
}
sql($setup);

# 594 of these 1,000 ids are on the shards, a third of them with the same source.
sql(q{
	INSERT INTO batch SELECT 'east', i * 101, U&'caf\00e9' || 0 FROM generate_series(1, 1000) i;
	INSERT INTO batch VALUES ('east', NULL, NULL), ('east', -1, NULL), ('west', 101000, 'again');
	ANALYZE events, batch});

my $plain = 'SELECT * FROM batch b WHERE NOT EXISTS (SELECT FROM events e WHERE e.id = b.id';
my $new_ids = sorted("$plain)");
my $new_pairs = sorted("$plain AND e.source = b.source)");
is(scalar split(/\n/, $new_ids), 408, 'the batch has new and known ids');
is(scalar split(/\n/, $new_pairs), 805, 'the batch has new and known pairs');

my $by_id = $page->take('bloom_agg(id, 0.001)');
both_shards_run($by_id,
	'SELECT id FROM public.events WHERE (public.bloom_contains($n::public.bloom, id))',
	'scalar key');
is(sorted($by_id), $new_ids, 'scalar key: exact');
cmp_ok(rows_fetched($by_id), '<', 750, 'scalar key: only candidates come back');

my $by_pair = $page->take('(id, source)');
both_shards_run(
	$by_pair,
	'SELECT id, source FROM public.events'
	  . ' WHERE (public.bloom_contains_fields($n::public.bloom, id, source))',
	'row key');
is(sorted($by_pair), $new_pairs, 'row key: exact');
cmp_ok(rows_fetched($by_pair), '<', 350, 'row key: only candidates come back');

both_shards_run(
	'SELECT id FROM events WHERE (SELECT bloom_agg(source) FROM batch) @> source',
	'SELECT id FROM public.events WHERE (($n::public.bloom OPERATOR(public.@>) source))',
	'operator');

is(sql("BEGIN; DELETE FROM batch; $by_id ROLLBACK"), '', 'an empty batch');

my %options = (
	'remote estimates' => "ADD use_remote_estimate 'true'",
	'no shipped calls' => 'DROP extensions');
for my $name (sort keys %options)
{
	my $alter = join '', map { "ALTER SERVER $_ OPTIONS ($options{$name});" } keys %shards;
	is(sorted("BEGIN; $alter $by_id ROLLBACK"), $new_ids, "$name: scalar key");
	is(sorted("BEGIN; $alter $by_pair ROLLBACK"), $new_pairs, "$name: row key");
}

my $whole = 'SELECT bloom_agg(id, 0.01, 1e6) FROM events';
my $remote_agg =
  'SELECT public.bloom_agg(id, 0.01::double precision, 1000000::double precision)';
both_shards_run($whole, 'SELECT id FROM public.events', 'aggregate of the parent');

my $build = $page->take('UNION ALL');
both_shards_run("BEGIN; $build", "$remote_agg FROM public.events", 'union of shards');
sql($build);
is(sql("SELECT f = ($whole) FROM filters"), 't', 'union of shards: the bytes of the whole');

my $grouped = $page->take('GROUP BY region');
both_shards_run($grouped, "$remote_agg, region FROM public.events GROUP BY 2", 'grouped');
ok(sql($grouped) eq sql($whole), 'grouped: the bytes of the whole');

my $pairs = q{
	SELECT bloom_union_agg(f) FROM (
		SELECT bloom_agg((id, source), 0.01, 1e5) FROM events_east UNION ALL
		SELECT bloom_agg((id, source), 0.01, 1e5) FROM events_west) shards (f)};
both_shards_run(
	$pairs,
	'SELECT public.bloom_agg_fields(0.01::double precision, 100000::double precision,'
	  . ' NULL::double precision, id, source) FROM public.events',
	'union of row keys');
is(sql("SELECT ($pairs) = bloom_agg((id, source), 0.01, 1e5) FROM events"),
	't', 'union of row keys: the bytes of the whole');

my $by_keys = $page->take('ANY (ARRAY(');
both_shards_run($by_keys,
	'SELECT id FROM public.events WHERE ((id = ANY ($n::bigint[])))',
	'a list of keys');
is(sorted($by_keys), $new_ids, 'a list of keys: exact');

# An inlined function makes the varchar a char(n), whose trailing blanks do not count.
$shards{east}->safe_psql('postgres', q{CREATE TABLE padded AS SELECT 'a '::varchar AS v, 1 AS n});
sql(q{
	CREATE FOREIGN TABLE padded (v varchar, n int) SERVER east;
	CREATE TABLE parted (v varchar, n int) PARTITION BY LIST (n);
	CREATE FOREIGN TABLE part_1 PARTITION OF parted FOR VALUES IN (1) SERVER east OPTIONS (table_name 'padded');
	CREATE FUNCTION unpadded(key bpchar) RETURNS bpchar IMMUTABLE RETURN key});
for (
	q{SELECT count(*) = 1 FROM padded WHERE bloom_contains(bloom_add(NULL, 'a'), unpadded(v))},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_add(NULL, 'a') @> unpadded(v)},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_contains(bloom_add(NULL, ('a'::text, 1)), (unpadded(v), n))},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_contains(bloom_add(NULL, unpadded(v)), rtrim(v))},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_add(NULL, ARRAY['a']) @> ARRAY[unpadded(v)]},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_add(NULL, 'a') @> CASE WHEN n = 1 THEN unpadded(v) END},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_add(NULL, 'a') @> ANY (ARRAY[unpadded(v)])},
	q{SELECT count(*) FILTER (WHERE bloom_add(NULL, 'a') @> ALL (ARRAY[unpadded(v)])) = 1 FROM padded},
	q{SELECT count(*) = 1 FROM padded a JOIN padded b
		ON bloom_add(NULL, rtrim(a.v)) @> ANY (ARRAY[unpadded(b.v)])},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_contains_each(bloom_add(NULL, 'a'), ARRAY[unpadded(v)]) = '{t}'},
	q{SELECT count(*) = 1 FROM padded WHERE bloom_add_all(NULL, ARRAY[unpadded(v)]) @> rtrim(v)},
	q{SELECT count(*) = 1 FROM parted WHERE bloom_add(NULL, rtrim(v)) @> ANY (ARRAY[unpadded(v)])},
	q{SELECT count(*) = 1 FROM padded
		WHERE bloom_add(NULL, 'a') @> CASE v WHEN 'b' THEN NULL ELSE unpadded(v) END},
	q{SELECT bloom_agg(unpadded(v)) @> 'a'::text FROM padded},
	q{SELECT (SELECT bloom_agg((unpadded(v), n)) FROM padded) @> ('a'::text, 1)})
{
	is(sql($_), 't', "an implicit cast: $_");
	like(plan_of($_), qr/Remote SQL: .*v::bpchar/, 'it is sent');
}

my $partitionwise = q{SELECT count(*) FROM parted a JOIN parted b
	ON a.n = b.n AND bloom_add(NULL, rtrim(a.v)) @> ANY (ARRAY[unpadded(b.v)])};
my $by_partitions = q{SET enable_partitionwise_join = on;
	SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_nestloop = off;};
is(sql("$by_partitions $partitionwise"), 1, 'an implicit cast in a join of partitions');
like(sql("$by_partitions EXPLAIN VERBOSE $partitionwise"), qr/Remote SQL: .*JOIN.*v::bpchar/, 'it is sent');

my $types = q{CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('calm'); CREATE DOMAIN positive AS int;};
$shards{east}->safe_psql('postgres',
	"$types CREATE TABLE typed AS SELECT 'A'::citext AS c, 'calm'::mood AS m, 1::positive AS p");
sql("$types CREATE FOREIGN TABLE typed (c citext, m mood, p positive) SERVER east");
for my $column (qw(c m p))
{
	my $query = "SELECT count(*) FROM typed WHERE (SELECT bloom_agg($column) FROM typed) @> $column";
	my $listed = q{BEGIN; ALTER SERVER east OPTIONS (SET extensions 'pg_bloom, citext');};

	is(sql($query) . sql("$listed $query"), '11', "column $column: exact");
	unlike(plan_of($query), qr/Remote SQL: .*@>/, "column $column: the call is not sent");
	is(scalar(plan_of("$listed $query") =~ /Remote SQL: .*@>/), $column eq 'c', "column $column: only citext can be listed");
}

# Local tables stand in for the shards, to try keys with NULL fields and elements.
my %nested_keys = (
	composite => [ 'ROW(nullif(i / 2, 3), nullif(i % 2, 0))::pair', $by_id, $by_pair, $by_keys ],
	array => [ 'array_fill(nullif(i / 3, 5), ARRAY[i % 3])', $by_id, $by_pair ]);
for my $name (sort keys %nested_keys)
{
	my ($key, @queries) = @{ $nested_keys{$name} };
	my $rows = "SELECT CASE WHEN i % 50 > 0 THEN $key END AS id, 'x' AS source FROM generate_series";
	my $tables = qq{
		CREATE TYPE pg_temp.pair AS (x int, y int);
		CREATE TEMP TABLE events AS $rows(0, 1000, 3) i UNION ALL $rows(1, 200) i;
		CREATE TEMP TABLE batch AS $rows(1, 500) i;};
	my $wanted = sorted("$tables $plain)");

	cmp_ok(scalar split(/\n/, $wanted), '>', 100, "$name keys: some are new");
	is_deeply([ map { sorted("$tables $_") } @queries ], [ ($wanted) x @queries ], "$name keys: exact");
}

# A collation has one name on two servers, but ignores accents only on one.
SKIP:
{
	skip 'needs ICU', 1 unless sql(q{SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu'});

	my $define = q{CREATE COLLATION folded
		(provider = icu, deterministic = false, locale = 'und-u-ks-level%d');};
	my $filter = sql(sprintf($define, 2) . q{SELECT bloom_agg('Ann' COLLATE folded)});

	$shards{east}->psql('postgres',
		sprintf($define, 1) . "SELECT '$filter'::bloom @> ('Ann' COLLATE folded)",
		stderr => \my $refusal);
	like($refusal, qr/level2.*not.*level1/, 'a shard with another collation refuses the filter');
}

# The page's split, at a thousandth of its capacity.
sql('CREATE TABLE archive AS SELECT id FROM events; CREATE INDEX ON archive (id); ANALYZE archive');
sql($page->take('130e6') =~ s/130e6/130e3/r);
is(sql('SELECT sum(bloom_count(f)), bool_and(bloom_count(f) BETWEEN 7200 AND 7800) FROM parts'),
	'60004|t', 'split: each key is in one of eight even parts');
is( sql(q{SELECT part_of(1::smallint), part_of(1), part_of(-1), part_of(1::bigint << 40),
				 part_of(9223372036854775807), part_of(NULL)}),
	'6|6|2|7|7|0', 'split: the same parts on every version');

my $by_part = $page->take('ORDER BY part_of');
is(sorted($by_part), $new_ids, 'split: exact');
is( sorted(qq{
		BEGIN; DELETE FROM parts WHERE part = 0; UPDATE parts SET f = NULL WHERE part = 1;
		$by_part ROLLBACK}),
	$new_ids, 'split: exact with a missing and a NULL filter');
like(plan_of($by_part), qr/Filter: .*bloom_contains.*->  Sort/s, 'split: probes after the sort');
my $small_cache = "SET pg_bloom.cache_size = '200kB';";
is(sorted($small_cache . $by_part), $new_ids, 'split: exact with one filter cached');
is(sorted($small_cache . $by_part =~ s/ORDER BY part_of\(id\)//r),
	$new_ids, 'split: exact when rows alternate between filters');

is($page->unused, 0, 'every block of the page ran');

# This session's connections are open when the shard goes down.
my $stop = sprintf '\! pg_ctl stop -s -m immediate -D "%s"', $shards{west}->data_dir;
my (undef, $rows, $error) =
  $coordinator->psql('postgres', "BEGIN; SELECT FROM events WHERE id = 0;\n$stop\n$by_id");
like($error, qr/ERROR: .*remote SQL command/s, 'a shard lost in a transaction is an error');
is($rows, '', 'a shard lost in a transaction gives no rows');
$shards{west}->stop('immediate', fail_ok => 1);

my %queries = (
	'scalar key' => $by_id,
	'row key' => $by_pair,
	'a list of keys' => $by_keys,
	'grouped' => $grouped,
	'union of shards' => "DROP TABLE filters; $build");
for my $name (sort keys %queries)
{
	(undef, $rows, $error) = $coordinator->psql('postgres', "BEGIN; $queries{$name}");
	like("$rows$error", qr/\Apsql:.*ERROR:  could not connect to server "west"/,
		"$name: a shard that is down is an error");
}

done_testing();
