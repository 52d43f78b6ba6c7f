# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --adapter roce
#
# The block sample against nvme-rdma on the model adapter, in the instructions that a CPU
# would pay beside a real one, beyond those of the same load on the local disk.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

# beyond_local DISK OPTION...: for the kind of device that compare_loads is at.
beyond_local() {
	local remote

	remote=$(instructions "$@")
	echo $((remote - $(instructions "${disks[local $kind]}" "${@:2}")))
}

for kind in "${!DEVICE_KINDS[@]}"; do
	need_disk local "$kind"
done
sample+=" $(echo /sys/kernel/debug/rdma_model/model0/{engine,dma_check}_ns)"
calibrate
heading 'A disk on the model adapter' 'host instructions'
compare_loads beyond_local nvme-rdma "nvme rdma $MODEL" "kfi kverbs $MODEL" "${ALL_LOADS[@]}"
