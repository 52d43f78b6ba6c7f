# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
#
# What can be changed while a disk is in use, and a drive that is pulled and returns.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to siw0
use_device "${KFI_DEVICES##* }"

device_test_paths_and_addresses_change_under_load() {
	make_loop 2
	export_disk disk
	attach_disk disk "$ADDR" --give-up 0 --queues 1
	start_load "$DISK"
	expect_failure "$ADDR6.:7420 refused" kfi blk set --disk disk --add-path "$ADDR6"
	kfi blk set --export disk --add-listen "$ADDR6"
	kfi blk set --disk disk --add-path "$ADDR6"
	wait_for "$PATIENCE" uses_both_paths
	kfi blk set --disk "$DISK" --remove-path "$ADDR:7420"
	kfi blk set --export disk --remove-listen "$ADDR" --add-listen "$ADDR:7421"
	await_progress 256
	# This takes the slot of the first path.
	kfi blk set --disk disk --add-path "$ADDR:7421" --remove-path "[${ADDR6^^}]"
	expect_failure 'no address is given' kfi blk set --disk disk --remove-path "$ADDR:7421"
	kfi blk set --disk disk --tos 104
	wait_for "$PATIENCE" has_connected 2
	stop_load
	expect_eq "$ADDR:7421" "$(listed '.attachments[0].paths[].address')"
}

test_host_that_is_no_longer_allowed_waits_until_it_is() {
	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR" --queues 1
	expect_failure "'$ADDR' is not in allow" kfi blk set --export disk --remove-allow "$ADDR"
	kfi blk set --export disk --remove-allow "$NET"
	expect_failure 'leaves no subnet' kfi blk set --export disk --remove-allow "$NET6"
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'does not allow this machine'
	kfi blk set --disk disk --give-up 0s
	expect_failure 'Input/output error' read_disk count=1
	kfi blk set --export disk --add-allow "$ADDR"
	wait_for "$PATIENCE" has_connected 2
	round_trip 4096
}

hosts() {
	kfi -j blk hosts disk | jq -r '.hosts[] | "\(.address) \(.state) \(.connections)"' |
		sort | xargs
}

has_hosts() {
	[[ $(hosts) == "$1" ]]
}

has_write_begun() {
	has_in_flight "$BACKING" 1 || (($(disk_stat "$BACKING" writes)))
}

device_test_no_write_of_an_evicted_host_lands_afterwards() {
	local writer

	make_loop 1
	make_mapped slow "0 2048 delay $BACKING 0 0 $BACKING 0 3000"
	LISTEN=$ADDR,$ADDR6 export_disk disk
	attach_disk disk "$ADDR" "$ADDR6" --queues 1
	expect_eq "$ADDR connected 1 $ADDR6 connected 1" "$(hosts)"
	put_letter A &
	writer=$!
	wait_for "$PATIENCE" has_write_begun

	kfi blk evict disk "$ADDR"
	expect_eq '0 A' "$(disk_stat "$BACKING" in_flight) $(first_letter "$IMAGE")"
	# What the successor writes.
	printf B | dd of="$IMAGE" conv=notrunc status=none
	expect_eq "$ADDR evicted 0 $ADDR6 evicted 0" "$(hosts)"
	expect_failure 'has evicted this' kfi blk attach disk "$ADDR6" --provider "$PROVIDER"
	kfi blk admit disk "$ADDR" "$ADDR6"
	wait_for "$PATIENCE" has "$ATTACHMENT/state" evicted
	wait $writer || true
	expect_failure 'Input/output error' put_letter C
	attach_disk disk "$ADDR" --queues 1
	expect_eq B "$(first_letter)"
}

# The export is new, and has never seen the host.
test_host_that_was_away_is_evicted_when_it_returns() {
	local writer

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR" --queues 1
	kfi blk unexport disk
	LISTEN=$ADDR:7421 reexport_disk disk
	expect_failure 'Input/output error' put_letter A &
	writer=$!
	kfi blk evict disk "$ADDR"
	kfi blk set --export disk --add-listen "$ADDR"
	wait $writer
	expect_eq 'evicted .' "$(<"$ATTACHMENT/state") $(first_letter "$IMAGE")"
	expect_failure 'is detached, but 1 of its writes failed' kfi blk detach disk

	# One that has never connected has nothing to send again.
	attach_disk disk "$ADDR" --queues 1 --keep-trying
	kfi blk admit disk "$ADDR"
	wait_for "$PATIENCE" has_connected 1
}

