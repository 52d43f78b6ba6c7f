# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.1 stock-6.12
#
# kfi_nvme carries verified data to the kernel's own target, and recovers under load.
#
# Known failure nvmet-lock-order: nvmet-rdma runs a command that overtakes the end of the
# handshake under rdma_cm's handler_mutex, and there takes nvmet_config_sem, under which it
# destroys a port's listener. lockdep would report that and stop checking. So the ports here
# have devices of their own, whose removal destroys the listeners first.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

# add_link NUMBER: a device of the same kind as $DEV, at 198.18.NUMBER.1.
add_link() {
	ip -batch - <<-END
		link add net-nvme$1 mtu 9000 up type veth peer name end-nvme$1 mtu 9000
		link set end-nvme$1 up
		address add 198.18.$1.1/24 dev net-nvme$1
	END
	rdma link add "nvme_$1" type "${DEV%0}" netdev "net-nvme$1"
}

remove_link() {
	[[ ! -e /sys/class/infiniband/nvme_$1 ]] || rdma link delete "nvme_$1"
	[[ ! -e /sys/class/net/net-nvme$1 ]] || ip link delete "net-nvme$1"
}

serve_on_link_1() {
	ADDR=198.18.1.1
	add_link 1
	serve_nvme
	defer remove_link 1
}

restore_link_1() {
	stop_port 1
	add_link 1
	start_port 1
}

# Without lockdep the listener goes too. Setting the most queues only drops every connection.
restart_target() {
	if [[ $KFI_KERNEL == debug* ]]; then
		echo 128 >"$SUBSYSTEM/attr_qid_max"
	else
		restart_port 1
	fi
}

reset_controller() {
	nvme reset "$NODE"
}

# The target takes a read, and its disk holds it.
stall_a_read() {
	local timeouts=("$CONTROLLER"/nvme*n1/queue/io_timeout) before reader

	before=$(logged 'no response to a command')
	dmsetup suspend --noudevsync --nolockfs "$MAPPED"
	defer dmsetup resume --noudevsync "$MAPPED"
	echo 500 >"${timeouts[0]}"
	read_disk bs=64k count=1 of="$TMP/read" &
	reader=$!
	wait_for "$PATIENCE" has_logged 'no response to a command' "$before"
	echo $((PATIENCE * 1000)) >"${timeouts[0]}"
	dmsetup resume --noudevsync "$MAPPED"
	wait "$reader"
	cmp -n 65536 "$TMP/read" "$IMAGE"
}

device_test_io_verifies_and_outlasts_a_time_out() {
	make_loop 16
	make_mapped held "0 32768 linear $BACKING 0"
	serve_on_link_1
	# Debian's 6.1 has no authentication.
	[[ $KFI_KERNEL == *6.1 ]] || require_secrets
	connect_nvme --nr-poll-queues 1 "${SECRETS[@]}"
	undisturbed verify_mixed_io "$(scaled 2 8)"
	undisturbed round_trip $((1024 * 1024))
	recovers_from stall_a_read
}

path_reads() {
	local stat=("$CONTROLLER"/nvme*n1/stat) fields

	read -ra fields <"${stat[0]}"
	echo "${fields[0]}"
}

has_path_reads() {
	(($(path_reads) > $1))
}

survive_failures_under_load() {
	make_loop 2
	serve_on_link_1
	add_link 2
	add_port 2 198.18.2.1
	defer remove_link 2
	connect_nvme --nr-io-queues "$(scaled 1 2)"
	start_load "$DISK"
	recovers_from reset_controller
	await_progress "$(scaled 256 1280)"
	recovers_from restart_target
	await_progress "$(scaled 256 1280)"

	# Native multipath carries on through a second controller, and then returns.
	CONTROLLER=$CONTROLLER NODE=$NODE add_controller --traddr 198.18.2.1 --nr-io-queues 1
	remove_link 1
	wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
	await_progress "$(scaled 256 1280)"
	recovers_from restore_link_1
	remove_link 2
	wait_for "$PATIENCE" has_path_reads "$(path_reads)"
	stop_load
}

test_load_survives_a_reset_a_target_restart_and_a_lost_device() {
	use_device rxe0
	survive_failures_under_load
}

# Known failure nvmet-siw-hang: here the I/O comes during the outage, and
# tests/soak/nvme-siw.sh has the case above.
if [[ $KFI_DEVICES == *siw0* ]]; then
	test_io_on_siw_waits_for_a_reset_a_target_restart_and_a_lost_device() {
		use_device siw0
		make_loop 2
		serve_on_link_1
		connect_nvme --nr-io-queues 1
		recovers_from reset_controller
		round_trip 131072
		recovers_from restart_target
		round_trip 131072
		remove_link 1
		wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
		round_trip 131072 &
		recovers_from restore_link_1
		wait $!
	}
fi
