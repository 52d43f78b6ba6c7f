# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1 stock-6.12
#
# The tutorial's consumer, on every provider.

# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh

use_device rxe0

device_test_greets_over_rdma() {
	expect_greeting kverbs "$DEV" listen="$ADDR" connect="$ADDR"
}

test_greets_over_tcp() {
	expect_greeting tcp "$NETDEV" listen=0.0.0.0 connect="$ADDR"
	expect_greeting tcp "$NETDEV" listen="$ADDR6" connect="$ADDR6"
}
