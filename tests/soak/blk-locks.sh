# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Two CPUs on separate queues of one disk take no lock of kfi's in common, at either end.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

TRACING=/sys/kernel/tracing
REQUESTS=64

probe_locks() {
	local taker

	for taker in _raw_spin_lock{,_bh,_irq,_irqsave} _raw_spin_trylock{,_bh} mutex_lock; do
		echo "p:locks/$taker $taker lock=\$arg1 caller=\$stack0:symbol"
	done >$TRACING/kprobe_events
	defer truncate -s 0 $TRACING/kprobe_events
	echo 32768 >$TRACING/buffer_size_kb
}

# traced_io CPU: small and large reads and writes, through that CPU's queue.
traced_io() {
	local size

	: >$TRACING/trace
	echo 1 >$TRACING/events/locks/enable
	for size in 4k 32k; do
		taskset -c "$1" dd if="$DISK" of="$DISK" bs=$size count=$((REQUESTS / 4)) \
			iflag=direct oflag=direct status=none
	done
	echo 0 >$TRACING/events/locks/enable
}

# busy_locks CPU: prints the address and one taker of each lock that kfi's modules take
# for at least a quarter of the requests, unlike a timer's.
busy_locks() {
	traced_io "$1"
	sed -n 's/.* lock=\([^ ]*\) caller=\([^+]*\).*\[kfi.*/\1 \2/p' $TRACING/trace |
		awk -v least=$((REQUESTS / 4)) '++taken[$1] == least' | sort
}

device_test_queues_share_no_lock() {
	make_null_disk size=16
	export_disk disk
	attach_disk disk "$ADDR" --queues 2
	probe_locks
	busy_locks 0 >"$TMP/first"
	busy_locks 0 >"$TMP/again"
	busy_locks 1 >"$TMP/other"

	# The method sees sharing where there is some.
	expect_match kblk_ "$(join "$TMP/first" "$TMP/again")"
	expect_match kblk_ "$(<"$TMP/other")"
	expect_eq '' "$(join "$TMP/first" "$TMP/other")"
	note "a queue takes $(wc -l <"$TMP/first") of kfi's locks, and the other none of them"
}
