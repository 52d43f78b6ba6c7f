# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Further faults for blk-pair.sh: of backing devices, of operators, and of memory.

# shellcheck source=tests/system/lib/blk-pair.sh
. tests/system/lib/blk-pair.sh

# For the target only. For longer than two keep-alive times, so that it would blame a host.
fault_slow_device() {
	local MAPPED

	for MAPPED in $TRANSPORTS; do
		remap "0 4096 delay ${loops[$MAPPED]} 0 300"
	done
	sleep "$1"
	for MAPPED in $TRANSPORTS; do
		dmsetup suspend --noudevsync --nolockfs "$MAPPED"
	done
	sleep $((2 * KEEPALIVE_MS / 1000 + 1))
	for MAPPED in $TRANSPORTS; do
		remap "$(healthy_table "$MAPPED")"
	done
}

# For the target only. To the hosts, volumes that are made anew have lost their power.
fault_planned_restart() {
	local device

	for device in $TRANSPORTS; do
		kfi blk unexport "$device"
		dmsetup remove --noudevsync "$device"
		dmsetup create "$device" --noudevsync --table "$(healthy_table "$device")"
	done
	sleep "$1"
	export_all
}

# with_free_memory MIB COMMAND...: runs it while the rest of memory cannot be reclaimed.
with_free_memory() {
	local ballast=$TMP/ballast

	mkdir -p "$ballast"
	mount -t tmpfs -o size=100% ballast "$ballast"
	fallocate --length $(($(memory_kib MemAvailable) - $1 * 1024))k "$ballast/file"
	"${@:2}"
	umount "$ballast"
}

break_connections() {
	fault_frozen $((KEEPALIVE_MS / 1000 + 1))
	sleep "$1"
	sleep 3
}

# Connections break, and are made again, while little memory is free.
fault_low_memory() {
	with_free_memory 64 break_connections "$1"
}

attach_spare() {
	DISK=$(kfi blk attach spare "$PEER" --provider "$PROVIDER" --keepalive-ms "$KEEPALIVE_MS")
}

# These faults make I/O fail, so they have a disk of their own beside the loaded ones.
# It goes with the subshell, as a case's own do.
# on_spare_disk TARGET_SET_UP TARGET_PART HOST_PART
on_spare_disk() (
	# shellcheck disable=SC2034 # the harness's
	deferred=()
	trap run_deferred EXIT

	if ! is_host; then
		"$1"
		kfi blk export spare "$BACKING" --listen "$ADDR" --allow "$NET" \
			--provider "$PROVIDER" --keepalive-ms "$KEEPALIVE_MS"
		defer kfi blk unexport spare
	fi
	barrier spare-exported
	if is_host; then
		attach_spare
		"$3"
	else
		"$2"
	fi
	barrier spare-detached
)

make_flaky_disk() {
	make_loop 1
	SPARE_LOOP=$BACKING
	make_mapped flaky "0 2048 linear $BACKING 0"
}

fail_now_and_then() {
	barrier spare-attached
	remap '0 2048 error'
	barrier failing
	barrier failed
	remap "0 2048 flakey $SPARE_LOOP 0 1 1 1 error_writes"
	barrier flaky
	barrier written
	remap "0 2048 linear $SPARE_LOOP 0"
	barrier mended
}

# Whatever was acknowledged and flushed must be there afterwards.
write_to_failing_disk() {
	local block saved=()

	barrier spare-attached
	barrier failing
	expect_failure 'Input/output error' put_letter O
	barrier failed
	barrier flaky
	head -c 32k /dev/urandom >"$TMP/blocks"
	for ((block = 0; block < 8; block++)); do
		if write_disk "$TMP/blocks" skip=$block seek=$block count=1 conv=fsync; then
			saved+=("$block")
		fi
		sleep 0.3
	done
	barrier written
	barrier mended
	for block in "${saved[@]}"; do
		read_disk bs=4k skip="$block" count=1 |
			cmp -n 4096 - "$TMP/blocks" 0 $((block * 4096))
	done
	# A flush may fail once more, for one that failed behind a write.
	sync "$DISK" 2>/dev/null || sync "$DISK"
	expect_failure 'is detached, but [0-9]+ of its writes failed' kfi blk detach "$DISK"
}

fault_failing_device() {
	on_spare_disk make_flaky_disk fail_now_and_then write_to_failing_disk
}

make_slow_disk() {
	make_two_speed_disk 1 14000
}

overtake_the_write() {
	barrier spare-attached
	route_writes slow
	barrier slow
	wait_for "$PATIENCE" has_in_flight "$BACKING" 1
	route_writes fast
	barrier fast
	barrier overwritten
	wait_for "$PATIENCE" has_in_flight "$BACKING" 0
	expect_eq N "$(first_letter "$IMAGE")"
}

detach_under_a_write() {
	barrier spare-attached
	barrier slow
	put_letter O 2>/dev/null &
	barrier fast
	kfi blk detach --force "$DISK" 2>/dev/null
	wait $! || true
	attach_spare
	put_letter N conv=fsync
	barrier overwritten
	kfi blk detach "$DISK"
}

fault_forced_detach() {
	on_spare_disk make_slow_disk overtake_the_write detach_under_a_write
}
