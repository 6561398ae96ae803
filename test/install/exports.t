#!/usr/bin/env bash
# The server loads libraries into one namespace, where any other exported symbol could
# clash with its own or another extension's.
set -euo pipefail
cd "${BLOOM_SRC:?run this through make test}"
# shellcheck source=test/install/tap.sh
. test/install/tap.sh
make_scratch
bindir=$(pg_config --bindir)
start_server "$bindir" "$scratch/server"

exports() { nm -D --defined-only "$1" | awk '{ print $3 }' | sort; }

ours=$(exports "$(pg_config --pkglibdir)/pg_bloom.so")
entry_points=$(sql -c 'CREATE EXTENSION pg_bloom' -c "
	SELECT DISTINCT unnest(ARRAY[prosrc, 'pg_finfo_' || prosrc, 'Pg_magic_func'])
	FROM pg_proc WHERE probin LIKE '%/pg_bloom'" | sort)

check 'just the functions that the SQL script names are exported' \
	prints "$entry_points" grep -vx _PG_init <<<"$ours"
check 'the server exports none of these names' \
	prints '' comm -12 <(echo "$ours") <(exports "$bindir/postgres")

done_testing
