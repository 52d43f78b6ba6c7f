# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
#
# The tutorial's two ways to build its consumer in a directory of its own.

test_runs_in_a_guest() {
	cp -r samples/hello "$TMP/"
	sed -i 's/hello, world/from outside/' "$TMP/hello/kfi_hello.c"
	expect_match "answers 'FROM OUTSIDE' over kverbs, on rxe0" "$(
		tests/vm/run --kernel stock-6.12 --module "$TMP/hello" -- \
			sh -c 'modprobe kfi_hello listen=192.0.2.1 connect=192.0.2.1 && dmesg'
	)"
}

# A built checkout has include/ and Module.symvers where an installed kfi has them.
test_builds_with_its_makefile() {
	local kernel

	kernel=$(tests/vm/kernel stock-6.12)
	tests/vm/build "$kernel" "$TMP/out"
	# shellcheck source=scripts/lib.sh
	. scripts/lib.sh
	mirror "${kernel##*/}"
	cp -r samples/hello "$TMP/"
	make -C "$TMP/hello" KDIR="$kernel/build" KFI="$mirror"
	expect_eq kfi "$(modinfo -F depends "$TMP/hello/kfi_hello.ko")"
}
