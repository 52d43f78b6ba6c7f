# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions
#
# The block sample against nvme-rdma, rnbd and nvme-tcp, in guest instructions
# for each I/O: those of fio, host, target and null_blk together.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

calibrate
heading 'A disk on rxe' instructions
compare_loads instructions nvme-rdma "nvme rdma $RXE" "kfi kverbs $RXE" "${ALL_LOADS[@]}"
heading 'A disk on TCP' instructions
compare_loads instructions nvme-tcp "nvme tcp $RXE" "kfi tcp $RXE" "${ALL_LOADS[@]}"
heading 'A disk on rxe' instructions
compare_loads instructions rnbd "rnbd $RXE" "kfi kverbs $RXE" "${BASIC_LOADS[@]}"
heading 'A disk on siw' instructions
compare_loads instructions nvme-rdma "nvme rdma $SIW" "kfi kverbs $SIW" "${BASIC_LOADS[@]}"
