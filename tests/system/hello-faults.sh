# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# What kfi_hello makes of bad parameters, and of control characters from its peer.

# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh

use_device rxe0

test_answer_is_logged_as_text() {
	load_hello listen="$ADDR" connect="$ADDR" port=7176 text=$'a\e[2Jb'
	rmmod kfi_hello
	expect_eq "$ADDR:7176 answers 'A\\e[2JB' over kverbs, on $DEV" "$(hello_log)"
}

test_failures_are_named() {
	expect_no_greeting 'give listen='
	expect_no_greeting 'bad address or port' connect=192.0.2
	expect_no_greeting 'has no device' connect="$ADDR" provider=none
	expect_no_greeting 'Not implemented' connect="$ADDR" provider=rdm
	expect_no_greeting 'Connection refused' connect="$ADDR"
}
