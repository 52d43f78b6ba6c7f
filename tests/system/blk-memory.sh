# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# options: --memory 320 --allow-warning rxe_completer
#
# Writeback through the block sample, of more than there is memory. Without memory
# rxe drops packets, as a bad link does.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

# The target is in this guest too, and only a program can export its disk again. If
# every page waited for that disk, none could run.
PROGRAMS_KIB=$((64 * 1024))

is_unwritten() {
	(($(memory_kib 'Dirty|Writeback') >= $1))
}

# allow_dirty KIB: writers run freely up to that, and then stop.
allow_dirty() {
	defer sysctl -q vm.dirty_ratio="$(</proc/sys/vm/dirty_ratio)" \
		vm.dirty_background_ratio="$(</proc/sys/vm/dirty_background_ratio)"
	sysctl -q vm.dirty_bytes=$(($1 * 1024)) vm.dirty_background_bytes=$(($1 * 1000))
}

device_test_writeback_goes_on_and_reconnects_with_little_memory() {
	local writer dirty_kib

	make_loop 2
	export_disk checked
	attach_disk checked "$ADDR"
	start_load "$DISK"

	make_null_disk size=1024
	export_disk disk
	attach_disk disk "$ADDR"
	kfi blk unexport disk
	dirty_kib=$(($(memory_kib 'MemAvailable') - PROGRAMS_KIB))
	allow_dirty "$dirty_kib"
	dd if=/dev/zero of="$DISK" bs=1M count=256 conv=fsync status=none &
	writer=$!
	wait_for "$PATIENCE" is_unwritten $((dirty_kib * 9 / 10))
	export_disk disk
	wait "$writer"
	stop_load
}

device_test_broken_connection_is_made_again_with_little_memory() {
	local writer dirty_kib

	defer remove_second_link
	add_second_link
	make_null_disk size=1024
	LISTEN=$SECOND ALLOW=$SECOND export_disk disk
	attach_disk disk "$SECOND"

	remove_second_link
	dirty_kib=$(($(memory_kib MemAvailable) - PROGRAMS_KIB))
	allow_dirty "$dirty_kib"
	dd if=/dev/zero of="$DISK" bs=1M count=512 conv=fsync status=none &
	writer=$!
	wait_for "$PATIENCE" is_unwritten $((dirty_kib * 9 / 10))
	add_second_link
	wait_for "$PATIENCE" has_connected 2
	wait "$writer"
	expect_match $'\noom_kill 0\n' "$(</proc/vmstat)"
}
