# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# adapters: roce:iommu
# timeout: 1200
#
# kfi_nvme on the model adapter, under KASAN, lockdep and the DMA API's own checks.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

restore_adapter() {
	stop_port 1
	add_spare_model "$KFI_ADAPTER"
	start_port 1
}

# At the end, too, the adapter goes before the port; nvme.sh says why.
test_io_verifies_and_outlasts_its_adapter() {
	use_device model0
	ADDR=$SPARE_ADDR
	make_loop 4
	add_spare_model "$KFI_ADAPTER"
	serve_nvme
	defer remove_spare_model
	# Known failure nvmet-unmap-direction needs a queue that is no longer than the load is deep.
	connect_nvme --nr-io-queues 1 --queue-size 128
	undisturbed verify_mixed_io 2
	undisturbed round_trip $((1024 * 1024))
	start_load "$DISK"
	remove_spare_model
	wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
	recovers_from restore_adapter
	await_progress 256
	stop_load
}
