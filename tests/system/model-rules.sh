# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce:direct iwarp:bounce
#
# The model adapter's own checks. An IOMMU would complain of some cases too.

# shellcheck source=tests/system/lib/suites.sh
. tests/system/lib/suites.sh

test_each_check_fires() {
	run_suites kfi_model_rules
}

test_each_check_has_a_case() {
	local rules='s/.*model_(expect_)?violation\("([a-z-]+)".*/\2/p'

	expect_eq "$(sed -En "$rules" tests/modules/rdma_model/*.c | sort -u)" \
		"$(sed -En "$rules" tests/kunit/model/rules.c | sort -u)"
}