test_eviction_reaches_the_session_of_a_path_that_is_down() {
	make_loop 1
	LISTEN=$ADDR,$ADDR6 export_disk disk
	attach_disk disk "$ADDR" "$ADDR6" --queues 1
	kfi blk set --export disk --remove-listen "$ADDR"
	wait_for "$PATIENCE" has_hosts "$ADDR6 connected 1"
	kfi blk evict disk "$ADDR"
	expect_eq "$ADDR evicted 0 $ADDR6 evicted 0" "$(hosts)"
	kfi blk admit disk "$ADDR" "$ADDR6"
	expect_failure 'Input/output error' put_letter A
	expect_eq 'evicted .' "$(<"$ATTACHMENT/state") $(first_letter "$IMAGE")"
}

test_read_only_attachment_takes_no_write() {
	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR" --read-only --queues 1
	blockdev --setrw "$DISK"
	expect_failure 'not permitted|Read-only' put_letter N
	attach_disk disk "$ADDR" --queues 1
	expect_failure "2 disks are attached as 'disk'" kfi blk detach disk
}

device_test_export_and_disk_wait_for_their_link() {
	make_loop 1
	defer remove_second_link
	LISTEN=$SECOND ALLOW=$SECOND export_disk disk --keep-trying
	attach_disk disk "$SECOND" "$SECOND:7421" --keep-trying --queues 1
	expect_eq 'waiting connecting' "$(listed '.[][].state' | xargs)"
	[[ ! -e $DISK ]]
	add_second_link
	wait_for "$PATIENCE" has_connected 1
	round_trip 4096
	kfi blk set --export disk --add-listen "$SECOND:7421"
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" ':7421 up'
}

SCSI_DEBUG=/sys/bus/pseudo/drivers/scsi_debug

# scsi_drive LUN: sets $BACKING, once the drive can be opened.
scsi_drive() {
	local found=("$SCSI_DEBUG"/adapter0/host*/target*/*:"$1"/block/*)

	BACKING=/dev/${found[0]##*/}
	[[ -b $BACKING ]] && (($(blockdev --getsz "$BACKING")))
} 2>/dev/null

scan_lun() {
	echo "0 0 $1" | tee "$SCSI_DEBUG"/adapter0/host*/scsi_host/host*/scan >/dev/null
	wait_for "$PATIENCE" scsi_drive "$1"
}

pull_drive() {
	echo 1 >"/sys/block/${BACKING#/dev/}/device/delete"
}

# The debug kernel has no scsi_debug.
if [[ $KFI_KERNEL != debug* ]]; then
	test_pulled_drive_is_served_again_and_no_other() {
		modprobe sd_mod
		modprobe scsi_debug max_luns=2
		defer wait_for "$PATIENCE" rmmod scsi_debug
		wait_for "$PATIENCE" scsi_drive 1
		pull_drive
		wait_for "$PATIENCE" scsi_drive 0
		export_disk disk
		attach_disk disk "$ADDR"
		put_letter A conv=fsync

		pull_drive
		wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'medium .* was changed or removed'
		scan_lun 1
		kfi blk rescan
		expect_failure "is not the export's medium" \
			kfi blk set --export disk --device "$BACKING"
		expect_eq medium-gone "$(listed '.exports[0].state')"
		scan_lun 0
		kfi blk rescan
		expect_eq "A $BACKING" "$(first_letter) $(listed '.exports[0].device')"
	}
fi

test_operator_names_the_medium_that_has_returned() {
	make_null_disk size=1 memory_backed=1
	export_disk disk --serial one
	attach_disk disk "$ADDR" --queues 1
	expect_failure 'only while its medium is gone' kfi blk set --export disk --device "$BACKING"
	set_null_disk power=0 power=1
	kfi blk set --export disk --device "$BACKING"
	IMAGE=$BACKING round_trip 4096
}
