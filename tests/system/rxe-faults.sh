# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Provokes, without kfi, a fault of rxe that other tests step around; see
# Documentation/kverbs.rst.

# shellcheck source=tests/system/lib/rping.sh
. tests/system/lib/rping.sh

has_refused_a_packet() {
	[[ $(tc -s qdisc show dev refusing) != *'dropped 0,'* ]]
}

cm_is_dead() {
	[[ $(rdma resource show qp link refusing0/1 type GSI) == *'state ERR'* ]]
}

test_rxe_still_connects_after_a_refused_packet() {
	ip link add refusing up arp on type dummy
	defer ip link delete refusing
	echo 1 >/proc/sys/net/ipv6/conf/refusing/disable_ipv6
	ip address add 203.0.113.1/24 dev refusing
	ip neighbour add 203.0.113.2 lladdr 02:00:00:00:00:02 dev refusing
	rdma link add refusing0 type rxe netdev refusing
	defer rdma link delete refusing0
	tc qdisc add dev refusing root netem limit 0

	rping -c -a 203.0.113.2 -C 1 &
	defer stop_process $!
	defer tc qdisc delete dev refusing root
	wait_for "$PATIENCE" has_refused_a_packet
	sleep 1
	if [[ $(uname -r) == 6.1.* ]]; then
		# That one sends the packet again until it is taken.
		! cm_is_dead || fail "the connection manager's QP is in the error state"
	else
		known_failure rxe-dead-cm cm_is_dead
	fi
}
