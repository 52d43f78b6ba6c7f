# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
# timeout: 1200
#
# Allocations and verbs calls fail, one at a time, while a disk is exported and attached.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

limit_debug_to rxe0

SLAB=/sys/kernel/debug/failslab PAGES=/sys/kernel/debug/fail_page_alloc
VERBS=/sys/kernel/debug/fail_kfi_verbs

# stride N: make test fails every Nth call, and make soak each.
stride() {
	[[ ${THOROUGH-} ]] && echo 1 || echo "$1"
}

# set_knobs DIR NAME=VALUE...
set_knobs() {
	local knob

	for knob in "${@:2}"; do
		echo "${knob#*=}" >"$1/${knob%%=*}"
	done
}

# judge DIR: after an attempt to enable it, it works or says why not.
judge() {
	if has "$1/enable" 0; then
		expect_match . "$(<"$1/error")"
		((++refusals))
	elif [[ -e $1/disk ]]; then
		DISK=/dev/$(<"$1/disk") round_trip 65536
	fi
}

# enable_failing N DIR: prints how many calls were still to come before the Nth.
enable_failing() {
	local left

	# Opening a file allocates too.
	# shellcheck disable=SC2094
	exec 3>"$2/enable" 4>/proc/self/fail-nth 5</proc/self/fail-nth
	echo "$1" >&4
	echo 1 >&3 || true
	read -r left <&5
	echo 0 >&4
	echo "$left"
}

# Spares two places outside kfi. The partition scan, which lies deeper than this below
# any module, logs a stack when it lacks memory.
# The other is known failure siw-leaked-page-list.
aim_at_all_modules() {
	local knobs kernel_end leaky

	kernel_end=$(awk '$3 == "_etext" { print "0x" $1 }' /proc/kallsyms)
	mapfile -t leaky < <(grep -F '[siw]' /proc/kallsyms | sort |
		grep -wA 1 siw_mr_add_mem | sed 's/^/0x/; s/ .*//')
	for knobs in $SLAB $PAGES; do
		set_knobs "$knobs" stacktrace-depth=10 require-start="$kernel_end" \
			reject-start="${leaky[0]}" reject-end="${leaky[1]}"
	done
}

# fail_in_caller DIR: what the enabling task allocates, in kfi or below it.
fail_in_caller() {
	local count nth step

	aim_at_all_modules
	echo 0 >"$1/enable"
	count=$((1000000 - $(enable_failing 1000000 "$1")))
	step=$(stride $((count / 4 + 1)))
	# The first two copy the written value, before anything is attempted.
	for ((nth = 3; nth <= count; nth += step)); do
		echo 0 >"$1/enable"
		(enable_failing "$nth" "$1")
		((++failures))
		judge "$1"
	done
}

# enable_under KNOBS DIR
enable_under() {
	echo 0 >"$2/enable"
	set_knobs "$1" probability=100
	echo 1 >"$2/enable" || true
	set_knobs "$1" probability=0
	judge "$2"
}

# fail_anywhere KNOBS STEP DIR: the calls of every thread, at both ends.
# The kernel's count of them cannot be reset, but after a failure it equals the interval.
fail_anywhere() {
	local count nth

	for ((nth = 1; ; nth += $2)); do
		read -r count <"$1/interval"
		set_knobs "$1" interval=$(((count > 1 ? count : 0) + nth)) times=1
		enable_under "$1" "$3"
		has "$1/times" 0 || break
		((++failures))
	done
	((nth > 1)) || fail "$1 saw no call"
	until has "$1/times" 0; do
		enable_under "$1" "$3"
	done
	((++failures))
}

fail_verbs() {
	fail_anywhere $VERBS "$(stride 11)" "$1"
}

# aim_at KNOBS MODULE DEPTH: only calls with the module among so many callers may fail.
aim_at() {
	local start length

	start=$(<"/sys/module/$2/sections/.text")
	length=$(size -A "$(modinfo -n "$2")" | awk '$1 == ".text" { print $2 }')
	set_knobs "$1" stacktrace-depth="$3" require-start="$start" \
		require-end="$(printf %#x $((start + length)))"
}

fail_in_modules() {
	local module

	for module in kfi_blk kfi; do
		aim_at $SLAB "$module" 4
		fail_anywhere $SLAB "$(stride 31)" "$1"
	done
	# A listener's provider allocates nothing itself, only through rdma_cm or a socket.
	aim_at_all_modules
	aim_at $SLAB "kfi_$PROVIDER" 10
	fail_anywhere $SLAB "$(stride 31)" "$1"
}

fail_in_buffers() {
	aim_at $PAGES kfi 8
	fail_anywhere $PAGES "$(stride 3)" "$1"
	aim_at $SLAB kfi_blk 4
	fail_anywhere $SLAB "$(stride 23)" "$1"
}

start_injection() {
	local knobs

	failures=0 refusals=0
	for knobs in $SLAB $PAGES; do
		defer set_knobs "$knobs" ignore-gfp-wait=Y require-start=0 \
			require-end=0xffffffffffffffff reject-start=0 reject-end=0
		set_knobs "$knobs" ignore-gfp-wait=N
	done
	make_loop 1
}

# attach_under COMMAND: it gets the attachment's directory.
attach_under() {
	attach_disk disk "$ADDR" --queues 1 --depth 2 --window 1
	"$1" "$ATTACHMENT"
	echo 1 >"$ATTACHMENT/enable"
	DISK=/dev/$(<"$ATTACHMENT/disk") round_trip 65536
	((refusals)) || fail "none of $failures failures mattered"
	note "$failures failures, of which $refusals gave an error"
}

# export_and_attach_under COMMAND: it gets the export's directory, and then the attachment's.
export_and_attach_under() {
	start_injection
	export_disk disk
	"$1" $BLK/exports/disk
	echo 1 >$BLK/exports/disk/enable
	attach_under "$1"
}

device_test_failed_allocation_of_the_caller() {
	export_and_attach_under fail_in_caller
}

device_test_failed_allocation_at_either_end() {
	export_and_attach_under fail_in_modules
}

device_test_failed_allocation_of_buffers() {
	start_injection
	export_disk disk --window 1
	attach_under fail_in_buffers
}

# Only blocks of several pages fail, as when memory is fragmented.
device_test_single_pages_serve_a_large_command() {
	start_injection
	export_disk disk
	attach_disk disk "$ADDR" --queues 1
	aim_at $PAGES kfi_blk 8
	defer set_knobs $PAGES probability=0
	set_knobs $PAGES interval=1 times=1000000 probability=100
	round_trip $((512 * 1024))
	! has $PAGES/times 1000000 || fail "no allocation failed"
	expect_eq 1 "$(path_field 0 3)"
}

test_failed_verbs_call_on_rxe() {
	use_device rxe0
	export_and_attach_under fail_verbs
}
