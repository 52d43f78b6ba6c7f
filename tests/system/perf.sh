# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug

# measure OPTION...: runs kfi_perf against itself, and checks that it has a result.
measure() {
	modprobe kfi_perf listen="$ADDR" connect="$ADDR" count=8 "$@"
	expect_match '^[1-9][0-9]*$' "$(</sys/module/kfi_perf/parameters/ns_per_op)"
	rmmod kfi_perf
}

measure_every_operation() {
	measure "$@" op=send size=8 depth=4 batch=2
	measure "$@" op=write size=5000 idle=1
	measure "$@" op=Read size=5000 depth=2
	measure "$@" op=send size=100 depth=4 batch=2 layer=channel
}

device_test_every_operation_is_measured() {
	measure_every_operation
}

test_every_operation_is_measured_on_tcp() {
	use_device rxe0
	measure_every_operation provider=tcp
}

# A message that reaches siw together with the MPA reply ends the connection.
test_server_lets_an_iwarp_client_send_first() {
	local server status=0 one='\x01\0\0\0'

	use_device siw0
	modprobe kfi_perf listen="$ADDR"
	defer rmmod kfi_perf
	exec {server}<>"/dev/tcp/$ADDR/7473"
	# An MPA request, whose data asks for sends of one byte.
	printf '%b' 'MPA ID Req Frame\0\x01\0\x14' "KFP2\0\0\0\0$one$one$one" >&"$server"
	timeout 60 dd bs=20 count=1 iflag=fullblock of="$TMP/reply" <&"$server"
	printf 'MPA ID Rep Frame\0\1\0\0' | cmp - "$TMP/reply"
	timeout 3 cat <&"$server" >"$TMP/more" || status=$?
	expect_eq '124 0' "$status $(wc -c <"$TMP/more")"
}

# refused REASON OPTION...
refused() {
	expect_failure 'Invalid argument' modprobe kfi_perf "${@:2}"
	expect_match "kfi_perf: $1" "$(dmesg | tail -n 5)"
}

test_bad_parameters_are_named() {
	use_device rxe0
	refused 'give listen=, connect= or both'
	refused "'nowhere' is not ADDR" connect=nowhere
	refused 'op must be send, write or read' connect="$ADDR" op=swap
	refused 'size must be from 1 to 1048576' connect="$ADDR" size=1048577
	refused 'batch must divide depth' connect="$ADDR" depth=4 batch=3
}

test_no_server_fails_the_load() {
	use_device rxe0
	expect_failure 'Connection refused' modprobe kfi_perf connect="$ADDR"
}
