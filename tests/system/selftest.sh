# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: iwarp:iommu
#
# The command for owners of adapters, tried on the model.

# selftest ADDRESS: with the guest's modules, since compiling here takes very long.
selftest() {
	local root=$PWD

	unload-modules
	cp -rT "/lib/modules/$(uname -r)/updates" "$TMP/built"
	(cd "$TMP" && KFI_MODULES=$TMP/built "$root/scripts/selftest" "$@")
}

disk_writes() {
	grep -v 'loop\|kfiblk' /proc/diskstats || true
}

test_adapter_passes_and_nothing_is_left() {
	local before report

	modprobe brd rd_nr=1
	defer rmmod brd
	before=$(disk_writes; ip address; losetup)
	selftest ' 203.0.113.1'
	report=$(<"$TMP/kfi-selftest.txt")
	expect_match 'ok kfi_api_rma: write_changes_its_range_alone: model0' "$report"
	expect_match 'ok blocks of 1048576 bytes.*The self-test passed$' "$report"
	expect_eq "$before" "$(disk_writes; ip address; losetup)"
	expect_failure '' grep ^kfi /proc/modules
}

test_faulty_adapter_fails() {
	echo 100 >/sys/kernel/debug/rdma_model/model0/fail_request
	expect_failure 'self-test failed: \[the conformance suite\]' selftest 203.0.113.1
	expect_match 'not ok kfi_api' "$(<"$TMP/kfi-selftest.txt")"
}

test_bad_requests_are_named() {
	expect_failure 'no usable RDMA device has the address 203.0.113.9' selftest 203.0.113.9
	expect_failure 'usage: make selftest' selftest model0
	modprobe kfi
	expect_failure 'kfi is loaded' scripts/selftest 203.0.113.1
}
