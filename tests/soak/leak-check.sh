# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 3600
#
# The leak kernel catches each kind of leak, and names the function at fault.

load_faulty() {
	tests/vm/run --kernel leak --check-leaks -- modprobe faulty "$@"
}

test_no_leak_passes() {
	load_faulty leak_objects=0 leak_pages=0
}

test_leaked_objects_fail() {
	# Many, since a stale pointer on a stack can hide any one from kmemleak.
	expect_failure 'leak_memory \[faulty.ko\].*kmemleak found a leak' \
		load_faulty leak_objects=16
}

test_leaked_page_fails() {
	expect_failure 'leak_memory \[faulty.ko\].*a module left pages behind' \
		load_faulty leak_pages=1
}
