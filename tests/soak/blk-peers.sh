# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 7200
#
# Many more mutations from bad hosts and targets.

THOROUGH=1 MUTANTS=500
# shellcheck source=tests/system/blk-peers.sh
. tests/system/blk-peers.sh
