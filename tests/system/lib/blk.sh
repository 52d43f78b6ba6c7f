# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Disks, exports and attachments that last until the end of a case.

BLK=/sys/kernel/config/kfi_blk
# Long enough for a guest on a busy host.
PATIENCE=${KFI_PATIENCE:-120}

# Every device test runs once more as "tcp", with rxe0's interface and addresses.
KFI_DEVICES+=' tcp'
eval "harness_$(declare -f use_device)"

use_device() {
	harness_use_device "${1/tcp/rxe0}"
	PROVIDER=kverbs
	[[ $1 != tcp ]] || export PROVIDER=tcp DEV=$NETDEV
}

# limit_debug_to DEVICES: the slow kernel runs the others only in make soak.
limit_debug_to() {
	[[ $KFI_KERNEL != debug* || ${THOROUGH-} ]] || KFI_DEVICES=$1
}

# make_loop MIB [LOSETUP_OPTION...]: sets $BACKING, and $IMAGE to its file.
make_loop() {
	[[ -e /dev/loop-control ]] || modprobe loop
	IMAGE=/dev/shm/blk-$SRANDOM
	truncate -s "$1M" "$IMAGE"
	BACKING=$(losetup --find --show "${@:2}" "$IMAGE")
	defer rm "$IMAGE"
	defer losetup --detach "$BACKING"
}

# make_null_disk SETTING=VALUE...: sets $BACKING.
make_null_disk() {
	modprobe null_blk nr_devices=0
	defer rmmod null_blk
	mkdir /sys/kernel/config/nullb/backing
	defer rmdir /sys/kernel/config/nullb/backing
	set_null_disk "$@" power=1
	BACKING=/dev/backing
}

set_null_disk() {
	local setting

	for setting; do
		echo "${setting#*=}" >"/sys/kernel/config/nullb/backing/${setting%%=*}"
	done
}

# make_mapped NAME TABLE: sets $BACKING to a device-mapper device, and $MAPPED to NAME.
make_mapped() {
	modprobe -a dm-delay dm-flakey dm-switch
	MAPPED=$1
	dmsetup create "$1" --noudevsync --table "$2"
	defer dmsetup remove --noudevsync "$1"
	BACKING=$(mapped_device "$1")
}

mapped_device() {
	echo "/dev/$(dmsetup info --columns --noheadings -o blkdevname "$1")"
}

# remap TABLE: gives $MAPPED another table, while it is in use.
remap() {
	dmsetup reload "$MAPPED" --table "$1"
	dmsetup resume --noudevsync --nolockfs "$MAPPED"
}

# make_two_speed_disk MIB DELAY_MS: as make_loop. After "route_writes slow", each write
# takes that long. Later ones overtake it after "route_writes fast".
make_two_speed_disk() {
	local sectors=$(($1 * 2048)) loop

	make_loop "$1"
	loop=$BACKING
	make_mapped slow "0 $sectors delay $loop 0 0 $loop 0 $2 $loop 0 0"
	make_mapped two-speed "0 $sectors switch 2 $sectors 0 $loop 0 $BACKING 0"
}

route_writes() {
	local -A paths=([fast]=0 [slow]=1)

	dmsetup message two-speed 0 set_region_mappings "0:${paths[$1]}"
}

# disk_stat DEVICE FIELD: one of its counters.
disk_stat() {
	local -A columns=([sectors_read]=2 [writes]=4 [in_flight]=8 [flushes]=15)
	local fields

	read -ra fields <"/sys/block/${1#/dev/}/stat"
	echo "${fields[${columns[$2]}]}"
}

# has_in_flight DEVICE COUNT
has_in_flight() {
	(($(disk_stat "$1" in_flight) == $2))
}

SECOND=203.0.113.1

# A second interface, with a device of the same kind as the first.
add_second_link() {
	ip -batch - <<-END
		link add net-two mtu 9000 up type veth peer name net-two-end mtu 9000
		link set net-two-end up
		address add $SECOND/24 dev net-two
	END
	[[ $PROVIDER == tcp ]] || rdma link add two0 type "${DEV%0}" netdev net-two
}

remove_second_link() {
	[[ ! -e /sys/class/infiniband/two0 ]] || rdma link delete two0
	[[ ! -e /sys/class/net/net-two ]] || ip link delete net-two
}

