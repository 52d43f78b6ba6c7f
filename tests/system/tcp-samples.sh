# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1 stock-6.12
#
# The samples on kfi_tcp: without RDMA, beside it, and between namespaces.

# shellcheck source=tests/system/lib/tcp.sh
. tests/system/lib/tcp.sh
# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh
# shellcheck source=tests/system/lib/rdma.sh
. tests/system/lib/rdma.sh

test_works_with_no_rdma_module() {
	use_device rxe0
	remove_rdma

	expect_greeting tcp "$NETDEV" listen="$ADDR" connect="$ADDR"
	load_ping provider=tcp listen="$ADDR" connect="$ADDR" size=65535
	rmmod kfi_ping
	expect_eq '' "$(rdma_modules)"
}

test_nothing_falls_back_to_tcp() {
	use_device rxe0
	load_tcp
	expect_no_greeting 'has no device' listen=127.0.0.1

	modprobe brd rd_nr=1 rd_size=1024
	defer rmmod brd
	kfi blk export disk /dev/ram0 --listen "$ADDR" --allow "$NET" --provider tcp
	defer kfi blk unexport disk
	expect_failure 'provider kverbs' kfi blk attach disk "$ADDR"
	expect_match 'disk .* tcp' "$(kfi blk list)"
}

test_disk_is_reached_across_namespaces() {
	local disk

	make_namespace
	load_tcp zero_copy=2
	modprobe brd rd_nr=1 rd_size=1024
	defer rmmod brd
	inside far kfi blk export disk /dev/ram0 --listen "$FAR" --allow "$NEAR/32" --provider tcp
	defer inside far kfi blk unexport disk
	disk=$(kfi blk attach disk "$FAR" --provider tcp)
	defer kfi blk detach "$disk"

	head -c 1M /dev/urandom >"$TMP/data"
	dd if="$TMP/data" of="$disk" bs=256k oflag=direct status=none
	dd if="$disk" bs=256k iflag=direct status=none | cmp - "$TMP/data"
}

test_each_namespace_has_its_own_devices_and_ports() {
	make_namespace
	load_tcp
	NETNS=far expect_greeting tcp there listen="$FAR" connect="$FAR"
	expect_no_greeting 'has no device' provider=tcp listen="$FAR"

	load_ping provider=tcp listen=127.0.0.1:7175
	defer rmmod kfi_ping
	NETNS=far expect_greeting tcp lo listen=127.0.0.1 connect=127.0.0.1
}
