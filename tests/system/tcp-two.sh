# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# guests: 2
#
# kfi_tcp between two machines, where it sends pages without a copy.

# shellcheck source=tests/system/lib/tcp.sh
. tests/system/lib/tcp.sh
# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh

use_device rxe0

# pings SERVER_ADDR COUNT: the second guest pings the first.
pings() {
	((KFI_GUEST == 2)) || start_kfi_server "$1" "$PORT" provider=tcp
	barrier listening
	if ((KFI_GUEST == 2)); then
		load_ping provider=tcp connect="$(endpoint "$1" "$PORT")" count="$2" size=65535
		rmmod kfi_ping
	else
		wait_for "$PATIENCE" logged ": $2 pings echoed\$"
	fi
	barrier pinged
}

test_hello() {
	if ((KFI_GUEST == 1)); then
		load_hello provider=tcp listen=0.0.0.0
		defer rmmod kfi_hello
	fi
	barrier listening
	if ((KFI_GUEST == 2)); then
		expect_greeting tcp "$NETDEV" connect="$PEER"
		expect_greeting tcp "$NETDEV" connect="$PEER"
	fi
	barrier greeted
}

test_reads_and_writes_over_ipv6() {
	pings 2001:db8:1::1 20
}

test_reads_and_writes_with_loss_and_reordering() {
	tc qdisc add dev "$NETDEV" root netem delay 2ms loss 2% reorder 10%
	defer tc qdisc delete dev "$NETDEV" root
	pings 192.0.2.1 30
}
