# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce iwarp
#
# The model adapter is right only if the kernel's own consumers work on it, and break none
# of its rules. kfi takes no part here.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

# serve_on_model [NVMET_RDMA_PARAMETER...]
serve_on_model() {
	use_device model0
	make_loop 32
	serve_nvme "$@"
}

connect_nvme_rdma() {
	modprobe nvme-rdma
	connect_nvme --transport rdma
}

recoveries() {
	dmesg | grep -c 'starting error recovery' || true
}

# A wrong completion could hide behind a reconnect.
verify_undisturbed() {
	local before

	before=$(recoveries)
	if [[ $KFI_DMA == bounce ]]; then
		# nvme_rdma_map_sg_fr() fails on the gap before a bounced part of a page.
		"${FIO[@]}" --name=pages --filename="$DISK" --rw=randrw --iodepth=32 --size=16m \
			--bsrange=4k-128k
	else
		verify_mixed_io 8
	fi
	round_trip $((128 * 1024))
	expect_eq "$before" "$(recoveries)"
}

test_addresses_take_the_way_that_was_asked_for() {
	local group=/sys/class/infiniband/model0/device/iommu_group/type mode=direct

	[[ ! -e $group || $(<$group) != DMA* ]] || mode=iommu
	serve_on_model
	connect_nvme_rdma
	(($(bounced_kib) == 0)) || mode=bounce
	expect_eq "$KFI_DMA" "$mode"
}

test_unaided_nvmet_sends_stale_data_only_through_bounce_buffers() {
	serve_on_model
	set_model sync_writes 0
	if [[ $KFI_DMA == bounce ]]; then
		dmesg --clear
		modprobe nvme-rdma
		expect_failure 'Invalid argument' nvme_connect --transport rdma
		expect_match 'Mismatching cntlid: Connect [0-9]+ vs Identify 0' "$(dmesg)"
	else
		connect_nvme_rdma
	fi
}

test_nvme_verifies() {
	serve_on_model
	connect_nvme_rdma
	verify_undisturbed
}

test_nvme_verifies_with_shared_receives() {
	serve_on_model use_srq=1 srq_size=256
	connect_nvme_rdma
	verify_undisturbed
}

has_recovered() {
	(($(recoveries) > $1)) && has "$CONTROLLER/state" live
}

test_nvme_recovers_from_each_fault() {
	local fault before

	serve_on_model
	connect_nvme_rdma
	start_load "$DISK"
	for fault in flush fail_request; do
		before=$(recoveries)
		set_model $fault 1
		wait_for "$PATIENCE" has_recovered "$before"
		await_progress
	done
	stop_load
}
