# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# guests: 2
# options: --allow-warning rxe_completer
#
# On a bad network rxe reports successes that are none, and kfi must pass none on.

BREAKS=${BREAKS:-3}
DISORDER='delay 4ms 4ms reorder 50% duplicate 50%'

load_traffic() {
	modprobe rma_traffic local="$ADDR" "$@" || fail "$(dmesg | tail -n 1)"
	defer rmmod rma_traffic
}

# fetch_through 'NETEM PARAMETER...' [MODULE PARAMETER...]: guest 1 fetches from guest 2.
fetch_through() {
	use_device rxe0
	# shellcheck disable=SC2086
	tc qdisc add dev "$NETDEV" root netem limit 100000 $1
	defer tc qdisc delete dev "$NETDEV" root
	((KFI_GUEST == 1)) || load_traffic
	barrier listening
	if ((KFI_GUEST == 1)); then
		load_traffic peer="$PEER" breaks="$BREAKS" seconds=$((BREAKS * 40)) "${@:2}"
		note "$(</sys/module/rma_traffic/parameters/verified) successes, all right"
	fi
	barrier fetched
}

# kfi ends the connection on a false success, and nothing else does on this network.
report_breaks() {
	((KFI_GUEST == 2)) ||
		known_failure "$1" \
			test "$(</sys/module/rma_traffic/parameters/breaks)" -lt "$BREAKS"
}

# Linux 6.1's rxe ignores a late acknowledgment, so there the connection does not break.
read_through() {
	if [[ $(uname -r) == 6.1.* ]]; then
		fetch_through "$1" breaks=0 successes=200
	else
		fetch_through "$1"
		report_breaks rxe-unfinished-read
	fi
}

test_successful_reads_are_whole() {
	read_through "$DISORDER"
}

test_successful_atomics_have_their_result() {
	fetch_through "$DISORDER" atomics=1
	report_breaks rxe-atomic-without-result
}
