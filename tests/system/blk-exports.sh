# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# What an export's and an attachment's options do, and how the command shows them.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/rdma.sh
. tests/system/lib/rdma.sh

# expect_sharing DOMAINS [OPTION...]: two attachments see each other's writes.
expect_sharing() {
	local first

	make_loop 4
	export_disk disk "${@:2}"
	attach_disk disk "$ADDR"
	first=$DISK
	attach_disk disk "$ADDR"
	expect_eq $((2 * $(nproc))) "$(<$BLK/exports/disk/connections)"
	expect_eq "$1" "$(<$BLK/exports/disk/domains)"
	round_trip 262144
	kfi blk detach "$DISK"
	DISK=$first read_disk bs=256k count=1 | cmp "$TMP/data"
	DISK=$first round_trip 512
}

device_test_attachments_share_a_domain() {
	expect_sharing 1
}

device_test_isolated_attachments_have_a_domain_each() {
	expect_sharing 2 --isolate
}

device_test_read_only_export_takes_no_write() {
	make_loop 1
	head -c 1M /dev/urandom | tee "$TMP/data" >"$IMAGE"
	export_disk disk --read-only
	attach_disk disk "$ADDR"
	expect_eq 1 "$(blockdev --getro "$DISK")"
	expect_failure 'not permitted|Read-only' write_disk /dev/zero count=1
	blockdev --setrw "$DISK"
	expect_failure 'not permitted|Read-only' blkdiscard --force "$DISK"
	read_disk bs=1M | cmp "$TMP/data"
}

device_test_exports_share_a_wildcard_port() {
	local first

	make_loop 1
	first=$IMAGE
	LISTEN=0.0.0.0 export_disk first
	make_loop 2
	LISTEN=0.0.0.0 export_disk second
	attach_disk second "$ADDR"
	round_trip 4096
	kfi blk unexport second
	attach_disk first "$ADDR"
	IMAGE=$first round_trip 4096
}

device_test_file_system_outlasts_its_attachment() {
	make_loop 16
	export_disk disk
	attach_disk disk "$ADDR"
	mkfs.ext4 -q "$DISK"
	mkdir "$TMP/mnt"
	mount "$DISK" "$TMP/mnt"
	head -c 3M /dev/urandom | tee "$TMP/data" >"$TMP/mnt/file"
	expect_failure 'mounted or otherwise in use' kfi blk detach "$DISK"
	umount "$TMP/mnt"
	kfi blk detach "$DISK"
	attach_disk disk "$ADDR"
	mount "$DISK" "$TMP/mnt"
	defer umount "$TMP/mnt"
	cmp "$TMP/data" "$TMP/mnt/file"
}

device_test_smallest_window_makes_progress() {
	make_loop 16
	export_disk disk --window 1
	attach_disk disk "$ADDR" --window 1
	verify_mixed_io 6
	expect_eq 1 "$(path_field 0 3)"
}

# Prints the bytes that the target has fetched and pushed by RDMA.
rdma_bytes() {
	kfi -j stat devices | jq -r --arg device "$DEV" \
		'.devices[] | select(.device == $device) | "\(.bytes.read) \(.bytes.write)"'
}

device_test_only_large_io_goes_by_rdma() {
	local fetched pushed

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR" --inline-size 8192
	read -r fetched pushed <<<"$(rdma_bytes)"
	round_trip 8192
	round_trip 8704
	expect_eq "$((fetched + 8704)) $((pushed + 8704))" "$(rdma_bytes)"
}

device_test_json_describes_each_step() {
	make_loop 2
	{
		export_disk disk -j --isolate --serial 'a "b" \c'
		defer remove_dirs attachments
		kfi -j blk attach disk "$ADDR" --provider "$PROVIDER" --give-up 7
		kfi blk list -j
	} >"$TMP/json"
	expect_match "/dev/kfiblk0 +disk +2.0 MiB +$PROVIDER +live +$ADDR:7420 +$DEV +up" \
		"$(kfi blk list)"
	{
		kfi blk detach -j kfiblk0
		kfi blk unexport disk --json
		kfi -j blk list
	} >>"$TMP/json"
	jq -es --arg provider "$PROVIDER" --arg backing "$BACKING" --arg addr "$ADDR" '
		(.[0] | .name == "disk" and .device == $backing and .size == 2097152 and
			.listen == [$addr] and .isolate and .read_only == false and
			.serial == "a \"b\" \\c" and .connections == 0) and
		(.[1] | .disk == "/dev/kfiblk0" and .provider == $provider and .give_up == 7 and
			.state == "live" and .paths[0].address == $addr + ":7420" and
			.paths[0].error == null) and
		.[2].attachments == [.[1]] and .[2].exports[0].connections == 2 and
		.[3:] == [{disk: "/dev/kfiblk0"}, {name: "disk"}, {exports: [], attachments: []}]
	' "$TMP/json" || fail "$(<"$TMP/json")"
}

test_values_as_people_type_them() {
	use_device rxe0
	make_loop 1
	defer remove_dirs exports
	kfi blk export ' disk ' "$BACKING " --listen " $ADDR, [${ADDR6^^}]"$'\n' \
		--allow " $NET " --allow "$ADDR6" --provider ' KVerbs'
	PROVIDER=KVERBS attach_disk 'disk ' " $ADDR:7420" "$ADDR6 " --give-up ' 5 '
	round_trip 512
	expect_eq 'up up' "$(path_field 0 1) $(path_field 1 1)"
	kfi blk detach " $DISK"
}

# Both ends are in a namespace of their own, where no worker lives.
test_tcp_reconnects_in_its_network_namespace() {
	use_device tcp
	make_loop 1
	ip netns add blk
	defer ip netns delete blk
	ip -n blk link set lo up
	kfi() {
		ip netns exec blk \
			sh -c 'mount -t configfs none /sys/kernel/config && exec kfi "$@"' sh "$@"
	}
	LISTEN=127.0.0.1 ALLOW=127.0.0.1 export_disk disk
	attach_disk disk 127.0.0.1
	kfi blk unexport disk
	LISTEN=127.0.0.1 ALLOW=127.0.0.1 export_disk disk
	round_trip 65536
}

test_tcp_needs_no_rdma_module() {
	use_device tcp
	unload-modules
	remove_rdma
	make_loop 16
	export_disk disk
	attach_disk disk "$ADDR"
	verify_mixed_io 4
	expect_eq '' "$(rdma_modules)"

	# Nothing falls back to TCP by itself.
	expect_failure "no usable kverbs device has a route to $ADDR" kfi blk attach disk "$ADDR"
}
