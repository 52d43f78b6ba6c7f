# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The block sample against nvme-rdma, rnbd and nvme-tcp, by the clock, on two CPUs.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/disks.sh
. tests/bench/lib/disks.sh

compare_all nanoseconds 1000 --numjobs=2 --cpus_allowed=0,1 --cpus_allowed_policy=split
