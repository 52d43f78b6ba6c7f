# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# What becomes of writes in the target's cache, through restarts, errors and detaching.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

# To the host, a loop device that is set up anew has lost its power.
set_up_loop_anew() {
	losetup --detach "$BACKING"
	losetup "$BACKING" "$IMAGE"
}

# A device with a cache that fails its flushes after break_flushes.
make_breakable_disk() {
	make_loop 1
	HEALTHY="0 2048 linear $BACKING 0"
	make_mapped under "$HEALTHY"
	BACKING=$(losetup --find --show "$BACKING")
	defer losetup --detach "$BACKING"
}

break_flushes() {
	remap '0 2048 error'
}

# A device without a cache, until it moves to $CACHED.
make_movable_disk() {
	make_loop 1
	CACHED=$BACKING
	make_null_disk size=1
	make_mapped volume "0 2048 linear $BACKING 0"
}

# Exports and attaches $BACKING over a link that remove_second_link cuts.
attach_over_second_link() {
	defer remove_second_link
	add_second_link
	LISTEN=$SECOND ALLOW=$SECOND
	export_disk disk "$@"
	attach_disk disk "$SECOND"
}

# export_again [OPTION...]
export_again() {
	local connects

	connects=$(path_field 0 3)
	reexport_disk disk "$@"
	wait_for "$PATIENCE" has_connected $((connects + 1))
}

# The host hears no goodbye. blk-power-cut has a target that really dies.
cut_power() {
	remove_second_link
	kfi blk unexport disk
	"${REPLUG:-set_up_loop_anew}"
	add_second_link
	export_again --serial one
}

# expect_flushes COUNT DEVICE COMMAND...
expect_flushes() {
	local before

	before=$(disk_stat "$2" flushes)
	"${@:3}"
	expect_eq "$1" $(($(disk_stat "$2" flushes) - before))
}

# stays_in_the_cache LETTER: writes it, and tells whether $CACHED went without a flush.
stays_in_the_cache() {
	local before

	before=$(disk_stat "$CACHED" flushes)
	put_letter "$1"
	(($(disk_stat "$CACHED" flushes) == before))
}

device_test_fsync_reaches_a_cache_that_appears() {
	local before

	make_movable_disk
	export_disk disk
	attach_disk disk "$ADDR"
	expect_eq 'write through' "$(queue_setting write_cache)"
	remap "0 2048 linear $CACHED 0"
	# The host has probably not heard of it yet.
	before=$(disk_stat "$CACHED" flushes)
	put_letter N conv=fsync
	(($(disk_stat "$CACHED" flushes) > before))
	wait_for "$PATIENCE" stays_in_the_cache N
	expect_eq 'write back' "$(queue_setting write_cache)"
	expect_flushes 1 "$CACHED" sync "$DISK"
}

test_disk_keeps_its_cache_until_its_writes_are_flushed() {
	use_device tcp
	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	put_letter N
	echo 'write through' >"/sys/block/${BACKING#/dev/}/queue/write_cache"
	defer sh -c "echo write back >/sys/block/${BACKING#/dev/}/queue/write_cache"
	# A change that the host follows at once shows that it has heard of the other.
	blockdev --setro "$BACKING"
	defer blockdev --setrw "$BACKING"
	wait_for "$PATIENCE" has "/sys/block/${DISK#/dev/}/ro" 1
	blockdev --setrw "$BACKING"
	wait_for "$PATIENCE" has "/sys/block/${DISK#/dev/}/ro" 0
	expect_eq 'write back' "$(queue_setting write_cache)"
	sync "$DISK"
	wait_for "$PATIENCE" has_setting write_cache 'write through'
	kfi blk detach "$DISK"
}

test_released_host_writes_through_a_cache_that_appears() {
	use_device rxe0
	make_movable_disk
	export_disk disk
	remap "0 2048 linear $CACHED 0"
	expect_flushes 1 "$CACHED" load_rogue only=write
}

device_test_zeroes_with_fua_are_flushed() {
	make_loop 1
	export_disk disk
	echo old >"$TMP/old"
	dd if="$TMP/old" of="$IMAGE" conv=notrunc status=none
	expect_flushes 1 "$BACKING" load_rogue only=zeroes
	expect_eq . "$(first_letter "$IMAGE")"
}

device_test_planned_restart_keeps_a_file_system_alive() {
	make_loop 16
	export_disk disk --serial one
	attach_disk disk "$ADDR"
	mkfs.ext4 -q "$DISK"
	mkdir "$TMP/mnt"
	mount "$DISK" "$TMP/mnt"
	defer umount "$TMP/mnt"
	head -c 1M /dev/urandom | tee "$TMP/data" >"$TMP/mnt/file"
	sync
	dd if="$TMP/data" of="$TMP/mnt/file" bs=64k oflag=direct conv=notrunc status=none

	kfi blk unexport disk
	set_up_loop_anew
	export_again --serial one
	expect_eq live "$(<"$ATTACHMENT/state")"
	dd if="$TMP/mnt/file" of="$TMP/mnt/copy" bs=64k iflag=direct conv=fsync status=none
	cmp "$TMP/data" "$TMP/mnt/copy"
}

device_test_lost_cache_fails_all_io_until_salvaged() {
	make_loop 1
	attach_over_second_link --serial one
	put_letter A conv=fsync
	cut_power
	expect_eq live "$(<"$ATTACHMENT/state")"
	expect_failure 'is live; only a cache-lost disk' kfi blk salvage "$DISK"

	put_letter B
	cut_power
	expect_eq cache-lost "$(<"$ATTACHMENT/state")"
	expect_failure 'Input/output error' read_disk bs=4k count=1
	expect_failure 'Input/output error' sync "$DISK"
	expect_eq true "$(kfi -j blk salvage "$DISK" | jq .salvage)"
	expect_eq B "$(first_letter)"
	expect_failure 'Input/output error' put_letter C

	expect_failure 'is detached, but its target lost cached writes' kfi blk detach "$DISK"
	attach_disk disk "$SECOND"
	round_trip 4096
}

