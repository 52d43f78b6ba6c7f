# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 1200
#
# Two CPUs on separate queues of one disk take no lock of kfi's in common, at either end.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

TRACING=/sys/kernel/tracing
EVENT=$TRACING/events/lock/lock_acquire
REQUESTS=16

# traced_io CPU: small and large reads and writes, through that CPU's queue.
traced_io() {
	local size

	: >$TRACING/trace
	echo 1 >$EVENT/enable
	for size in 4k 32k; do
		taskset -c "$1" dd if="$DISK" of="$DISK" bs=$size count=$((REQUESTS / 2)) \
			iflag=direct oflag=direct status=none
	done
	echo 0 >$EVENT/enable
}

# Prints the locks that were taken about once a request or more, unlike a timer's.
busy_locks() {
	grep -ao 'lock_acquire: [0-9a-f]* [^ ]*$' $TRACING/trace | sort | uniq -c |
		awk -v least=$REQUESTS '$1 >= least { print $3 }'
}

# takers CPU LOCK...: prints the functions of kfi's modules that take one of them.
takers() {
	local filter

	printf -v filter ' || lockdep_addr == 0x%s' "${@:2}"
	echo "${filter# ||}" >$EVENT/filter
	echo "stacktrace if ${filter# ||}" >$EVENT/trigger
	traced_io "$1"
	echo '!stacktrace' >$EVENT/trigger
	echo 0 >$EVENT/filter
	grep -a -A 1 '=> _raw_[a-z_]*lock\|=> mutex_lock' $TRACING/trace |
		sed -n 's/^ => \([^+]*\).*\[kfi.*/\1/p' | sort -u
}

device_test_queues_share_no_lock() {
	local cpu locks

	make_null_disk size=16
	export_disk disk
	attach_disk disk "$ADDR" --queues 2
	echo 32768 >$TRACING/buffer_size_kb
	echo 0 >$TRACING/options/hash-ptr
	echo 1 >$TRACING/options/sym-offset
	for cpu in 0 1; do
		traced_io $cpu
		busy_locks >"$TMP/$cpu"
	done

	# The method finds kfi's locks where they are.
	mapfile -t locks < <(comm -23 "$TMP/0" "$TMP/1")
	expect_match kfi_cq_push "$(takers 0 "${locks[@]}")"
	mapfile -t locks < <(comm -12 "$TMP/0" "$TMP/1")
	expect_eq '' "$(takers 0 "${locks[@]}")"
	note "${#locks[@]} locks are shared, and kfi takes none of them"
}
