# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
# timeout: 1200
#
# A write that was failed never lands after a later one, whoever sends that.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to siw0

# Sets $FIRST and $DISK.
attach_twice() {
	attach_disk disk "$ADDR" --queues "$(scaled 1 2)" --depth 16
	FIRST=$DISK
	attach_disk disk "$ADDR" --queues "$(scaled 1 2)" --depth 16
}

# Writes Os through $FIRST, and sets $writer.
start_slow_write() {
	route_writes slow
	DISK=$FIRST put_letter O &
	writer=$!
	wait_for "$PATIENCE" has_in_flight "$BACKING" 1
	route_writes fast
}

test_new_attachment_waits_for_a_write_that_detach_failed() {
	use_device "${KFI_DEVICES%% *}"
	make_two_speed_disk 1 "$(scaled 30000 13000)"
	export_disk disk
	attach_disk disk "$ADDR" --queues 1 --depth 16
	FIRST=$DISK start_slow_write
	expect_match '1 of its writes failed' "$(kfi blk detach --force "$DISK" 2>&1)"
	! wait "$writer" || fail "the write was not failed"

	attach_disk disk "$ADDR" --queues 1 --depth 16
	put_letter N conv=fsync
	wait_for "$PATIENCE" has_in_flight "$BACKING" 0
	expect_eq N "$(first_letter "$IMAGE")"
}

# The target cannot know whether the first host is still alive.
device_test_second_host_waits_only_for_writes_that_it_overlaps() {
	make_two_speed_disk 1 "$(scaled 10000 3000)"
	export_disk disk
	attach_twice
	put_letter A
	start_slow_write
	put_letter B seek=1
	kill -0 "$writer" || fail "a write waited for one that it does not overlap"
	put_letter N
	wait "$writer"
	expect_eq N "$(first_letter "$IMAGE")"
}

device_test_hosts_write_side_by_side() {
	local region=(--size="$(scaled 128k 1m)" --rw=randwrite --iodepth=16 '--bsrange=512-32k')

	make_loop 4
	export_disk disk
	attach_twice
	"${FIO[@]}" "${region[@]}" --name=first --filename="$FIRST" \
		--name=second --filename="$DISK" --offset=1m \
		--name=clash --filename="$FIRST" --offset=2m --verify=0 --size=64k --loops=4 \
		--name=clash --filename="$DISK" --offset=2m --verify=0 --size=64k --loops=4
	# Long enough to get its leases back, and then to lose them again.
	"${FIO[@]}" --name=alone --filename="$DISK" --rw=randwrite --bs=512 --size=160k --iodepth=16
	DISK=$FIRST round_trip 4096
	expect_eq 1 "$(path_field 0 3)"
}

has_delayed_packets() {
	[[ $(tc -s qdisc show dev lo root) != *'backlog 0b'* ]]
}

# The first host fails its write and hangs up, but only the write gets through.
test_write_that_lay_in_the_network_is_dropped() {
	local delay first=$BLK/attachments/0 KFI_DEVICES=rxe0
	# A keep-alive or a change of window that was delayed too would hold up the second host.
	local quiet=(--keepalive-ms 3600000 --window 2)

	use_device tcp
	delay=$(scaled 20 5)
	make_loop 1
	export_disk disk "${quiet[@]}"
	attach_disk disk "$ADDR" --queues "$(scaled 1 2)" --depth 16 --give-up 0 "${quiet[@]}"
	FIRST=$DISK
	attach_disk disk "$ADDR" --queues "$(scaled 1 2)" --depth 16 "${quiet[@]}"
	DISK=$FIRST put_letter A conv=fsync
	echo 100 >"/sys/block/${FIRST#/dev/}/queue/io_timeout"

	tc qdisc add dev lo ingress
	defer tc qdisc delete dev lo ingress
	# Packets with FIN or RST.
	tc filter add dev lo ingress protocol ip u32 match u8 1 1 at 33 action drop
	tc filter add dev lo ingress protocol ip u32 match u8 4 4 at 33 action drop
	tc qdisc add dev lo root netem delay "${delay}s"
	defer tc qdisc delete dev lo root
	DISK=$FIRST expect_failure 'Input/output error' put_letter O
	rmdir "$first"
	tc qdisc change dev lo root netem delay 0s

	put_letter N conv=fsync
	has_delayed_packets || fail "the first write arrived too early to tell"
	sleep $((delay + 1))
	expect_eq N "$(first_letter "$IMAGE")"
}
