# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 3600
#
# The mutation test of tcp's framing, with the seeds after those of make test.

test_framing_survives_more_damage() {
	local seed rounds=1000

	modprobe kunit filter_glob=kfi_tcp_mutation
	defer rmmod kunit
	defer unload-modules
	# In parts, since KUnit gives a case five minutes.
	for ((seed = 3001; seed <= 13000; seed += rounds)); do
		modprobe kfi_tcp_test seed=$seed rounds=$rounds
		expect_match 'pass:2 fail:0' "$(</sys/kernel/debug/kunit/kfi_tcp_mutation/results)"
		rmmod kfi_tcp_test
	done
}
