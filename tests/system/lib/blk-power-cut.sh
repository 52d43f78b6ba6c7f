# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Both guests' parts in tests/system/blk-power-cut.sh. For each transport there are two
# disks: one is flushed before the target dies, and the other is not.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

# The medium is a file outside the guest. The lower loop device's page cache is the
# volatile cache, which only a flush of the upper one writes back.
export_media() {
	local device name medium

	modprobe loop
	sysctl -q vm.dirty_writeback_centisecs=360000
	for device in $KFI_DEVICES; do
		use_device "$device"
		for name in "$device"-{flushed,cached}; do
			truncate -s 1M "$KFI_SHARED/$name"
			medium=$(losetup --find --show "$KFI_SHARED/$name")
			BACKING=$(losetup --find --show "$medium")
			export_disk "$name" --serial "$name"
		done
	done
}

be_the_target() {
	export_media
	barrier exported
	if ((KFI_BOOT == 1)); then
		barrier written
		echo b >/proc/sysrq-trigger
	fi
	barrier checked
}

be_the_host() {
	local device name
	local -A dirs

	barrier exported
	for device in $KFI_DEVICES; do
		use_device "$device"
		for name in "$device"-{flushed,cached}; do
			attach_disk "$name" "$PEER"
			dirs[$name]=$ATTACHMENT
			put_letter O conv=fsync
			put_letter N
			[[ $name == *-cached ]] || sync "$DISK"
		done
	done
	# A switch drops the frames for a dead machine. QEMU would stall this NIC instead.
	tc qdisc add dev net-rxe root netem loss 100%
	barrier written
	barrier exported
	tc qdisc change dev net-rxe root netem loss 0%

	for name in "${!dirs[@]}"; do
		ATTACHMENT=${dirs[$name]}
		DISK=/dev/$(<"$ATTACHMENT/disk")
		wait_for "$PATIENCE" has_connected 2
		if [[ $name == *-flushed ]]; then
			expect_eq 'live N' "$(<"$ATTACHMENT/state") $(first_letter)"
			continue
		fi
		expect_eq cache-lost "$(<"$ATTACHMENT/state")"
		expect_failure 'Input/output error' read_disk bs=4k count=1
		kfi blk salvage "$DISK"
		expect_eq O "$(first_letter)"
	done
	remove_dirs attachments
	barrier checked
}

test_power_cut() {
	if ((KFI_GUEST == 1)); then
		be_the_host
	else
		be_the_target
	fi
}
