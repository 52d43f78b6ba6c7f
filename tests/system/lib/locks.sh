# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Which of kfi's locks a load takes, from kprobes on the kernel's lock functions.

TRACING=/sys/kernel/tracing
# Of each load.
REQUESTS=64

probe_locks() {
	local taker

	for taker in _raw_spin_lock{,_bh,_irq,_irqsave} _raw_spin_trylock{,_bh} mutex_lock; do
		echo "p:locks/$taker $taker lock=\$arg1 caller=\$stack0:symbol"
	done >$TRACING/kprobe_events
	defer truncate -s 0 $TRACING/kprobe_events
	echo 32768 >$TRACING/buffer_size_kb
}

# busy_locks COMMAND...: prints the address and one taker of each lock that kfi's modules
# take for at least a quarter of the command's requests, unlike a timer's.
busy_locks() {
	echo 1 >$TRACING/events/locks/enable
	# A first run lets the buffer pools grow, which takes their domain's mutex.
	"$@"
	: >$TRACING/trace
	"$@"
	echo 0 >$TRACING/events/locks/enable
	sed -n 's/.* lock=\([^ ]*\) caller=\([^+]*\).*\[kfi.*/\1 \2/p' $TRACING/trace |
		awk -v least=$((REQUESTS / 4)) '++taken[$1] == least' | sort
}

# expect_no_shared_lock PREFIX LOAD: runs "LOAD CPU" for two CPUs. Some function whose name
# has PREFIX must take a lock in each.
expect_no_shared_lock() {
	probe_locks
	busy_locks "$2" 0 >"$TMP/first"
	busy_locks "$2" 0 >"$TMP/again"
	busy_locks "$2" 1 >"$TMP/other"

	# The method sees sharing where there is some.
	expect_match "$1" "$(join "$TMP/first" "$TMP/again")"
	expect_match "$1" "$(<"$TMP/other")"
	expect_eq '' "$(join "$TMP/first" "$TMP/other")"
	note "one CPU takes $(wc -l <"$TMP/first") of kfi's locks, and the other none of them"
}
