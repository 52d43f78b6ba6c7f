# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: leak stock-6.1
# guests: 2
# options: --allow-warning rxe_completer
# timeout: 3600
#
# rxe's false successes, more of them, with loss, and on both versions of the driver.

BREAKS=10
# shellcheck source=tests/system/rxe-reads.sh
. tests/system/rxe-reads.sh

test_reads_are_whole_with_loss_too() {
	read_through "$DISORDER loss 2%"
}

test_atomics_have_their_result_with_loss_too() {
	fetch_through "$DISORDER loss 2%" atomics=1
}