remove_dirs() {
	local dir

	for dir in "$BLK/$1"/*; do
		[[ ! -d $dir ]] || rmdir "$dir"
	done
}

# export_disk NAME [OPTION...]: exports $BACKING at $LISTEN, or else at $ADDR.
export_disk() {
	defer remove_dirs exports
	reexport_disk "$@"
}

# The same, to be removed when an earlier export would have been.
reexport_disk() {
	kfi blk export "$1" "$BACKING" --listen "${LISTEN:-$ADDR}" --provider "$PROVIDER" \
		--allow "${ALLOW:-$NET,$NET6}" "${@:2}"
}

# attach_disk NAME ADDR... [OPTION...]: sets $DISK, and $ATTACHMENT to its directory.
attach_disk() {
	defer remove_dirs attachments
	DISK=$(kfi blk attach "$@" --provider "$PROVIDER")
	for ATTACHMENT in "$BLK"/attachments/*; do
		[[ /dev/$(<"$ATTACHMENT/disk") != "$DISK" ]] || return 0
	done
	fail "no directory has $DISK"
}

# has FILE REGEX. A background job may not have made FILE yet, and reading it would end the case.
has() {
	[[ -e $1 && $(<"$1") =~ $2 ]]
}

# path_field ROW COLUMN, from 0: address, state, NIC, connects, commands.
path_field() {
	local rows fields

	mapfile -t rows <"$ATTACHMENT/paths"
	read -ra fields <<<"${rows[$1]}"
	echo "${fields[$2]}"
}

uses_both_paths() {
	(($(path_field 0 4) && $(path_field 1 4)))
}

has_connected() {
	(($(path_field 0 3) >= $1)) && has "$ATTACHMENT/state" 'live|cache-lost'
}

queue_setting() {
	echo "$(<"/sys/block/${DISK#/dev/}/queue/$1")"
}

has_setting() {
	[[ $(queue_setting "$1") == "$2" ]]
}

# listed FILTER: part of kfi blk list.
listed() {
	kfi -j blk list | jq -r "$1"
}

# write_disk FILE [DD_OPERAND...]. dd would send part of a block through the cache, and flush.
write_disk() {
	dd if="$1" of="$DISK" bs=4k oflag=direct status=none "${@:2}"
}

read_disk() {
	dd if="$DISK" iflag=direct status=none "$@"
}

# put_letter LETTER [DD_OPERAND...]: fills the disk's first 4 KiB.
put_letter() {
	printf '%4096s' '' | tr ' ' "$1" | write_disk /dev/stdin iflag=fullblock "${@:2}"
}

# first_letter [FILE]: prints the first byte of the file, or else of the disk.
# shellcheck disable=SC2120
first_letter() {
	if (($#)); then
		head -c 1 "$1"
	else
		read_disk bs=4k count=1 | cut -b 1
	fi | tr '\0' .
}

# round_trip BYTES: new data reaches the backing device, and comes back.
round_trip() {
	head -c "$1" /dev/urandom >"$TMP/data"
	write_disk "$TMP/data" bs="$1"
	cmp -n "$1" "$TMP/data" "$IMAGE"
	read_disk bs="$1" count=1 | cmp "$TMP/data"
}

# memory_kib FIELD_REGEX: the sum of these fields.
memory_kib() {
	awk "/^($1):/ { sum += \$2 } END { print sum }" /proc/meminfo
}

# within SECONDS COMMAND...
within() {
	local start=${EPOCHREALTIME/./} took

	"${@:2}"
	took=$(((${EPOCHREALTIME/./} - start) / 1000))
	((took <= $1 * 1000)) || fail_caller "'${*:2}' took $took ms"
}

FIO=(fio --thread --ioengine=libaio --direct=1 --verify=crc32c --verify_fatal=1
	--verify_state_save=0 --exitall_on_error)

# verify_mixed_io MIB: one CPU has mostly small requests, and the other any size.
verify_mixed_io() {
	"${FIO[@]}" --filename="$DISK" --rw=randrw --rwmixwrite=70 --iodepth=64 --size="$1m" \
		--name=small --cpus_allowed=0 \
		--bssplit=512/25:4k/25:7680/15:16k/10:16896/12:128k/10:1m/3 \
		--name=any --cpus_allowed=1 --offset="$1m" --bsrange=512-1m
}

# start_load DISK...: writes and verifies the first 2 MiB of each, until stop_load.
# With one block size and no time limit, fio also notices a block of an earlier pass.
start_load() {
	local disk jobs=()

	loaded=("$@")
	for disk; do
		jobs+=(--name=small --filename="$disk" --bs=4k --size=256k --iodepth=16
			--name=large --filename="$disk" --bs=128k --size=1m --iodepth=8 --offset=1m)
	done
	"${FIO[@]}" --rw=randwrite --loops=100000000 --invalidate=0 "${jobs[@]}" &
	load=$!
	defer kill_load
	await_progress
}

kill_load() {
	kill -KILL "$load" 2>/dev/null || true
}

has_read() {
	kill -0 "$load" || fail "fio found an error"
	(($(disk_stat "$1" sectors_read) >= $2))
}

# await_progress [KIB]: until so much more of each disk has been verified.
# shellcheck disable=SC2120
await_progress() {
	local disk
	local -A goals

	for disk in "${loaded[@]}"; do
		goals[$disk]=$(($(disk_stat "$disk" sectors_read) + 2 * ${1:-1280}))
	done
	for disk in "${loaded[@]}"; do
		wait_for "$PATIENCE" has_read "$disk" "${goals[$disk]}"
	done
}

# fio runs until it finds an error, so the status after the signal tells nothing.
stop_load() {
	await_progress "$(scaled 1280 4096)"
	kill "$load"
	wait "$load" || true
}

# load_rogue PARAMETER...
load_rogue() {
	modprobe blk_rogue address="$ADDR" provider="$PROVIDER" seed="${KFI_SEED:-1}" "$@" ||
		fail "$(dmesg | grep blk_rogue | tail -n 2)"
	defer rmmod blk_rogue
}

# misbehave FAULT [COUNT]
misbehave() {
	echo "$1 ${2:-1}" >/sys/module/blk_rogue/parameters/fault
}

has_misbehaved() {
	has /sys/module/blk_rogue/parameters/fault ' 0$'
}
