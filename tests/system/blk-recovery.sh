# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# What the host promises about a target that is slow, gone, or back as another.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

device_test_io_fails_after_give_up_until_the_target_is_back() {
	local start

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR" --give-up 2
	start=$SECONDS
	kfi blk unexport disk
	within 10 expect_failure 'Input/output error' read_disk count=1
	((SECONDS - start >= 2)) || fail "it gave up early"
	expect_eq failed "$(<"$ATTACHMENT/state")"
	export_disk disk
	wait_for "$PATIENCE" has_connected 2
	round_trip 65536
}

device_test_different_disk_is_refused() {
	local backing image

	make_loop 1
	backing=$BACKING image=$IMAGE
	export_disk disk
	attach_disk disk "$ADDR"
	kfi blk unexport disk
	make_loop 1
	export_disk disk
	head -c 4k /dev/urandom >"$TMP/data"
	write_disk "$TMP/data" &
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'exports a different disk'

	kfi blk unexport disk
	BACKING=$backing export_disk disk
	wait $!
	cmp -n 4096 "$TMP/data" "$image"
	cmp -n 4096 /dev/zero "$IMAGE"
}

# To the host, a loop device that is set up anew has lost its power.
power_cycle() {
	local connects

	connects=$(path_field 0 3)
	kfi blk unexport disk
	losetup --detach "$BACKING"
	losetup "$BACKING" "$IMAGE"
	export_disk disk --serial one
	wait_for "$PATIENCE" has_connected $((connects + 1))
}

device_test_lost_cache_is_reported() {
	make_loop 1
	export_disk disk --serial one
	attach_disk disk "$ADDR"
	round_trip 4096
	sync "$DISK"
	power_cycle
	expect_eq live "$(<"$ATTACHMENT/state")"

	round_trip 4096
	power_cycle
	expect_eq cache-lost "$(<"$ATTACHMENT/state")"
	expect_failure 'Input/output error' write_disk "$TMP/data"
	expect_failure 'Input/output error' sync "$DISK"
	read_disk bs=4k count=1 | cmp "$TMP/data"

	kfi blk detach "$DISK"
	attach_disk disk "$ADDR"
	round_trip 4096
}

# Prints the writes that the backing device has in progress, and those it has finished.
backing_writes() {
	local fields

	read -ra fields <"/sys/block/${BACKING#/dev/}/stat"
	echo "${fields[8]} ${fields[4]}"
}

device_test_write_is_repeated_only_after_the_old_one_has_ended() {
	local timeout writer

	make_loop 1
	modprobe dm-delay
	dmsetup create slow --noudevsync --table "0 2048 delay $BACKING 0 0 $BACKING 0 3000"
	defer dmsetup remove --noudevsync slow
	BACKING=/dev/$(dmsetup info --columns --noheadings -o blkdevname slow)
	export_disk disk
	attach_disk disk "$ADDR"

	timeout=/sys/block/${DISK#/dev/}/queue/io_timeout
	echo 100 >"$timeout"
	write_disk /dev/zero bs=4k count=1 &
	writer=$!
	wait_for "$PATIENCE" has "$ATTACHMENT/state" reconnecting
	echo 60000 >"$timeout"
	while kill -0 "$writer" 2>/dev/null; do
		expect_match '^[01] ' "$(backing_writes)"
		sleep 0.1
	done
	wait "$writer"
	# It was acknowledged only when the device had finished it again.
	expect_eq '0 2' "$(backing_writes)"
}

is_connecting() {
	[[ $(kfi stat connections) == *connecting* ]]
}

device_test_detach_does_not_wait_for_a_silent_target() {
	local address=${ADDR}77

	make_loop 1
	ip address add "$address/24" dev "$NETDEV"
	LISTEN=$address export_disk disk
	attach_disk disk "$address"
	kfi blk unexport disk
	ip address delete "$address/24" dev "$NETDEV"
	wait_for "$PATIENCE" is_connecting
	within 4 kfi blk detach "$DISK"
}

test_detach_ends_io_that_a_live_target_withholds() {
	use_device rxe0
	load_rogue target=1
	attach_disk disk "$ADDR" --queues 1 --depth 1
	misbehave silent
	expect_failure 'Input/output error' read_disk count=1 &
	wait_for "$PATIENCE" has_misbehaved
	within 12 kfi blk detach "$DISK"
	wait $!
}
