# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce:direct
#
# Adapters that lack something.

# shellcheck source=tests/system/lib/model.sh
. tests/system/lib/model.sh

# expect_unsupported PROFILE REASON
expect_unsupported() {
	modprobe kfi_kverbs
	add_spare_model "$1"
	expect_match "model1 is unusable \\(unsupported\\): $2" "$(kfi info)"
	expect_eq unsupported "$(kfi --json info | jq -r '.devices[] |
		select(.device == "model1") | .state')"
	expect_failure 'No data available|No such device' \
		modprobe kfi_hello listen="$SPARE_ADDR" connect="$SPARE_ADDR"
}

test_device_without_fast_registration_is_refused() {
	expect_unsupported hip08 'it has no fast memory registration'
}

test_device_that_cannot_invalidate_is_refused() {
	expect_unsupported hns 'its driver cannot invalidate a key'
}

test_ping_works_without_inline_data() {
	add_spare_model modest
	modprobe kfi_ping listen="$SPARE_ADDR" connect="$SPARE_ADDR"
	rmmod kfi_ping
}

test_ping_that_no_region_holds_is_refused() {
	add_spare_model tiny
	expect_failure . modprobe kfi_ping listen="$SPARE_ADDR" connect="$SPARE_ADDR" size=8193
	expect_match 'failed after 0 pings: Too large for the device' "$(dmesg | tail -n 3)"
}
