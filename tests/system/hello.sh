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

test_answer_is_logged_as_text() {
	load_hello listen="$ADDR" connect="$ADDR" port=7176 text=$'a\e[2Jb'
	rmmod kfi_hello
	expect_eq "$ADDR:7176 answers 'A\\e[2JB' over kverbs, on $DEV" "$(hello_log)"
}

test_failures_are_named() {
	expect_no_greeting 'give listen='
	expect_no_greeting 'bad address or port' connect=192.0.2
	expect_no_greeting 'has no device' connect="$ADDR" provider=none
	expect_no_greeting 'Connection refused' connect="$ADDR"
}
