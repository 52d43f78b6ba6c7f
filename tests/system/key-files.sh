# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Key files, and the keys that the kernel makes of them.

# shellcheck source=tests/system/lib/keys.sh
. tests/system/lib/keys.sh

# add_text TEXT: as printf's %b reads it.
add_text() {
	(umask 077 && printf %b "$1" >"$TMP/typed")
	kfi key add "$TMP/typed"
}

test_generated_keys_are_private_and_differ() {
	local name

	name=$(umask 0 && kfi key generate "$TMP/Host 1.key")
	expect_match '^host1-[0-9a-f]{8}$' "$name"
	expect_eq 600 "$(stat -c %a "$TMP/Host 1.key")"
	expect_match "^kfi-key-v1 $name [0-9a-f]{64}\$" "$(<"$TMP/Host 1.key")"
	expect_failure 'exists already' kfi key generate "$TMP/Host 1.key"
	expect_match '^\{"key":"key-[0-9a-f]{8}"\}$' "$(kfi -j key generate "$TMP/.key")"
	expect_eq 2 "$(cut -d ' ' -f 3 "$TMP"/*.key "$TMP/.key" | sort -u | wc -l)"
	expect_failure 'cannot create' kfi key generate "$TMP/absent/key"
	[[ ! -e /sys/module/kfi ]]
}

test_keys_are_added_listed_and_removed() {
	write_key alice
	write_key bob
	expect_eq alice "$(kfi key add "$TMP/alice")"
	expect_eq bob "$(kfi key add <(cat "$TMP/bob"))"
	expect_failure 'loaded already' kfi key add "$TMP/bob"
	expect_eq $'alice machine\nbob machine' "$(kfi key list | tail -n +2 | tr -s ' ' | sort)"
	kfi key remove ' ALICE '
	keyctl add kfi Carol "${SECRET:0:32}" "$(</sys/module/kfi/parameters/keyring)"
	kfi key remove carol
	expect_eq bob "$(kfi key remove "$TMP/bob")"
	expect_eq 'No key is loaded.' "$(kfi key list)"
	expect_failure "has no key 'bob'" kfi key remove bob
	expect_failure 'only root' setpriv --reuid 65534 kfi key list
}

test_secret_cannot_be_read_back() {
	write_key alice $SECRET
	kfi key add "$TMP/alice"
	defer kfi key remove alice
	expect_match ' kfi +alice' "$(</proc/keys)"
	# Not even by a process that possesses it, and has given itself every permission.
	expect_failure 'Operation not supported' keyctl session - sh -ec \
		"keyctl add kfi mine ${SECRET:0:32} @s
		keyctl setperm %kfi:mine 0x3f3f3f3f
		keyctl read %kfi:mine"
	expect_eq 0 "$({ dmesg && cat /proc/keys && kfi -j key list; } | grep -ci "${SECRET:8:16}")"
	expect_failure 'Invalid argument' keyctl add kfi short secret @s
	expect_failure 'Invalid argument' keyctl add kfi $'two\nlines' "${SECRET:0:32}" @s
}

# Format 1, as it was first written and as editors and people change it.
test_files_as_they_are_saved_give_the_same_key() {
	local text

	use_device tcp
	make_loop 1
	write_key host-1 $SECRET
	export_disk disk --key "$TMP/host-1"
	for text in "kfi-key-v1 host-1 $SECRET\n" "\xef\xbb\xbfkfi-key-v1 host-1 $SECRET\r\n" \
		"# for the disk\n\n  KFI-KEY-V1\tHost-1  ${SECRET^^}  # since May" \
		"kfi-key-v1 host-1\r$SECRET\r\r"; do
		expect_eq host-1 "$(add_text "$text")"
		attach_disk disk "$ADDR" --key "$TMP/typed" --queues 1
		kfi blk detach "$DISK"
		kfi key remove host-1
	done
}

test_bad_files_are_refused_without_being_quoted() {
	local text cause output

	while IFS='|' read -r text cause; do
		output=$(add_text "$text" 2>&1) && fail "'$text' was taken"
		expect_match "$cause" "$output"
		[[ $output != *"${SECRET:8:16}"* ]] || fail "the secret is in: $output"
	done <<-EOF
		|is not a key file
		$SECRET|is not a key file
		kfi-key-v2 a $SECRET|upgrade kfi
		kfi-key-v1 $SECRET|must hold one key
		kfi-key-v1 a $SECRET\\nkfi-key-v1 b $SECRET|must hold one key
		kfi-key-v1 a ${SECRET:1}|damaged
		kfi-key-v1 a ${SECRET}0|damaged
		kfi-key-v1 a ${SECRET:1}g|damaged
		kfi-key-v1 $SECRET a|name is 1 to 63
		kfi-key-v1 =a $SECRET|name is 1 to 63
		\\xff\\xfek\\0f\\0i\\0|UTF-8
	EOF
	head -c 1M /dev/zero >"$TMP/typed"
	expect_failure 'over 4096 bytes' kfi key add "$TMP/typed"
	expect_failure 'Is a directory' kfi key add "$TMP"
	chmod 640 "$TMP/typed"
	expect_failure 'open to other users \(mode 0640\)' kfi key add "$TMP/typed"
	expect_eq 'No key is loaded.' "$(kfi key list)"
}
