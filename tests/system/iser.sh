# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1 stock-6.12
# timeout: 1200
#
# The iSER initiator against the kernel's target: I/O, task management and recovery.

# shellcheck source=tests/system/lib/iser.sh
. tests/system/lib/iser.sh

# Known failure isert-siw-hang: the connection is idle when it ends.
device_test_io_verifies_through_a_reset_and_a_restart() {
	make_loop 8
	make_mapped held "0 16384 linear $BACKING 0"
	serve_iser_disk
	echo No >"$TPG/param/InitialR2T"
	iser_login "$ADDR"
	verify_all_sizes "$(scaled 1 3)"
	interrupt_io reset_when_busy --device

	echo 0 >"$TPG/enable"
	wait_for "$PATIENCE" has "$SESSION/state" FAILED
	round_trip 131072 &
	echo 1 >"$TPG/enable"
	wait $!
}

test_io_verifies_through_a_restart_under_load() {
	use_device rxe0
	open_iser_disk 2
	start_load "$DISK"
	iser_unexport
	wait_for "$PATIENCE" has "$SESSION/state" FAILED
	iser_export "$BACKING" "$ADDR"
	stop_load
}
