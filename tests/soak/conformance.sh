# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: bench
# timeout: 900

# shellcheck source=tests/system/lib/conformance.sh
. tests/system/lib/conformance.sh

test_api_conforms_at_full_counts() {
	run_without_strict_mode 'kfi_api_*'
}
