# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What the machines of tests/install/boot.sh do at each boot. The first is the host. After
# their first boot they only look, and reboot.

set -eEuo pipefail
exec >>"/share/log.$KFI_GUEST" 2>&1
export KFI_SHARED=/share PATH=$PWD/tests/vm/guest/bin:/usr/sbin:/usr/bin
case_dir=/share
# shellcheck source=tests/harness/helpers.sh
. tests/harness/helpers.sh

PATIENCE=300
BY_ID=/dev/disk/by-id/kfi-first_data

finish() {
	local status=$?

	((status == 0)) || journalctl -b >"/share/log.journal.$KFI_GUEST" || true
	echo "$status" >"/share/done.$KFI_GUEST"
	: >"/share/left.$KFI_GUEST"
	systemctl poweroff
}

# The link comes up through networkd, and the RDMA device only after that.
configure_network() {
	cat >/etc/systemd/network/eth0.network <<-END
		[Match]
		Name=eth0
		[Network]
		Address=192.0.2.$KFI_GUEST/24
	END
	cat >/etc/systemd/system/rxe.service <<-END
		[Unit]
		Wants=network-online.target
		After=network-online.target
		[Service]
		Type=oneshot
		ExecStart=/usr/sbin/modprobe rdma_rxe
		ExecStart=rdma link add rxe0 type rxe netdev eth0
		[Install]
		WantedBy=multi-user.target
	END
	systemctl enable --now systemd-networkd
	barrier cabled
	systemctl enable --now rxe
}

drive_named() {
	realpath "/dev/disk/by-id/virtio-$1"
}

# A disk on each provider, and the second with a key.
set_up_target() {
	kfi key generate /etc/host.key
	cp /etc/host.key /share/
	kfi blk export first "$(drive_named data)" --listen 192.0.2.2 --allow 192.0.2.0/24
	kfi blk export second "$(drive_named spare)" --listen 192.0.2.2 --provider tcp \
		--key /etc/host.key
	kfi blk save
	barrier exported
}

expect_link() {
	wait_for $PATIENCE test -e "$1"
	expect_eq "$2" "$(realpath "$1")"
}

set_up_host() {
	local first second

	barrier exported
	install -m 600 /share/host.key /etc/
	first=$(kfi blk attach first 192.0.2.2)
	second=$(kfi blk attach second 192.0.2.2 --provider tcp --key /etc/host.key)
	kfi blk save
	# As with any disk, udev misses what is written before it has begun to watch.
	udevadm settle
	mkfs.ext4 -q -L one "$first"
	echo , | sfdisk -q --lock "$second"
	udevadm settle
	mkfs.ext4 -q -L two "${second}p1"

	expect_link $BY_ID "$first"
	expect_link /dev/disk/by-path/ip-192.0.2.2:7420-kfi-first "$first"
	expect_link /dev/disk/by-label/one "$first"
	expect_link "/dev/disk/by-uuid/$(blkid -o value -s UUID "$first")" "$first"
	expect_link /dev/disk/by-id/kfi-second_spare-part1 "${second}p1"
	expect_link /dev/disk/by-label/two "${second}p1"
	expect_eq data "$(lsblk -dno SERIAL "$first")"

	mkdir /mnt/one /mnt/two
	cat >>/etc/fstab <<-END
		$BY_ID /mnt/one ext4 _netdev,nofail,x-systemd.device-timeout=0 0 2
		LABEL=two /mnt/two ext4 _netdev,nofail,x-systemd.device-timeout=0 0 2
	END
	systemctl daemon-reload
	systemctl start mnt-{one,two}.mount
}

# add_files NAME: they are left in the page cache.
add_files() {
	local dir

	for dir in /mnt/{one,two}; do
		mountpoint "$dir"
		head -c 3M /dev/urandom >"$dir/$1"
		sha256sum "$dir/$1" >>/share/sums
	done
}

verify_files() {
	sync
	echo 3 >/proc/sys/vm/drop_caches
	sha256sum --check /share/sums
	expect_eq 'live live' "$(kfi -j blk list | jq -r '[.attachments[].state] | join(" ")')"
}

has_size() {
	(($(blockdev --getsize64 $BY_ID) == $1))
}

grow() {
	: >/share/grow
	wait_for $PATIENCE has_size $((256 << 20))
	resize2fs $BY_ID
	(($(df --output=size -m /mnt/one | tail -n 1) > 200))
}

be_the_host() {
	if ((boot == 1)); then
		set_up_host
		add_files before-growth
		grow
		# Past the page cache, but not flushed: the target's shutdown must see to that.
		dd if=/dev/zero of=/mnt/one/direct bs=64k count=4 oflag=direct
		barrier written
		wait_for $PATIENCE test -e /share/down
		add_files while-away
		barrier target-back
		verify_files
		add_files before-reboot
		exec systemctl reboot
	fi
	wait_for $PATIENCE mountpoint -q /mnt/one
	wait_for $PATIENCE mountpoint -q /mnt/two
	verify_files
	expect_eq 6 "$(wc -l </share/sums)"
	has_size $((256 << 20))
	# The file systems were unmounted before their disks went.
	expect_eq '' "$(journalctl -b -t systemd-fsck | grep recovering)"
	# One that was mounted by hand is unmounted too.
	mount $BY_ID /srv
	systemctl stop kfi-attachments
	expect_eq '' "$(grep kfiblk /proc/mounts /proc/partitions)"
	expect_eq '' "$(journalctl -b -t kfi | grep 'in use')"
	barrier verified
}

be_the_target() {
	if ((boot == 1)); then
		set_up_target
		drive_named data >/share/name
		barrier written
		exec systemctl reboot
	fi
	: >/share/down
	[[ $(drive_named data) != "$(</share/name)" ]]
	barrier target-back
	barrier verified
}

trap finish EXIT
trap 'echo "line $LINENO: status $? from: $BASH_COMMAND" >&2' ERR
echo >>"/share/boots.$KFI_GUEST"
boot=$(wc -l <"/share/boots.$KFI_GUEST")
((boot > 1)) || configure_network
if ((KFI_GUEST == 1)); then
	be_the_host
else
	be_the_target
fi
