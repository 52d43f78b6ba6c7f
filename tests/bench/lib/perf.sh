# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kfi_perf and its baseline, each against itself on rxe.

SELF=(listen=192.0.2.1 connect=192.0.2.1)

# cost MODULE OPTION...: prints nanoseconds for each operation.
cost() {
	modprobe "$@"
	cat "/sys/module/$1/parameters/ns_per_op"
	rmmod "$1"
}

kfi() {
	cost kfi_perf "${SELF[@]}" "$@"
}

raw() {
	cost raw_perf "$@"
}

# compare_with_kverbs UNIT SCALE: SCALE multiplies the number of operations.
compare_with_kverbs() {
	local op size depth batch count load

	heading 'kfi against bare kverbs' "$1"
	for op in send write read; do
		while read -r size depth batch count; do
			load="op=$op size=$size depth=$depth batch=$batch count=$((count * $2))"
			compare "$op $size B, depth $depth" kverbs "raw $load" kfi "kfi $load"
		done <<-EOF
			8 1 1 512
			8 32 8 512
			4096 32 8 512
			65536 8 2 64
			1048576 2 1 8
		EOF
	done
}
