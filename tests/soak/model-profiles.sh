# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: mlx5 irdma cxgb4 erdma qedr hfi1:direct modest
# timeout: 1800
#
# The suites and the disk, on each profile that kfi can drive.

# shellcheck source=tests/system/model-api.sh
. tests/system/model-api.sh
# shellcheck source=tests/system/model-blk.sh
. tests/system/model-blk.sh
