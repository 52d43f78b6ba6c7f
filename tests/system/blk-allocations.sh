# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 1200
#
# Allocations of exporting and attaching fail, one at a time.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to rxe0

# enable_failing N FOLDER: prints how many allocations were still to come before the Nth.
enable_failing() {
	local left

	# Opening a file allocates too.
	# shellcheck disable=SC2094
	exec 3>"$2/enable" 4>/proc/self/fail-nth 5</proc/self/fail-nth
	echo "$1" >&4
	echo 1 >&3 || true
	read -r left <&5
	echo 0 >&4
	echo "$left"
}

# fail_in_turn FOLDER: leaves it enabled. SAMPLES=0 stands for every allocation.
fail_in_turn() {
	local samples=${SAMPLES:-5} count nth refused=0

	echo 0 >"$1/enable"
	count=$((1000000 - $(enable_failing 1000000 "$1")))
	# The first is configfs's own.
	for ((nth = 3; nth <= count; nth += samples ? count / samples + 1 : 1)); do
		echo 0 >"$1/enable"
		(enable_failing "$nth" "$1")
		if has "$1/enable" 0; then
			expect_match . "$(<"$1/error")"
			((++refused))
		fi
	done
	((refused)) || fail "none of $count allocations mattered"
	echo 1 >"$1/enable"
}

spare_sleepers() {
	echo "$1" >/sys/kernel/debug/failslab/ignore-gfp-wait
}

device_test_failed_allocation_gives_a_clean_error() {
	defer spare_sleepers Y
	spare_sleepers N
	make_loop 1
	export_disk disk
	fail_in_turn $BLK/exports/disk
	# This one keeps the target's buffers, which are slow to allocate.
	attach_disk disk "$ADDR" --depth 1 --window 1
	attach_disk disk "$ADDR" --queues 1 --depth 2 --window 1
	fail_in_turn "$ATTACHMENT"
	DISK=/dev/$(<"$ATTACHMENT/disk") round_trip 65536
}
