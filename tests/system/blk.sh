# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1 stock-6.12
# timeout: 1200
#
# The block sample carries every kind of request, on every transport.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

device_test_mixed_io_verifies() {
	make_loop 64
	export_disk disk
	attach_disk disk "$ADDR"
	expect_eq 512 "$(queue_setting logical_block_size)"
	expect_eq "$DEV" "$(path_field 0 2)"
	verify_mixed_io "$(scaled 3 24)"
	# No error was hidden by connecting again.
	expect_eq 1 "$(path_field 0 3)"
}

TRACE=/sys/kernel/tracing/instances/blk

# expect_bio REGEX COMMAND...: the command makes the backing device get such a bio.
expect_bio() {
	: >$TRACE/trace
	"${@:2}"
	expect_match "block_bio_queue: [0-9,]+ $1" "$(<$TRACE/trace)"
}

trace_backing() {
	local number

	number=$(<"/sys/block/${BACKING#/dev/}/dev")
	mkdir $TRACE
	defer rmdir $TRACE
	echo "dev == $((${number%:*} << 20 | ${number#*:}))" \
		>$TRACE/events/block/block_bio_queue/filter
	echo 1 >$TRACE/events/block/block_bio_queue/enable
}

device_test_each_operation_over_ipv6_with_4k_sectors() {
	make_loop 4 --sector-size 4096
	LISTEN="[$ADDR6]:7421" export_disk disk
	attach_disk disk "[$ADDR6]:7421"
	expect_eq 4096 "$(queue_setting logical_block_size)"
	expect_failure 'Invalid argument' read_disk bs=512 count=1
	round_trip $((1024 * 1024))

	trace_backing
	expect_bio 'WS 8 \+ 8' write_disk "$TMP/data" bs=4k count=1 skip=1 seek=1
	expect_bio 'FWS? 0 \+ 0' sync "$DISK"
	expect_bio 'WFS 16 \+ 8' write_disk "$TMP/data" bs=4k count=1 skip=2 seek=2 oflag=dsync
	expect_bio 'DS? 128 \+ 128' blkdiscard --force --offset 64k --length 64k "$DISK"
	expect_bio '(N|WZ)S? 256 \+ 128' fallocate --punch-hole --offset 128k --length 64k "$DISK"
	dd if=/dev/zero of="$TMP/data" bs=64k seek=1 count=2 conv=notrunc status=none
	read_disk bs=1M count=1 | cmp "$TMP/data"
}

device_test_backing_errors_reach_the_caller() {
	make_null_disk size=4 memory_backed=1 badblocks=+4096-4103
	export_disk disk
	attach_disk disk "$ADDR" --queues 1
	# Inside a message, and by RDMA.
	expect_failure 'Input/output error' read_disk bs=4k skip=512 count=1
	expect_failure 'Input/output error' read_disk bs=128k skip=16 count=1
	expect_failure 'Input/output error' write_disk /dev/zero bs=4k seek=512 count=1
	expect_failure 'Input/output error' write_disk /dev/zero bs=128k seek=16 count=1
	IMAGE=$BACKING round_trip 131072
	expect_eq 1 "$(path_field 0 3)"
}
