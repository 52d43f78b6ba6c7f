# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Judges a guest that has stopped, from the files that it left in the run's directory.

# What the kernel prints when it finds a bug. Some checks print only a stack.
complaints='WARNING:|BUG:|kernel BUG at|Oops|UBSAN:|Kernel panic|Call [Tt]race:'
complaints+='|blocked for more than|detected stall|kmemleak: .*(disabled|Cannot)'

# The kernel's log from a little before its first complaint, or else its end.
show_log() {
	local first

	say "the kernel's log:"
	if first=$(grep -anEm 1 "$complaints" "$1"); then
		first=${first%%:*}
		sed -n "$((first > 20 ? first - 20 : 1)),+300p" "$1"
	else
		tail -n 40 "$1"
	fi | tr -d '\r' >&2
}

# excuse_warnings FUNCTION LOG: rewords each warning from FUNCTION, and the heading of its
# stack. All other lines stay, so a complaint in the midst of one still counts.
excuse_warnings() {
	LC_ALL=C sed -i "/WARNING: .* $1+0x/,/Call [Tt]race:/ {
		s/WARNING:\(.* $1+0x\)/allowed warning:\1/
		s/Call [Tt]race:/its stack:/
	}" "$2"
}

# Prints the top of the log's first stack, which tells whose fault a warning is.
callers() {
	sed -En '/Call [Tt]race:/,$ s/^[^]]*\] +(\w+)\+0x.*/ < \1/p' "$1" | sed -n 1,5p | tr -d '\n'
}

# judge GUEST NAME TIMED_OUT ALLOWED_WARNING: returns the command's status, or 125 and says why.
judge() {
	local log=console.$1 verdict=share/verdict.$1 name=$2 timed_out=$3
	local complaint problem status

	[[ ! $4 ]] || excuse_warnings "$4" "$log"
	if complaint=$(grep -aEm 1 "$complaints" "$log"); then
		problem="the kernel complained: ${complaint%$'\r'}$(callers "$log")"
	elif [[ -s $verdict ]]; then
		read -r status problem <"$verdict"
	elif [[ $timed_out ]]; then
		problem=$timed_out
	else
		problem="the guest stopped without a verdict"
	fi
	[[ $problem ]] || return "$status"

	show_log "$log"
	say "$name failed: $problem"
	return 125
}
