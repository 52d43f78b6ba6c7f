# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --adapter roce --memory 8192
#
# What a message costs one reliable datagram endpoint as its peers grow in number, on the
# model adapter. The peers take turns, and their own cost is counted too.

set -euo pipefail

STEPS=/sys/module/rdm_bench/parameters
MODEL=203.0.113.1
MESSAGES=10000

engine_ns() {
	awk '{ n += $1 } END { printf "%.0f\n", n }' \
		/sys/kernel/debug/rdma_model/model0/{engine,dma_check}_ns
}

modprobe rdm_bench local=$MODEL hub=$MODEL
printf '\n%5s %36s\n' peers 'host instructions for each message'
for peers in 1 10 100 1000 4000 10000; do
	echo $peers >$STEPS/crowd
	echo $MESSAGES >$STEPS/crowd_messages
	before=$(engine_ns)
	echo $MESSAGES >$STEPS/crowd_messages
	[[ $(<$STEPS/connections) == "$peers" ]]
	printf '%5d %36d\n' $peers $(($(<$STEPS/ns_per_op) - ($(engine_ns) - before) / MESSAGES))
done
