# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Makes a guest a machine without kfi, and uses what is then installed on it.

release=$(uname -r)
modules=/lib/modules/$release

# No test reads debugging information, and emulation makes it slow to produce.
export MAKEFLAGS='CONFIG_DEBUG_INFO= CONFIG_DEBUG_INFO_BTF_MODULES='

# /proc/modules lists the newest first, so users come before what they use.
unload_kfi() {
	awk '/^kfi/ { print $1 }' /proc/modules | xargs -r rmmod
}

# Installs the kernel's headers, and keeps only the kernel's modules that are needed
# here: each depmod would otherwise fetch thousands from the host.
install_kernel() {
	local needed

	ln -s "$(realpath "$modules/kernel/../../../../build")" "$modules/build"
	needed=$(modprobe --show-depends -a brd configfs rdma_cm |
		awk '$1 == "insmod" { print $2 }' | sort -u | xargs realpath)
	rm "$modules/kernel"
	mkdir "$modules/kernel"
	xargs cp -t "$modules/kernel" <<<"$needed"
}

# Hides the modules and the command that the harness built.
become_a_plain_machine() {
	use_device rxe0
	unload_kfi
	install_kernel
	rm -rf "$modules/updates"
	depmod
	PATH=${PATH#*/bin:}
	expect_failure 'not found' modprobe kfi
	expect_eq '' "$(type -P kfi)"
}

traces_of_kfi() {
	find /etc/default /lib/modules/ /usr/src /usr/local/{bin,share} /usr/bin /var/lib/dkms \
		/usr/share/{doc,man/man8,bash-completion} -maxdepth 4 -name 'kfi*' -prune
	grep kfi "$modules/modules.dep" || true
}

use_a_disk() {
	local disk

	modprobe brd rd_nr=1 rd_size=16384
	kfi blk export installed /dev/ram0 --listen "$ADDR" --allow "$NET"
	disk=$(kfi blk attach installed "$ADDR")
	fio --name=verify --filename="$disk" --ioengine=libaio --direct=1 --rw=randwrite \
		--bsrange=512-1m --iodepth=16 --verify=crc32c --verify_state_save=0
	kfi blk detach "$disk"
	kfi blk unexport installed
	rmmod brd
}

run_the_tutorial() {
	mkdir "$TMP/hello"
	cp "$1"/{Kbuild,Makefile,kfi_hello.c} "$TMP/hello/"
	make -C "$TMP/hello"
	insmod "$TMP/hello/kfi_hello.ko" listen="$ADDR" connect="$ADDR"
	rmmod kfi_hello
	expect_match "answers 'HELLO, WORLD' over kverbs" "$(dmesg | tail -n 5)"
}
