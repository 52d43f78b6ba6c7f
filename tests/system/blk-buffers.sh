# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
# timeout: 1200
#
# The target's memory follows demand, within its limits.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to siw0

NEVER=600000
BUFFER_MEMORY=/sys/module/kfi_blk/parameters/buffer_memory

# has_borrowed NAME TEST: as in "has_borrowed disk '> 0'", in bytes.
has_borrowed() {
	(("$(<"$BLK/exports/$1/buffers") $2"))
}

set_buffer_memory() {
	echo "$1" >$BUFFER_MEMORY
}

limit_buffer_memory() {
	modprobe kfi_blk
	defer set_buffer_memory "$(<$BUFFER_MEMORY)"
	set_buffer_memory "$1"
}

# export_stalled NAME [OPTION...]: its device takes requests, and completes none.
export_stalled() {
	make_loop 64
	make_mapped "$1" "0 131072 delay $BACKING 0 0"
	export_disk "$@"
	attach_disk "$1" "$ADDR" --queues 1 --depth 256
	set_delay "$1" $NEVER
	defer set_delay "$1" 0
}

# set_delay NAME MILLISECONDS: also lets the requests go that are being delayed.
set_delay() {
	MAPPED=$1 remap "$(dmsetup table "$1" | sed "s/[0-9]*\$/$2/")"
}

# is_delaying READS WRITES
is_delaying() {
	[[ $(dmsetup status "$MAPPED") == *" delay $1 $2 "* ]]
}

# start_reads SIZE COUNT: sets $reader.
start_reads() {
	"${FIO[@]}" --name=reads --filename="$DISK" --verify=0 --rw=randread --bs="$1" \
		--iodepth="$2" --number_ios="$2" >/dev/null &
	reader=$!
}

device_test_slow_device_gets_all_that_the_host_has_sent() {
	local count reader

	count=$(scaled 8 48)
	export_stalled disk
	start_reads 512k "$count"
	wait_for "$PATIENCE" is_delaying "$count" 0
	set_delay disk 0
	wait "$reader"

	set_delay disk $NEVER
	start_reads 4k 200
	wait_for "$PATIENCE" is_delaying 200 0
	set_delay disk 0
	wait "$reader"
	wait_for "$PATIENCE" has_borrowed disk '== 0'
}

device_test_lone_write_is_not_copied_and_leaves_the_host_a_credit() {
	local writer

	export_stalled disk --window 2
	head -c 16k /dev/urandom >"$TMP/data"
	wait_for "$PATIENCE" has_borrowed disk '== 0'
	write_disk "$TMP/data" bs=16k &
	writer=$!
	wait_for "$PATIENCE" is_delaying 0 1
	has_borrowed disk "< $((16 << 10))"

	write_disk "$TMP/data" bs=16k seek=1 &
	wait_for "$PATIENCE" is_delaying 0 2
	read_disk bs=4k count=1 skip=64 of=/dev/null &
	wait_for "$PATIENCE" is_delaying 1 2
	set_delay disk 0
	wait "$writer"
	wait
	cat "$TMP/data" "$TMP/data" | cmp -n 32k - "$IMAGE"
}

device_test_stalled_export_leaves_memory_for_another() {
	local reader

	limit_buffer_memory 16
	export_stalled stalled
	start_reads 512k 32
	wait_for "$PATIENCE" has_borrowed stalled "> $((6 << 20))"

	make_loop 4
	export_disk disk
	attach_disk disk "$ADDR"
	round_trip $((512 * 1024))
	has_borrowed stalled "< $((9 << 20))"
	set_delay stalled 0
	wait "$reader"
}

device_test_export_stays_within_its_own_limit() {
	local reader

	export_stalled disk --max-memory 4
	start_reads 128k 64
	wait_for "$PATIENCE" has_borrowed disk "> $((1 << 20))"
	sleep 1
	has_borrowed disk "< $((4 << 20))"
	set_delay disk 0
	wait "$reader"
}

device_test_reserve_alone_serves_every_host() {
	local disks=()

	limit_buffer_memory 0
	for _ in $(seq "$(scaled 1 3)"); do
		make_loop 2
		export_disk "disk${#disks[@]}"
		attach_disk "disk${#disks[@]}" "$ADDR"
		disks+=("$DISK")
	done
	start_load "${disks[@]}"
	has_borrowed disk0 '== 0'
	stop_load
	expect_eq 1 "$(path_field 0 3)"
}
