# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# For tests on the host, of known failures that spoil a guest.

# provoke FUNCTION [OPTION...]: runs FUNCTION in a guest of its own, which may well die of it,
# and sets $output and $status. FUNCTION prints "provoking" once it is set up. It may call
# whatever the test defines, but what it defers is never run.
provoke() {
	local script

	script=$(
		echo '. tests/harness/helpers.sh'
		# shellcheck disable=SC2016 # for the guest
		echo 'TMP=$(mktemp -d) case_dir=$(mktemp -d)'
		printf '. %q\n' "${BASH_SOURCE[1]}"
		echo "$1"
	)
	status=0
	output=$(tests/vm/run "${@:2}" -- bash -ec "$script" 2>&1) || status=$?
	expect_match provoking "$output"
}

# shows REGEX: any other trouble in the guest fails the case.
shows() {
	[[ ! $output =~ $1 ]] || return 0
	((status == 0)) || fail "$output"
	return 1
}

# sleeps_in FUNCTION: in the guest, whether some task has it on its kernel stack.
sleeps_in() {
	grep -qsw "$1" /proc/[0-9]*/stack
}

# exit_if_stuck_in FUNCTION: in the guest, waits for every task to leave FUNCTION. If one
# stays for a minute, ends the guest, which could not be stopped in an orderly way.
exit_if_stuck_in() {
	local deadline=$((SECONDS + 60))

	sleep 2
	while sleeps_in "$1"; do
		if ((SECONDS > deadline)); then
			echo "stuck in $1" >/dev/kmsg
			echo b >/proc/sysrq-trigger
		fi
		sleep 2
	done
}
