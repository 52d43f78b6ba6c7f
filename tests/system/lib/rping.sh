# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kfi_ping and rdma-core's rping, each as the other's peer.

# Long enough for a guest on a busy host.
PATIENCE=120

# endpoint ADDR PORT
endpoint() {
	if [[ $1 == *:* ]]; then
		echo "[$1]:$2"
	else
		echo "$1:$2"
	fi
}

load_ping() {
	modprobe kfi_ping timeout_ms=$((PATIENCE * 1000)) "$@"
}

# Forgets what kfi_ping has logged so far.
mark_log() {
	echo "ping test $BASHPID" >/dev/kmsg
}

ping_log() {
	dmesg -t | tac | sed '/^ping test /Q' | tac | grep '^kfi_ping: ' || true
}

logged() {
	[[ $(ping_log) =~ $1 ]]
}

is_listening() {
	[[ $(rdma resource show cm_id state LISTEN) == *":$1 "* ]]
}

has_ended() {
	! kill -0 "$1" 2>/dev/null
}

stop_process() {
	kill -KILL "$1" 2>/dev/null || true
	wait_for "$PATIENCE" has_ended "$1"
}

# Seen only if the case fails. Bytes in a socket's Recv-Q are ones that siw overlooked.
show_progress() {
	tail -n 3 "$TMP/$1" | cut -c-100
	ping_log
	ss -tn
}

# start_rping NAME ARGUMENT...: its output goes to $TMP/NAME, and its id to $rping.
start_rping() {
	stdbuf -oL rping -v -V "${@:2}" >"$TMP/$1" 2>&1 &
	rping=$!
	defer stop_process "$rping"
	defer show_progress "$1"
}

# start_rping_server ADDR PORT [ARGUMENT...]
start_rping_server() {
	start_rping server -s -a "$1" -p "$2" "${@:3}"
	wait_for "$PATIENCE" is_listening "$2"
}

# await_rping NAME COUNT SIZE: it succeeds, having printed that many whole pings.
# Its status alone would not do: it is 0 after a disconnect at any point.
await_rping() {
	wait_for "$PATIENCE" has_ended "$rping"
	wait "$rping" || fail "rping failed: $(cut -c-100 "$TMP/$1" | tail)"
	expect_eq "$2" "$(awk -v size="$3" '
		sub(/^(server )?ping data: /, "") && length == size - 1 &&
			$0 ~ "^(kfi|rdma)-ping-" n + 0 ": " { n++ }
		END { print n + 0 }' "$TMP/$1")"
}

# ping_from_kfi ADDR PORT COUNT SIZE
ping_from_kfi() {
	mark_log
	load_ping connect="$(endpoint "$1" "$2")" count="$3" size="$4" || fail "$(ping_log)"
	rmmod kfi_ping
	expect_match ": $3 pings of $4 bytes verified on $DEV\$" "$(ping_log)"
}

# ping_from_rping ADDR PORT COUNT SIZE
ping_from_rping() {
	start_rping client -c -a "$1" -p "$2" -C "$3" -S "$4"
	await_rping client "$3" "$4"
}

# start_kfi_server ADDR PORT [PARAMETER...]
start_kfi_server() {
	mark_log
	load_ping listen="$(endpoint "$1" "$2")" "${@:3}" || fail "$(ping_log)"
	defer rmmod kfi_ping
}
