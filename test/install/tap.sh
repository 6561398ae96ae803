# shellcheck shell=bash
# TAP output and a disposable PostgreSQL for the tests in this folder.

# shellcheck source=tools/common.sh
. tools/common.sh
tests=0 failures=0

# check NAME CMD...
check() {
	local name=$1 output
	shift
	tests=$((tests + 1))
	if output=$("$@" 2>&1); then
		echo "ok $tests - $name"
	else
		echo "not ok $tests - $name"
		echo "# ${output//$'\n'/$'\n'# }" >&2
		failures=$((failures + 1))
	fi
}

skip() {
	tests=$((tests + 1))
	echo "ok $tests # skip $1"
}

done_testing() {
	echo "1..$tests"
	((failures == 0))
}

# new_installation ROOT: copies PostgreSQL, less any pg_bloom that it has.
new_installation() {
	root=$1
	bindir=$(copy_server "${PG_CONFIG:-pg_config}" "$root")
	libdir=$("$bindir/pg_config" --pkglibdir)
	extdir=$("$bindir/pg_config" --sharedir)/extension
	rm -f "$libdir"/pg_bloom.* "$extdir"/pg_bloom{.control,--*}
}

# Runs make against that copy.
make_there() { make -s -j 4 PG_CONFIG="$bindir/pg_config" ${CC:+CC="$CC"} "$@"; }

sql() { "$bindir/psql" -XqAt -v ON_ERROR_STOP=1 "$@"; }

# prints EXPECTED CMD...
prints() {
	local output
	output=$("${@:2}") && diff <(echo "$1") <(echo "$output")
}

filter_works() {
	prints 't|f' sql "$@" -c 'SELECT bloom_contains(f, 7), bloom_contains(f, -7)
		FROM (SELECT bloom_agg(k, 1e-9) f FROM generate_series(1, 100) k) s'
}
