# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 7200
#
# The builds that no guest runs: on other RDMA trees, kernels and machines.

# copy_source DIR: what a clone would hold.
copy_source() {
	mkdir -p "$1"
	git ls-files -z --cached --others --exclude-standard | xargs -0 cp --parents -t "$1"
}

build_modules() {
	make -sC "$TMP/kfi" -j"$(nproc)" CONFIG_DEBUG_INFO_BTF_MODULES= "$@" modules
}

# The copy's symbol versions are changed, to show which tree they were taken from.
# Its modules get paths of their own, as a vendor's have, since modpost takes a second
# export by a module of the same path for an error.
relocate_rdma() {
	local kernel=$1 tree=$2

	mkdir -p "$tree/include/uapi"
	cp -r "$kernel"/usr/src/*-common/include/rdma "$tree/include/"
	cp -r "$kernel"/usr/src/*-common/include/uapi/rdma "$tree/include/uapi/"
	grep -P '\tdrivers/infiniband/core/' "$kernel/build/Module.symvers" |
		sed "s/^0x..../0x1234/; s|\tdrivers/|\t$tree/drivers/|" >"$tree/Module.symvers"
}

test_rdma_dir_supplies_headers_and_symbol_versions() {
	local kernel commands versions

	kernel=$(tests/vm/kernel stock-6.12)
	relocate_rdma "$kernel" "$TMP/rdma"
	copy_source "$TMP/kfi"
	build_modules KDIR="$kernel/build" RDMA_DIR="$TMP/rdma" \
		CONFIG_KFI_TCP= CONFIG_KFI_RDM= CONFIG_KFI_BLK= CONFIG_KFI_SAMPLES=

	commands=$(cat "$TMP"/kfi/prov/kverbs/.*.o.cmd)
	expect_match "$TMP/rdma/include/rdma/ib_verbs.h" "$commands"
	expect_eq '' "$(grep -E -- '-common/include/(uapi/)?rdma/' <<<"$commands")"
	for commands in "$TMP"/kfi/compat/probes/.*.probe.cmd; do
		expect_match "-I$TMP/rdma/include" "$(<"$commands")"
	done

	versions=$(/sbin/modprobe --dump-modversions "$TMP/kfi/prov/kverbs/kfi_kverbs.ko" |
		grep -P '\t_*(ib|rdma)_')
	expect_match rdma_connect "$versions"
	expect_eq '' "$(grep -v ^0x1234 <<<"$versions")"
}

test_wrong_rdma_dir_is_named() {
	local kernel

	kernel=$(tests/vm/kernel stock-6.12)
	copy_source "$TMP/kfi"
	expect_failure "there is no $TMP/none/include/rdma/ib_verbs.h" \
		build_modules KDIR="$kernel/build" RDMA_DIR="$TMP/none"
}

test_missing_kernel_headers_are_named() {
	expect_failure "no kernel headers in $TMP/none" make modules KDIR="$TMP/none"
}

unpack_linux() {
	# shellcheck source=scripts/debian.sh
	(. scripts/lib.sh && . scripts/debian.sh && deb_start "$TMP/apt" "$KFI_SUITE" &&
		deb_unpack linux-source-6.12)
	tar -C "$TMP" -xf "$TMP/apt/deb/usr/src/linux-source-6.12.tar.xz"
	mv "$TMP/linux-source-6.12" "$TMP/linux"
}

linux_make() {
	make -sC "$TMP/linux" -j"$(nproc)" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- "$@"
}

# configure OPTION...: the smallest arm64 kernel that has them.
configure() {
	printf 'CONFIG_%s\n' MODULES=y SMP=y NET=y INET=y IPV6=y PCI=y ARM64_64K_PAGES=y \
		CONFIGFS_FS=y "$@" >"$TMP/wanted.config"
	linux_make KCONFIG_ALLCONFIG="$TMP/wanted.config" allnoconfig
	expect_eq '' "$(grep -vxFf "$TMP/linux/.config" "$TMP/wanted.config")"
}

test_builds_inside_a_kernel_for_arm64_with_64k_pages() {
	local object

	unpack_linux
	copy_source "$TMP/linux/drivers/kfi"
	echo 'source "drivers/kfi/Kconfig"' >>"$TMP/linux/drivers/Kconfig"
	# shellcheck disable=SC2016 # make expands it
	echo 'obj-$(CONFIG_KFI) += kfi/' >>"$TMP/linux/drivers/Makefile"
	configure INFINIBAND=m INFINIBAND_ADDR_TRANS=y KFI=m KFI_{KVERBS,TCP,RDM,BLK,SAMPLES}=m

	linux_make KCFLAGS=-Werror drivers/kfi/
	for object in kfi/kfi prov/{kverbs/kfi_kverbs,tcp/kfi_tcp,rdm/kfi_rdm} \
		samples/blk/kfi_blk; do
		expect_match AArch64 "$(readelf -h "$TMP/linux/drivers/kfi/$object.o")"
	done
}
