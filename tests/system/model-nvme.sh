# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce iwarp
#
# The model adapter is right only if the kernel's own consumers work on it, and break none
# of its rules. kfi takes no part here.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/model.sh
. tests/system/lib/model.sh

NVMET=/sys/kernel/config/nvmet

# Unaided, nvmet-rdma does not work where DMA bounces. nvmet_rdma_map_sgl_keyed() maps a
# reply's pages before the command has filled them, and nothing syncs them afterwards. And
# nvmet_rdma_handle_command() syncs a command, but not the data that came inside it.
spare_nvmet_its_syncs() {
	set_model sync_writes 1
	defer set_model sync_writes 0
	echo 0 >"$1/param_inline_data_size"
}

# serve_nvme [NVMET_RDMA_PARAMETER...]: exports a new loop device.
serve_nvme() {
	local subsystem=$NVMET/subsystems/disk port=$NVMET/ports/1

	use_device model0
	make_loop 32
	modprobe nvmet-rdma "$@"
	defer rmmod nvmet-rdma
	mkdir -p "$subsystem/namespaces/1" "$port"
	defer rmdir "$subsystem/namespaces/1" "$subsystem" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo "$BACKING" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo ipv4 >"$port/addr_adrfam"
	echo rdma >"$port/addr_trtype"
	echo "$ADDR" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	[[ $KFI_DMA != bounce ]] || spare_nvmet_its_syncs "$port"
	ln -s "$subsystem" "$port/subsystems/"
	defer rm "$port/subsystems/disk"
}

disconnect_nvme() {
	echo 1 >"$CONTROLLER/delete_controller"
}

# Sets $DISK, and $CONTROLLER to its directory.
connect_nvme() {
	local number

	modprobe nvme-rdma
	{
		echo "transport=rdma,traddr=$ADDR,trsvcid=4420,nqn=disk,reconnect_delay=1" >&3 ||
			return
		IFS='=,' read -r _ number _ <&3
	} 3<>/dev/nvme-fabrics
	CONTROLLER=/sys/class/nvme/nvme$number DISK=/dev/nvme${number}n1
	defer disconnect_nvme
	wait_for "$PATIENCE" test -b "$DISK"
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
	serve_nvme
	connect_nvme
	(($(bounced_kib) == 0)) || mode=bounce
	expect_eq "$KFI_DMA" "$mode"
}

test_unaided_nvmet_sends_stale_data_only_through_bounce_buffers() {
	serve_nvme
	set_model sync_writes 0
	if [[ $KFI_DMA == bounce ]]; then
		dmesg --clear
		expect_failure 'Invalid argument' connect_nvme
		expect_match 'Mismatching cntlid: Connect [0-9]+ vs Identify 0' "$(dmesg)"
	else
		connect_nvme
	fi
}

test_nvme_verifies() {
	serve_nvme
	connect_nvme
	verify_undisturbed
}

test_nvme_verifies_with_shared_receives() {
	serve_nvme use_srq=1 srq_size=256
	connect_nvme
	verify_undisturbed
}

has_recovered() {
	(($(recoveries) > $1)) && has "$CONTROLLER/state" live
}

test_nvme_recovers_from_each_fault() {
	local fault before

	serve_nvme
	connect_nvme
	start_load "$DISK"
	for fault in flush fail_request; do
		before=$(recoveries)
		set_model $fault 1
		wait_for "$PATIENCE" has_recovered "$before"
		await_progress
	done
	stop_load
}
