# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Runs two sides of a benchmark in alternation, and prints a row of a table.
# Lines that start with "{" are records, which tests/harness/bench collects.

set -euo pipefail
shopt -s inherit_errexit

ROUNDS=${KFI_ROUNDS:-3}

# heading TITLE UNIT: starts a table.
heading() {
	table=$1 unit=$2
	printf '\n%s: %s for each operation, median and spread of %d\n' "$table" "$unit" "$ROUNDS"
}

# compare ROW BASE_NAME BASE_COMMAND NAME COMMAND: each command prints a cost.
compare() {
	local round base=() ours=()

	for ((round = 0; round < ROUNDS; round++)); do
		base+=("$($3)")
		ours+=("$($5)")
	done
	jq -ncr --arg table "$table" --arg unit "$unit" --arg row "$1" \
		--arg base_name "$2" --arg base "${base[*]}" \
		--arg name "$4" --arg ours "${ours[*]}" -f tests/bench/lib/row.jq
}
