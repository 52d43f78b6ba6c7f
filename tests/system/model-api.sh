# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce iwarp modest:direct
# timeout: 1800
#
# The conformance suite and the datagram suites, on the model adapter.

# shellcheck source=tests/system/lib/suites.sh
. tests/system/lib/suites.sh

test_api_conforms() {
	run_suites kfi_api_test
}

test_datagrams_conform() {
	run_suites kfi_rdm_test
}

test_kverbs_copes_with_habits_and_mappings() {
	run_suites kfi_model_habits
}
