# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1 stock-6.12
#
# kfi_nvme's queues for writes, reads and polled I/O.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

verify_polled_and_plain_io() {
	"${FIO[@]}" --filename="$DISK" --rw=randrw --iodepth=16 --size=2m --bsrange=512-64k \
		--name=plain --name=polled --ioengine=io_uring --hipri --offset=2m
}

# The most transmits that the last queue has held.
poll_queue_use() {
	queue_stats 'max_by(.id).tx.high_water'
}

device_test_each_kind_of_queue_carries_data() {
	local idle

	make_loop 4
	serve_nvme
	connect_nvme --nr-io-queues 1 --nr-write-queues 1 --nr-poll-queues 1
	expect_eq 4 "$(queue_stats length)"
	idle=$(poll_queue_use)
	undisturbed verify_polled_and_plain_io
	(($(poll_queue_use) > idle)) || fail "nothing went through the poll queue"
	expect_eq true "$(queue_stats "sort_by(.id)[1:] | all(.tx.high_water > $idle)")"

	recovers_from restart_port 1
	undisturbed verify_polled_and_plain_io
}
