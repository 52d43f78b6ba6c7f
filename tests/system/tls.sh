# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# options: --tlshd
#
# TLS on tcp, with Debian 13's tlshd.

# shellcheck source=tests/system/lib/keys.sh
. tests/system/lib/keys.sh
# shellcheck source=tests/system/lib/tcp.sh
. tests/system/lib/tcp.sh

MARK='kfi wrote this'

use_device tcp

write_key_and_export() {
	write_key alice
	make_loop 4
	export_disk disk --key "$TMP/alice" "$@"
}

# capture COMMAND...: leaves in $TMP/packets all that the interfaces carry meanwhile.
capture() {
	# shellcheck disable=SC2016
	perl -MSocket -e '
		my ($AF_PACKET, $ETH_P_ALL, $SO_RCVBUFFORCE) = (17, 0x0300, 33);
		socket S, $AF_PACKET, SOCK_RAW, $ETH_P_ALL or die $!;
		setsockopt S, SOL_SOCKET, $SO_RCVBUFFORCE, 1 << 28 or die $!;
		system(@ARGV) == 0 or die "the command failed";
		print while defined recv S, $_, 1 << 18, MSG_DONTWAIT;
	' "$@" >"$TMP/packets"
}

# Inside commands and by RDMA, each way.
write_and_read_marks() {
	yes "$MARK" | head -c 256k >"$TMP/data" || true
	capture bash -ec "for size in 4k 256k; do
		dd if=$TMP/data of=$DISK bs=\$size oflag=direct status=none
		dd if=$DISK bs=\$size count=256K iflag=direct,count_bytes status=none |
			cmp $TMP/data
	done"
	(($(stat -c %s "$TMP/packets") > 4 * 256 * 1024))
}

test_capture_holds_none_of_the_written_bytes() {
	start_tlshd
	write_key_and_export
	attach_disk disk "$ADDR" --key "$TMP/alice"
	write_and_read_marks
	grep -aq "$MARK" "$TMP/packets"
	kfi blk detach "$DISK"

	attach_disk disk "$ADDR" --key "$TMP/alice" --tls
	write_and_read_marks
	expect_eq 0 "$(grep -ac -e "${MARK:0:7}" -e "${MARK:7}" "$TMP/packets")"
	channels_are 'alice true'
	expect_match ' alice,tls$' "$(kfi stat connections | grep -m 1 connected)"
	expect_match "disk +$ADDR +alice +TLS" "$(kfi blk list)"
}

test_tlshd_gets_only_the_derived_key() {
	local result lent derived

	start_tlshd
	write_key alice $SECRET
	make_loop 1
	ALLOW=0.0.0.0/0 export_disk disk --key "$TMP/alice" --tls
	read -r result lent derived <<<"$(prove print_tls_keys)"
	expect_eq "accepted $derived" "$result $lent"
}

lent_keys() {
	grep -c ' kfi1-' /proc/keys || true
}

has_lent_keys() {
	(($(lent_keys) == $1))
}

test_refusals_name_their_cause() {
	write_key_and_export --tls
	expect_failure 'wants encryption; add --tls' try_attach disk "$ADDR" --key "$TMP/alice"
	expect_failure 'the listener has no TLS; is tlshd running there' \
		try_attach disk "$ADDR" --key "$TMP/alice" --tls
	expect_match 'tlshd is not running' "$(dmesg | tail)"
	wait_for "$PATIENCE" has_lent_keys 0
}

# The daemon serves its own network namespace only.
test_host_without_tlshd_says_so() {
	start_tlshd
	make_namespace
	write_key alice
	make_loop 1
	LISTEN=$NEAR ALLOW=$FAR export_disk disk --key "$TMP/alice" --tls
	expect_failure 'tlshd is not running; install ktls-utils' \
		inside far kfi blk attach disk "$NEAR" --provider tcp --key "$TMP/alice" --tls
}

test_stuck_tlshd_times_out_and_keeps_nothing() {
	start_tlshd
	write_key_and_export --tls
	kill -STOP "$tlshd"
	expect_failure 'Timed out|handshake failed' try_attach disk "$ADDR" --key "$TMP/alice" --tls
	wait_for "$PATIENCE" has_lent_keys 0

	kill -CONT "$tlshd"
	attach_disk disk "$ADDR" --key "$TMP/alice" --tls
	wait_for "$PATIENCE" has_lent_keys 0
	# Established connections do not need it.
	stop_tlshd
	round_trip 65536
}

test_keys_rotate_under_load() {
	start_tlshd
	rotate_and_reconnect true --tls
}

test_datagrams_are_encrypted_by_a_parameter() {
	start_tlshd
	start_two_flows
	set_rdm key cluster
	await_datagrams
	set_rdm tls 1
	wait_for "$PATIENCE" channels_are 'cluster true'
	await_datagrams
}
