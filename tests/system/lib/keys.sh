# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Key files, tlshd, and what is done to disks and datagrams that have keys.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/datagrams.sh
. tests/system/lib/datagrams.sh

# The key of the manual's test vector.
SECRET=000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f

# write_key NAME [SECRET]: makes the file $TMP/NAME, by default with a secret made of NAME.
write_key() {
	local digest

	digest=$(sha256sum <<<"$1")
	(umask 077 && echo "kfi-key-v1 $1 ${2:-${digest%% *}}" >"$TMP/$1")
}

# As attach_disk, for an attempt that is to fail.
try_attach() {
	kfi blk attach "$@" --provider "$PROVIDER"
}

# prove PERL_CODE: as a peer outside the kernel.
prove() {
	perl tests/system/lib/prover.pl "$ADDR" $SECRET "$1" | xargs
}

start_tlshd() {
	modprobe -a nvme-keyring tls
	# The first use runs modprobe four times, which on a slow guest can outlast a connect.
	perl tests/system/lib/load-cipher.pl
	tlshd 2>>"$TMP/tlshd.log" &
	tlshd=$!
	defer stop_tlshd
	# It has subscribed to requests once it waits for one.
	wait_for "$PATIENCE" has "/proc/$tlshd/wchan" wait_for_more_packets
}

stop_tlshd() {
	kill -CONT "$tlshd" 2>/dev/null || return 0
	kill "$tlshd"
	wait "$tlshd" 2>/dev/null || true
}

authentication_errors() {
	kfi -j stat devices | jq '[.devices[].errors.authentication // 0] | add'
}

# peers_of exports|attachments: prints "KEY ENCRYPTED" for each peer.
peers_of() {
	kfi -j blk list | jq -r ".$1[].peers[] | \"\\(.key) \\(.encrypted)\""
}

# rotate_and_reconnect ENCRYPTED OPTION...: under verified I/O.
rotate_and_reconnect() {
	write_key old
	write_key new
	make_loop 4
	export_disk disk --key "$TMP/old" "${@:2}"
	attach_disk disk "$ADDR" --key "$TMP/old" "${@:2}"
	start_load "$DISK"

	kfi key add "$TMP/new" --export disk
	kfi key add "$TMP/new" --disk "$DISK"
	kfi key remove old --export disk
	await_progress
	expect_eq 1 "$(path_field 0 3)"
	expect_eq "old $1" "$(peers_of exports)"
	expect_failure "does not accept key 'old'" try_attach disk "$ADDR" --key "$TMP/old" "${@:2}"
	expect_eq 'new new' "$(kfi -j key list | jq -r '[.keys[].key] | join(" ")')"

	kfi blk unexport disk
	reexport_disk disk --key "$TMP/new" "${@:2}"
	wait_for "$PATIENCE" has_connected 2
	stop_load
	expect_eq "new $1" "$(peers_of exports)"
	expect_eq "new $1" "$(peers_of attachments)"
}

# set_rdm NAME VALUE
set_rdm() {
	echo "$2" >"/sys/module/kfi_rdm/parameters/$1"
}

# Two endpoints on tcp that send to each other, with a key named "cluster" at hand.
start_two_flows() {
	write_key cluster
	kfi key add "$TMP/cluster"
	defer kfi key remove cluster
	modprobe -a kfi_rdm rdm_traffic
	defer rmmod rdm_traffic kfi_rdm
	echo 'tcp;rdm 192.0.2.1 198.51.100.1' >"$FLOWS"
	echo 'tcp;rdm 198.51.100.1 192.0.2.1' >"$FLOWS"
}

# channels_are "KEY ENCRYPTED": there are open channels, and all are so.
channels_are() {
	[[ $(kfi -j stat connections | jq -r '[.connections[] |
		select(.credits and .state == "connected") | "\(.key) \(.encrypted)"] |
		unique | join(",")') == "$1" ]]
}
