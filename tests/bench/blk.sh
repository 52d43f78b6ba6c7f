# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions
#
# The block sample against nvme-rdma, rnbd and nvme-tcp, in guest instructions
# for each I/O: those of fio, host, target and null_blk together.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/disks.sh
. tests/bench/lib/disks.sh

compare_all instructions 200
