# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kfi_hello, loaded from the namespace $NETNS if that is set.

load_hello() {
	dmesg --clear
	${NETNS:+nsenter "--net=/run/netns/$NETNS"} modprobe kfi_hello "$@"
}

hello_log() {
	dmesg -t | sed -n 's/^kfi_hello: //p'
}

# expect_greeting PROVIDER DEVICE PARAMETER...: the client gets its answer that way.
expect_greeting() {
	load_hello provider="$1" "${@:3}" || fail "$(hello_log)"
	rmmod kfi_hello
	expect_match ":7175 answers 'HELLO, WORLD' over $1, on $2\$" "$(hello_log)"
}

# expect_no_greeting LOG_REGEX PARAMETER...
expect_no_greeting() {
	expect_failure 'could not insert' load_hello "${@:2}"
	expect_match "$1" "$(hello_log)"
}
