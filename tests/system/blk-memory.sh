# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# options: --memory 320
#
# Writeback through the block sample, of more than there is memory.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

device_test_writeback_goes_on_and_reconnects_with_little_memory() {
	local writer

	make_loop 2
	export_disk checked
	attach_disk checked "$ADDR"
	start_load "$DISK"

	make_null_disk size=1024
	export_disk disk
	attach_disk disk "$ADDR"
	# Every page may be dirty, so that only this disk's writes can free one.
	defer sysctl -q vm.dirty_ratio="$(</proc/sys/vm/dirty_ratio)"
	sysctl -q vm.dirty_ratio=100
	kfi blk unexport disk
	dd if=/dev/zero of="$DISK" bs=1M count=256 conv=fsync status=none &
	writer=$!
	wait_for "$PATIENCE" has /proc/meminfo '(Dirty|Writeback): +[0-9]{5}'
	export_disk disk
	wait "$writer"
	stop_load
}
