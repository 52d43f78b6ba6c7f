# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1
#
# What kfi_tcp does with sockets that say nothing or the wrong thing, and with namespaces.
# Each counter starts at 0, and is moved by one case.

# shellcheck source=tests/system/lib/tcp.sh
. tests/system/lib/tcp.sh

serve_on_loopback() {
	load_tcp "$@"
	mark_log
	load_ping provider=tcp listen=127.0.0.1
	defer rmmod kfi_ping
}

serve_in_namespace() {
	make_namespace
	load_tcp "$@"
	mark_log
	inside far modprobe kfi_ping provider=tcp listen="$FAR" timeout_ms=600000
	defer modprobe -r kfi_ping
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
	for index in {0..5}; do
		wait_for "$PATIENCE" is_closed "${sockets[index]}"
	done
	expect_eq 4 "$(ss -Htn state established sport = "$PORT" | wc -l)"
	expect_match 'hello_evictions=6 ' "$(counters)"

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
	expect_match 'hello_timeouts=2 ' "$(counters)"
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
	expect_match 'bad_hellos=1 .*bad_frames=1 ' "$(counters)"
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
