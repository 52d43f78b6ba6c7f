# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# timeout: 21600
#
# Installs kfi as a user would, uses it, and removes it.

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
	[[ -e $modules/build ]] || install_kernel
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

purge_packages() {
	dpkg --purge kfi-dev kfi-tools kfi-dkms
}

test_packages() {
	become_a_plain_machine
	cp dist/kfi-{dkms,dev,tools}_*.deb "$TMP/"
	cd "$TMP" || return

	# Without this file, man-db does not index the host's pages after each dpkg.
	rm -f /var/lib/man-db/auto-update
	# A failure here must not fail the next case too.
	defer purge_packages
	DEBIAN_FRONTEND=noninteractive dpkg --install ./*.deb ||
		fail "$(cat /var/lib/dkms/kfi/*/build/make.log)"
	expect_match ': installed' "$(dkms status -m kfi -k "$release")"
	use_a_disk
	run_the_tutorial /usr/share/doc/kfi-dev/examples
	unload_kfi

	purge_packages
	expect_eq '' "$(traces_of_kfi)"
}

test_make_install_from_a_clone() {
	become_a_plain_machine
	git -c safe.directory='*' clone --depth 1 "file://$PWD" "$TMP/kfi"
	cd "$TMP/kfi" || return

	make -j"$(nproc)" install
	cd "$TMP" || return
	test -f /usr/local/share/man/man8/kfi.8
	use_a_disk
	run_the_tutorial kfi/samples/hello
	unload_kfi

	make -C kfi uninstall
	expect_eq '' "$(traces_of_kfi)"
}
