# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1 stock-6.12
#
# What kfi_tcp does with sockets that say nothing or the wrong thing, and with namespaces.

# shellcheck source=tests/system/lib/tcp.sh
. tests/system/lib/tcp.sh
# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh

NEAR=203.0.113.1
FAR=203.0.113.2

serve_on_loopback() {
	load_tcp "$@"
	mark_log
	load_ping provider=tcp listen=127.0.0.1
}

# A namespace "far", joined to this one by the interfaces "there" and "here".
make_namespace() {
	ip netns add far
	defer ip netns delete far
	ip link add here type veth peer name there netns far
	defer remove_link
	ip address add "$NEAR/24" dev here
	ip link set here up
	inside far ip -batch - <<-END
		address add $FAR/24 dev there
		link set there up
		link set lo up
	END
}

remove_link() {
	[[ ! -e /sys/class/net/here ]] || ip link delete here
}

serve_in_namespace() {
	make_namespace
	load_tcp "$@"
	mark_log
	inside far modprobe kfi_ping provider=tcp listen="$FAR" timeout_ms=600000
}

far_has_no_socket() {
	[[ ! $(inside far ss -Htan) ]]
}

test_half_open_connections_are_bounded_in_number() {
	local sockets=() index

	serve_on_loopback max_half_open=4 hello_timeout_ms=600000
	for index in {0..9}; do
		dial 127.0.0.1
		sockets+=("$socket")
	done
	wait_for "$PATIENCE" counted 6 lo hello_evictions
	for index in {0..5}; do
		wait_for "$PATIENCE" is_closed "${sockets[index]}"
	done
	expect_eq 4 "$(ss -Htn state established sport = "$PORT" | wc -l)"

	dial 127.0.0.1
	greet
}

test_half_open_connections_are_bounded_in_time() {
	local silent

	serve_on_loopback hello_timeout_ms=1000
	dial 127.0.0.1
	silent=$socket

	# Bytes that keep coming do not put the deadline off.
	dial 127.0.0.1
	(
		printf KFIT
		while printf '\1'; do
			sleep 0.2
		done
	) 1>&"$socket" || true

	wait_for "$PATIENCE" is_closed "$silent"
	expect_eq 2 "$(counter lo hello_timeouts)"
}

test_malformed_bytes_show_in_kfi_stat() {
	serve_on_loopback
	dial 127.0.0.1
	printf 'GET ' >&"$socket"
	wait_for "$PATIENCE" is_closed "$socket"

	dial 127.0.0.1
	greet
	head -c 40 /dev/zero >&"$socket"
	expect_eq "07000400$(printf '%072d' 0)" "$(receive 40)"
	wait_for "$PATIENCE" logged 'then: Protocol error'
	expect_eq '1 1' "$(counter lo bad_hellos) $(counter lo bad_frames)"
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

test_each_namespace_has_its_own_devices_and_ports() {
	make_namespace
	load_tcp
	NETNS=far expect_greeting tcp there listen="$FAR" connect="$FAR"
	expect_no_greeting 'has no device' provider=tcp listen="$FAR"

	load_ping provider=tcp listen=127.0.0.1:7175
	NETNS=far expect_no_greeting 'Connection refused' provider=tcp connect=127.0.0.1
	NETNS=far expect_greeting tcp lo listen=127.0.0.1 connect=127.0.0.1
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

test_deleted_interface_ends_its_listener_and_connections() {
	serve_in_namespace
	dial "$FAR"
	greet
	ip link delete here
	wait_for "$PATIENCE" logged 'listener: No such device'
	wait_for "$PATIENCE" logged 'then: No such device'
}

test_silent_peer_times_out() {
	serve_in_namespace peer_timeout_ms=2000
	dial "$FAR"
	greet
	ip address flush dev here
	wait_for 60 logged 'then: Timed out'
}

test_closing_on_a_silent_peer_leaves_no_socket() {
	serve_in_namespace peer_timeout_ms=4000
	dial "$FAR"
	greet
	ip address flush dev here
	rmmod kfi_ping
	wait_for 60 far_has_no_socket
}
