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
		gcc "-O${optimise-0}" -w -DNP -DNOFAIR -DNOREDUCE -o verifier pan.c &&
		./verifier -l -n -m1000000 -w20
)

# holds MODEL DEFINITION...: the search is complete, and finds nothing.
holds() {
	local report

	report=$(optimise=1 search "$@")
	[[ $report == *'errors: 0'* && $report != *'too small'* &&
		$report != *'not completed'* ]] || fail "$*: $report"
	note "$*: $(awk '/states, stored/ { print $1 }' <<<"$report") states"
}

# breaks overrun|deadlock|endless|cut_off MODEL RULE: without the rule, that check fails.
breaks() {
	local wanted="assertion violated no_$1" definitions=(MOST=2 OTHER=1 "WITHOUT_$3") report

	[[ $1 != endless ]] || wanted='non-progress cycle (at depth'
	[[ $1 == cut_off ]] || definitions+=(TRUSTING)
	report=$(search "$2" "${definitions[@]}")
	[[ $report == *"$wanted"* ]] || fail "$2 without $3: no '$wanted' in: $report"
}
