# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# adapters: roce:iommu iwarp:bounce
# timeout: 1200
#
# The iSER initiator on the model adapter, under KASAN, lockdep and the DMA API's own checks.
# The target is the mock, since those checks report known failure isert-early-sync.

# shellcheck source=tests/system/lib/iser.sh
. tests/system/lib/iser.sh

use_device model0

test_io_verifies_and_survives_a_failure() {
	if [[ $KFI_ADAPTER == roce ]]; then
		survive_model_removal
	else
		open_rogue_disk
		verify_all_sizes 1
		survive_model_flush
	fi
}
