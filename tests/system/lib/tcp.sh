# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kfi_tcp's parameters and counters, and kfi_ping as a server for plain sockets.

# shellcheck source=tests/system/lib/rping.sh
. tests/system/lib/rping.sh

PORT=7174
NEAR=203.0.113.1
FAR=203.0.113.2

# load_tcp NAME=VALUE...: the parameters hold for this case only.
load_tcp() {
	local setting file

	[[ -e /sys/module/kfi_tcp ]] || modprobe kfi_tcp
	for setting; do
		file=/sys/module/kfi_tcp/parameters/${setting%=*}
		defer write_file "$file" "$(<"$file")"
		write_file "$file" "${setting#*=}"
	done
}

write_file() {
	echo "$2" >"$1"
}

# inside NAMESPACE COMMAND...: unlike "ip netns exec", this keeps configfs mounted.
inside() {
	nsenter "--net=/run/netns/$1" "${@:2}"
}

# A namespace "far", joined to this one by the interfaces "there" and "here".
make_namespace() {
	ip netns add far
	defer ip netns delete far
	ip link add here type veth peer name there netns far
	defer remove_link
	ip address add "$NEAR/24" dev here
	ip link set here up
	inside far ip -batch - <<-END
		address add $FAR/24 dev there
		link set there up
		link set lo up
	END
}

remove_link() {
	[[ ! -e /sys/class/net/here ]] || ip link delete here
}

# Prints the loopback interface's counters, as "NAME=VALUE ...".
counters() {
	kfi -j stat devices | jq -j '
		.devices[] | select(.provider == "tcp" and .device == "lo") |
		.hw_counters[] | "\(.name)=\(.value) "'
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
