# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1 stock-6.12
#
# A kfi endpoint is plain RDMA on the wire: kfi_ping works with the real rping.

# shellcheck source=tests/system/lib/rping.sh
. tests/system/lib/rping.sh

# Known failure siw-overlooked-message: one that comes before rping's accept has returned.
# On one CPU, where the server has priority, none can.
let_rping_accept_undisturbed() {
	taskset --pid --cpu-list 0 $BASHPID
	taskset --pid --cpu-list 0 "$rping"
	chrt --fifo --pid 1 "$rping"
}

# kfi_pings_rping ADDR PORT COUNT SIZE
kfi_pings_rping() {
	start_rping_server "$1" "$2" -S "$4"
	[[ $DEV != siw0 ]] || let_rping_accept_undisturbed
	ping_from_kfi "$@"
	await_rping server "$3" "$4"
}

# rping_pings_kfi ADDR PORT COUNT SIZE
rping_pings_kfi() {
	start_kfi_server "$1" "$2"
	ping_from_rping "$@"
	wait_for "$PATIENCE" logged ": $3 pings echoed\$"
}

# 40 pings take each end's send queue round several times.
device_test_client_over_ipv4() {
	kfi_pings_rping "$ADDR" 7101 "$(scaled 40 300)" 64
}

device_test_client_over_ipv6() {
	kfi_pings_rping "$ADDR6" 7102 "$(scaled 2 10)" 65535
}

device_test_server_over_ipv4() {
	rping_pings_kfi "$ADDR" 7103 "$(scaled 2 10)" 65535
}

device_test_server_over_ipv6() {
	rping_pings_kfi "$ADDR6" 7104 "$(scaled 40 300)" 64
}

device_test_missing_server_fails_the_load() {
	mark_log
	expect_failure 'Connection refused' load_ping connect="$ADDR:7105"
	expect_match "$ADDR:7105: failed after 0 pings" "$(ping_log)"
}

device_test_server_unloads_under_a_client() {
	load_ping listen="$ADDR:7106"
	start_rping client -c -a "$ADDR" -p 7106
	wait_for "$PATIENCE" grep -q 'ping data' "$TMP/client"
	rmmod kfi_ping
	wait_for "$PATIENCE" grep -q 'DISCONNECT EVENT' "$TMP/client"
}
