# Aggregates that spill give the right filter and leave no file, however they end.
use strict;
use warnings;

use BloomTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main', conf => "work_mem = 64kB\nlog_temp_files = 0");
my $space = PostgreSQL::Test::Utils::tempdir_short();

$node->safe_psql(
	'postgres', qq{
	CREATE TABLESPACE other LOCATION '$space';
	CREATE TABLE t AS SELECT i % 4 AS g, i % 140000 AS k FROM generate_series(1, 150000) i;
	CREATE TABLE parts (LIKE t) PARTITION BY RANGE (k);
	CREATE TABLE part1 PARTITION OF parts FOR VALUES FROM (0) TO (70000);
	CREATE TABLE part2 PARTITION OF parts DEFAULT;
	INSERT INTO parts TABLE t;
	CREATE TABLE few AS SELECT generate_series(1, 2) AS n;
	ALTER TABLE few SET (parallel_workers = 2);
	ANALYZE;

	SET work_mem = '64MB';
	CREATE TABLE whole AS SELECT bloom_agg(k) AS f, bloom_duplicates_agg(k) AS d FROM t;
	CREATE TABLE groups AS SELECT g, bloom_agg(k) AS f FROM t GROUP BY g;
	CREATE ROLE guest;
	GRANT SELECT ON t, whole TO guest;

	CREATE FUNCTION nested(n int) RETURNS bool LANGUAGE plpgsql PARALLEL SAFE AS
		'BEGIN RETURN (SELECT bloom_agg(k) FROM t) = (SELECT f FROM whole); END';
	CREATE FUNCTION failing(n int) RETURNS bigint LANGUAGE sql AS
		'SELECT bloom_count(bloom_agg(k / (k - 139999))) FROM t';
	CREATE FUNCTION fail_late() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN PERFORM failing(0); RETURN NULL; END';
	CREATE FUNCTION shared_files(after bigint) RETURNS bigint
	LANGUAGE sql PARALLEL RESTRICTED AS \$\$
		SELECT count(*) FROM pg_ls_dir('base/pgsql_tmp') dir,
			pg_ls_dir('base/pgsql_tmp/' || dir, true, false)
		WHERE dir LIKE '%.fileset' \$\$;
	CREATE FUNCTION signal(k int, how text, leader int) RETURNS int
	LANGUAGE plpgsql STABLE PARALLEL SAFE AS \$\$
	BEGIN
		IF how = 'cancel' THEN PERFORM pg_cancel_backend(leader);
		ELSE PERFORM pg_terminate_backend(coalesce(leader, pg_backend_pid()));
		END IF;
		PERFORM pg_sleep(600);
	END \$\$;
});

# Looks from inside the session, as its exit would hide what it had leaked.
my $count_files = q{
	SELECT count(*) FROM (SELECT 'base' UNION ALL
		SELECT 'pg_tblspc/' || s || '/' || pg_ls_dir('pg_tblspc/' || s)
		FROM pg_ls_dir('pg_tblspc') s) AS dirs(dir),
		pg_ls_dir(dir || '/pgsql_tmp', true, false);
};

# The SQL must spill, print what is given, raise only that error and leave nothing.
sub check
{
	my ($name, $sql, $output, $error) = @_;
	my $log_start = -s $node->logfile;
	my (undef, $out, $err) = $node->psql('postgres', "$sql; RESET ROLE; $count_files",
		on_error_stop => 0, extra_params => [ '-v', 'VERBOSITY=terse' ]);

	subtest $name => sub {
		is($out, $output eq '' ? '0' : "$output\n0", 'answer, and no file is left');
		like($err, $error ? qr/\A.*$error.*\z/ : qr/\A\z/, 'messages');
		like(slurp_file($node->logfile, $log_start), qr/temporary file/, 'spilled');
	};
}

sub plan_has
{
	my ($setup, $query, $pattern) = @_;

	like($node->safe_psql('postgres', "$setup; EXPLAIN (COSTS OFF) $query"),
		$pattern, "plan matches $pattern");
}

my $same = 'SELECT bloom_agg(k) = (SELECT f FROM whole)
	AND bloom_duplicates_agg(k) = (SELECT d FROM whole) FROM t';
my $grouped = 'SELECT g, bloom_agg(k) AS f FROM t GROUP BY g';
my $same_groups = "SELECT bool_and(a.f = (SELECT f FROM groups WHERE g = a.g)), count(*)";
my $fails = 'SELECT bloom_count(bloom_agg(k / (k - 139999))) FROM t';
my $remember_pid = "SELECT pg_backend_pid() AS pid \\gset\n";
my $by_agg = 'SET pg_bloom.enable_scan = off;';
my $workers_only = force_parallel() . 'SET parallel_leader_participation = off;';

