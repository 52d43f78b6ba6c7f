# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# guests: 2
# options: --numa
#
# The nearest NIC, on the machine that Documentation/testing.rst draws. The NIC on bus NN is
# ethNN and rxeNN, and all share one subnet. The cases build on each other's network.

# shellcheck source=tests/system/lib/observe.sh
. tests/system/lib/observe.sh

GPU=0000:43:00.0
DRIVE=0000:82:00.0

# address_of BUS [GUEST]
address_of() {
	echo "203.0.113.$(($1 + 100 * (${2:-$KFI_GUEST} - 1)))"
}

# Worst for the GPU first, so that neither the order of devices nor of routes helps it.
add_nics() {
	local bus interface address

	sysctl -qw net.ipv4.conf.all.arp_{ignore=1,announce=2}
	for bus in 81 45 44; do
		interface=$(echo /sys/bus/pci/devices/0000:$bus:00.0/virtio*/net/*)
		address=$(address_of $bus)
		ip -batch - <<-EOF
			link set ${interface##*/} name eth$bus up
			address add $address/24 dev eth$bus
			route add 203.0.113.0/24 dev eth$bus table $bus
			rule add from $address table $bus
		EOF
		rdma link add rxe$bus type rxe netdev eth$bus
	done
}

test_info_says_that_there_is_no_rdma_device() {
	rdma link delete rxe0
	ip link set net-rxe down
	ip link set net-siw down
	expect_line '^kverbs is unusable \(no device\): .*rdma link add' info
}

test_info_finds_the_pci_device_behind_an_interface() {
	add_nics
	wait_for 60 shows '^rxe44 +kverbs .* 0000:44:00.0 +0 +gen 1 x1 +usable$' info
	expect_line '^eth81 +tcp .* 0000:81:00.0 +1 +gen 1 x1 +usable$' info
}

# expect_order PEER BUS:DISTANCE...: from kfi_getinfo() and in the table.
expect_order() {
	local nics=("${@:2}") buses=("${@:2}") row

	buses=("${buses[@]%:*}")
	puppet rank kverbs "$1"
	expect_eq "${buses[*]/#/rxe}" "$answer"
	puppet rank tcp "$1"
	expect_eq "${buses[*]/#/eth} lo" "$answer"

	printf -v row ' +rxe%s:1\\)' "${nics[@]/:/ \\(}"
	expect_line "^$1 +kverbs$row\$" stat peers --near "$1"
	expect_line "^$1 +tcp${row//rxe/eth} +lo \\(unknown:unknown\\)" stat peers --near "$1"
}

test_each_peer_has_its_order() {
	expect_order $GPU 44:4 45:6 81:1106
	expect_order $DRIVE 81:4 45:1104 44:1106
	puppet rank kverbs node1
	expect_match '^rxe81 ' "$answer"
	puppet rank kverbs node0
	expect_match ' rxe81$' "$answer"
}

test_equal_nics_share_the_work() {
	open_domain kverbs node0
	puppet rank kverbs node0
	expect_match "^rxe4[45] $nic rxe81\$" "$answer"
	puppet rank kverbs $GPU
	expect_eq 'rxe44 rxe45 rxe81' "$answer"
}

test_interface_on_top_of_a_nic_is_in_its_place() {
	ip link add link eth81 name vlan81 up type vlan id 7
	defer ip link delete vlan81
	ip address add "198.18.0.$KFI_GUEST/24" dev vlan81
	wait_for 60 shows '^vlan81 +tcp .* 0000:81:00.0 +1 ' info
}

# expect_cpus CPUS PEER [ADDR]
expect_cpus() {
	puppet open kverbs "${@:2}"
	puppet cpus 6
	expect_eq "$1" "$answer"
	puppet close
}

test_queues_spread_over_all_cpus_from_the_nearest() {
	expect_eq '' "$(</sys/devices/system/node/node2/cpulist)"
	expect_cpus '0 1 0 1 0 1' node2
	expect_cpus '0 1 0 1 0 1' $GPU
	expect_cpus '1 0 1 0 1 0' $DRIVE
	expect_cpus '1 0 1 0 1 0' none "$(address_of 81)"
}

# write_through PROVIDER BUS: 512 KiB for the GPU leave through that NIC, by the interfaces'
# own counters, and the other NICs carry next to nothing.
write_through() {
	local disk bus sent before=()

	disk=$(kfi blk attach "$1" "$(address_of 81 2)" --provider "$1" --near $GPU --queues 1)
	for bus in 44 45 81; do
		before[bus]=$(</sys/class/net/eth$bus/statistics/tx_bytes)
	done
	dd if=/dev/zero of="$disk" bs=64K count=8 oflag=direct status=none
	for bus in 44 45 81; do
		sent=$(($(</sys/class/net/eth$bus/statistics/tx_bytes) - before[bus]))
		((bus == $2 ? sent >= 512 * 1024 : sent < 8 * 1024)) ||
			fail "eth$bus sent $sent bytes"
	done
	kfi blk detach "$disk"
}

# expect_traffic PEER PROVIDER MEMBER NIC...: each NIC as "NAME:HALVES_OF_A_MIB:BYPASSED".
expect_traffic() {
	expect_eq "${*:4}" "$(query "[.peers[] | select(.peer == \"$1\").nics[] |
		select(.provider == \"$2\" and .distance) |
		\"\\(.device):\\(.$3 / 524288 | floor):\\(.bypassed)\"] | join(\" \")" stat peers)"
}

# traffic_follows_the_list PROVIDER PREFIX
traffic_follows_the_list() {
	if ((KFI_GUEST == 2)); then
		modprobe nvme
		wait_for 60 test -b /dev/nvme0n1
		kfi blk export "$1" /dev/nvme0n1 --listen "$(address_of 81)" \
			--allow 203.0.113.0/24 --provider "$1"
		defer kfi blk unexport "$1"
		barrier exported
		barrier written
		expect_traffic $DRIVE "$1" bytes_received "${2}81:2:false" "$2"{45,44}:0:false
		return
	fi
	barrier exported
	write_through "$1" 44
	expect_traffic $GPU "$1" bytes_sent "${2}44:1:false" "$2"{45,81}:0:false
	limit_addresses "$(address_of 45)" "$(address_of 81)"
	write_through "$1" 45
	expect_traffic $GPU "$1" bytes_sent "${2}44:1:false" "${2}45:1:true" "${2}81:0:false"
	expect_line "^$GPU +$1 +${2}44 \\(4:1\\) +${2}45 \\(6:1\\) \\* +${2}81 " stat peers
	expect_line "^${2}44 +$1 +0000:44:00.0 +0 +not in the list\$" stat peers
	barrier written
}

test_traffic_takes_the_first_nic_that_the_list_allows() {
	traffic_follows_the_list kverbs rxe
}

test_traffic_takes_the_first_nic_that_the_list_allows_over_tcp() {
	traffic_follows_the_list tcp eth
}
