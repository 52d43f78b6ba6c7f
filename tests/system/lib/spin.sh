# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Checks the models in tests/model.

# search MODEL DEFINITION...: prints the verifier's report. Its assertions are checked
# along with the search for cycles.
search() (
	local definitions=("${@:2}")

	cp tests/model/*.pml "$TMP"
	cd "$TMP" || exit
	spin "${definitions[@]/#/-D}" -a "$1.pml" &&
		gcc "-O${optimise-0}" -w -DNP -DNOFAIR -DNOREDUCE -o pan pan.c &&
		./pan -l -n "-m${depth-1000000}" "-w${hash_bits-20}"
)

# holds MODEL DEFINITION...: the search is complete, and finds nothing.
holds() {
	local report

	report=$(optimise=1 search "$@")
	[[ $report == *'errors: 0'* && $report != *'too small'* &&
		$report != *'not completed'* ]] || fail "$*: $report"
	note "$*: $(awk '/states, stored/ { print $1 }' <<<"$report") states"
}

# breaks overrun|deadlock|endless MODEL RULE: without the rule, that check fails.
breaks() {
	local wanted="assertion violated no_$1"

	[[ $1 != endless ]] || wanted='non-progress cycle \(at depth'
	expect_match "$wanted" "$(search "$2" MOST=2 OTHER=1 BROKEN "WITHOUT_$3")"
}
