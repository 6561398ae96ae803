# shellcheck shell=bash
# Counts test results, for tools/run-tests and for .ci/run, which runs it.

passed=0 failed=0 skipped=0

# print_tally LABEL: the last line of a run. tally reads it back.
print_tally() { echo "$1: $passed passed, $failed failed, $skipped skipped"; }

# tally STATUS FILE: adds the results of a command with that exit status and output.
# They are in its print_tally line if it has one, or else in its TAP lines, or in the
# lines that pg_regress printed before 16.
tally() {
	local status=$1 ok bad skip
	read -r ok bad skip < <(awk '
		/^[^ ]+: [0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$/ { total = $2 " " $4 " " $6 }
		tolower($0) ~ /^(ok|1\.\.0).*# *skip|^not ok.*# *todo/ { skip++; next }
		/^ok( |$)|^test .* \.\.\. ok/ { ok++ }
		/^not ok|^test .* \.\.\. FAILED/ { bad++ }
		END { print total ? total : (ok + 0) " " (bad + 0) " " (skip + 0) }' "$2")
	# A crash may print no failing line.
	((status == 0 || bad > 0)) || bad=1
	passed=$((passed + ok)) failed=$((failed + bad)) skipped=$((skipped + skip))
}

# run_and_tally CMD...: shows its output, and adds its results. Needs pipefail.
run_and_tally() {
	local output status=0
	output=$(mktemp)
	"$@" </dev/null 2>&1 | tee "$output" || status=$?
	tally $status "$output"
	rm "$output"
}
