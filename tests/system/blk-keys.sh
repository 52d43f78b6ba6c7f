# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1 stock-6.12
#
# Disks and datagrams with pre-shared keys.

# shellcheck source=tests/system/lib/keys.sh
. tests/system/lib/keys.sh

# export_keyed NAME KEY...: with no allow list.
export_keyed() {
	local key options=()

	for key in "${@:2}"; do
		write_key "$key"
		options+=(--key "$TMP/$key")
	done
	defer remove_dirs exports
	kfi blk export "$1" "$BACKING" --listen "$ADDR" --provider "$PROVIDER" --read-only \
		"${options[@]}"
}

device_test_keys_rotate_under_load() {
	rotate_and_reconnect false
}

device_test_key_stands_in_for_allow_and_port() {
	make_loop 1
	export_keyed disk alice bob
	attach_disk disk "$ADDR" --key "$TMP/bob"
	expect_eq . "$(first_letter)"
	expect_eq '[]' "$(kfi -j stat connections | jq -c '[.connections[].local // empty |
		sub(".*:"; "") | tonumber | select(. < 1024)]')"

	channels_are 'bob false'
	expect_match ' bob$' "$(kfi stat connections | grep -m 1 connected)"
	expect_match 'key="bob",encrypted="false"' "$(kfi stat connections --prometheus)"
	expect_match "ro,key .*disk +$ADDR +bob +no.$DISK +$ADDR +bob +no" "$(kfi blk list)"
}

test_refusals_name_their_cause() {
	local before

	use_device tcp
	make_loop 1
	export_keyed disk alice
	write_key mallory
	before=$(authentication_errors)
	expect_failure "wants a key to attach 'disk'; add --key FILE" try_attach disk "$ADDR"
	expect_failure "does not accept key 'mallory' for export 'disk'" \
		try_attach disk "$ADDR" --key "$TMP/mallory"
	expect_eq $((before + 4)) "$(authentication_errors)"
	expect_match "no authenticated connection with $ADDR: the key is wrong" "$(dmesg | tail)"

	expect_failure 'cannot open key file .*: No such file' try_attach disk "$ADDR" --key absent
	chmod 644 "$TMP/alice"
	expect_failure 'open to other users' try_attach disk "$ADDR" --key "$TMP/alice"
	expect_failure '--tls needs --key' try_attach disk "$ADDR" --tls
	expect_failure 'takes one --key' try_attach disk "$ADDR" --key "$TMP/mallory" \
		--key "$TMP/mallory"
	expect_eq '' "$(ls "$BLK/attachments")"
}

test_each_export_of_a_port_has_its_own_keys() {
	local name

	use_device tcp
	make_loop 1
	export_keyed one alice
	export_keyed two bob
	# Without a key that serves here, names that exist look like those that do not.
	write_key mallory
	for name in one absent; do
		expect_failure 'wants a key' try_attach $name "$ADDR"
		expect_failure 'does not accept' try_attach $name "$ADDR" --key "$TMP/mallory"
	done
	expect_failure "does not accept key 'alice'" try_attach two "$ADDR" --key "$TMP/alice"
	expect_failure "has no export 'absent'" try_attach absent "$ADDR" --key "$TMP/alice"

	export_disk open --read-only
	expect_failure "does not accept key 'alice'" try_attach open "$ADDR" --key "$TMP/alice"
	expect_failure 'wants a key' try_attach one "$ADDR"
	expect_failure 'export it again with --key' kfi key add "$TMP/alice" --export open
	attach_disk open "$ADDR"
	expect_failure 'no key to replace' kfi key add "$TMP/alice" --disk "$DISK"
	attach_disk one "$ADDR" --key "$TMP/alice"
	attach_disk two "$ADDR" --key "$TMP/bob"

	ALLOW=198.51.100.0/24 export_disk far --read-only --key "$TMP/alice"
	expect_failure 'does not allow this machine' try_attach far "$ADDR" --key "$TMP/alice"
}

test_export_without_its_last_key_admits_nobody() {
	use_device tcp
	make_loop 1
	export_keyed disk alice
	kfi key remove "$TMP/alice" --export disk
	expect_failure 'wants a key' try_attach disk "$ADDR"
	expect_failure 'does not accept' try_attach disk "$ADDR" --key "$TMP/alice"
}

test_disk_does_not_fall_back() {
	use_device tcp
	make_loop 1
	export_keyed disk alice
	attach_disk disk "$ADDR" --key "$TMP/alice"
	kfi blk unexport disk
	reexport_disk disk --read-only
	wait_for "$PATIENCE" has "$ATTACHMENT/paths" "down .*does not accept key 'alice'"
	expect_failure 'Device or resource busy' tee "$ATTACHMENT/key" <<<''
	expect_failure 'needs its key' kfi key remove alice --disk "$DISK"
}

test_tls_is_refused_where_there_is_none() {
	use_device rxe0
	make_loop 1
	write_key alice
	expect_failure 'TLS needs the tcp provider' export_disk disk --key "$TMP/alice" --tls
	expect_failure 'TLS needs the tcp provider' try_attach disk "$ADDR" --key "$TMP/alice" --tls
	[[ $(uname -r) == 6.1.* ]] || return 0
	use_device tcp
	expect_failure CONFIG_NVME_TCP_TLS export_disk disk --key "$TMP/alice" --tls
	expect_failure CONFIG_NVME_TCP_TLS try_attach disk "$ADDR" --key "$TMP/alice" --tls
}

test_datagrams_follow_their_parameters() {
	start_two_flows
	await_datagrams
	channels_are 'null false'

	set_rdm key ' Cluster '
	wait_for "$PATIENCE" channels_are 'cluster false'
	await_datagrams

	set_rdm allow 192.0.2.0/24
	wait_for "$PATIENCE" channels_are ''
	set_rdm allow '192.0.2.1, 198.51.100.0/24'
	await_datagrams

	expect_failure 'Invalid argument' set_rdm allow 192.0.2.0/33
	expect_failure 'Invalid argument' set_rdm key 'no name'
	expect_eq 'Cluster 192.0.2.1,198.51.100.0/24' \
		"$(cat /sys/module/kfi_rdm/parameters/{key,allow} | xargs)"
}
