# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug

# shellcheck source=tests/system/lib/conformance.sh
. tests/system/lib/conformance.sh

# A region's own key stands in for a mapping only where DMA needs no sync.
test_descriptors_work_with_coherent_dma() {
	run_without_strict_mode 'kfi_api_buffers.descriptor_*'
}