make_volume_anew() {
	local table

	table=$(dmsetup table volume)
	dmsetup remove --noudevsync volume
	dmsetup create volume --noudevsync --table "$table"
	BACKING=$(mapped_device volume)
}

test_only_a_device_with_a_cache_can_lose_it() {
	local REPLUG=make_volume_anew

	use_device tcp
	make_movable_disk
	attach_over_second_link --serial one
	put_letter A
	cut_power
	expect_eq live "$(<"$ATTACHMENT/state")"

	remap "0 2048 linear $CACHED 0"
	wait_for "$PATIENCE" stays_in_the_cache B
	cut_power
	expect_eq cache-lost "$(<"$ATTACHMENT/state")"
}

device_test_failed_flush_of_unexport_reaches_operator_and_host() {
	make_breakable_disk
	export_disk disk
	attach_disk disk "$ADDR"
	put_letter N
	break_flushes
	expect_failure "export 'disk' has ended, but loop[0-9]+ could not be flushed" \
		kfi blk unexport disk
	expect_eq 0 "$(kfi -j blk list | jq '.exports | length')"
	expect_eq cache-lost "$(<"$ATTACHMENT/state")"
	expect_failure 'Input/output error' sync "$DISK"
}

test_failed_flush_of_unexport_reaches_a_host_that_was_away() {
	use_device tcp
	make_breakable_disk
	attach_over_second_link
	put_letter N
	remove_second_link
	break_flushes
	expect_failure 'could not be flushed' kfi blk unexport disk
	remap "$HEALTHY"
	add_second_link
	export_again
	expect_eq cache-lost "$(<"$ATTACHMENT/state")"
}

device_test_flush_that_failed_for_one_host_fails_once_for_another() {
	local other

	make_breakable_disk
	export_disk disk
	attach_disk disk "$ADDR"
	other=$DISK
	attach_disk disk "$ADDR"
	put_letter N
	break_flushes
	expect_failure 'Input/output error' sync "$other"
	remap "$HEALTHY"
	expect_failure 'Input/output error' sync "$DISK"
	put_letter M conv=fsync
	expect_eq M "$(first_letter "$IMAGE")"
}

test_flush_that_failed_before_a_write_is_not_held_against_it() {
	local other

	use_device rxe0
	make_breakable_disk
	export_disk disk
	attach_disk disk "$ADDR"
	other=$DISK
	attach_disk disk "$ADDR"
	DISK=$other put_letter O
	break_flushes
	expect_failure 'Input/output error' sync "$other"
	remap "$HEALTHY"
	put_letter N
	kfi blk unexport disk
	export_again
	put_letter M conv=fsync
	kfi blk detach "$DISK"
}

device_test_detach_refuses_an_open_disk_and_then_flushes() {
	local fd

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	exec {fd}<>"$DISK"
	echo Dirty >&"$fd"
	expect_failure 'mounted or otherwise in use' kfi blk detach "$DISK"
	expect_eq . "$(first_letter "$IMAGE")"
	exec {fd}>&-
	expect_flushes 1 "$BACKING" kfi blk detach "$DISK"
	expect_eq D "$(first_letter "$IMAGE")"
}

write_and_stall_the_device() {
	make_loop 1
	make_mapped slow "0 2048 linear $BACKING 0"
	export_disk disk
	attach_disk disk "$ADDR"
	put_letter N
	dmsetup suspend --noudevsync --nolockfs slow
}

# Whether a detach has begun. An open would make it wait a moment, but not fail.
is_barred() {
	[[ $(read_disk count=0 2>&1) == *'No such device'* ]]
}

test_detach_waits_for_a_slow_flush_and_can_be_interrupted() {
	use_device rxe0
	write_and_stall_the_device
	expect_failure 'stays attached' timeout --preserve-status 1 kfi blk detach "$DISK"
	{
		sleep 10
		is_barred && : >"$TMP/barred"
		dmsetup resume --noudevsync slow
	} &
	kfi blk detach "$DISK"
	wait $!
	[[ -e $TMP/barred ]] || fail "the disk could be opened during its detach"
}

test_waiting_detach_can_be_listed_and_forced() {
	local waiter

	use_device tcp
	write_and_stall_the_device
	defer dmsetup resume --noudevsync slow
	expect_failure 'stays attached' kfi blk detach "$DISK" &
	waiter=$!
	wait_for "$PATIENCE" is_barred
	expect_match "$DISK" "$(timeout "$PATIENCE" kfi blk list)"
	expect_match 'is detached, but' "$(kfi blk detach --force "$DISK" 2>&1)"
	wait "$waiter"
}

test_detach_keeps_a_disk_that_it_cannot_flush() {
	use_device tcp
	make_loop 1
	attach_over_second_link
	put_letter N
	remove_second_link
	expect_failure 'stays attached.*cannot be reached' kfi blk detach "$DISK"
	add_second_link
	expect_eq N "$(first_letter)"
	kfi blk detach "$DISK"
}

device_test_detach_reports_failed_writeback() {
	make_null_disk size=1 memory_backed=1 badblocks=+0-7
	export_disk disk
	attach_disk disk "$ADDR"
	# Closing a disk does not tell.
	dd if=/dev/zero of="$DISK" bs=4k count=1 status=none
	expect_failure 'is detached, but 1 of its writes failed' kfi blk detach "$DISK"
	[[ ! -e $DISK ]]
}
