# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Runs suites of kfi_api_test without strict mode, which hides some paths of kverbs.

# run_without_strict_mode GLOB
run_without_strict_mode() {
	local results

	modprobe kunit "filter_glob=$1"
	defer rmmod kunit
	defer unload-modules
	modprobe kfi_kverbs strict=0
	expect_eq N "$(</sys/module/kfi_kverbs/parameters/strict)"
	modprobe kfi_api_test

	results=$(cat /sys/kernel/debug/kunit/*/results | mawk -f tests/harness/ktap.awk)
	expect_match '^ok ' "$results"
	if grep -v '^ok \|^1\.\.' <<<"$results"; then
		fail "cases failed"
	fi
	note "${results##*..} cases passed"
}
