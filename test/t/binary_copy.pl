# Binary COPY keeps every filter, and refuses every damaged one.
use strict;
use warnings;

use BloomTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = start_node('main');
my $dir = PostgreSQL::Test::Utils::tempdir();

store_filters($node);
my $digest = filter_digest($node, 'postgres');
$node->safe_psql(
	'postgres', qq{
	COPY filters TO '$dir/all' (FORMAT binary);
	TRUNCATE filters;
	COPY filters FROM '$dir/all' (FORMAT binary)});
is(filter_digest($node, 'postgres'), $digest, 'the same bytes come back');
is(missing_keys($node, 'postgres'), '', 'every key is found');

# A bytea column writes any bytes into the file.
$node->safe_psql(
	'postgres', qq{
	CREATE TABLE loaded (f bloom);
	CREATE FUNCTION receive(bytes bytea) RETURNS text LANGUAGE plpgsql AS \$\$
	BEGIN
		EXECUTE format('COPY (SELECT %L::bytea) TO %L (FORMAT binary)', bytes, '$dir/one');
		COPY loaded FROM '$dir/one' (FORMAT binary);
		RETURN 'accepted';
	EXCEPTION WHEN OTHERS THEN
		RETURN SQLSTATE;
	END \$\$;
	CREATE TABLE good AS
	SELECT b, generate_series(0, length(b) - 1) AS i
	FROM (SELECT f::bytea FROM filters WHERE name IN ('empty', 'row')) v(b)});

for my $case (
	[ 'no damage', 'b', 'i = 0', 'accepted' ],
	[ 'a flipped bit', 'set_byte(b, i, get_byte(b, i) # (1 << i % 8))', 'i <> 3', '22P03' ],
	[ 'another version', 'set_byte(b, i, 3)', 'i = 3', '0A000' ],
	[ 'a cut', 'substr(b, 1, i)', 'true', '22P03' ],
	[ 'a lost byte', q{overlay(b PLACING '' FROM i + 1 FOR 1)}, 'i > 3', '22P03' ],
	[ 'an added byte', q{overlay(b PLACING '\x00' FROM i + 2 FOR 0)}, 'i >= 3', '22P03' ])
{
	my ($name, $bytes, $where, $outcome) = @$case;

	is($node->safe_psql('postgres', "SELECT DISTINCT receive($bytes) FROM good WHERE $where"),
		$outcome, $name);
}

done_testing();
