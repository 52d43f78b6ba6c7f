# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Routes, sources, VRFs, traffic classes, and paths that are slow or cannot carry I/O.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

use_device tcp

FAR=198.18.0.9
FAR6=2001:db8:9::9

in_far() {
	nsenter --net=/run/netns/far "$@"
}

# add_port NAME HOST [NAMESPACE]: a port in $FAR's subnet, cabled to a switch in the namespace.
add_port() {
	ip -batch - <<-END
		link add $1 mtu 9000 type veth peer name end-$1 mtu 9000 netns ${3:-far}
		link set $1 up
		address add 198.18.0.$2/24 dev $1
		address add 2001:db8:9::$2/64 dev $1 nodad
	END
	defer ip link delete "$1"
	ip -n "${3:-far}" link set "end-$1" master switch up
	sysctl -qw "net.ipv4.conf.$1."{arp_ignore=1,arp_announce=2}
}

add_switch() {
	ip netns add "$1"
	defer ip netns delete "$1"
	ip -n "$1" link add switch up mtu 9000 type bridge mcast_snooping 0
}

export_far() {
	add_switch far
	ip -n far address add $FAR/24 dev switch
	ip -n far address add $FAR6/64 dev switch nodad
	make_loop 1
	defer remove_dirs exports
	in_far kfi blk export disk "$BACKING" --provider tcp --listen 0.0.0.0,:: --keep-trying \
		--allow 198.18.0.0/24,2001:db8:9::/64
}

await_far() {
	wait_for "$PATIENCE" has $BLK/exports/disk/listeners 'listening.*listening'
}

sent_by() {
	echo "$(<"/sys/class/net/$1/statistics/tx_bytes")"
}

# expect_port PORT: the path is said to use it, and does.
expect_port() {
	local before

	expect_eq "$1" "$(path_field 0 2)"
	before=$(sent_by "$1")
	round_trip 262144
	(($(sent_by "$1") - before > 262144)) || fail_caller "$1 did not carry the write"
}

test_more_specific_route_decides_among_ports_of_one_subnet() {
	local address

	add_switch elsewhere
	export_far
	add_port one 1 elsewhere
	add_port two 2
	await_far
	ip route add $FAR/32 dev two
	ip route add $FAR6/128 dev two
	for address in $FAR $FAR $FAR6 $FAR6; do
		attach_disk disk "$address" --queues 1
		expect_port two
	done
	# The other port was not even tried.
	expect_eq 0 "$(kfi -j stat devices | jq '.devices[] | select(.device == "one") |
		.errors | add')"
}

test_next_port_is_tried_if_the_first_leads_nowhere() {
	add_switch elsewhere
	export_far
	add_port one 1 elsewhere
	add_port two 2
	await_far
	attach_disk disk $FAR --queues 1
	expect_port two
}

test_path_leaves_by_the_routed_port_or_from_its_named_source() {
	export_far
	add_port one 1
	add_port two 2
	await_far
	attach_disk disk $FAR --queues 1
	attach_disk disk $FAR --queues 1
	expect_port one
	attach_disk disk 198.18.0.2@$FAR --queues 1
	expect_port two
	attach_disk disk 2001:db8:9::2@$FAR6 --queues 1
	expect_port two
}

test_listens_and_connects_in_a_vrf() {
	export_far
	ip link add blue up type vrf table 7
	defer ip link delete blue
	add_port one 1
	ip link set one master blue
	await_far
	attach_disk disk 198.18.0.1@$FAR --queues 1
	expect_port one

	make_loop 1
	LISTEN=198.18.0.1 ALLOW=$FAR reexport_disk back
	wait_for "$PATIENCE" has $BLK/exports/back/state live
	DISK=$(in_far kfi blk attach back 198.18.0.1 --provider tcp --queues 1)
	round_trip 4096
}

has_classes() {
	[[ $(ss -Htn --tos state established 'sport = 7420 or dport = 7420' |
		grep -o 'tos:\w*' | sort | xargs) == "$1" ]]
}

test_traffic_class_is_set_and_changed() {
	make_loop 1
	export_disk disk --tos 32
	attach_disk disk "$ADDR" --queues 1 --tos 104
	has_classes 'tos:0x20 tos:0x68'
	kfi blk set --export disk --tos 40
	kfi blk set --disk disk --tos 72
	wait_for "$PATIENCE" has_classes 'tos:0x28 tos:0x48'
}

two_paths() {
	export_far
	add_port one 1
	add_port two 2
	await_far
	attach_disk disk 198.18.0.{1,2}@$FAR --queues 1 "$@"
}

test_keep_alive_time_changes_on_a_live_connection() {
	two_paths --keepalive-ms 1h
	kfi blk set --disk disk --keepalive-ms 1s
	in_far ip link set end-two nomaster
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" "2@$FAR:7420 down"
	(($(kfi -j stat devices | jq '[.devices[].errors.keepalive] | add')))
}

test_path_that_loses_large_frames_is_kept_out_of_use() {
	two_paths --keepalive-ms 10s
	# veth checks no MTU for a packet that has yet to be segmented.
	ip link set two gso_max_segs 1
	in_far ip link set end-two mtu 1500
	# A bridge follows its smallest port, and TCP would follow that.
	in_far ip link set switch mtu 9000
	kfi blk set --disk disk --tos 32
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" 'faulty .*check the MTU'
	round_trip 262144
	round_trip 262144
	expect_eq 'up faulty 1' "$(path_field 0 1) $(path_field 1 1) $(path_field 1 3)"
	in_far ip link set end-two mtu 9000
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" ' up .* up '
}

test_requests_avoid_a_path_that_is_slow() {
	two_paths
	tc qdisc add dev two root netem delay 2s
	fio --name=spread --filename="$DISK" --rw=randwrite --bs=4k --direct=1 --ioengine=libaio \
		--iodepth=4 --number_ios=200
	# Taking turns would give it 100.
	(($(path_field 1 4) < 40)) || fail "$(<"$ATTACHMENT/paths")"
	tc qdisc delete dev two root
}

test_reconnects_from_a_new_address_in_a_namespace() {
	export_far
	add_port one 1
	make_loop 1
	LISTEN=198.18.0.1 ALLOW=198.18.0.0/24 reexport_disk back
	wait_for "$PATIENCE" has $BLK/exports/back/state live
	defer remove_dirs attachments
	DISK=$(in_far kfi blk attach back 198.18.0.1 --provider tcp --queues 1 --keepalive-ms 3s)
	ip -n far -4 address flush dev switch
	ip -n far address add 198.18.0.10/24 dev switch
	round_trip 4096
}
