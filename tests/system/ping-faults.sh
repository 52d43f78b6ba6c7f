# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# kfi_ping's parameters and limits, and peers that let it down.

# shellcheck source=tests/system/lib/rping.sh
. tests/system/lib/rping.sh

use_device rxe0

# expect_refusal LOG_REGEX PARAMETER...
expect_refusal() {
	mark_log
	expect_failure 'could not insert' load_ping "${@:2}"
	expect_match "$1" "$(ping_log)"
}

has_pinged() {
	grep -q 'ping data' "$TMP/$1"
}

test_bad_parameters_are_named() {
	expect_refusal 'give connect='
	expect_refusal "'192.0.2' is not ADDR" connect=192.0.2
	expect_refusal 'is not ADDR' listen="$ADDR:65536"
	expect_refusal 'count must be from 1' connect="$ADDR" count=0
	expect_refusal 'size must be from 1 to 65535' connect="$ADDR" size=65536
	expect_refusal 'timeout_ms must be from 1' connect="$ADDR" timeout_ms=0
	expect_refusal "'kverbs' has no device for 127.0.0.1" listen=127.0.0.1
	expect_refusal "'none' has no device" connect="$ADDR" provider=none
}

test_taken_port_is_named() {
	start_rping_server "$ADDR" 7111
	expect_refusal "cannot listen on $ADDR:7111: .*in use" listen="$ADDR:7111"
}

test_defaults_are_those_of_rping() {
	start_rping server -s -a "$ADDR"
	wait_for "$PATIENCE" is_listening 7174
	load_ping connect="$ADDR"
	rmmod kfi_ping
	await_rping server 10 64
}

test_module_pings_itself_with_one_byte() {
	mark_log
	load_ping listen=0.0.0.0:7112 connect="$ADDR:7112" size=1 provider=KVERBS
	rmmod kfi_ping
	expect_match '10 pings of 1 bytes verified' "$(ping_log)"
}

# rping echoes as many bytes as strlen() finds.
test_short_echo_fails_the_load() {
	cc -shared -fPIC -fno-builtin -x c -o "$TMP/short.so" - <<-'END'
		unsigned long strlen(const char *text)
		{
			unsigned long len = 0;

			while (text[len])
				len++;
			return len == 63 && text[0] == 'k' && text[9] == '2' ? len - 1 : len;
		}
	END
	LD_PRELOAD=$TMP/short.so start_rping_server "$ADDR" 7113
	expect_refusal 'echo differs.*failed after 2 pings' connect="$ADDR:7113"
}

test_server_that_dies_fails_the_load() {
	start_rping_server "$ADDR" 7114
	{
		wait_for "$PATIENCE" has_pinged server
		kill -KILL "$rping"
	} &
	expect_refusal 'failed after [0-9]+ pings' connect="$ADDR:7114" count=4000000000
}

test_server_that_never_answers_times_out() {
	start_rping_server "$ADDR" 7115
	kill -STOP "$rping"
	expect_refusal 'failed after 0 pings: Timed out' connect="$ADDR:7115" timeout_ms=500
}

test_silent_client_is_dropped() {
	start_kfi_server "$ADDR" 7116 timeout_ms=5000
	start_rping client -c -a "$ADDR" -p 7116
	wait_for "$PATIENCE" has_pinged client
	kill -STOP "$rping"
	wait_for "$PATIENCE" logged 'pings echoed, then: Timed out'
}

test_sixteen_clients_are_served_and_the_next_is_refused() {
	local client

	start_kfi_server "$ADDR" 7117 timeout_ms=600000
	for client in {1..16}; do
		start_rping "$client" -c -a "$ADDR" -p 7117
		wait_for "$PATIENCE" has_pinged "$client"
		kill -STOP "$rping"
	done
	expect_failure REJECTED timeout "$PATIENCE" rping -c -a "$ADDR" -p 7117 -C 1

	stop_process "$rping"
	wait_for "$PATIENCE" logged 'pings echoed'
	ping_from_rping "$ADDR" 7117 3 64
}
