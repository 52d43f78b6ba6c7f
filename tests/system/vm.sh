# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
#
# What tests/vm/run promises to its callers.

test_outside_module_runs_and_status_and_output_come_back() {
	local run=$PWD/tests/vm/run status=0

	cd "$TMP" || return
	mkdir outside
	echo 'obj-m += outside.o' >outside/Kbuild
	cat >outside/outside.c <<-EOF
		#include <linux/module.h>
		#include <kfabric.h>

		void *outside_uses = kfi_getinfo;

		MODULE_DESCRIPTION("An outside consumer");
		MODULE_LICENSE("GPL");
	EOF

	"$run" --kernel stock-6.12 --module outside --count-instructions -- sh -ec '
		modprobe kfi
		insmod outside/outside.ko
		pwd
		nproc
		echo aside >/dev/stderr
		profile cat /proc/version >&2
		exit 42' >out 2>err || status=$?
	cat err
	expect_eq 42 "$status"
	expect_eq "$(pwd -P)"$'\n1' "$(<out)"
	expect_match aside "$(<err)"
	expect_match '[0-9]+ vmlinux version_proc_show' "$(<err)"
}

test_bad_options_are_named() {
	expect_failure "no kernel 'tiny'" tests/vm/run --kernel tiny -- true
	expect_failure "unknown option 'true'" tests/vm/run true
	expect_failure '--kernel needs a value' tests/vm/run --kernel
	expect_failure '--timeout needs a positive number' tests/vm/run --timeout soon -- true
	expect_failure 'name of a kernel function' tests/vm/run --allow-warning '.*' -- true
	expect_failure "no Kbuild file in $TMP" tests/vm/run --module "$TMP" -- true
}

test_what_a_kernel_tree_lacks_is_named() {
	local run=(tests/vm/run --kernel "$TMP" -- true)

	expect_failure 'has no .config' "${run[@]}"
	grep -v 'CONFIG_9P_FS=\|CONFIG_RDMA_RXE=' "$(tests/vm/kernel debug)/build/.config" \
		>"$TMP/.config"
	expect_failure 'lacks: CONFIG_9P_FS CONFIG_RDMA_RXE$' "${run[@]}"
	printf '%s\n' CONFIG_9P_FS=m CONFIG_RDMA_RXE=y >>"$TMP/.config"
	expect_failure 'has no arch/x86/boot/bzImage; run make there' "${run[@]}"
}
