# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1 stock-6.12
#
# Poll queues, for io_uring's polled I/O.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

POLLED=(--ioengine=io_uring --hipri)

device_test_polled_io_verifies_beside_other_io() {
	make_loop 16
	export_disk disk
	attach_disk disk "$ADDR"
	expect_eq 0 "$(queue_setting io_poll)"
	attach_disk disk "$ADDR" --poll-queues 1
	expect_eq 1 "$(queue_setting io_poll)"
	expect_eq 5 "$(<$BLK/exports/disk/connections)"

	"${FIO[@]}" --filename="$DISK" --rw=randrw --iodepth=16 --size=4m --bsrange=512-64k \
		--name=plain --name=polled "${POLLED[@]}" --offset=4m
	expect_eq 1 "$(path_field 0 3)"
}

device_test_poll_queue_outlasts_idleness_and_a_new_export() {
	local load

	make_loop 4
	export_disk disk --keepalive-ms 2000
	attach_disk disk "$ADDR" --poll-queues 2
	"${FIO[@]}" --name=first --filename="$DISK" --rw=write --size=1m "${POLLED[@]}"
	sleep 5
	expect_eq 1 "$(path_field 0 3)"

	kfi blk unexport disk
	"${FIO[@]}" --name=second --filename="$DISK" --rw=write --size=1m "${POLLED[@]}" &
	load=$!
	wait_for "$PATIENCE" has_in_flight "$DISK" 1
	reexport_disk disk
	wait "$load"
}
