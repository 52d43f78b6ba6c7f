# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# The bash completion and the man page keep up with the command.

# shellcheck source=tools/kfi/kfi.bash
. tools/kfi/kfi.bash

use_device rxe0

# expect_offers LINE WORD...: what the Tab key offers at the end of LINE.
expect_offers() {
	COMP_LINE=$1 COMP_POINT=${#1} _kfi
	[[ ${COMPREPLY[*]} == "${*:2}" ]] || fail_caller "'$1' offers: ${COMPREPLY[*]}"
}

test_commands_and_values_are_offered() {
	expect_match '-F _kfi kfi' "$(complete -p kfi)"
	expect_offers 'kfi ' info stat addresses key blk help
	expect_offers 'kfi -j s' stat
	expect_offers 'kfi info '
	expect_offers 'kfi stat -i 1 mr p' peers
	expect_offers 'kfi stat -i '
	expect_offers 'kfi stat --pr' --prometheus
	expect_offers 'kfi stat --near no' node0
	expect_offers 'kfi stat --near 0000:00:1f.0' 1f.0
	expect_offers 'kfi addresses ' set clear
	expect_offers 'kfi addresses set ::1 192.' "$ADDR"
	expect_offers 'kfi key ' generate add remove list
	expect_offers 'kfi key add /dev/nul' /dev/null
	expect_offers 'kfi blk attach --tls --key /dev/nul' /dev/null
	expect_offers 'kfi blk ' export attach list set hosts evict admit rescan salvage detach \
		unexport save restore clear
	expect_offers 'kfi blk attach disk [::1]:7 --provider ' kverbs tcp
	expect_offers 'kfi blk attach --provider=t' tcp
	expect_offers 'kfi blk export --read-only disk /dev/nul' /dev/null
	expect_offers 'kfi blk export disk /dev/null '
	expect_offers 'kfi blk detach '
	[[ ! -e /sys/module/kfi ]]
}

test_exports_and_disks_are_offered() {
	local disk

	modprobe brd rd_nr=1 rd_size=1024
	defer rmmod brd
	kfi blk export pool:a /dev/ram0 --listen "$ADDR" --allow "$NET"
	defer kfi blk unexport pool:a
	disk=$(kfi blk attach pool:a "$ADDR")
	defer kfi blk detach "$disk"
	expect_offers 'kfi blk unexport ' pool:a
	expect_offers 'kfi blk unexport pool:' a
	expect_offers 'kfi key add --export ' pool:a
	expect_offers 'kfi blk detach --force /dev/' "$disk"
}

test_every_option_is_offered_and_in_the_man_page() {
	local line offered=() taken option page

	for line in 'kfi '{stat,'key add','blk '{export,attach,detach,set,restore,clear}}' --'; do
		COMP_LINE=$line COMP_POINT=${#line} _kfi
		offered+=("${COMPREPLY[@]}")
	done
	taken=$(grep -ohP -e '\{ \.name = "\K[a-z-]+(?="(, \.has_arg| }))' tools/kfi/*.c
		grep -ohP '"\K[a-z-]+(?=", \w+_argument)' tools/kfi/*.c)
	expect_eq "$(printf '%s\n' json help "$taken" | sort -u)" \
		"$(printf '%s\n' "${offered[@]#--}" | sort -u)"

	page=$(<tools/kfi/kfi.8)
	for option in "${offered[@]}"; do
		[[ ${page//\\-/-} == *"$option"* ]] || fail "the man page lacks $option"
	done
}
