# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Steering tests/modules/puppet, and reading what kfi then shows.

PUPPET=/sys/module/kfi_puppet/parameters/command

# puppet COMMAND...: its answer goes to $answer.
puppet() {
	[[ -e $PUPPET ]] || modprobe kfi_puppet
	echo "$*" >$PUPPET || fail_caller "the puppet cannot $*"
	read -r answer <$PUPPET
}

# open_domain PROVIDER PEER [ADDR]: for this case. The device's name goes to $nic.
open_domain() {
	puppet open "$@"
	nic=$answer
	defer puppet close
}

# query FILTER ARGUMENT...: kfi's JSON through jq, in which $nic is set.
query() {
	kfi -j "${@:2}" | jq -cr --arg nic "${nic-}" "$1"
}

# shows REGEX ARGUMENT...: what kfi prints has a line that matches.
shows() {
	kfi "${@:2}" >"$TMP/shown"
	grep -Eq -- "$1" "$TMP/shown"
}

expect_line() {
	shows "$@" || fail_caller "no line like '$1' in: $(<"$TMP/shown")"
}

# limit_addresses ENTRY...: for this case.
limit_addresses() {
	kfi addresses set "$@"
	defer kfi addresses clear
}

list_connection_ids() {
	kfi -j stat connections | grep -o '"id":[0-9]*' | cut -d: -f2
}

# churn PAIRS: replaces the oldest, one at a time.
churn() {
	local pair

	for ((pair = 0; pair < $1; pair++)); do
		puppet disconnect 1
		puppet connect 1
	done
}

# dump_during_churn STAYING DUMPS PAIRS: that many pairs are replaced during each dump. They
# have lower ids than those that stay, so a dump that resumed by position would skip some.
dump_during_churn() {
	local total=$((2 * ($1 + $2 * $3))) dump sizes=()

	puppet connect $(($2 * $3 + $1))
	list_connection_ids >"$TMP/ids"
	expect_eq $total "$(wc -l <"$TMP/ids")"
	tail -n $((2 * $1)) "$TMP/ids" >"$TMP/staying"

	for ((dump = 0; dump < $2; dump++)); do
		churn "$3" &
		list_connection_ids >"$TMP/ids"
		wait $!
		sort -cnu "$TMP/ids"
		expect_eq $((2 * $1)) "$(grep -cFxf "$TMP/staying" "$TMP/ids")"
		sizes+=("$(wc -l <"$TMP/ids")")
	done
	note "$total endpoints at a time; the dumps had ${sizes[*]}"
}
