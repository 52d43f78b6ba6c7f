# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
#
# kfi_nvme is built from the kernel's own source, or not at all.

# Sets $kernel, and makes a checkout whose modules have no source, which is quick to build.
make_skeleton() {
	local dir

	kernel=$(tests/vm/kernel stock-6.12)
	for dir in kfi prov/* samples/* compat/nvme; do
		mkdir -p "$TMP/kfi/$dir"
		touch "$TMP/kfi/$dir/Kbuild"
	done
	cp --parents Makefile Kbuild compat/Kbuild.probes compat/nvme/check-source "$TMP/kfi/"
	echo "\$(info entered samples/nvme)" >"$TMP/kfi/samples/nvme/Kbuild"
	# The check comes before any probe.
	mkdir "$TMP/kfi/compat/probes"
	touch "$TMP/kfi/compat/probes/empty.c"
}

build() {
	MAKEFLAGS='' make -C "$TMP/kfi" KDIR="$kernel/build" "$@" modules
}

test_only_the_kernels_own_source_is_taken() {
	make_skeleton
	cp -r "$kernel/source" "$TMP/"
	expect_match 'entered samples/nvme' "$(build KERNEL_SOURCE=../source)"

	echo >>"$TMP/source/include/linux/blk-mq.h"
	expect_failure "its include/linux/blk-mq.h differs" build KERNEL_SOURCE=../source
	sed -i 's/^SUBLEVEL = .*/SUBLEVEL = 0/' "$TMP/source/Makefile"
	expect_failure 'it is Linux 6.12.0, not 6.12.[1-9]' build KERNEL_SOURCE=../source
	expect_failure 'it has no Makefile' build KERNEL_SOURCE=../nowhere
}

test_left_out_without_a_source() {
	make_skeleton
	build >"$TMP/log"
	expect_eq 1 "$(grep -c 'kfi_nvme is left out: set KERNEL_SOURCE' "$TMP/log")"
	expect_eq 0 "$(grep -c 'entered samples/nvme' "$TMP/log")"
}
