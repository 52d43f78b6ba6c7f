# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
# timeout: 1200
#
# Devices, exports and disks go away during I/O.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to siw0

device_test_io_survives_a_lost_path_and_a_new_export() {
	local LISTEN=$ADDR,$SECOND ALLOW=$NET,$SECOND

	defer remove_second_link
	add_second_link
	make_loop 2
	export_disk disk
	attach_disk disk "$ADDR" "$SECOND" --queues "$(scaled 1 2)" --depth 32
	start_load "$DISK"
	uses_both_paths

	remove_second_link
	await_progress
	expect_eq down "$(path_field 1 1)"
	add_second_link
	wait_for "$PATIENCE" uses_both_paths

	kfi blk unexport disk
	wait_for "$PATIENCE" has "$ATTACHMENT/state" reconnecting
	export_disk disk
	stop_load
}

start_reader() {
	while read_disk bs=1M of=/dev/null; do :; done &
	reader=$!
	wait_for "$PATIENCE" has_commands
}

has_commands() {
	(($(path_field 0 4) > 4))
}

device_test_closing_during_io_in_each_order() {
	make_loop 4
	export_disk disk
	attach_disk disk "$ADDR" --queues 1 --depth 8
	start_reader
	kfi blk detach --force "$DISK"
	wait "$reader"

	attach_disk disk "$ADDR" --queues 1 --depth 8 --give-up 1
	start_reader
	kfi blk unexport disk
	kfi blk detach --force "$DISK"
	wait "$reader"
	unload-modules
}

is_accepting() {
	has $BLK/exports/disk/connections '^[1-9]' || ! kill -0 "$attacher"
}

device_test_unexport_just_after_accept() {
	local attacher

	make_loop 1
	export_disk disk
	defer remove_dirs attachments
	kfi blk attach disk "$ADDR" --provider "$PROVIDER" --give-up 1 &
	attacher=$!
	until is_accepting; do :; done
	rmdir $BLK/exports/disk
	# Either may have come first.
	wait "$attacher" || expect_eq "$BLK/attachments/*" "$(echo $BLK/attachments/*)"
	remove_dirs attachments
	unload-modules
}
