# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 3600
#
# Provokes those faults of siw that other tests step around and that spoil a guest, on
# the newest kernel; see Documentation/kverbs.rst.

# shellcheck source=tests/system/lib/provoke.sh
. tests/system/lib/provoke.sh

hang_up_on_a_listener() {
	rping -s -P -a 198.51.100.1 &
	until [[ $(ss -Hltn) == *:7174* ]]; do sleep 0.2; done
	echo provoking
	for _ in {1..2000}; do
		: <>/dev/tcp/198.51.100.1/7174
	done
}

test_listener_outlives_a_prompt_hang_up() {
	provoke hang_up_on_a_listener --kernel debug-latest
	known_failure siw-freed-listener shows 'Connection refused|complained.*(siw|refcount)'
}

fail_an_allocation_of_a_region() {
	local knobs=/sys/kernel/debug/failslab bounds

	modprobe kfi_kverbs
	mapfile -t bounds < <(grep -F '[siw]' /proc/kallsyms | sort |
		grep -wA 1 siw_mr_add_mem | sed 's/^/0x/; s/ .*//')
	echo "${bounds[0]}" >$knobs/require-start
	echo "${bounds[1]}" >$knobs/require-end
	echo N >$knobs/ignore-gfp-wait
	echo -1 >$knobs/times
	echo 100 >$knobs/probability
	# Several, since a stale pointer on a stack can hide any one from kmemleak.
	for _ in {1..4}; do
		modprobe kfi_hello listen=198.51.100.1 connect=198.51.100.1 || echo provoking
	done
	echo 0 >$knobs/probability
}

test_failed_region_leaks_nothing() {
	provoke fail_an_allocation_of_a_region --kernel debug-latest --check-leaks
	known_failure siw-leaked-page-list shows siw_pbl_alloc
}

unload_under_traffic() {
	local disk

	modprobe brd rd_nr=1 rd_size=16384
	kfi blk export disk /dev/ram0 --listen 198.51.100.1 --allow 198.51.100.1
	disk=$(kfi blk attach disk 198.51.100.1)
	fio --name=load --filename="$disk" --rw=randread --bs=128k --direct=1 --ioengine=libaio \
		--iodepth=32 --numjobs=2 --time_based --runtime=300 >/dev/null &
	until (($(awk '{ print $1 }' "/sys/block/${disk##*/}/stat") > 100)); do sleep 0.2; done
	echo provoking
	rmmod siw &
	for _ in {1..60}; do
		[[ -e /sys/module/siw ]] || return 0
		sleep 1
	done
	echo "rmmod hangs"
	echo b >/proc/sysrq-trigger
}

test_siw_unloads_under_traffic() {
	provoke unload_under_traffic --kernel debug-latest
	known_failure siw-unload-hang shows 'rmmod hangs|complained.*siw'
}
