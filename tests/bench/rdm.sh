# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions
#
# What matching costs with few and with many receives posted, and what reliable
# datagrams cost over a bare endpoint, in guest instructions for each message.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/perf.sh
. tests/bench/lib/perf.sh

STEPS=/sys/module/rdm_bench/parameters

# warm_up POSTED COUNT OPTION...: a hub and one peer that has sent COUNT messages.
warm_up() {
	modprobe rdm_bench "${@:3}"
	echo 1 >$STEPS/peers
	echo "$1" >$STEPS/posted
	echo "$2" >$STEPS/messages
}

# rdm POSTED COUNT OPTION...: all instructions for each message.
rdm() {
	warm_up "$@"
	echo "$2" >$STEPS/messages
	cat $STEPS/ns_per_op
	rmmod rdm_bench
}

# own POSTED: those in kfi_rdm.ko alone, where the device cannot hide them.
own() {
	warm_up "$1" 64
	profile sh -c "echo 512 >$STEPS/messages" |
		awk '$2 == "kfi_rdm" { n += $1 } END { print int(n / 512) }'
	rmmod rdm_bench
}

heading 'Exact-tag matching, by receives posted' instructions
compare 'in kfi_rdm.ko' 100 'own 100' 10000 'own 10000'
compare 'in all' 100 'rdm 100 256' 10000 'rdm 10000 256'

heading 'Reliable datagrams against a bare endpoint' instructions
for size in 8 512 2048 4096 8192 12288 16384 65536 1048576; do
	count=$((size > 65536 ? 32 : size > 512 ? 128 : 256))
	for depth in 1 32; do
		load="size=$size depth=$depth batch=$((depth > 1 ? 8 : 1))"
		compare "send $size B, depth $depth" endpoint "kfi op=send $load count=$count" \
			rdm "rdm 0 $count $load"
	done
done
