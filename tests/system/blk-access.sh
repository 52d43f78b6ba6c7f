# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Attaching takes privilege on the host, and few of its reserved ports.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

HASH_OF_DISK=ce906df3aed250a6

# Prints the type of the tcp hello that answers an ordinary user's request for "disk":
# 2 accepts, and 3 rejects. The request is written out from the manual.
knock_as_nobody() {
	# shellcheck disable=SC2016
	setpriv --reuid 65534 perl -MSocket -e '
		my $blk = pack "a4 C4 H16 Q<2", "kblk", 1, 1, 0, 0, $ARGV[1], 7, 1;
		my $channel = pack "a4 C4 V v C2 x8 a32", "kfic", 1, 1, 0, 32,
			32752, 4, 0, 16, $blk;
		socket S, PF_INET, SOCK_STREAM, 0;
		connect S, pack_sockaddr_in 7420, inet_aton $ARGV[0] or die $!;
		syswrite S, pack "a4 C4 x4 C2 v a256", "KFIT", 1, 0, 1, 1, 16, 16, 56, $channel;
		sysread S, $_, 272;
		print unpack "x4 C";
	' "$ADDR" $HASH_OF_DISK
}

test_ordinary_user_gets_in_only_if_the_export_is_insecure() {
	use_device tcp
	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	expect_eq 3 "$(knock_as_nobody)"
	expect_match "export 'disk' refused $ADDR:[0-9]+: not a reserved port" "$(dmesg | tail)"

	kfi blk unexport disk
	export_disk disk --insecure
	expect_eq 2 "$(knock_as_nobody)"
	expect_match 'rw,insecure' "$(kfi blk list)"
}

count_reserved_ports() {
	kfi -j stat connections | jq '[.connections[].local // empty | sub(".*:"; "") |
		tonumber | select(. < 1024)] | length'
}

device_test_reserved_ports_do_not_limit_disks() {
	local disk dir setting disks=${DISKS:-20}

	make_loop 1
	export_disk disk --max-connections $((disks + 2)) --window 1
	defer remove_dirs attachments
	for ((disk = 0; disk < disks; disk++)); do
		dir=$BLK/attachments/$disk
		mkdir "$dir"
		echo disk >"$dir/name"
		echo "$ADDR" >"$dir/addresses"
		echo "$PROVIDER" >"$dir/provider"
		for setting in queues depth window enable; do
			echo 1 >"$dir/$setting" || fail "$(<"$dir/error")"
		done
	done
	expect_eq 16 "$(count_reserved_ports)"

	kfi blk unexport disk
	export_disk disk --max-connections $((2 * disks)) --window 1
	DISK=/dev/$(<"$dir/disk") round_trip 65536
}