sub signalled
{
	return "$remember_pid SELECT bloom_count(bloom_agg(
		CASE k WHEN 139999 THEN signal(k, $_[0]) ELSE k END)) FROM t";
}

# Each mode runs with BloomBuild, and with the server's Agg node.
my @modes = map {
	([ "$_->[0], BloomBuild", $_->[1], qr/Gather.*BloomBuild/s ],
		[ "$_->[0], Agg", "$_->[1] $by_agg", qr/Gather.*BloomFiles.*Partial Aggregate/s ])
} ( [ serial => 'SET max_parallel_workers_per_gather = 0;' ],
	[ parallel => force_parallel() ],
	[ 'workers only' => $workers_only ]);

for my $mode (@modes)
{
	my ($name, $set, $plan) = @$mode;

	if ($name !~ /serial/)
	{
		plan_has($set, $_, $plan) for $same, $fails;
		plan_has($set, $grouped, qr/Gather.*BloomFiles.*Partial \w*Aggregate/s);
	}
	check("$name: whole", "$set $same", 't');
	check("$name: groups", "$set $same_groups FROM ($grouped) a", 't|4');
	check("$name: LIMIT", "$set $same_groups FROM ($grouped LIMIT 1) a", 't|1');
	check("$name: error", "$set $fails", '', 'division by zero');
	check("$name: cancel", $set . signalled("'cancel', :pid"), '', 'canceling statement');
	check("$name: savepoint", "$set BEGIN; SAVEPOINT s; $fails; ROLLBACK TO s; $same",
		't', 'division by zero');
	check("$name: temp_file_limit", "$set SET temp_file_limit = '100kB'; $same",
		'', 'temp_file_limit');
	check("$name: temp_tablespaces", "$set SET temp_tablespaces = other, ''; $same", 't');

	$node->psql('postgres', $set . signalled("'end', :pid"), stderr => \my $err);
	like($err, qr/terminating connection/, "$name: the leader is terminated");
	$node->poll_query_until('postgres', $count_files, '0');
	is(temp_files($node), '', "$name: and leaves no file");
}

for my $set ('', $by_agg)
{
	check('a worker is terminated', $workers_only . $set . signalled("'end', NULL"),
		'', 'terminating');
	check('no worker starts',
		force_parallel() . "$set SET max_parallel_workers = 0; $same", 't');

	# One call takes 1.2 MB.
	check(
		'finished aggregates give their space back', qq{
		$set SET max_parallel_workers_per_gather = 0; SET temp_file_limit = '3MB';
		SELECT sum((SELECT bloom_count(bloom_agg(k + n)) FROM t))
		FROM generate_series(1, 10) n WHERE (SELECT bloom_agg(k) FROM t) @> n}, 1500000);

	check(
		'an error in a deferred trigger is the only one', qq{
		$set BEGIN;
		CREATE TABLE watched (n int);
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON watched INITIALLY DEFERRED
			FOR EACH ROW EXECUTE FUNCTION fail_late();
		INSERT INTO watched VALUES (1);
		COMMIT}, '', 'division by zero');
}

# A window keeps only its current frame on disk.
my $small_limit = "SET temp_file_limit = '4MB';";
check(
	'a running window', qq{$small_limit
	SELECT count(f), max(bloom_count(f)) FROM (
		SELECT bloom_duplicates_agg(k % 10) OVER (ORDER BY k) AS f
		FROM generate_series(1, 20000) k) w}, '20000|19990');
check(
	'a moving window', qq{$small_limit
	SELECT max(bloom_count(f)) FROM (
		SELECT bloom_agg(k) OVER (ORDER BY k / 200 RANGE 99 PRECEDING) AS f
		FROM generate_series(0, 29999) k) w WHERE f IS NOT NULL}, 20000);
check(
	'a window with partitions', qq{$small_limit
	SELECT min(bloom_count(f)) FROM (
		SELECT bloom_agg(k) OVER (PARTITION BY part) AS f
		FROM (SELECT * FROM generate_series(1, 40) part ORDER BY 1) p,
			LATERAL (SELECT generate_series(part, part + 19999) AS k) s) w}, 20000);

# A state that no BloomFiles node passes on may go to another machine.
check(
	'a serialized state holds its hashes, and names no file', q{
	CREATE AGGREGATE state_of(int) (
		STYPE = internal, SFUNC = bloom_agg_transfn, FINALFUNC = bloom_agg_serialfn,
		COMBINEFUNC = bloom_agg_combinefn, SERIALFUNC = bloom_agg_serialfn,
		DESERIALFUNC = bloom_agg_deserialfn, PARALLEL = SAFE);
	SET max_parallel_workers_per_gather = 0;
	SELECT length(state_of(k)) >= 8 * 150000 FROM t;} . force_parallel() . q{
	SELECT length(state_of(k)) >= 8 * 150000 FROM t;
	SELECT length(state_of(k)) >= 8 * 150000, bloom_count(bloom_agg(-k)) FROM t},
	"t\nt\nt|150000");

