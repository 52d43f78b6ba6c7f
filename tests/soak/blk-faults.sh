# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 2400
#
# Devices, exports and disks go away, on every transport under the kernel's checks.

THOROUGH=1
# shellcheck source=tests/system/blk-faults.sh
. tests/system/blk-faults.sh
