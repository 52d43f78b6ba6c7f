# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# nvme-cli and the NVMe core's features work on kfi_nvme as they are.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

serve_on_rxe() {
	use_device rxe0
	make_loop 4
	serve_nvme
	modprobe nvme-fabrics
}

unload() {
	[[ ! -e /sys/module/$1 ]] || rmmod "$1"
}

# Bytes of a kind of operation, on the whole device.
device_bytes() {
	kfi -j stat devices | jq ".devices[] | select(.device == \"$DEV\").bytes.$1"
}

test_discover_and_connect_load_the_module() {
	serve_on_rxe
	unload kfi_nvme
	expect_match "subnqn: +$NQN" "$(nvme discover -t kfi -a "$ADDR" -s 4420 "${IDENTITY[@]}")"
	connect_nvme
	expect_eq kfi "$(<"$CONTROLLER/transport")"
	expect_match "kfi +traddr=$ADDR,trsvcid=4420.* live" "$(nvme list-subsys)"
	expect_eq $((1 + $(nproc))) "$(queue_stats length)"
	expect_eq "$ADDR:4420" "$(queue_stats 'map(.remote) | unique[]')"
	nvme disconnect --nqn "$NQN"
	expect_eq 0 "$(queue_stats length)"
}

test_connect_all_goes_through_kfi_as_rdma() {
	serve_on_rxe
	unload kfi_nvme
	modprobe nvme-rdma
	expect_failure 'busy' modprobe kfi_nvme rdma=1
	has_logged 'nvme-rdma serves the name rdma'
	rmmod nvme-rdma
	modprobe kfi_nvme rdma=1
	defer unload kfi_nvme
	nvme connect-all -t rdma -a "$ADDR" -s 4420 "${IDENTITY[@]}" --keep-alive-tmo "$PATIENCE"
	expect_eq rdma "$(cat /sys/class/nvme/nvme*/transport)"
	expect_eq $((1 + $(nproc))) "$(queue_stats length)"

	# Unloading disconnects.
	rmmod kfi_nvme
	expect_eq '' "$(controllers)"
}

test_small_writes_travel_in_their_capsules() {
	local before

	serve_on_rxe
	connect_nvme
	before=$(device_bytes remote_read)
	undisturbed round_trip 4096
	expect_eq "$before" "$(device_bytes remote_read)"
	undisturbed round_trip 8192
	expect_eq $((before + 8192)) "$(device_bytes remote_read)"
}

# Bios that lie side by side are one segment to the block layer, and one each to kfi.
test_small_write_of_many_bios_takes_an_mr() {
	local before

	serve_on_rxe
	connect_nvme
	before=$(device_bytes remote_read)
	head -c 4096 /dev/urandom >"$TMP/data"
	# While the disk is open, its cache writes a page as eight bios.
	# shellcheck disable=SC2094 # nothing reads it
	{
		blockdev --setbsz 512 "$DISK"
		undisturbed dd if="$TMP/data" of="$DISK" bs=4k conv=fsync status=none
	} <"$DISK"
	cmp -n 4096 "$TMP/data" "$IMAGE"
	expect_eq $((before + 4096)) "$(device_bytes remote_read)"
}

test_discard_zeroing_flush_and_events() {
	serve_on_rxe
	connect_nvme
	round_trip 65536
	blkdiscard --force --length 32768 "$DISK"
	blkdiscard --force --zeroout --offset 32768 --length 16384 "$DISK"
	nvme flush "$DISK"
	cmp -n 49152 /dev/zero "$IMAGE"
	cmp -i 49152 -n 16384 "$TMP/data" "$IMAGE"

	# Only an event tells of each. The second needs a second request for one.
	add_namespace 2
	wait_for "$PATIENCE" test -b "${NODE}n2"
	echo 0 >"$SUBSYSTEM/namespaces/2/enable"
	wait_for "$PATIENCE" test ! -b "${NODE}n2"
}

