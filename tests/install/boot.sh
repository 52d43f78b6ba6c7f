# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 3600
#
# Two Debian machines with systemd, udev and the packages. One mounts the other's disk from
# fstab, and each is rebooted. lib/boot.sh is what they do.

# shellcheck source=tests/vm/machine.sh
. tests/vm/machine.sh
# shellcheck source=tests/vm/verdict.sh
. tests/vm/verdict.sh

PACKAGES=(systemd systemd-sysv udev dbus linux-image-amd64 linux-headers-amd64 dkms iproute2
	e2fsprogs fdisk jq libjson-c5 libkeyutils1 libmnl0)
CHECKOUT=$PWD

sources() (
	# shellcheck source=scripts/debian.sh
	. scripts/lib.sh && . scripts/debian.sh && deb_sources "$KFI_SUITE"
)

# Installs Debian and the packages in $TMP/root.
make_root() {
	local suite

	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	mkdir "$TMP/debs"
	cp dist/kfi-{dkms,tools}_*.deb "$TMP/debs/"
	# shellcheck disable=SC2016 # for the hooks' shell
	MAKEFLAGS='CONFIG_DEBUG_INFO= CONFIG_DEBUG_INFO_BTF_MODULES=' mmdebstrap --quiet \
		--variant=essential --include="${PACKAGES[*]} mawk" \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
		--essential-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/kfi"' \
		--customize-hook="copy-in $TMP/debs /tmp" \
		--customize-hook='chroot "$1" sh -c "dpkg --install /tmp/debs/*.deb"' \
		--customize-hook='printf "%s\n" virtio_pci virtio_blk ext4 crc32c_generic \
			>>"$1/etc/initramfs-tools/modules" && chroot "$1" update-initramfs -u' \
		"$suite" "$TMP/root" "$(sources)"
}

add_test_service() {
	cat >"$TMP/root/etc/fstab" <<-END
		/dev/disk/by-label/root / ext4 defaults 0 0
		repository /repository 9p trans=virtio,ro 0 0
		share /share 9p trans=virtio 0 0
	END
	cat >"$TMP/root/etc/systemd/system/test.service" <<-END
		[Service]
		Type=exec
		WorkingDirectory=/repository
		ExecStart=/bin/bash tests/install/lib/boot.sh
	END
	mkdir "$TMP/root"/{repository,share}
	ln -s ../test.service "$TMP/root/etc/systemd/system/multi-user.target.wants/"
}

# boot GUEST: until it is done. The second has two drives, which swap names at each start.
# shellcheck disable=SC2054 # the commas are QEMU's
boot() {
	local machine=() drive drives=(data spare)
	local cmdline=(root=LABEL=root rw panic=-1 mitigations=off nowatchdog net.ifnames=0
		"systemd.setenv=KFI_GUEST=$1" "systemd.hostname=guest$1")

	add_x86 "$1" 0 single 2
	machine+=(
		-nodefaults -no-user-config -display none -nic none -m 1024 -no-reboot
		-kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* -append "${cmdline[*]}"
		-chardev "file,id=console,path=console.$1,append=on" -serial chardev:console
		-virtfs "local,path=$CHECKOUT,mount_tag=repository,security_model=none,readonly=on"
		-virtfs local,path=share,mount_tag=share,security_model=none
		-netdev "$(cable net "$1")"
		-device "virtio-net-pci,netdev=net,mac=02:00:00:00:00:0$1"
		-drive "file=root.$1,format=raw,if=none,id=root" -device virtio-blk-pci,drive=root
	)
	until [[ -e share/done.$1 ]]; do
		local attached=()

		for drive in "${drives[@]:0:2*($1 - 1)}"; do
			attached+=(-drive "file=$drive,format=raw,if=none,id=$drive"
				-device "virtio-blk-pci,drive=$drive,serial=$drive")
		done
		rm -f "net.$1"
		timeout 1500 "${machine[@]}" "${attached[@]}" -monitor "pipe:monitor.$1"
		drives=("${drives[1]}" "${drives[0]}")
	done
}

# A guest asks for its drive to grow, as a hypervisor's operator would be asked.
grow_on_request() {
	wait_for 1500 test -e share/grow -o -e share/done.1
	echo 'block_resize data 256M' 1<>monitor.2.in
}

test_disk_from_fstab_grows_and_outlasts_a_reboot_of_each_machine() {
	local guest machines=()

	make_root
	add_test_service
	cd "$TMP" || return
	mkdir share
	truncate -s 128M data spare
	for guest in 1 2; do
		mkfs.ext4 -q -L root -d root "root.$guest" 3G
		mkfifo "monitor.$guest".{in,out}
	done
	for guest in 1 2; do
		boot $guest &
		machines+=($!)
	done
	grow_on_request
	wait "${machines[@]}" || true

	tail -n 50 share/log.* console.*
	expect_eq '0 0' "$(<share/done.1) $(<share/done.2)"
	expect_eq '' "$(grep -ahE "$complaints|ordering cycle|I/O error|EXT4-fs error" console.*)"
	e2fsck -fn data
}
