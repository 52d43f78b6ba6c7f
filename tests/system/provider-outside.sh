# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 2400
#
# The manual's example provider, built in a directory of its own against an unchanged kfi.

# What runs in the guest. The suites load the provider by its name.
in_guest() {
	set -e
	echo 'options kfi_fixture provider=loop' >/etc/modprobe.d/loop.conf
	tests/harness/kunit kfi_api_test
	modprobe kfi_hello provider=loop listen=192.0.2.1 connect=192.0.2.1
	dmesg --notime | grep -F answers
	rmmod kfi_hello
	modprobe kfi_rdm
	kfi info --json | jq -r '.devices[] | select(.device == "net-rxe") | "listed \(.provider)"'
}

test_example_conforms_and_is_found() {
	local output

	cp -r samples/loop "$TMP/"
	output=$(tests/vm/run --kernel debug --check-leaks --timeout 2000 --module "$TMP/loop" -- \
		bash -c "$(declare -f in_guest); in_guest") || fail "the guest failed: $output"
	if grep -E '^(not ok|Bail out!|#)' <<<"$output"; then
		fail "cases failed"
	fi
	expect_match 'ok [^#]*connects_over_ipv4[^#]*loop' "$output"
	expect_match "answers 'HELLO, WORLD' over loop" "$output"
	expect_match $'listed loop\n.*listed loop;rdm' "$output"
	note "$(grep -c '^ok ' <<<"$output") cases passed"
}
