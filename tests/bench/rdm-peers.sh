# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --guests 2
#
# The memory of one reliable datagram endpoint on rxe, as peers connect to it.
# The peers are all in the second guest, so the first pays only for its own end.

set -euo pipefail

STEPS=/sys/module/rdm_bench/parameters

# KiB that are neither free, nor cached, nor a process's, nor in rxe's queues.
kernel_memory() {
	echo 3 >/proc/sys/vm/drop_caches
	awk '/^MemTotal:/ { n += $2 } /^(MemFree|Cached|AnonPages):/ { n -= $2 }
		$1 == "count:" { n -= 4 * $2 } / rxe_queue_init/ { n -= $2 / 1024 - 4 }
		END { print n }' /proc/meminfo /proc/zoneinfo /proc/vmallocinfo
}

modprobe rdm_bench "local=192.0.2.$KFI_GUEST"
barrier open
start=$(kernel_memory) before=0 used_before=0
((KFI_GUEST == 2)) || printf '\n%5s %10s %25s\n' peers KiB 'KiB for each added peer'

for peers in 32 64 128 256; do
	((KFI_GUEST == 1)) || echo $peers >$STEPS/peers
	barrier connected
	if ((KFI_GUEST == 1)); then
		[[ $(<$STEPS/connections) == "$peers" ]]
		used=$(($(kernel_memory) - start))
		printf '%5d %10d %25d\n' $peers $used $(((used - used_before) / (peers - before)))
		before=$peers used_before=$used
	fi
	barrier measured
done

if ((KFI_GUEST == 1)); then
	start=$(kernel_memory)
	echo 50000 >$STEPS/known
	echo "Bytes for each known peer: $((($(kernel_memory) - start) * 1024 / 50000))"
fi
barrier finished
