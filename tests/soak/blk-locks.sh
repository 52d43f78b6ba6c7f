# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Two CPUs on separate queues of one disk take no lock of kfi's in common, at either end.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/locks.sh
. tests/system/lib/locks.sh

# mixed_io CPU: small and large reads and writes, through that CPU's queue.
mixed_io() {
	local size

	for size in 4k 32k; do
		taskset -c "$1" dd if="$DISK" of="$DISK" bs=$size count=$((REQUESTS / 4)) \
			iflag=direct oflag=direct status=none
	done
}

device_test_queues_share_no_lock() {
	make_null_disk size=16
	export_disk disk
	attach_disk disk "$ADDR" --queues 2
	expect_no_shared_lock kblk_ mixed_io
}
