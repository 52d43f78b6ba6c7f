# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kfi_tcp's parameters and counters, and kfi_ping as a server for plain sockets.

# shellcheck source=tests/system/lib/rping.sh
. tests/system/lib/rping.sh

PORT=7174

# load_tcp PARAMETER...: for this case only, and so with its counters at 0.
load_tcp() {
	unload-modules
	modprobe kfi_tcp "$@"
	defer unload-modules
}

# inside NAMESPACE COMMAND...: unlike "ip netns exec", this keeps configfs mounted.
inside() {
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# counter DEVICE NAME
counter() {
	kfi -j stat devices | jq --arg device "$1" --arg name "$2" '
		.devices[] | select(.provider == "tcp" and .device == $device) |
		.hw_counters[] | select(.name == $name) | .value'
}

# counted VALUE DEVICE NAME
counted() {
	[[ $(counter "$2" "$3") == "$1" ]]
}

# dial ADDR: opens a socket to the server, and leaves its descriptor in $socket.
dial() {
	exec {socket}<>"/dev/tcp/$1/$PORT"
}

# The bytes of Documentation/tcp.rst, so that a change to the format shows here.
greet() {
	{
		printf 'KFIT\x01\x00\x01\x01\x00\x00\x00\x00\x02\x03\x00\x00'
		head -c 256 /dev/zero
	} >&"$socket"
	expect_eq "4b464954020001010000000003020000$(printf '%0512d' 0)" "$(receive 272)"
}

# receive LENGTH: prints that many bytes from $socket, in hexadecimal.
receive() {
	timeout "$PATIENCE" head -c "$1" <&"$socket" | od -An -v -tx1 | tr -d ' \n'
}

# is_closed DESCRIPTOR: for a socket on which no bytes are due.
is_closed() {
	read -r -t 0 -u "$1"
}
