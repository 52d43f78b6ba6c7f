# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
# timeout: 1200
#
# Hosts and targets that break the block protocol. KFI_SEED changes the mutations.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to siw0

ROGUE=/sys/module/blk_rogue/parameters

# Prints how many peers have been cut off for a malformed message.
offenders() {
	echo $(($(kfi -j stat devices | grep -oE '"protocol": *[0-9]+' | sed 's/.*:/+/')))
}

# withstand_bad_host [OPTION...]: while another host reads and writes.
withstand_bad_host() {
	local before

	make_loop 1
	export_disk read-only --read-only --keepalive-ms "$(scaled 8000 2000)"
	make_loop 4
	export_disk disk "$@"
	attach_disk disk "$ADDR" --depth 8
	before=$(offenders)
	until [[ -e $TMP/done ]]; do
		round_trip 65536
		sleep 1
	done &
	defer touch "$TMP/done"
	load_rogue mutants="${MUTANTS:-$(scaled 12 100)}"
	: >"$TMP/done"
	wait $!
	(($(offenders) - before >= $(<$ROGUE/offences))) || fail "not every offender was counted"
	(($(<$ROGUE/served))) || fail "no mutant came as far as the disk"
	round_trip 65536
}

device_test_bad_host_is_cut_off() {
	withstand_bad_host
}

test_bad_host_does_not_disturb_an_isolated_one() {
	use_device "${KFI_DEVICES%% *}"
	withstand_bad_host --isolate
	expect_eq 1 "$(path_field 0 3)"
}

attach_rogue() {
	load_rogue target=1
	attach_disk disk "$ADDR" --queues 1 --depth 1 --window 2
}

device_test_bad_target_is_cut_off() {
	local before fault connects=1 mutants=${MUTANTS:-$(scaled 6 20)}

	attach_rogue
	before=$(offenders)
	for fault in unknown-tag old-id repeated short-data long-data cut-short unasked; do
		misbehave $fault
		read_disk bs=4k count=1 | cmp -n 4096 /dev/zero
		wait_for "$PATIENCE" has_connected $((++connects))
	done
	expect_eq $((before + 7)) "$(offenders)"

	# A mutant may be a valid report of an error.
	misbehave mutated "$mutants"
	until has_misbehaved; do
		read_disk bs=4k count="$mutants" of=/dev/null || true
	done
	read_disk bs=4k count=1 | cmp -n 4096 /dev/zero
}

# Prints whether the target's poison is in the buffer of a large read.
is_poisoned() {
	read_disk bs=64k count=1 of="$TMP/data"
	has_misbehaved
	grep -qa PPPPPPPP "$TMP/data" && echo yes || echo no
}

device_test_late_write_does_not_reach_a_reused_buffer() {
	attach_rogue
	misbehave right-key
	expect_eq yes "$(is_poisoned)"
	misbehave stale-key
	expect_eq no "$(is_poisoned)"
	wait_for "$PATIENCE" has_connected 2

	scaled 3000 1000 >"/sys/block/${DISK#/dev/}/queue/io_timeout"
	misbehave late-write
	expect_eq no "$(is_poisoned)"
	has_connected 3
}
