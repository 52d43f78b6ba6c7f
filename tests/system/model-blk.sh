# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce iwarp
# timeout: 1200
#
# The block sample on the model adapter.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/model.sh
. tests/system/lib/model.sh

open_disk() {
	use_device model0
	make_loop 64
	export_disk disk
	attach_disk disk "$ADDR"
}

expect_no_reconnect() {
	expect_eq 1 "$(path_field 0 3)"
}

test_mixed_io_verifies() {
	open_disk
	expect_eq model0 "$(path_field 0 2)"
	verify_mixed_io "$(scaled 3 12)"
	expect_no_reconnect
}

test_buffers_need_not_begin_on_a_page() {
	open_disk
	"${FIO[@]}" --name=unaligned --filename="$DISK" --rw=randrw --iodepth=8 --size=8m \
		--iomem_align=512 --bsrange=512-512k
	expect_no_reconnect
}

test_huge_pages_are_moved() {
	echo 8 >/proc/sys/vm/nr_hugepages
	defer sysctl -q vm.nr_hugepages=0
	open_disk
	"${FIO[@]}" --name=huge --filename="$DISK" --rw=randrw --iodepth=4 --size=16m --bs=1m \
		--iomem=mmaphuge
	expect_no_reconnect
}

test_io_survives_each_fault() {
	local fault connects=1

	open_disk
	start_load "$DISK"
	for fault in flush fail_request fatal; do
		set_model $fault 1
		wait_for "$PATIENCE" has_connected $((++connects))
		await_progress
	done
	stop_load
}

test_io_survives_an_adapter_that_vanishes() {
	use_device model0
	add_spare_model "$KFI_ADAPTER"
	make_loop 8
	LISTEN=$SPARE_ADDR export_disk disk
	attach_disk disk "$SPARE_ADDR"
	start_load "$DISK"
	remove_spare_model
	add_spare_model "$KFI_ADAPTER"
	stop_load
}

interrupts() {
	echo $(($(model_counter cpu0_interrupts) + $(model_counter cpu1_interrupts)))
}

# interrupts_of_reads [FIO_OPTION...]: prints those of 1,000, at both ends.
interrupts_of_reads() {
	local before

	before=$(interrupts)
	fio --name=reads --filename="$DISK" --ioengine=io_uring --direct=1 --number_ios=1000 \
		"$@" >/dev/null
	echo $(($(interrupts) - before))
}

# The target still takes one for each.
test_polled_io_spares_the_hosts_interrupts() {
	local plain polled

	use_device model0
	make_loop 64
	export_disk disk
	attach_disk disk "$ADDR" --poll-queues 1
	plain=$(interrupts_of_reads)
	polled=$(interrupts_of_reads --hipri)
	note "$plain interrupts without polling, $polled with"
	((polled < plain * 3 / 4))
	expect_no_reconnect
}

is_moderated() {
	read_disk bs=4k count=1000 of=/dev/null
	(($(model_counter moderation_changes)))
}

test_moderation_adapts_where_the_operator_wants_it() {
	open_disk
	! is_moderated || fail "moderation is off, and was changed"
	rdma dev set model0 adaptive-moderation on
	defer rdma dev set model0 adaptive-moderation off
	attach_disk disk "$ADDR"
	wait_for "$PATIENCE" is_moderated
}

[[ $KFI_DMA == bounce ]] || return 0

test_idle_disk_holds_few_bounce_buffers() {
	local before

	before=$(bounced_kib)
	open_disk
	round_trip $((1024 * 1024))
	note "$(($(bounced_kib) - before)) KiB"
	(($(bounced_kib) - before < 8 * 1024))
}

# For longer than a keep-alive period. What the disk frees meanwhile is taken too.
hog_bounce_buffers() {
	local end=$((SECONDS + 6))

	while ((SECONDS < end)); do
		set_model hog_bounce_buffers 1
		sleep 0.1
	done
	set_model hog_bounce_buffers 0
}

test_full_bounce_buffers_only_delay_io() {
	open_disk
	hog_bounce_buffers
	start_load "$DISK"
	hog_bounce_buffers
	stop_load
	expect_no_reconnect
}
