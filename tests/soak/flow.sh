# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: bench
# timeout: 3600
#
# The channel suites at their full counts, with a crowd of 1,000 on 8,192 buffers.

test_channels_at_full_size() {
	local results

	echo options kfi_channel_test connections=1000 >/etc/modprobe.d/crowd.conf
	defer rm /etc/modprobe.d/crowd.conf
	results=$(tests/harness/kunit kfi_channel_test)
	[[ $results != *'not ok'* ]] || fail "$results"
	expect_match 'ok flow_crowd' "$results"
	note "$(grep -c '^ok' <<<"$results") cases passed"
}
