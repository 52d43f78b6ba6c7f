# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: leak
# timeout: 7200
#
# Every allocation and every verbs call of exporting and attaching fails in turn.

THOROUGH=1
# shellcheck source=tests/system/blk-injection.sh
. tests/system/blk-injection.sh

test_failed_verbs_call_on_siw() {
	use_device siw0
	export_and_attach_under fail_verbs
}
