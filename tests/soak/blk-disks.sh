# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# options: --memory 4096
# timeout: 3600
#
# More disks from one target than there are reserved ports.

DISKS=400
# shellcheck source=tests/system/blk-access.sh
. tests/system/blk-access.sh
