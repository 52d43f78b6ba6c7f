# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
# timeout: 1200
#
# The iSER initiator against a mock target that misbehaves.

# shellcheck source=tests/system/lib/iser.sh
. tests/system/lib/iser.sh

limit_debug_to siw0

has_logged_in() {
	(($(<"$ROGUE/logins") == $1)) && has "$SESSION/state" LOGGED_IN
}

# expect_recovery REGEX COMMAND...: one connection ends, and the log says why.
expect_recovery() {
	local logins

	logins=$(<"$ROGUE/logins")
	mark_log
	"${@:2}"
	wait_for "$PATIENCE" has_logged_in $((logins + 1))
	expect_match "kfi_iser: $ADDR:3260: $1" "$(new_log)"
}

read_with() {
	echo "$1" >"$ROGUE/fault"
	expect_rogue_data
}

two_reads_with() {
	echo "$1" >"$ROGUE/fault"
	expect_rogue_data &
	expect_rogue_data skip=8
	wait $!
}

# The mock writes with the old key before it answers.
use_stale_key() {
	sg_turs "$DISK" || true
}

read_through_reset() {
	read_with silence &
	wait_for "$PATIENCE" has "$ROGUE/fault" '^$'
	sg_reset --no-esc --device "$DISK"
	wait $!
}

device_test_bad_replies_end_the_connection_and_nothing_else() {
	local row

	open_rogue_disk
	for row in {short,missing-data,header-segment}':wrong length' \
		{itt-range,itt-stale,duplicate}':no such task' 'hello:not a control' \
		{itt-reserved,data-in}':wrong opcode' 'reject:the target rejects' \
		'ping-invalidates:unexpected invalidation'; do
		expect_recovery "disconnecting: ${row#*:}" read_with "${row%%:*}"
	done
	expect_recovery 'disconnecting: wrong key' two_reads_with wrong-key
	expect_recovery disconnected read_with oversize
	# iWARP has no such operation.
	[[ $DEV == siw0 ]] ||
		expect_recovery 'disconnecting: not a control' read_with write-with-immediate

	read_with keep-key
	expect_recovery disconnected use_stale_key
	read_through_reset
	expect_recovery disconnected use_stale_key
	iser_logout

	# RoCE pads connection data.
	for row in zero-based $([[ $DEV != siw0 ]] || echo short-accept); do
		echo "$row" >"$ROGUE/fault"
		mark_log
		iser_login "$ADDR"
		expect_match 'cannot connect: Protocol error' "$(new_log)"
		iser_logout
	done

	echo no-invalidation >"$ROGUE/fault"
	iser_login "$ADDR"
	expect_recovery 'disconnecting: unexpected invalidation' read_with unagreed-invalidation
}

device_test_io_survives_the_removal_of_its_device() {
	defer remove_second_link
	survive_removal "$SECOND" add_second_link remove_second_link
}

device_test_flood_finds_a_buffer_for_each_pdu() {
	flood "$(scaled 4 16)"
}
