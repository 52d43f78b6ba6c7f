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
	[[ $KFI_KERNEL != debug || ${THOROUGH-} ]] || KFI_DEVICES=$1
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

remove_folders() {
	local folder

	for folder in "$BLK/$1"/*; do
		[[ ! -d $folder ]] || rmdir "$folder"
	done
}

# export_disk NAME [OPTION...]: exports $BACKING at $LISTEN, or else at $ADDR.
export_disk() {
	defer remove_folders exports
	kfi blk export "$1" "$BACKING" --listen "${LISTEN:-$ADDR}" --provider "$PROVIDER" \
		--allow "${ALLOW:-$NET,$NET6}" "${@:2}"
}

# attach_disk NAME ADDR... [OPTION...]: sets $DISK, and $ATTACHMENT to its folder.
attach_disk() {
	defer remove_folders attachments
	DISK=$(kfi blk attach "$@" --provider "$PROVIDER")
	for ATTACHMENT in "$BLK"/attachments/*; do
		[[ /dev/$(<"$ATTACHMENT/disk") != "$DISK" ]] || return 0
	done
	fail "no folder has $DISK"
}

# has FILE REGEX
has() {
	[[ $(<"$1") =~ $2 ]]
}

# path_field ROW COLUMN, from 0: address, state, NIC, connects, commands.
path_field() {
	local rows fields

	mapfile -t rows <"$ATTACHMENT/paths"
	read -ra fields <<<"${rows[$1]}"
	echo "${fields[$2]}"
}

has_connected() {
	(($(path_field 0 3) >= $1)) && has "$ATTACHMENT/state" 'live|cache-lost'
}

queue_setting() {
	echo "$(<"/sys/block/${DISK#/dev/}/queue/$1")"
}

# write_disk FILE [DD_OPERAND...]. dd would send part of a block through the cache, and flush.
write_disk() {
	dd if="$1" of="$DISK" bs=4k oflag=direct status=none "${@:2}"
}

read_disk() {
	dd if="$DISK" iflag=direct status=none "$@"
}

# round_trip BYTES: new data reaches the backing device, and comes back.
round_trip() {
	head -c "$1" /dev/urandom >"$TMP/data"
	write_disk "$TMP/data" bs="$1"
	cmp -n "$1" "$TMP/data" "$IMAGE"
	read_disk bs="$1" count=1 | cmp "$TMP/data"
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

sectors_read() {
	local fields

	read -ra fields <"/sys/block/${1#/dev/}/stat"
	echo "${fields[2]}"
}

has_read() {
	kill -0 "$load" || fail "fio found an error"
	(($(sectors_read "$1") >= $2))
}

# await_progress [KIB]: until so much more of each disk has been verified.
# shellcheck disable=SC2120
await_progress() {
	local disk
	local -A goals

	for disk in "${loaded[@]}"; do
		goals[$disk]=$(($(sectors_read "$disk") + 2 * ${1:-1280}))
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
