# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1 stock-6.12
#
# The disk shows what its backing device is, and follows it.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

use_device tcp

has_size() {
	(($(blockdev --getsize64 "$DISK") == $1 << 20))
}

resize_backing() {
	truncate -s "$1M" "$IMAGE"
	losetup --set-capacity "$BACKING"
	wait_for "$PATIENCE" has_size "$1"
}

test_file_system_grows_while_it_is_mounted() {
	use_device rxe0
	make_loop 16
	export_disk disk
	attach_disk disk "$ADDR"
	mkfs.ext4 -q "$DISK"
	mkdir "$TMP/mnt"
	mount "$DISK" "$TMP/mnt"
	defer umount "$TMP/mnt"
	resize_backing 48
	resize2fs "$DISK"
	head -c 20M /dev/zero | dd of="$TMP/mnt/file" bs=1M conv=fsync status=none
	expect_eq "1 $((48 << 20)) $((48 << 20))" \
		"$(path_field 0 3) $(listed '"\(.exports[0].size) \(.attachments[0].size)"')"
}

test_disk_shrinks_and_hears_of_what_it_missed() {
	make_loop 4
	LISTEN=$ADDR,$ADDR:7421 export_disk disk
	attach_disk disk "$ADDR"
	resize_backing 3
	kfi blk set --export disk --remove-listen "$ADDR"
	wait_for "$PATIENCE" has "$ATTACHMENT/state" reconnecting
	truncate -s 2M "$IMAGE"
	losetup --set-capacity "$BACKING"
	wait_for "$PATIENCE" has $BLK/exports/disk/size "^$((2 << 20))$"
	kfi blk set --export disk --add-listen "$ADDR"
	wait_for "$PATIENCE" has_size 2
	round_trip 4096
}

topology() {
	lsblk -dbnro ALIGNMENT,MIN-IO,OPT-IO,PHY-SEC,LOG-SEC,ROTA "$1"
}

test_stripes_and_rotation_show_through() {
	local legs rotational

	make_loop 4
	legs="$BACKING 0 $BACKING 2048 $BACKING 4096"
	rotational=/sys/block/${BACKING#/dev/}/queue/rotational
	echo 0 >"$rotational"
	make_mapped volume "0 6144 striped 3 128 $legs"
	export_disk disk
	attach_disk disk "$ADDR"
	expect_eq '0 65536 196608 512 512 0' "$(topology "$DISK")"
	echo 1 >"$rotational"
	remap "0 6144 striped 3 32 $legs"
	wait_for "$PATIENCE" has_setting minimum_io_size 16384
	expect_eq '0 16384 49152 512 512 1' "$(topology "$DISK")"
}

test_device_that_becomes_read_only_takes_no_write() {
	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	put_letter O conv=fsync
	blockdev --setro "$BACKING"
	defer blockdev --setrw "$BACKING"
	# Whether or not the host has heard of it.
	expect_failure 'Input/output error|not permitted|Read-only' put_letter N
	wait_for "$PATIENCE" has "/sys/block/${DISK#/dev/}/ro" 1
	expect_eq O "$(first_letter "$IMAGE")"
	blockdev --setrw "$BACKING"
	wait_for "$PATIENCE" has "/sys/block/${DISK#/dev/}/ro" 0
	round_trip 4096
}

test_identity_is_harmless_text() {
	make_loop 1
	export_disk disk --serial $'../a b/\e"\xc3\xa9'
	attach_disk disk "$ADDR"
	expect_eq '.._a_b_____ disk' "$(lsblk -dnro SERIAL,MODEL "$DISK")"
	expect_eq 'disk_.._a_b_____' "$(<"/sys/block/${DISK#/dev/}/device/id")"
}

test_name_is_not_reused_while_the_old_disk_is_held() {
	local old fd

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	old=$DISK
	exec {fd}<"$old"
	kfi blk detach --force "$old"
	attach_disk disk "$ADDR"
	[[ $DISK != "$old" ]]
	exec {fd}<&-
	attach_disk disk "$ADDR"
	expect_eq "$old" "$DISK"
}
