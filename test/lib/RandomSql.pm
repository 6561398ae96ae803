# Random tables t and s, and statements on them of the kinds that the planner's rules
# look for. The caller seeds rand().
package RandomSql;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT = qw(random_schema random_settings random_statement);

sub pick { return $_[ rand @_ ]; }
sub maybe { return rand() < $_[0] ? $_[1] : ''; }

# The key's type in t and in s, its value for the number n, and a form of the key # that
# is the same for equal keys. Where it can, the value spells equal keys in several ways.
my @KEYS = (
	[ 'int', 'int', 'n - 20', '#' ],
	[ 'int', 'bigint', 'n - 20', '#' ],
	[ 'bigint', 'smallint', 'n - 20', '#' ],
	[ 'text', 'text', 'repeat(n::text, 1 + (n % 50 = 1)::int * 2000)', 'md5(#)' ],
	[ 'varchar(9)', 'text', q{'k' || n}, '#' ],
	[ 'char(8)', 'varchar', q{n || repeat(' ', id % 3)}, 'rtrim(#)' ],
	[ 'name', 'text', q{'k' || n}, '#' ],
	[ 'uuid', 'uuid', 'md5(n::text)', '#' ],
	[ 'numeric', 'numeric', 'round(n / 2.0, 1 + id % 3)', 'trim_scale(#)' ],
	[ 'float8', 'float4', q{CASE n WHEN 1 THEN 'NaN' ELSE n * 0.5::float8 * (-1) ^ (id * (n = 0)::int) END}, '# + 0' ],
	[ 'date', 'date', q{date '2000-01-01' + n}, '#' ],
	[ 'date', 'timestamp', q{date '2000-01-01' + n}, '#::date' ],
	[ 'interval', 'interval', q{n * CASE id % 2 WHEN 0 THEN interval '1 day' ELSE '24 hours' END}, 'justify_interval(#)' ],
	[ 'citext', 'citext', q{CASE id % 2 WHEN 0 THEN 'K' ELSE 'k' END || n}, 'lower(#)' ],
	[ 'positive', 'int', 'n + 1', '#' ],
	[ 'label', 'label', q{'l' || n % 300}, '#' ],
	[ 'int[]', 'int[]', 'ARRAY[n, nullif(n % 3, 0)]', '#' ],
	[ 'pair', 'pair', q{ROW(n, nullif(n % 3, 0))}, '#' ],
	[ 'jsonb', 'jsonb', q{jsonb_build_array(round(n, id % 2))}, '(# ->> 0)::numeric::int' ],
	[ 'money', 'money', 'n', '#' ]);

our $TYPES = q{
	CREATE EXTENSION citext;
	CREATE DOMAIN positive AS int CHECK (VALUE > 0);
	CREATE TYPE pair AS (a int, b int);
	DO $$ BEGIN EXECUTE format('CREATE TYPE label AS ENUM (%s)',
		(SELECT string_agg(quote_literal('l' || n), ',') FROM generate_series(0, 299) n));
	END $$;
	CREATE ROLE loader;
};

my $key;

