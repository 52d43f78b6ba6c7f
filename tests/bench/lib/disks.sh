# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# null_blk behind the block sample and behind its peers. Each function that attaches
# exports the device of the name that it is given, and prints the new disk.
#
# The peers invalidate each request's key, as kfi does, and NVMe takes as much data inside
# a command as it can.

NVMET=/sys/kernel/config/nvmet
# shellcheck disable=SC2034 # for the benchmarks
RXE=192.0.2.1 SIW=198.51.100.1 MODEL=203.0.113.1

POLL_QUEUES=0

# null_blk's settings for each kind of device, with spaces between them.
declare -A DEVICE_KINDS=(
	[instant]=irqmode=0
	[100us]='irqmode=2 completion_nsec=100000'
	[2ms]='irqmode=2 completion_nsec=2000000'
	[200ms]='irqmode=2 completion_nsec=200000000'
	[storing]='irqmode=0 size=64 memory_backed=1'
	[caching]='irqmode=0 size=64 memory_backed=1 cache_size=16'
)

modprobe null_blk nr_devices=0

# make_device KIND: prints the name of a new one.
make_device() {
	local dir setting

	dir=$(mktemp -d /sys/kernel/config/nullb/nullXXXXXX)
	for setting in queue_mode=2 hw_queue_depth=256 ${DEVICE_KINDS[$1]} power=1; do
		echo "${setting#*=}" >"$dir/${setting%=*}"
	done
	if [[ ${DEVICE_KINDS[$1]} == *memory_backed* ]]; then
		dd if=/dev/zero of="/dev/${dir##*/}" bs=1M count=64 conv=fsync status=none
	fi
	echo "${dir##*/}"
}

# These three take NAME PROVIDER ADDR.
export_kfi() {
	kfi blk export "$1" "/dev/$1" --listen "$3" --allow "${3%.*}.0/24" --provider "$2"
}

connect_kfi() {
	kfi blk attach "$1" "$3" --provider "$2" --poll-queues "$POLL_QUEUES"
}

attach_kfi() {
	export_kfi "$@"
	connect_kfi "$@"
}

# nvme_port TRANSPORT ADDR: prints the directory of the port there, which it makes once.
nvme_port() {
	local port=$NVMET/ports/${2%%.*}${#1}

	if [[ ! -d $port ]]; then
		modprobe "nvmet-$1"
		mkdir "$port"
		echo ipv4 >"$port/addr_adrfam"
		echo "$1" >"$port/addr_trtype"
		echo "$2" >"$port/addr_traddr"
		echo 4420 >"$port/addr_trsvcid"
		echo 16384 >"$port/param_inline_data_size"
	fi
	echo "$port"
}

# These three take NAME TRANSPORT ADDR.
export_nvme() {
	local subsystem=$NVMET/subsystems/$1 port

	port=$(nvme_port "$2" "$3")
	mkdir -p "$subsystem/namespaces/1"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo "/dev/$1" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	ln -s "$subsystem" "$port/subsystems/"
}

connect_nvme() {
	local answer polling=

	((!POLL_QUEUES)) || polling=,nr_poll_queues=$POLL_QUEUES
	[[ $2 == kfi || -e /sys/module/nvme_$2 ]] || modprobe "nvme-$2"
	{
		echo "transport=$2,traddr=$3,trsvcid=4420,nqn=$1$polling" >&3
		IFS='=,' read -r _ answer _ <&3
	} 3<>/dev/nvme-fabrics
	until [[ -e /dev/nvme${answer}n1 ]]; do
		sleep 0.1
	done
	echo "/dev/nvme${answer}n1"
}

attach_nvme() {
	export_nvme "$@"
	connect_nvme "$@"
}

# attach_rnbd NAME ADDR
attach_rnbd() {
	modprobe -a rnbd_server rnbd_client
	echo "sessname=bench path=ip:$2 device_path=/dev/$1" \
		>/sys/devices/virtual/rnbd-client/ctl/map_device
	echo /dev/rnbd0
}

attach_local() {
	echo "/dev/$1"
}

# A side is how to attach, such as "nvme tcp 192.0.2.1". Its disks, by "SIDE KIND".
declare -A disks

# need_disk SIDE KIND
need_disk() {
	local words

	[[ ! ${disks[$1 $2]-} ]] || return 0
	read -ra words <<<"$1"
	disks[$1 $2]=$("attach_${words[0]}" "$(make_device "$2")" "${words[@]:1}")
}