test_ipv6_source_address_and_duplicates() {
	local again

	serve_on_rxe
	add_port 2 "$ADDR6"
	connect_nvme --traddr "$ADDR6" --host-traddr "$ADDR6"
	undisturbed round_trip 65536
	expect_eq true "$(queue_stats "all(.local | startswith(\"[$ADDR6]\"))")"

	add_controller
	# nvme-cli 2.3 refuses both of these itself. The port is the default.
	again=transport=kfi,traddr=$ADDR,nqn=$NQN,hostnqn=$HOST_NQN,hostid=$HOST_ID
	expect_failure 'already in progress' tee /dev/nvme-fabrics <<<"$again"
	echo "$again,duplicate_connect" >/dev/nvme-fabrics
	expect_eq 3 "$(controllers | wc -l)"
}

test_type_of_service_reaches_the_connection_manager() {
	local trace=/sys/kernel/tracing/instances/nvme

	serve_on_rxe
	mountpoint -q /sys/kernel/tracing || mount -t tracefs none /sys/kernel/tracing
	mkdir $trace
	defer rmdir $trace
	echo 1 >$trace/events/rdma_cma/cm_send_req/enable
	add_controller --tos 106
	expect_eq $((1 + $(nproc))) "$(grep -c ' tos=106 ' $trace/trace)"
}

# refused ERROR LOG_LINE OPTION...
refused() {
	local before

	before=$(logged "$2")
	expect_failure "$1" nvme_connect "${@:3}"
	has_logged "$2" "$before" || fail_caller "no '$2' in: $(dmesg | tail -n 3)"
	expect_eq '' "$(controllers)"
}

test_mistakes_are_explained() {
	serve_on_rxe
	refused 'Connection refused' "cannot connect to $ADDR:4421 on rxe0" --trsvcid 4421
	refused 'Invalid argument' 'queue 0: .*192.0.2.256' --traddr 192.0.2.256
	refused 'Network is unreachable' 'queue 0: .*233.252.0.1' --traddr 233.252.0.1
	refused 'Cannot assign' 'queue 0: .*192.0.2.99' --host-traddr 192.0.2.99
	refused 'Invalid argument' 'is not an IP address' --host-traddr 192.0.2.256
	refused 'Input/output error' 'Connect Invalid Data Parameter' --nqn "$NQN-2"
	echo 0 >"$SUBSYSTEM/attr_allow_any_host"
	refused 'Input/output error' 'is not allowed'
}

test_connect_is_made_in_the_callers_namespace() {
	serve_on_rxe
	expect_failure 'Network is unreachable' unshare --net \
		nvme connect -t kfi -a "$ADDR" -s 4420 -n "$NQN" "${IDENTITY[@]}"
}

test_in_band_authentication() {
	local wrong

	wrong=$(nvme gen-dhchap-key --nqn "$HOST_NQN")
	serve_on_rxe
	require_secrets
	refused 'Required key not available' 'no key'
	# nvmet starts to disconnect before it sends its refusal, so either may come first.
	refused 'Key was rejected|Connection reset' 'host response mismatch' \
		--dhchap-secret "$wrong"
	refused 'Key was rejected' 'controller authentication failed' "${SECRETS[@]}" \
		--dhchap-ctrl-secret "$wrong"
	connect_nvme "${SECRETS[@]}"
	undisturbed round_trip 65536
	recovers_from restart_port 1
	undisturbed round_trip 65536
}

unload_nvme_core() {
	local module

	for module in kfi_nvme nvme_rdma nvmet nvme_fabrics nvme_core; do
		unload $module
	done
}

# start_reader: sets $reader once its read waits in the block layer.
start_reader() {
	dd if="$DISK" iflag=direct bs=64k count=1 of="$TMP/read" status=none &
	reader=$!
	wait_for "$PATIENCE" has "/proc/$reader/stack" blkdev_direct_IO
}

# Without multipath, requests wait on the controller's own queues.
test_target_returns_with_less() {
	local reader queue_size=$NVMET/ports/1/param_max_queue_size

	unload_nvme_core
	modprobe nvme_core multipath=N
	defer unload_nvme_core
	serve_on_rxe
	connect_nvme
	round_trip 65536

	stop_port 1
	wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
	start_reader
	echo 16 >$queue_size
	start_port 1
	wait_for "$PATIENCE" has_logged 'queues have shrunk from 128 to 16'
	stop_port 1
	echo 128 >$queue_size
	recovers_from start_port 1
	wait "$reader"
	cmp "$TMP/data" "$TMP/read"

	stop_port 1
	wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
	start_reader
	echo 1 >"$SUBSYSTEM/attr_qid_max"
	recovers_from start_port 1
	if wait "$reader"; then
		fail "the waiting read outlasted its queue"
	fi
	expect_eq 2 "$(queue_stats length)"
	undisturbed verify_mixed_io 2

	# They come back, but not at the cost of a request.
	stop_port 1
	wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
	start_reader
	echo 2 >"$SUBSYSTEM/attr_qid_max"
	recovers_from start_port 1
	wait "$reader"
	expect_eq 2 "$(queue_stats length)"
	recovers_from nvme reset "$NODE"
	expect_eq 3 "$(queue_stats length)"
	undisturbed verify_mixed_io 2
}

has_no_controller() {
	[[ ! $(controllers) ]]
}

test_io_fails_once_the_target_is_given_up() {
	serve_on_rxe
	connect_nvme --ctrl-loss-tmo 2
	exec 3<"$DISK"
	stop_port 1
	expect_failure 'Input/output error' dd bs=4k count=1 iflag=direct of=/dev/null <&3
	exec 3<&-
	wait_for "$PATIENCE" has_no_controller
}
