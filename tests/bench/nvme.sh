# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --adapter roce
#
# kfi_nvme against nvme-rdma, on the kernel's target and the model adapter, in the
# instructions of the initiator's side.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

attach_kfi_nvme() {
	export_nvme "$1" rdma "$2"
	connect_nvme "$1" kfi "$2"
}

modprobe kfi_nvme
count_initiator_alone
heading 'NVMe over Fabrics on the model adapter' "initiator's instructions"
compare_loads instructions nvme-rdma "nvme rdma $MODEL" "kfi_nvme $MODEL" \
	"${BURST_LOADS[@]}" "${ALL_LOADS[@]}"
