# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What a test case may call. Documentation/testing.rst lists these.
#
# Outcomes are left as files in $case_dir, so that they count from a subshell too.

declare case_dir

fail() {
	echo "$*" >&2
	: >"$case_dir/failed"
	exit 1
}

skip() {
	echo "${*:?skip needs a reason}" >"$case_dir/skipped"
	exit 0
}

# known_failure NAME COMMAND...: for a case that has provoked the driver's fault NAME.
# COMMAND succeeds if the fault has shown.
known_failure() {
	if "${@:2}"; then
		echo "XFAIL $1"
	else
		echo "XPASS $1"
	fi >"$case_dir/known"
}

note() {
	echo "$*" >>"$case_dir/notes"
}

# Fails the case, naming the line that called a helper.
fail_caller() {
	fail "${BASH_SOURCE[2]}:${BASH_LINENO[1]}: $*"
}

expect_eq() {
	[[ $1 == "$2" ]] || fail_caller "wanted '$1', got '$2'"
}

expect_match() {
	[[ $2 =~ $1 ]] || fail_caller "no match for '$1' in: $2"
}

expect_failure() {
	local output

	if output=$("${@:2}" 2>&1); then
		fail_caller "'${*:2}' succeeded: $output"
	fi
	[[ $output =~ $1 ]] || fail_caller "'${*:2}' failed without '$1': $output"
}

wait_for() {
	local deadline=$((SECONDS + $1)) ms=0 since=${EPOCHREALTIME/./} now

	until "${@:2}"; do
		((SECONDS <= deadline)) || fail_caller "'${*:2}' did not succeed within $1 s"
		# Pause for twice what a round costs, or a slow guest would do little but poll.
		now=${EPOCHREALTIME/./}
		ms=$((2 * ((now - since) / 1000 - ms))) since=$now
		ms=$((ms < 200 ? 200 : ms > 3000 ? 3000 : ms))
		sleep "${ms}e-3"
	done
}

deferred=()

defer() {
	deferred=("${*@Q}" "${deferred[@]}")
}

run_deferred() {
	local action

	for action in "${deferred[@]}"; do
		if ! eval "$action"; then
			echo "deferred $action failed" >&2
			: >"$case_dir/failed"
		fi
	done
}

scaled() {
	if [[ ${KFI_SLOW-} ]]; then
		echo "$1"
	else
		echo "$2"
	fi
}

use_device() {
	local v4 v6 peer=$((KFI_GUESTS == 2 ? 3 - KFI_GUEST : 1))

	[[ " $KFI_DEVICES " == *" $1 "* ]] || fail_caller "$KFI_KERNEL has no device $1"
	case $1 in
	rxe0) v4=192.0.2. v6=2001:db8:1:: ;;
	siw0) v4=198.51.100. v6=2001:db8:2:: ;;
	model0) v4=203.0.113. v6=2001:db8:3:: ;;
	esac
	export DEV=$1 NETDEV=net-${1%0} NET=${v4}0/24 NET6=$v6/64
	export ADDR=$v4$KFI_GUEST ADDR6=$v6$KFI_GUEST PEER=$v4$peer PEER6=$v6$peer
}
