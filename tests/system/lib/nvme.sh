# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The kernel's NVMe target, and controllers that last until the end of a case.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/model.sh
. tests/system/lib/model.sh

KFI_DEVICES=${KFI_DEVICES% tcp}

NVMET=/sys/kernel/config/nvmet
NQN=nqn.2014-08.org.example:disk
SUBSYSTEM=$NVMET/subsystems/$NQN
HOST_ID=0f0e0d0c-0b0a-4908-8706-050403020100
HOST_NQN=nqn.2014-08.org.nvmexpress:uuid:$HOST_ID
IDENTITY=(--hostnqn "$HOST_NQN" --hostid "$HOST_ID")

# serve_nvme [NVMET_RDMA_PARAMETER...]: exports $BACKING at $ADDR, as port 1.
# shellcheck disable=SC2120
serve_nvme() {
	modprobe nvmet-rdma "$@"
	defer rmmod nvmet-rdma
	mkdir "$SUBSYSTEM"
	defer rmdir "$SUBSYSTEM"
	echo 1 >"$SUBSYSTEM/attr_allow_any_host"
	add_namespace 1
	add_port 1 "$ADDR"
}

# add_namespace NUMBER: exports $BACKING.
add_namespace() {
	mkdir "$SUBSYSTEM/namespaces/$1"
	defer rmdir "$SUBSYSTEM/namespaces/$1"
	echo "$BACKING" >"$SUBSYSTEM/namespaces/$1/device_path"
	echo 1 >"$SUBSYSTEM/namespaces/$1/enable"
}

# add_port NUMBER ADDRESS
add_port() {
	local port=$NVMET/ports/$1 family=ipv4

	[[ $2 != *:* ]] || family=ipv6
	mkdir "$port"
	defer rmdir "$port"
	echo $family >"$port/addr_adrfam"
	echo rdma >"$port/addr_trtype"
	echo "$2" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	[[ ${KFI_DMA-} != bounce ]] || spare_nvmet_its_syncs "$port"
	start_port "$1"
	defer stop_port "$1"
}

# Known failure nvmet-missing-sync, where DMA bounces. nvmet_rdma_map_sgl_keyed() maps a
# reply's pages before the command has filled them, and nothing syncs them afterwards. And
# nvmet_rdma_handle_command() syncs a command, but not the data that came inside it.
spare_nvmet_its_syncs() {
	set_model sync_writes 1
	defer set_model sync_writes 0
	echo 0 >"$1/param_inline_data_size"
}

start_port() {
	ln -s "$SUBSYSTEM" "$NVMET/ports/$1/subsystems/"
}

# It drops its connections too.
stop_port() {
	rm -f "$NVMET/ports/$1/subsystems/$NQN"
}

# Makes host and target authenticate each other. Sets $SECRETS to options for nvme_connect.
require_secrets() {
	local host=$NVMET/hosts/$HOST_NQN

	SECRETS=(--dhchap-secret "$(nvme gen-dhchap-key --nqn "$HOST_NQN")"
		--dhchap-ctrl-secret "$(nvme gen-dhchap-key --nqn "$NQN")")
	mkdir "$host"
	defer rmdir "$host"
	echo "${SECRETS[1]}" >"$host/dhchap_key"
	echo "${SECRETS[3]}" >"$host/dhchap_ctrl_key"
	echo 0 >"$SUBSYSTEM/attr_allow_any_host"
	ln -s "$host" "$SUBSYSTEM/allowed_hosts/"
	defer rm "$SUBSYSTEM/allowed_hosts/$HOST_NQN"
}

# nvme_connect [OPTION...]: to $ADDR through kfi. Later options override these.
nvme_connect() {
	nvme connect --transport kfi --traddr "$ADDR" --trsvcid 4420 --nqn "$NQN" \
		"${IDENTITY[@]}" --reconnect-delay 1 --keep-alive-tmo "$PATIENCE" \
		--queue-size "$(scaled 32 128)" "$@"
}

controllers() {
	compgen -G '/sys/class/nvme/nvme*' || true
}

disconnect_all() {
	local controller

	for controller in /sys/class/nvme/nvme*/delete_controller; do
		[[ ! -e $controller ]] || echo 1 >"$controller"
	done
}

# add_controller [OPTION...]: sets $CONTROLLER to its directory, and $NODE to its device.
add_controller() {
	local before

	modprobe nvme-fabrics
	before=$(controllers)
	defer disconnect_all
	nvme_connect "$@"
	CONTROLLER=$(controllers | grep -vxF "$before")
	NODE=/dev/${CONTROLLER##*/}
}

# connect_nvme [OPTION...]: the same for the first controller, which also sets $DISK.
# shellcheck disable=SC2120
connect_nvme() {
	add_controller "$@"
	DISK=${NODE}n1
	wait_for "$PATIENCE" test -b "$DISK"
}

# Replaces blk.sh's. Older kernels count a multipath disk's I/O only on its paths.
disk_stat() {
	local -A columns=([sectors_read]=2 [writes]=4 [in_flight]=8)
	local name=${1#/dev/} path fields sum=0

	for path in "/sys/block/${name%n*}"c*"n${name##*n}"; do
		[[ -e $path ]] || path=/sys/block/$name
		read -ra fields <"$path/stat"
		sum=$((sum + fields[${columns[$2]}]))
	done
	echo $sum
}

# logged REGEX: prints the number of such lines in the kernel's log.
logged() {
	dmesg | grep -cE "$1" || true
}

has_logged() {
	(($(logged "$1") > ${2:-0}))
}

RECONNECTED='nvme[0-9]+: reconnected'
DISRUPTED='nvme[0-9]+: (reconnecting in|queue [0-9]+: )'

# recovers_from COMMAND...: afterwards a controller connects again.
recovers_from() {
	local before

	before=$(logged "$RECONNECTED")
	"$@"
	wait_for "$PATIENCE" has_logged "$RECONNECTED" "$before"
}

# undisturbed COMMAND...: a wrong completion could hide behind a reconnect.
undisturbed() {
	local before

	before=$(logged "$DISRUPTED")
	"$@"
	expect_eq "$before" "$(logged "$DISRUPTED")"
}

restart_port() {
	stop_port "$1"
	wait_for "$PATIENCE" has "$CONTROLLER/state" connecting
	start_port "$1"
}

# queue_stats JQ_FILTER: applies it to the array of kfi_nvme's connections.
queue_stats() {
	kfi -j stat connections | jq -r "[.connections[] | select(.owner == \"kfi_nvme\")] | $1"
}

# The mock target's answers, in the order of its enum.
ANSWERS=(honest no_invalidation short long tag_out_of_range idle_tag old_generation twice withhold
	invalidate_withheld write_afterwards event_not_asked_for)
# shellcheck disable=SC2034 # options for nvme_connect
ROGUE=(--trsvcid 4430 --nqn nqn.2014-08.org.nvmexpress.discovery)

load_nvme_rogue() {
	modprobe nvme_rogue address="$ADDR"
	defer rmmod nvme_rogue
}

# ask_rogue ANSWER [OPTION...]: reads 4 KiB, and prints the distinct bytes that came.
ask_rogue() {
	local number=0

	until [[ ${ANSWERS[number]} == "$1" ]]; do
		number=$((number + 1))
	done
	nvme admin-passthru "$NODE" --opcode 0xc2 --cdw10 $number --data-len 4096 --read \
		--raw-binary "${@:2}" | tail -c 4096 | tr -s k
}
