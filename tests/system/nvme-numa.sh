# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# guests: 2
# options: --numa
#
# Each of kfi_nvme's queues takes the NIC in its CPU's node. The second guest is the target.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

# add_nic BUS: at 198.18.GUEST.BUS, as rxeBUS. numa.sh may have left that device behind.
add_nic() {
	local interface

	interface=$(basename /sys/bus/pci/devices/0000:"$1":00.0/virtio*/net/*)
	ip link set "$interface" up
	ip address add "198.18.$KFI_GUEST.$1/16" dev "$interface"
	defer ip address delete "198.18.$KFI_GUEST.$1/16" dev "$interface"
	[[ ! -e /sys/class/infiniband/rxe$1 ]] || return 0
	rdma link add "rxe$1" type rxe netdev "$interface"
	defer rdma link delete "rxe$1"
}

test_queues_take_the_nearest_nic() {
	local ADDR=198.18.2.81

	sysctl -qw net.ipv4.conf.all.arp_{ignore=1,announce=2}
	add_nic 81
	if ((KFI_GUEST == 2)); then
		make_loop 1
		serve_nvme
	fi
	barrier serving
	if ((KFI_GUEST == 1)); then
		add_nic 45
		connect_nvme
		expect_eq 'rxe45 rxe81' \
			"$(queue_stats 'sort_by(.id)[1:] | map(.device) | join(" ")')"
		"${FIO[@]}" --filename="$DISK" --rw=write --size=64k --name=0 --cpus_allowed=0 \
			--name=1 --cpus_allowed=1 --offset=64k
		disconnect_all
	fi
	barrier finished
}
