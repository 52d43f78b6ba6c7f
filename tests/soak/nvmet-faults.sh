# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 3600
#
# Provokes the faults of the kernel's NVMe target that other tests step around; see
# Documentation/nvme.rst. The host is the kernel's own, so kfi takes no part.

# shellcheck source=tests/system/lib/provoke.sh
. tests/system/lib/provoke.sh

# use_nvme DEVICE
use_nvme() {
	# shellcheck source=tests/system/lib/nvme.sh
	. tests/system/lib/nvme.sh
	use_device "$1"
	make_loop 4
	serve_nvme
	modprobe nvme-rdma
}

connect_through_bounce_buffers() {
	use_nvme model0
	set_model sync_writes 0
	echo provoking
	nvme_connect --transport rdma || dmesg | grep 'Mismatching cntlid'
}

test_reply_is_synced_after_it_is_filled() {
	provoke connect_through_bounce_buffers --kernel stock-6.12 --adapter roce --dma bounce
	known_failure nvmet-missing-sync shows 'Mismatching cntlid'
}

restart_the_port() {
	use_nvme rxe0
	connect_nvme --transport rdma
	echo provoking
	for _ in {1..40}; do
		restart_port 1
		wait_for "$PATIENCE" has "$CONTROLLER/state" live
		! dmesg | grep -q 'circular locking' || break
	done
}

test_port_stops_without_a_lock_inversion() {
	provoke restart_the_port --kernel debug
	known_failure nvmet-lock-order shows 'circular locking.*nvmet_config_sem'
}

fill_a_short_queue() {
	use_nvme model0
	connect_nvme --transport rdma --nr-io-queues 1 --queue-size 16
	echo provoking
	fio --name=mixed --filename="$DISK" --rw=randrw --bs=32k --direct=1 --ioengine=libaio \
		--iodepth=32 --numjobs=2 --time_based --runtime=30 >/dev/null
}

test_data_is_unmapped_as_it_was_mapped() {
	provoke fill_a_short_queue --kernel stock-6.12 --adapter roce --dma iommu
	known_failure nvmet-unmap-direction shows 'rule unmap: .*\[nvmet_rdma]'
}

restart_the_port_under_load() {
	use_nvme siw0
	connect_nvme --transport rdma
	start_load "$DISK"
	echo provoking
	for _ in {1..20}; do
		stop_port 1 &
		exit_if_stuck_in nvmet_sq_destroy
		wait $!
		start_port 1
		await_progress 256
	done
	stop_load
}

test_connection_on_siw_ends_under_load() {
	provoke restart_the_port_under_load --kernel bench
	known_failure nvmet-siw-hang shows 'stuck in nvmet_sq_destroy'
}
