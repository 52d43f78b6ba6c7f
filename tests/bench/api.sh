# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions
#
# What kfi costs over bare kverbs, in guest instructions for each operation.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/perf.sh
. tests/bench/lib/perf.sh

# own_cost OPTION...: instructions in kfi's modules for each operation. Set-up
# cancels out, as the difference between a long run and a short one.
own_cost() {
	local count totals=()

	for count in 1024 5120; do
		totals+=("$(profile modprobe kfi_perf "${SELF[@]}" "$@" count=$count |
			awk '$2 == "kfi" || $2 == "kfi_kverbs" { n += $1 } END { print n }')")
		rmmod kfi_perf
	done
	echo $(((totals[1] - totals[0]) / 4096))
}

compare_with_kverbs instructions 1

heading 'A channel against a bare endpoint' instructions
for size in 8 4096; do
	load=(op=send "size=$size" depth=32 batch=8 count=512)
	compare "send $size B, depth 32" endpoint "kfi ${load[*]}" \
		channel "kfi ${load[*]} layer=channel"
done

heading 'With 1,000 connections open' instructions
load=(op=send size=8 depth=32 batch=8 count=512)
compare 'send 8 B, depth 32' 1 "kfi ${load[*]}" 1000 "kfi ${load[*]} idle=999"

printf '\nInstructions in kfi.ko and kfi_kverbs.ko for each operation of 8 B\n'
for op in write send; do
	echo "$op, depth 1: $(own_cost op=$op)"
	echo "$op, depth 32: $(own_cost op=$op depth=32 batch=8)"
done
