# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Flows of verified reliable datagrams.

FLOWS=/sys/module/rdm_traffic/parameters/flows

# One to the other guest for each of the transports in blk-pair.sh.
start_datagrams() {
	local device

	modprobe rdm_traffic
	for device in $TRANSPORTS; do
		use_device "$device"
		echo "$PROVIDER;rdm $ADDR $PEER" >$FLOWS
	done
}

# flows_passed ROW...: each flow has sent and received four messages, one of each
# size, since it showed its ROW.
flows_passed() {
	local rows row sent received old_sent old_received

	mapfile -t rows <$FLOWS
	for row in "${rows[@]}"; do
		read -r sent received _ <<<"$row"
		read -r old_sent old_received _ <<<"$1"
		((sent >= old_sent + 4 && received >= old_received + 4)) || return
		shift
	done
}

await_datagrams() {
	local rows

	mapfile -t rows <$FLOWS
	wait_for "$PATIENCE" flows_passed "${rows[@]}"
}
