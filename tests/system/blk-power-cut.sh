# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
#
# The target's machine dies with writes in its cache, and comes back.

test_disk_serves_no_old_data_after_a_power_cut() {
	tests/vm/run --kernel stock-6.12 --guests 2 --reboot --timeout 500 \
		-- tests/harness/cases tests/system/lib/blk-power-cut.sh | tee "$TMP/results"
	# The first guest reports for both.
	expect_match $'\nok blk-power-cut' "$(<"$TMP/results")"
}
