# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions
#
# What instructions do not show of a disk: the time that a slow device takes, and the memory
# of an idle queue.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

# After every side has given back what it does not need. Per-CPU lists of pages are free too.
free_kib() {
	sleep 10
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/compact_memory
	echo 1 >/proc/sys/vm/stat_refresh
	awk '$1 == "MemFree:" { n += $2 } $1 == "count:" { n += 4 * $2 } END { print n }' \
		/proc/meminfo /proc/zoneinfo
}

# disk_kib ATTACH_FUNCTION ARGUMENT...: what one more disk of one queue takes, at both ends.
disk_kib() {
	local names=() name before

	for _ in 1 2 3 4; do
		names+=("$(make_device instant)")
	done
	before=$(free_kib)
	for name in "${names[@]}"; do
		"$1" "$name" "${@:2}" >/dev/null
	done
	echo $(((before - $(free_kib)) / ${#names[@]}))
}

# queue_kib ATTACH_FUNCTION ARGUMENT...: a guest of one CPU can add only a poll queue.
queue_kib() {
	echo $(($(POLL_QUEUES=1 disk_kib "$@") - $(disk_kib "$@")))
}

# tables TITLE TRANSPORT PROVIDER
tables() {
	local sides=("nvme-$2" "nvme $2 $RXE" "kfi $3 $RXE")

	heading "A device that takes 200 ms, on $1" nanoseconds
	compare_loads elapsed "${sides[@]}" "${SLOW_LOADS[@]}"
	heading "Memory, on $1" KiB
	compare 'an idle disk' "nvme-$2" "disk_kib attach_nvme $2 $RXE" \
		kfi "disk_kib attach_kfi $3 $RXE"
	compare 'one more idle queue' "nvme-$2" "queue_kib attach_nvme $2 $RXE" \
		kfi "queue_kib attach_kfi $3 $RXE"
}

calibrate
tables rxe rdma kverbs
tables TCP 'tcp' tcp