sub canonical { return $key->[3] =~ s/#/$_[0]/gr; }

# A high rate lets absent keys through, and a low one lets tables be skipped.
sub random_filter_index
{
	my ($name, $type) = @_;
	my $columns = $type eq 'money' ? 'k2' : pick('k', 'k', 'k', 'k2, k', 'lower(v)');

	return "CREATE INDEX ON $name USING bloom_filter ($columns) WITH (fpp = " . pick(0.25, 1e-6) . ')'
	  . maybe(0.15, ' WHERE k2 = 1') . ';' . maybe(0.5, "CREATE INDEX ON $name ($columns);");
}

sub random_table
{
	my ($name, $type, $rows, $values) = @_;
	my $columns = "id int, k $type, k2 int, v text";
	my $nulls = pick(0, 0, 0.02, 0.3);
	my $temporary = maybe(0.2, 'TEMP');
	my $create = "CREATE $temporary TABLE";

	return pick(
		("$create $name ($columns);") x 3,
		"$create $name ($columns) PARTITION BY RANGE (id);
		$create ${name}_1 PARTITION OF $name FOR VALUES FROM (MINVALUE) TO (40);
		$create ${name}_2 (v text, gone int, k2 int, k $type, id int) PARTITION BY HASH (id);
		ALTER TABLE ${name}_2 DROP gone;
		ALTER TABLE $name ATTACH PARTITION ${name}_2 DEFAULT;"
		  . join('', map { "$create ${name}_2_$_ PARTITION OF ${name}_2 FOR VALUES WITH (MODULUS 2, REMAINDER $_);" } 0, 1),
		"$create $name ($columns) PARTITION BY LIST (k2);
		$create ${name}_1 PARTITION OF $name FOR VALUES IN (0);
		$create ${name}_2 PARTITION OF $name DEFAULT;")
	  . "INSERT INTO $name
		SELECT id, CASE WHEN random() >= $nulls THEN ($key->[2])::$type END,
			CASE WHEN random() >= $nulls THEN n % 3 + (random() < 0.1)::int END,
			CASE WHEN id % 10 = 0 THEN 'x' || n ELSE n::text END
		FROM (SELECT id, floor(random() * $values)::int AS n FROM generate_series(1, $rows) id) r;
		DELETE FROM $name WHERE id % 17 = 0;
		GRANT ALL ON $name TO loader;"
	  . maybe(0.35, "CREATE INDEX ON $name (" . pick('k', 'k, k2', 'k, id') . ');')
	  . maybe(0.2, "CREATE INDEX ON $name (id);")
	  . maybe(0.5, random_filter_index($name, $type))
	  . maybe(0.15, "ALTER TABLE $name ENABLE ROW LEVEL SECURITY;
		CREATE POLICY most ON $name USING (id % 7 <> 0) WITH CHECK (true);")
	  . maybe(0.6, "ANALYZE $name;");
}

sub random_schema
{
	my $rows = pick(30, 300, 300, 1500);
	my $values = int($rows * pick(0.1, 1, 5, 5));

	$key = pick(@KEYS);
	return sprintf('SELECT setseed(%f);', rand())
	  . random_table('t', $key->[0], $rows, $values)
	  . random_table('s', $key->[1], pick(0, 1, 20, 20, 100, 100), $values);
}

sub random_settings
{
	return join '',
	  (map { maybe(0.12, "SET enable_$_ = off;") }
		  qw(hashjoin mergejoin nestloop hashagg sort seqscan material parallel_hash)),
	  (map { maybe(0.3, "SET enable_partitionwise_$_ = on;") } qw(join aggregate)),
	  maybe(0.1, 'SET pg_bloom.enable_scan = off;'),
	  maybe(0.2, q{SET work_mem = '64kB';}),
	  maybe(0.3, 'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
		SET min_parallel_table_scan_size = 0; SET min_parallel_index_scan_size = 0;'
		  . maybe(0.3, 'SET parallel_leader_participation = off;'));
}

sub condition
{
	return pick('k2 IS NOT NULL', 'k IS NOT NULL', 'k2 = 1', 'id > 10', 'id < 200',
		'id % 3 <> 0', 'k2 IS NULL OR k2 <> 1', 'id > (SELECT min(id) + 3 FROM s)',
		'k = (SELECT k FROM s ORDER BY id LIMIT 1)', 'k = ANY (ARRAY(SELECT k FROM s WHERE id < 9)) AND k2 = 1',
		q{lower(v) IN ('3', 'x4', '25', NULL)}, 'id < 0', 'tick()', q{CASE WHEN v LIKE 'x%' THEN true ELSE v::int > 5 END});
}

# Something to read in place of the table. It has the same columns.
sub source
{
	my ($table, $depth) = @_;
	my $inner = ($depth // 0) < 2 && rand() < 0.25 ? source($table, ($depth // 0) + 1) . ' i' : $table;
	my $other = $table eq 't' ? 's' : 't';

	return $table if rand() < 0.5;
	return '('
	  . pick(
		("SELECT * FROM $inner WHERE " . condition()) x 4,
		"SELECT * FROM $inner OFFSET 0",
		"SELECT * FROM $inner ORDER BY id, k2, v LIMIT 200",
		"SELECT * FROM $inner ORDER BY v",
		"SELECT * FROM $inner UNION ALL SELECT * FROM $table WHERE id < 30",
		"SELECT DISTINCT * FROM $table",
		"SELECT DISTINCT ON (k) * FROM $table ORDER BY k, id",
		"SELECT min(id) AS id, k, k2, max(v) AS v FROM $inner GROUP BY k, k2",
		"SELECT count(*)::int AS id, k, k2, max(v) AS v FROM $inner GROUP BY ROLLUP (k, k2)",
		"SELECT id, k, (count(*) OVER (PARTITION BY " . pick('k', 'k2') . "))::int AS k2, v FROM $inner",
		"SELECT id, k, k2, v FROM $inner, generate_series(1, 1 + id % 2)",
		"SELECT a.* FROM $table a " . pick('', 'LEFT', 'RIGHT') . " JOIN $other b ON a.id = b.id + b.k2",
		"SELECT * FROM $table TABLESAMPLE BERNOULLI (70) REPEATABLE (1)",
		"SELECT id, k, k2, CASE WHEN tick() THEN v END AS v FROM $inner OFFSET 0",
		"WITH c AS MATERIALIZED (SELECT * FROM $inner) SELECT * FROM c") . ')';
}

sub join_key
{
	return pick(('a.k = b.k') x 4, 'b.k = a.k AND a.k2 = b.k2', 'lower(a.v) = lower(b.v)',
		'a.k = b.k AND a.id + 1 > b.id', 'a.id + 1 = b.id * 2',
		q{a.v NOT LIKE 'x%' AND b.v NOT LIKE 'x%' AND a.v::int = b.v::int});
}

# A list of columns, and how to show them.
sub group_key
{
	return @{
		pick(([ 'k', canonical('k') ]) x 3, [ 'k, k2', canonical('k') . ' AS k, k2' ],
			[ 'v', 'v' ], [ 'k2, v', 'k2, v' ])
	};
}

sub random_match
{
	my ($first, $second) = map { source($_) } @{ pick([qw(s t)], [qw(s t)], [qw(t s)]) };
	my ($columns, $shown) = group_key();
	my $on = join_key();

	return pick(
		"SELECT a.id FROM $first a WHERE " . maybe(0.6, 'NOT') . " EXISTS (SELECT FROM $second b WHERE $on)",
		"SELECT a.id, b.v FROM $first a " . pick('', '', 'LEFT', 'RIGHT', 'FULL') . " JOIN $second b ON $on",
		"SELECT a.id FROM $first a LEFT JOIN $second b ON $on WHERE b.id IS NULL OR b.k2 < a.k2",
		"SELECT a.id FROM $first a JOIN $second b ON $on
			WHERE NOT EXISTS (SELECT FROM t c WHERE c.k = a.k AND c.id > 50)",
		("SELECT id FROM $first a WHERE ($columns) " . pick('IN', 'NOT IN', 'NOT IN') . ' (SELECT '
			  . maybe(0.3, 'DISTINCT') . " $columns FROM $second b)") x 2,
		"SELECT $shown FROM (SELECT $columns FROM $first a " . pick('EXCEPT', 'INTERSECT') . maybe(0.3, ' ALL')
		  . " SELECT $columns FROM $second b) o");
}

sub random_repeats
{
	my $from = source('t');
	my ($columns, $shown) = group_key();
	my $test = pick('> 1', '> 1', '<> 1', '>= 2', '= 2', '> 0', '< 2', 'IN (2, 3)');
	my $count = pick('count(*)', 'count(*)', 'count(k2)', 'count(*) FILTER (WHERE id > 9)');
	my $window = pick('row_number()', 'rank()', $count) . " OVER (PARTITION BY $columns"
	  . pick(' ORDER BY id, k2, v', ' ORDER BY id DESC, k2, v ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING') . ')';
	my $other = maybe(0.3, ', count(*) OVER (' . pick('', "PARTITION BY $columns", 'PARTITION BY k2') . ') AS m');
	my $differs = pick('a.id < b.id', 'b.id > a.id', 'a.id <> b.id', 'a.id <= b.id', 'a.id < b.k2');

	return pick(
		"SELECT $shown, m FROM (SELECT $columns, max(id) AS m FROM $from a GROUP BY $columns
			HAVING " . pick($count, 'count(DISTINCT k2)') . " $test" . maybe(0.15, ' OR min(id) = 3') . ') g',
		"SELECT $shown, n FROM (SELECT $columns, $count AS n FROM $from a GROUP BY $columns OFFSET 0) g WHERE n $test",
		"SELECT id, n" . ($other && ', m') . " FROM (SELECT id, $window AS n $other FROM $from a) w WHERE n $test",
		"SELECT a.id, b.id AS other FROM $from a " . pick('', '', 'LEFT') . ' JOIN ' . pick('t', $from)
		  . " b ON a.k = b.k AND $differs",
		"SELECT id FROM $from a WHERE " . maybe(0.5, 'NOT') . " EXISTS (SELECT FROM t b WHERE a.k = b.k AND $differs)");
}

sub random_firsts
{
	my $from = source('t');
	my ($columns, $shown) = group_key();

	return pick(
		"SELECT $shown FROM (SELECT DISTINCT $columns FROM $from a) d",
		"SELECT DISTINCT lower(v), k2 + 1 FROM $from a",
		"SELECT $shown FROM (SELECT DISTINCT ON ($columns) * FROM $from a) d",
		"SELECT $shown, n FROM (SELECT $columns, count(*) AS n FROM $from a GROUP BY $columns) d",
		"SELECT $shown FROM (SELECT $columns FROM $from a UNION SELECT $columns FROM " . source('s') . ' b) u',
		"SELECT id, n FROM (SELECT id, row_number() OVER (PARTITION BY $columns ORDER BY id DESC, v) AS n
			FROM $from a) w" . pick(' WHERE n = 1', ' WHERE n <= 2', ''),
		'SELECT count(DISTINCT ' . pick('k', 'k', '(k, k2)', 'lower(v)') . ') AS d'
		  . pick('', '', ', count(k) AS e', ', count(*), sum(id)', ', count(DISTINCT v) + count(DISTINCT k) AS e', ', sum(DISTINCT k2)')
		  . " FROM $from a");
}

sub random_write
{
	my $from = source('s');
	my $on = join_key();
	my $with_key = $key->[0] eq $key->[1] ? 'b.k' : "b.k::$key->[0]";

	return pick(
		"INSERT INTO t SELECT b.id, $with_key, b.k2, b.v FROM $from b WHERE NOT EXISTS (SELECT FROM t a WHERE $on)",
		"INSERT INTO t (id) SELECT id FROM $from b WHERE k NOT IN (SELECT k FROM t WHERE k IS NOT NULL)",
		"DELETE FROM t a USING $from b WHERE $on",
		"DELETE FROM t a WHERE " . maybe(0.3, 'NOT') . " EXISTS (SELECT FROM $from b WHERE $on)",
		"DELETE FROM t WHERE (k, k2) IN (SELECT DISTINCT k, k2 FROM $from b)",
		"DELETE FROM t a USING t b WHERE a.k = b.k AND a.id < b.id",
		"DELETE FROM t WHERE id IN (SELECT id FROM (
			SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) AS n FROM t) w WHERE n <> 1)",
		"UPDATE t a SET id = -a.id, k2 = 0 FROM $from b WHERE $on",
		"WITH writes AS (UPDATE t a SET v = 'new' FROM $from b WHERE $on RETURNING a.id)
			INSERT INTO t (id) SELECT id FROM writes",
		"MERGE INTO t a USING (SELECT DISTINCT ON (k) * FROM s ORDER BY k, id) b ON a.k = b.k
			WHEN MATCHED THEN " . pick('DELETE', 'UPDATE SET v = b.v')
		  . maybe(0.7, " WHEN NOT MATCHED THEN INSERT VALUES (b.id, $with_key)"));
}

