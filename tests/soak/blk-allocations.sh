# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 14400
#
# Every allocation of exporting and attaching fails in turn.

THOROUGH=1 SAMPLES=0
# shellcheck source=tests/system/blk-allocations.sh
. tests/system/blk-allocations.sh
