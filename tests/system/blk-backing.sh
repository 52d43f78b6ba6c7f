# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Backing devices that change, go away, leave a read unfilled, or are slow.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

LOOP_CHANGE_FD=0x4C06

export_state() {
	kfi -j blk list | jq -r '.exports[0].state'
}

device_test_changed_medium_is_not_served() {
	make_loop 1 --read-only
	printf A | dd of="$IMAGE" conv=notrunc status=none
	printf B >"$TMP/other"
	truncate -s 1M "$TMP/other"
	export_disk disk --read-only
	attach_disk disk "$ADDR" --give-up 1
	expect_eq 'A live' "$(first_letter) $(export_state)"

	perl -e "ioctl(STDIN, $LOOP_CHANGE_FD, 3) or die \$!" <"$BACKING" 3<"$TMP/other"
	expect_failure 'Input/output error' read_disk bs=4k count=1
	expect_eq medium-gone "$(export_state)"
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'medium .* was changed or removed'

	kfi blk unexport disk
	export_disk disk --read-only
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'exports a different disk'
}

device_test_pulled_drive_is_noticed_while_idle() {
	make_null_disk size=1 memory_backed=1 cache_size=1
	export_disk disk --keepalive-ms 2000
	attach_disk disk "$ADDR"
	set_null_disk power=0
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'medium .* was changed or removed'
	expect_failure 'could not be flushed \(its medium is gone\)' kfi blk unexport disk
}

test_serial_of_a_drive_does_not_name_its_removable_medium() {
	local removable drives serials=()

	use_device rxe0
	modprobe sd_mod
	for removable in 0 1; do
		modprobe scsi_debug removable=$removable
		drives='/sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block'
		wait_for "$PATIENCE" compgen -G "$drives/*"
		BACKING=/dev/$(basename "$(compgen -G "$drives/*")")
		wait_for "$PATIENCE" blockdev --getsz "$BACKING"
		serials+=("$(export_disk disk -j | jq -r .serial)")
		kfi blk unexport disk
		wait_for "$PATIENCE" rmmod scsi_debug
	done
	expect_match '^naa\.[0-9a-f]+ null$' "${serials[*]}"
}

device_test_device_that_lost_features_is_the_same_disk() {
	local plain

	make_null_disk size=1 memory_backed=1
	plain=$BACKING
	make_loop 1
	make_mapped volume "0 2048 linear $BACKING 0"
	export_disk disk
	attach_disk disk "$ADDR"
	(($(queue_setting discard_max_bytes) && $(queue_setting write_zeroes_max_bytes)))
	kfi blk unexport disk
	remap "0 2048 linear $plain 0"
	printf N | dd of="$BACKING" conv=fsync status=none
	# This request is made for the old limits.
	blkdiscard --force --zeroout --length 4k "$DISK" &
	wait_for "$PATIENCE" has_in_flight "$DISK" 1
	export_disk disk

	wait $!
	expect_eq . "$(first_letter)"
	wait_for "$PATIENCE" has_setting discard_max_bytes 0
	expect_eq 0 "$(queue_setting write_zeroes_max_bytes)"
	expect_eq 2 "$(path_field 0 3)"
}

# null_blk reports success, and fills nothing.
device_test_read_never_shows_an_earlier_command() {
	local size

	make_null_disk size=4
	export_disk disk
	attach_disk disk "$ADDR" --queues 1
	for size in 512 16384 66048 1048576; do
		write_disk /dev/urandom bs=$size count=1 iflag=fullblock
		read_disk bs=$size count=1 | cmp -n $size /dev/zero
	done
}

# The target sleeps in submit_bio(), and a request takes longer than its time-out.
device_test_slow_device_with_a_short_queue_fails_nothing() {
	make_null_disk size=16 irqmode=2 completion_nsec=100000000 hw_queue_depth=1
	echo 2 >/sys/block/backing/queue/nomerges
	echo none >/sys/block/backing/queue/scheduler
	export_disk disk --keepalive-ms 1500
	attach_disk disk "$ADDR" --queues 1
	echo 4000 >"/sys/block/${DISK#/dev/}/queue/io_timeout"
	fio --name=slow --filename="$DISK" --rw=randwrite --bs=32k --direct=1 --ioengine=libaio \
		--iodepth=64 --iodepth_batch=64 --number_ios=64
	expect_eq 1 "$(path_field 0 3)"
}
