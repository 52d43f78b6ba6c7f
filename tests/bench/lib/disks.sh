# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# null_blk behind the block sample and behind its peers. Each function that
# attaches takes a null_blk device of its own, and prints the new disk.
#
# The peers have their defaults, with which they too revoke each request's key.

NVMET=/sys/kernel/config/nvmet
RXE=192.0.2.1 SIW=198.51.100.1

# rw, block size and depth.
LOADS=('randread 4k 1' 'randread 4k 32' 'randwrite 4k 32' 'read 128k 8' 'write 128k 8')

modprobe null_blk queue_mode=2 irqmode=0 nr_devices=7

# attach_kfi NUMBER PROVIDER ADDR
attach_kfi() {
	kfi blk export "disk$1" "/dev/nullb$1" --listen "$3" --allow "$3" --provider "$2"
	kfi blk attach "disk$1" "$3" --provider "$2"
}

# attach_nvme NUMBER TRANSPORT ADDR
attach_nvme() {
	local subsystem=$NVMET/subsystems/disk$1 port=$NVMET/ports/$1 answer

	modprobe -a "nvmet-$2" "nvme-$2"
	mkdir -p "$subsystem/namespaces/1" "$port"
	echo 1 >"$subsystem/attr_allow_any_host"
	echo "/dev/nullb$1" >"$subsystem/namespaces/1/device_path"
	echo 1 >"$subsystem/namespaces/1/enable"
	echo ipv4 >"$port/addr_adrfam"
	echo "$2" >"$port/addr_trtype"
	echo "$3" >"$port/addr_traddr"
	echo 4420 >"$port/addr_trsvcid"
	ln -s "$subsystem" "$port/subsystems/"
	{
		echo "transport=$2,traddr=$3,trsvcid=4420,nqn=disk$1" >&3
		IFS='=,' read -r _ answer _ <&3
	} 3<>/dev/nvme-fabrics
	until [[ -e /dev/nvme${answer}n1 ]]; do
		sleep 0.1
	done
	echo "/dev/nvme${answer}n1"
}

# attach_rnbd NUMBER ADDR
attach_rnbd() {
	modprobe -a rnbd_server rnbd_client
	echo "sessname=bench path=ip:$2 device_path=/dev/nullb$1" \
		>/sys/devices/virtual/rnbd-client/ctl/map_device
	echo /dev/rnbd0
}

# cost MILLISECONDS DISK RW SIZE DEPTH [FIO_OPTION...]: prints nanoseconds for each I/O.
cost() {
	fio --name=bench --filename="$2" --rw="$3" --bs="$4" --iodepth="$5" --ioengine=libaio \
		--direct=1 --norandommap --gtod_reduce=1 --thread --time_based --ramp_time=20ms \
		--runtime="$1ms" --group_reporting --minimal "${@:6}" |
		awk -F ';' '{ printf "%d\n", 1e9 / ($8 + $49) }'
}

# compare_disks UNIT MILLISECONDS TITLE PEER_NAME PEER_DISK DISK [FIO_OPTION...]
compare_disks() {
	local load

	heading "$3" "$1"
	for load in "${LOADS[@]}"; do
		compare "${load% *}, depth ${load##* }" "$4" "cost $2 $5 $load ${*:7}" \
			kfi "cost $2 $6 $load ${*:7}"
	done
}

# compare_all UNIT MILLISECONDS [FIO_OPTION...]
compare_all() {
	local on_rxe

	on_rxe=$(attach_kfi 0 kverbs $RXE)
	compare_disks "$1" "$2" 'A disk on rxe' nvme-rdma "$(attach_nvme 1 rdma $RXE)" \
		"$on_rxe" "${@:3}"
	compare_disks "$1" "$2" 'A disk on rxe' rnbd "$(attach_rnbd 2 $RXE)" "$on_rxe" "${@:3}"
	compare_disks "$1" "$2" 'A disk on TCP' nvme-tcp "$(attach_nvme 3 tcp $RXE)" \
		"$(attach_kfi 4 tcp $RXE)" "${@:3}"
	compare_disks "$1" "$2" 'A disk on siw' nvme-rdma "$(attach_nvme 5 rdma $SIW)" \
		"$(attach_kfi 6 kverbs $SIW)" "${@:3}"
}