my $rescan = "$same_groups FROM few LEFT JOIN ($grouped) a ON a.g < few.n + 9";
my $no_material = "$workers_only SET enable_material = off;";
plan_has($no_material, $rescan, qr/Nested Loop Left.*Finalize.*Gather/s);
check('Gather is rescanned', "$no_material $rescan", 't|8');

my $by_part = $same =~ s/FROM t$/FROM parts/r;
for my $workers (0, 2)
{
	my $set = force_parallel($workers) . "$by_agg SET enable_partitionwise_aggregate = on;";

	plan_has($set, $by_part, qr/Append.*Partial Aggregate.*Partial Aggregate/s);
	check("partitionwise, $workers workers", "$set $by_part", 't');
}

# A rescan deletes the files of the scan before, but not those that it will read again.
my $partitionwise = force_parallel(0) . "$by_agg SET enable_partitionwise_aggregate = on;";
my $correlated = 'SELECT max(shared_files((SELECT bloom_count(bloom_agg(k + n)) FROM parts)))
	FROM generate_series(1, 5) n';
plan_has($partitionwise, $correlated, qr/BloomFiles/);
check('partial aggregates are rescanned', "$partitionwise $correlated", 2);

my $regathered = 'SELECT max(shared_files(c)) BETWEEN 1 AND 2 FROM generate_series(1, 5) n
	LEFT JOIN (SELECT bloom_count(bloom_agg(k)) AS c FROM t) a ON c > n';
plan_has("$no_material $by_agg", $regathered, qr/Nested Loop Left.*Gather.*BloomFiles/s);
check('their Gather is rescanned', "$no_material $by_agg $regathered", 't');

my $regrouped = q{SELECT sum((SELECT sum(bloom_count(f)) FROM (
	SELECT bloom_agg(k) AS f FROM parts GROUP BY g HAVING count(*) > n) a))
	FROM generate_series(1, 3) n};
plan_has($partitionwise, $regrouped, qr/BloomFiles/);
check('their groups are kept for a rescan', "$partitionwise $regrouped", 450000);

# The leader runs nothing of the extension here, or loads it halfway through.
my $nested = 'SELECT count(*) = 2 FROM few WHERE nested(n)';
plan_has($workers_only, $nested, qr/Gather.*Filter: nested/s);
check('only workers load the library', "$workers_only $nested", 't');
check('a function loads the library',
	"$workers_only $nested AND n > (SELECT nested(0)::int - 1)", 't');

{
	local $ENV{PGOPTIONS} = '-c temp_tablespaces=other';
	check('workers may not use the temporary tablespace of their leader',
		"$workers_only BEGIN; $same; SET ROLE guest; $same; COMMIT", "t\nt");
}

check(
	'a cursor outlives a failed subtransaction', qq{
	SET enable_sort = off;
	BEGIN;
	DECLARE c CURSOR FOR SELECT f = (SELECT f FROM groups WHERE g = a.g) FROM ($grouped) a;
	SAVEPOINT s; FETCH c; $fails; ROLLBACK TO s;
	$workers_only $same; FETCH 2 FROM c; COMMIT}, "t\nt\nt\nt", 'division by zero');

check(
	'a held cursor', qq{
	BEGIN;
	DECLARE c CURSOR WITH HOLD FOR
		SELECT f = (SELECT f FROM groups WHERE g = a.g) FROM ($grouped) a;
	FETCH c; COMMIT; FETCH ALL FROM c; CLOSE c}, "t\nt\nt\nt");

check(
	'a procedure commits and rolls back inside a loop', qq{
	$workers_only
	DO \$\$
	DECLARE r record; n bigint;
	BEGIN
		FOR r IN $grouped LOOP
			ASSERT r.f = (SELECT f FROM groups WHERE g = r.g);
			BEGIN
				n := failing(r.g);
			EXCEPTION WHEN division_by_zero THEN
			END;
			IF r.g % 2 = 0 THEN COMMIT; ELSE ROLLBACK; END IF;
		END LOOP;
	END \$\$}, '');

check(
	'PL/pgSQL catches the error of an SQL function', q{
	CREATE FUNCTION catches() RETURNS bigint LANGUAGE plpgsql AS
		'BEGIN RETURN failing(0); EXCEPTION WHEN division_by_zero THEN RETURN 0; END';
	BEGIN; SELECT catches()}, '0');

ok(!$node->log_contains(qr/WARNING|could not .*(file|directory)/), 'the log has no complaint');

done_testing();
