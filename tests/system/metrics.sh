# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# What Prometheus gets of disks, datagrams and idle interfaces.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/datagrams.sh
. tests/system/lib/datagrams.sh

use_device tcp

# metric NAME [LABEL_REGEX]: the sum of its samples in $TMP/metrics.
metric() {
	awk "/^kfi_$1\\{.*${2-}/ { sum += \$2 } END { print sum + 0 }" "$TMP/metrics"
}

scrape() {
	kfi stat "$@" --prometheus >"$TMP/metrics"
}

test_disk_and_export_have_state_paths_and_io_that_never_falls() {
	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	write_disk /dev/zero bs=64k count=3
	kfi blk set --disk disk --tos 32
	wait_for "$PATIENCE" has_connected 2
	write_disk /dev/zero bs=64k count=1
	scrape disks
	expect_eq '4 262144 4 262144' "$(for name in {disk,export}_{operations,bytes}_total; do
		metric "$name" 'kind="write"'
	done | xargs)"
	expect_eq '1 1' "$(metric disk_state '"live"') $(metric disk_state)"
	expect_eq 1 "$(metric export_state '"live"')"
	expect_eq '1 2' "$(metric disk_path_state '"up"') $(metric disk_path_connects_total)"
	expect_eq '' "$(awk '$2 == "TYPE" && ($3 ~ /_total$/) != ($4 == "counter")' "$TMP/metrics")"
}

test_idle_interfaces_add_no_series() {
	local before i

	make_loop 1
	export_disk disk
	attach_disk disk "$ADDR"
	modprobe -a kfi_kverbs kfi_rdm
	scrape devices peers mr
	before=$(wc -l <"$TMP/metrics")
	for i in {1..100}; do
		echo "link add idle$i group 7 type dummy"
		echo "address add 198.18.$i.1/24 dev idle$i"
	done | ip -batch -
	defer ip link delete group 7
	wait_for "$PATIENCE" shows_device idle100
	scrape devices peers mr
	expect_eq "$before" "$(wc -l <"$TMP/metrics")"
	# They come after what can be used.
	expect_match '^DEVICE[^.]*usable.*idle100' "$(kfi info)"
}

shows_device() {
	[[ $(kfi info) == *"$1"* ]]
}

test_datagrams_are_counted_once() {
	local carried

	modprobe rdm_traffic
	defer rmmod rdm_traffic
	echo "tcp;rdm $ADDR $ADDR" >$FLOWS
	await_datagrams
	scrape devices
	carried=$(metric datagram_bytes_total)
	((carried > 0))
	expect_eq 0 "$(metric device_bytes_total 'rdm')"
	(($(metric device_bytes_total) > 0))
}
