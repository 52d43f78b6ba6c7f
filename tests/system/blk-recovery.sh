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

device_test_write_is_repeated_only_after_the_old_one_has_ended() {
	local timeout writer

	make_loop 1
	make_mapped slow "0 2048 delay $BACKING 0 0 $BACKING 0 3000"
	export_disk disk
	attach_disk disk "$ADDR"

	timeout=/sys/block/${DISK#/dev/}/queue/io_timeout
	echo 100 >"$timeout"
	write_disk /dev/zero bs=4k count=1 &
	writer=$!
	wait_for "$PATIENCE" has "$ATTACHMENT/state" reconnecting
	echo 60000 >"$timeout"
	while kill -0 "$writer" 2>/dev/null; do
		expect_match '^[01]$' "$(disk_stat "$BACKING" in_flight)"
		sleep 0.1
	done
	wait "$writer"
	# It was acknowledged only when the device had finished it again.
	expect_eq '0 2' "$(disk_stat "$BACKING" in_flight) $(disk_stat "$BACKING" writes)"
}

device_test_lost_path_fails_nothing_beside_a_good_one() {
	local writers=() writer

	defer remove_second_link
	add_second_link
	make_loop 1
	make_mapped slow "0 2048 delay $BACKING 0 0 $BACKING 0 200"
	LISTEN=$ADDR,$SECOND ALLOW=$NET,$SECOND export_disk disk
	attach_disk disk "$ADDR" "$SECOND" --give-up 0
	for writer in 0 1 2 3; do
		write_disk /dev/zero count=12 &
		writers+=($!)
	done
	wait_for "$PATIENCE" uses_both_paths
	remove_second_link
	for writer in "${writers[@]}"; do
		wait "$writer"
	done
	expect_eq 'up down' "$(path_field 0 1) $(path_field 1 1)"
}

set_cpu1_online() {
	echo "$1" >/sys/devices/system/cpu/cpu1/online
}

# The CPU waits for its requests, and meanwhile holds the hotplug lock.
device_test_disk_reconnects_while_a_cpu_goes_offline() {
	local reader unplugger

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR" --give-up 40
	kfi blk unexport disk
	taskset -c 1 dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none &
	reader=$!
	wait_for "$PATIENCE" has_in_flight "$DISK" 1
	defer set_cpu1_online 1
	set_cpu1_online 0 &
	unplugger=$!
	wait_for "$PATIENCE" has "/proc/$unplugger/status" 'disk sleep'
	export_disk disk
	wait "$reader"
	wait "$unplugger"
	round_trip 65536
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

test_forced_detach_ends_io_that_a_live_target_withholds() {
	use_device rxe0
	load_rogue target=1
	attach_disk disk "$ADDR" --queues 1 --depth 1
	misbehave silent
	expect_failure 'Input/output error' read_disk count=1 &
	wait_for "$PATIENCE" has_misbehaved
	within 12 kfi blk detach --force "$DISK"
	wait $!
}
