# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Guest 1 is the host and guest 2 the target, of one disk for each transport.
# Faults of the network and of either guest strike while all the disks are busy, and
# reliable datagrams flow beside them.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/datagrams.sh
. tests/system/lib/datagrams.sh

TRANSPORTS=$KFI_DEVICES
KEEPALIVE_MS=2000
NETEM=(netem limit 100000)
revivals=0
declare -A loops

is_host() {
	((KFI_GUEST == 1))
}

export_all() {
	local device

	for device in $TRANSPORTS; do
		use_device "$device"
		BACKING=$(mapped_device "$device") \
			export_disk "$device" --keepalive-ms $KEEPALIVE_MS --serial "$device"
	done
}

# healthy_table DEVICE: of the volume that is exported over that transport.
healthy_table() {
	echo "0 4096 linear ${loops[$1]} 0"
}

start_pair() {
	local device netdev disks=()

	# Replacing a qdisc drops packets with an error, so faults only change this one.
	for netdev in net-rxe net-siw; do
		tc qdisc add dev $netdev root "${NETEM[@]}"
		defer tc qdisc delete dev $netdev root
	done
	if ! is_host; then
		for device in $TRANSPORTS; do
			make_loop 2
			loops[$device]=$BACKING
			make_mapped "$device" "$(healthy_table "$device")"
		done
		export_all
	fi
	start_datagrams
	defer rmmod rdm_traffic
	barrier exported
	if is_host; then
		for device in $TRANSPORTS; do
			use_device "$device"
			attach_disk "$device" "$PEER" --keepalive-ms $KEEPALIVE_MS
			disks+=("$DISK")
		done
		start_load "${disks[@]}"
	fi
	await_datagrams
	barrier loaded
}

stop_pair() {
	((!revivals)) || note "rxe0 had to be made anew $revivals times"
	if is_host; then
		stop_load
		note "connects: $(cut -d ' ' -f 3,4 "$BLK"/attachments/*/paths | xargs)"
		note "datagrams sent, received and failed: $(paste -sd , $FLOWS)"
		remove_dirs attachments
	fi
	await_datagrams
	barrier stopped
}

# Known failure rxe-dead-cm: once a packet could not be sent, it connects no more.
rxe_is_dead() {
	[[ $(rdma resource show qp link rxe0/1 type GSI) == *'state ERR'* ]]
}

# In Linux 6.1 ib_mad takes the QP back to RTS, without its receives, so nothing shows.
rxe_may_be_dead_after() {
	[[ $(uname -r) == 6.1.* && $1 == @(link_down|address_removed) ]]
}

# revive_rxe FAULT
revive_rxe() {
	rxe_is_dead || rxe_may_be_dead_after "$1" || return 0
	rdma link delete rxe0
	rdma link add rxe0 type rxe netdev net-rxe
	((++revivals))
}

# strike FAULT GUEST DEVICE SECONDS: I/O must go on afterwards. GUEST may be "both".
strike() {
	echo "striking: $*"
	use_device "$3"
	[[ $2 != @(both|"$KFI_GUEST") ]] || "fault_$1" "$4"
	revive_rxe "$1"
	barrier struck
	await_datagrams
	! is_host || await_progress
	barrier recovered
}

fault_link_down() {
	ip link set "$NETDEV" down
	sleep "$1"
	ip link set "$NETDEV" up
	ip address replace "$ADDR6/64" dev "$NETDEV" nodad
}

fault_address_removed() {
	ip address delete "$ADDR/24" dev "$NETDEV"
	sleep "$1"
	ip address add "$ADDR/24" dev "$NETDEV"
}

# with_netem 'PARAMETER...' COMMAND...
with_netem() {
	local netdev=$NETDEV

	# shellcheck disable=SC2086
	tc qdisc change dev "$netdev" root "${NETEM[@]}" $1
	"${@:2}"
	tc qdisc change dev "$netdev" root "${NETEM[@]}"
}

fault_bad_network() {
	with_netem 'loss 2% delay 3ms 2ms reorder 20% duplicate 1%' sleep "$1"
}

# To its peer, a guest that sends nothing is frozen.
fault_frozen() {
	with_netem 'loss 100%' sleep "$1"
}

fault_device_removed() {
	rdma link delete "$DEV"
	sleep "$1"
	rdma link add "$DEV" type "${DEV%0}" netdev "$NETDEV"
}

fault_driver_unloaded() {
	local driver=${DEV/rxe/rdma_rxe}

	# Known failure siw-unload-hang.
	[[ $DEV != siw0 ]] || rdma link delete siw0
	rmmod "${driver%0}"
	sleep "$1"
	modprobe "${driver%0}"
	rdma link add "$DEV" type "${DEV%0}" netdev "$NETDEV"
}

restart_target() {
	sleep "$1"
	remove_dirs exports
	# First, since the providers that it holds were loaded after it.
	rmmod rdm_traffic
	unload-modules
	export_all
	start_datagrams
}

# For the target only. Its goodbyes are lost, as if it had crashed.
fault_restarted() {
	with_netem 'loss 100%' restart_target "$1"
}
