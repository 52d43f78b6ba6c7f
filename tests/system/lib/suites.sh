# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Runs KUnit suites as a part of a system test, also on a kernel without KUnit.

# run_suites MODULE: runs the cases that have a row for the model adapter.
run_suites() {
	local results

	unload-modules
	defer unload-modules
	dmesg --clear
	modprobe "$1"
	if [[ -e /sys/module/kunit ]]; then
		results=$(dmesg --notime)
	else
		results=$(tests/harness/suites "$1" "${KFI_CASES:-rows}")
	fi
	results=$(mawk -f tests/harness/ktap.awk <<<"$results")
	expect_match '(^|'$'\n'')ok ' "$results"
	if grep -v '^ok \|^1\.\.' <<<"$results"; then
		fail "cases failed"
	fi
	note "${results##*..} cases passed"
}