# Puts a query where the rules meet other surroundings.
sub nested
{
	my ($query) = @_;
	my $correlated = $query =~ s/FROM ([st]) ([ab])\b/FROM (SELECT * FROM $1 WHERE id > 10 * step) $2/r;

	return pick(
		($query) x 5,
		"SELECT * FROM ($query) q ORDER BY q::text",
		"WITH q AS MATERIALIZED ($query) SELECT * FROM q UNION ALL SELECT * FROM q",
		"SELECT (SELECT count(*) FROM ($query) q WHERE length(q::text) > n) FROM generate_series(3, 5) n",
		"SELECT step, q::text FROM generate_series(1, 2) step, LATERAL ($correlated) q",
		"SELECT (SELECT sum(hashtext(q::text)) FROM ($correlated) q) FROM generate_series(1, 3) step",

		# Which rows are read before the first match depends on their order.
		$query =~ /tick|v::int/ ? () : "SELECT EXISTS ($query)");
}

# The name of a rule, and a statement that it may apply to.
sub random_statement
{
	my $rule = pick(qw(match match repeats firsts write));
	my %makers = (match => \&random_match, repeats => \&random_repeats, firsts => \&random_firsts);

	return ($rule, $rule eq 'write' ? random_write() : nested($makers{$rule}->()));
}

1;
