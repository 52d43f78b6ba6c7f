# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The block sample against nvme-rdma, rnbd and nvme-tcp, by the clock, on two CPUs.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

by_the_clock() {
	"${FIO[@]}" --filename="$1" --rw="$2" --bs="$3" --iodepth="$4" --time_based --runtime=1 \
		--ramp_time=20ms --numjobs=2 --cpus_allowed=0,1 --cpus_allowed_policy=split |
		awk -F ';' '{ printf "%d\n", 1e9 / ($8 + $49) }'
}

# table TITLE PEER_NAME PEER_SIDE KFI_SIDE
table() {
	heading "$1" nanoseconds
	compare_loads by_the_clock "${@:2}" "${BASIC_LOADS[@]}"
}

table 'A disk on rxe' nvme-rdma "nvme rdma $RXE" "kfi kverbs $RXE"
table 'A disk on rxe' rnbd "rnbd $RXE" "kfi kverbs $RXE"
table 'A disk on TCP' nvme-tcp "nvme tcp $RXE" "kfi tcp $RXE"
table 'A disk on siw' nvme-rdma "nvme rdma $SIW" "kfi kverbs $SIW"
