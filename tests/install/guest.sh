# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# timeout: 10800
#
# Installs kfi as a user would, uses it, and removes it.

release=$(uname -r)

# Hides the modules and the command that the harness built, and installs the kernel's headers.
become_a_plain_machine() {
	local modules=/lib/modules/$release

	unload-modules
	rm -rf "$modules/updates"
	depmod
	PATH=${PATH#*/bin:}
	expect_failure 'not found' modprobe kfi
	expect_eq '' "$(type -P kfi)"
	ln -sfT "$(realpath "$modules/kernel/../../../../build")" "$modules/build"
}

traces_of_kfi() {
	find /etc/default /lib/modules/ /usr/src /usr/local/{bin,share} /usr/bin /var/lib/dkms \
		/usr/share/{doc,man/man8,bash-completion} -name 'kfi*' -prune
	grep kfi "/lib/modules/$release/modules.dep" || true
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
	cp -r "$1" "$TMP/hello"
	make -C "$TMP/hello"
	insmod "$TMP/hello/kfi_hello.ko" listen="$ADDR" connect="$ADDR"
	rmmod kfi_hello
	expect_match "answers 'HELLO, WORLD' over kverbs" "$(dmesg | tail -n 5)"
}

unload_installed_modules() {
	modprobe -r kfi_blk kfi_kverbs kfi_rdm kfi_tcp kfi
	expect_eq '' "$(grep ^kfi /proc/modules)"
}

test_packages() {
	become_a_plain_machine
	use_device rxe0
	cp dist/kfi-{dkms,dev,tools}_*.deb "$TMP/"
	cd "$TMP" || return

	dpkg --install ./*.deb
	expect_match "$release.*: installed" "$(dkms status kfi)"
	use_a_disk
	run_the_tutorial /usr/share/doc/kfi-dev/examples
	unload_installed_modules

	dpkg --purge kfi-dev kfi-tools kfi-dkms
	expect_eq '' "$(traces_of_kfi)"
}

test_make_install_from_a_clone() {
	become_a_plain_machine
	use_device rxe0
	git -c safe.directory='*' clone "file://$PWD" "$TMP/kfi"
	cd "$TMP/kfi" || return

	make -j"$(nproc)" install
	cd "$TMP" || return
	test -f /usr/local/share/man/man8/kfi.8
	use_a_disk
	run_the_tutorial kfi/samples/hello
	unload_installed_modules

	make -C kfi uninstall
	expect_eq '' "$(traces_of_kfi)"
}
