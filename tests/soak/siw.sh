# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: leak
# timeout: 1200
#
# kverbs keeps clear of siw's faults.

# shellcheck source=tests/system/lib/datagrams.sh
. tests/system/lib/datagrams.sh

PATIENCE=60

# A flow gives a connect two seconds, which is also when TCP sends its third SYN.
# The two coincide in about one round of fifteen.
test_listener_outlives_a_time_out_during_the_handshake() {
	use_device siw0
	tc qdisc add dev lo root netem
	defer tc qdisc delete dev lo root
	for _ in {1..60}; do
		modprobe rdm_traffic
		tc qdisc change dev lo root netem loss 100%
		echo "kverbs;rdm $ADDR $ADDR" >$FLOWS
		sleep 1.3
		tc qdisc change dev lo root netem
		sleep 1.5
		expect_match "$ADDR:" "$(ss -Hltn)"
		await_datagrams
		rmmod rdm_traffic
	done
}
