# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce:iommu iwarp:bounce
#
# kfi_nvme breaks none of an adapter's rules, and recovers from its faults.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

test_io_verifies_and_recovers() {
	local fault

	use_device model0
	make_loop 8
	serve_nvme
	connect_nvme
	undisturbed verify_mixed_io 4
	undisturbed round_trip $((1024 * 1024))
	start_load "$DISK"
	for fault in flush fail_request; do
		recovers_from set_model $fault 1
		await_progress 256
	done
	stop_load
}
