#!/usr/bin/env bash
# Installing and uninstalling never harm another extension, above all contrib's bloom.
set -euo pipefail
cd "${BLOOM_SRC:?run this through make test}"
# shellcheck source=test/install/tap.sh
. test/install/tap.sh
make_scratch
new_installation "$scratch/root"
version=$(tools/version)

# The inode and time show a file that was rewritten with the same bytes.
snapshot() { find "${1:-$root}" -type f -printf '%p %s %i %T@\n' | sort; }

# refuses DIR MAKE_ARGUMENT...: make says why it fails, and changes nothing in DIR.
refuses() {
	local before output
	before=$(snapshot "$1")
	! output=$(make_there -k "${@:2}" 2>&1) &&
		grep 'belongs to another extension' <<<"$output" &&
		prints "$before" snapshot "$1"
}

pristine=$(snapshot)
check 'install' make_there install
start_server "$bindir" "$scratch/server"
check 'CREATE EXTENSION pg_bloom' sql -c 'CREATE EXTENSION pg_bloom'
check 'pg_bloom works' filter_works

if [[ -f $extdir/bloom.control ]] && ! grep -q pg_bloom "$extdir/bloom.control"; then
	check "contrib's bloom index works in the same database" prints 7 sql \
		-c 'CREATE EXTENSION bloom' \
		-c 'CREATE TABLE t AS SELECT k FROM generate_series(1, 1000) k' \
		-c 'CREATE INDEX ON t USING bloom (k)' -c 'SET enable_seqscan = off' \
		-c 'SELECT k FROM t WHERE k = 7 AND bloom_contains((SELECT bloom_agg(k) FROM t), k)'
	for target in install uninstall; do
		check "$target EXTNAME=bloom refuses beside contrib's" \
			refuses "$root" $target EXTNAME=bloom
	done
else
	skip "this PostgreSQL lacks contrib's bloom"
fi

check 'install over an earlier install' make_there install
check 'uninstall' make_there uninstall
check 'every other file is as it was, and none of ours is left' prints "$pristine" snapshot

# One foreign file is enough, under either name.
for file in "$extdir"/{bloom.control,bloom--0.9.sql,pg_bloom.control} \
	"$libdir"/{bloom.so,bitcode/bloom.index.bc,pg_bloom.so}; do
	stage=$(mktemp -d "$scratch/stage.XXXXXX")
	mkdir -p "$stage${file%/*}"
	echo 'of another extension' >"$stage$file"
	name=${file##*/}
	for target in install uninstall; do
		check "$target under DESTDIR refuses a foreign $name" \
			refuses "$stage" $target DESTDIR="$stage" EXTNAME="${name%%[.-]*}"
	done
done

rm -rf "$extdir"/bloom{.control,--*} "$libdir"/bloom.* "$libdir"/bitcode/bloom{,.*}
pristine=$(snapshot)
check "install EXTNAME=bloom without contrib's" make_there install EXTNAME=bloom
check 'CREATE EXTENSION bloom' prints "$version" sql \
	-c 'CREATE DATABASE renamed' -c '\c renamed' -c 'CREATE EXTENSION bloom' \
	-c "SELECT extversion FROM pg_extension WHERE extname = 'bloom'"
check 'bloom works' filter_works -d renamed
check 'uninstall EXTNAME=bloom' make_there uninstall EXTNAME=bloom
check 'none of its files is left' prints "$pristine" snapshot

done_testing
