# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# adapters: roce:iommu iwarp:bounce
# timeout: 2400
#
# The model adapter under KASAN, lockdep and the DMA API's own checks.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/model.sh
. tests/system/lib/model.sh
# shellcheck source=tests/system/lib/suites.sh
. tests/system/lib/suites.sh

DMA_DEBUG=/sys/kernel/debug/dma-api

test_disk_verifies_and_recovers() {
	use_device model0
	make_loop 16
	export_disk disk
	attach_disk disk "$ADDR"
	verify_mixed_io 2
	set_model flush 1
	wait_for "$PATIENCE" has_connected 2
	round_trip $((1024 * 1024))
	expect_eq N "$(<$DMA_DEBUG/disabled)"
}

# The suites map one buffer for several operations at once, and the DMA API cannot be told to
# pass over only that. The model checks their mappings itself.
test_suites_pass() {
	echo 0 >$DMA_DEBUG/num_errors
	run_suites kfi_api_test
}

test_kverbs_copes_with_habits_and_mappings() {
	run_suites kfi_model_habits
}
