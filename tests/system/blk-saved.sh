# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# kfi blk save, restore and clear, and commands that meet others or are interrupted.

# shellcheck source=tests/system/lib/keys.sh
. tests/system/lib/keys.sh

use_device tcp

prepare() {
	defer remove_dirs exports
	defer remove_dirs attachments
	FILE=$TMP/blk.json
}

# make_volume NAME: a device with a UUID.
make_volume() {
	modprobe dm-mod
	dmsetup create "$1" --noudevsync --uuid "uuid-$1" --table "0 2048 linear $LOOP ${2:-0}"
	BACKING=$(mapped_device "$1")
}

test_every_setting_comes_back_and_restoring_again_changes_nothing() {
	write_key alice
	write_key bob
	make_loop 1
	prepare
	kfi blk export disk "$BACKING" --listen "$ADDR,localhost:7421" --allow "$NET,localhost" \
		--provider tcp --key "$TMP/alice" --serial 'my "disk"' --isolate --insecure \
		--max-connections 99 --max-memory 1G --window 8 --keepalive-ms 1min --tos 32
	kfi key add --export disk "$TMP/bob"
	kfi blk evict disk 203.0.113.9
	kfi blk attach disk "$ADDR@$ADDR" --provider tcp --key "$TMP/bob" --read-only --queues 1 \
		--forwarded --give-up 1.5h --near node0 --poll-queues 1 --depth 8 --window 4 \
		--inline-size 4k --keepalive-ms '30 S' --tos 40
	kfi blk attach disk "$ADDR" --provider tcp --key "$TMP/alice" --queues 1
	kfi blk save "$FILE"
	expect_eq '1024 60000 5400 4096 30000' "$(jq -r '(.exports[0] | .max_memory, .keepalive_ms),
		(.attachments[0] | .give_up, .inline_size, .keepalive_ms)' "$FILE" | xargs)"

	kfi blk clear
	expect_eq 'Nothing is exported or attached.' "$(kfi blk list)"
	expect_eq '' "$(kfi blk restore "$FILE" 2>&1)"
	expect_eq '' "$(kfi blk restore "$FILE" 2>&1)"
	expect_eq 'live 1 live 1' "$(listed '.attachments[] | .state, .paths[].connects' | xargs)"
	kfi blk save "$FILE"
	diff <(jq '.exports[].keys |= sort' "$FILE.old") <(jq '.exports[].keys |= sort' "$FILE")

	rm "$TMP/alice"
	cp "$FILE" "$TMP/before"
	expect_failure "nothing was saved: the file of key 'alice'" kfi blk save "$FILE"
	cmp "$TMP/before" "$FILE"
}

# Every later version must restore this one.
test_file_of_version_1_is_restored() {
	local LOOP

	write_key alice
	make_loop 1
	LOOP=$BACKING
	make_volume data
	defer dmsetup remove --noudevsync data
	prepare
	sed "s|/etc/kfi|$TMP|" tests/system/lib/blk-v1.json >"$FILE"
	kfi blk restore "$FILE"
	kfi blk save "$TMP/again"
	jq -e --slurpfile old "$FILE" 'contains($old[0] | del(.exports[].device))' "$TMP/again"
	DISK=/dev/kfiblk0 round_trip 4096
}

# As a Windows editor would keep it.
write_by_hand() {
	printf '\xef\xbb\xbf'
	sed 's/$/\r/' <<-END
		{ "Version": 1,
		  // A comment.
		  "exports": [
		    { "name": "typo", "device": "$BACKING", "listen": "$ADDR", "read-onyl": true },
		    7,
		    { "name": "open", "device": "$BACKING", "listen": "$ADDR", "keys": [] },
		    { "name": "absent", "device": "/dev/none", "listen": "$ADDR" },
		    { "Name": " disk ", "DEVICE": "$BACKING", "Provider": "TCP", "Read-Only": "yes",
		      "listen": "$1", "allow": ["$NET"], "max_memory": "1G", },
		  ],
		  "attachments": [
		    { "name": "disk", "provider": "tcp", "addresses": "$1", "depth": 0 },
		    { "name": "disk", "provider": "tcp", "addresses": "$1", "give_up": "$2" }
		  ] }
	END
}

test_edited_file_is_restored_past_its_bad_entries() {
	local said

	make_loop 1
	prepare
	write_by_hand "$ADDR" 30s >"$FILE"
	said=$(kfi blk restore "$FILE" 2>&1) && fail "it reported no failure"
	expect_match "^kfi: $FILE, export 1 .'typo'.: there is no setting 'read_onyl'
.*export 2 .*not a JSON object
.*export 3 .'open'.*has no key
.*export 4 .'absent'.*does not exist
.*attachment 1 .'disk'.: depth must be a number from 1 to 1024, not '0'\$" "$said"
	expect_eq 'disk true disk live 30' "$(listed '(.exports[] | .name, .read_only),
		(.attachments[] | .name, .state, .give_up)' | xargs)"

	kfi blk evict disk 203.0.113.9
	write_by_hand "$ADDR, $ADDR:7421" 2m | sed 's/"depth"/"deep"/' |
		iconv -f UTF-8 -t UTF-16LE >"$FILE"
	expect_failure 'attachment 1' kfi blk restore "$FILE"
	expect_eq '203.0.113.9 120 up up' "$(listed '.exports[].evicted[],
		(.attachments[] | .give_up, .paths[].state)' | xargs)"
}

test_restore_opens_a_running_export_no_wider_than_the_file() {
	write_key alice
	write_key bob
	make_loop 1
	prepare
	ALLOW=$ADDR,$ADDR/32,$NET6 reexport_disk disk --key "$TMP/alice" --key "$TMP/bob"
	kfi blk save "$TMP/saved"
	jq '.exports[0] += {allow: "0.0.0.0/0", read_only: true}' "$TMP/saved" >"$FILE"
	expect_failure 'read_only cannot change' kfi blk restore "$FILE"
	jq '.exports[0] += {allow: "0.0.0.0/0", keys: null}' "$TMP/saved" >"$FILE"
	expect_failure 'keys is null' kfi blk restore "$FILE"
	jq --arg key "$TMP/bob" '.exports[0].keys = [$key]' "$TMP/saved" >"$FILE"
	kfi blk restore "$FILE"
	expect_eq bob "$(kfi -j key list | jq -r '.keys[].key')"
	kfi blk set --export disk --remove-allow "$ADDR"
	expect_eq "$NET6" "$(<$BLK/exports/disk/allow)"
}

test_file_that_cannot_be_taken_changes_nothing() {
	local row

	prepare
	for row in '|is empty' '{|line 2: not JSON' '[]|one JSON object' '{}|has no "version"' \
		'{"version": 2}|has version 2' '{"version": 1} {}|more after the closing' \
		'{"version": 1, "export": []}|is not version, exports or' \
		'{"version": 1, "exports": {}}|exports must be a list'; do
		echo "${row%|*}" >"$FILE"
		expect_failure "${row#*|}" kfi blk restore "$FILE"
	done
	expect_failure 'larger than 16 MiB' kfi blk restore /dev/zero
	expect_failure 'cannot open' kfi blk restore "$TMP/none"
	expect_failure 'not a regular file' kfi blk save /dev/null
	mkdir "$TMP/full"
	mount -t tmpfs -o size=4k none "$TMP/full"
	defer umount "$TMP/full"
	echo old >"$TMP/full/file"
	expect_failure 'No space left' kfi blk save "$TMP/full/file"
	expect_eq 'file old' "$(ls "$TMP/full") $(<"$TMP/full/file")"
}

test_restore_waits_for_its_medium_and_takes_no_other() {
	local LOOP restorer saved

	make_loop 2
	LOOP=$BACKING
	defer dmsetup remove_all --noudevsync
	prepare
	make_volume data
	saved=$BACKING
	reexport_disk disk
	attach_disk disk "$ADDR"
	put_letter D
	kfi blk save "$FILE"
	kfi blk clear
	dmsetup remove --noudevsync data
	make_volume other 2048
	expect_eq "$saved" "$BACKING"

	expect_failure "any other device is medium 'uuid-data'" kfi blk restore "$FILE"
	expect_eq connecting "$(listed '.[][].state')"
	kfi blk restore --wait "$FILE" 2>"$TMP/said" &
	restorer=$!
	wait_for "$PATIENCE" has "$TMP/said" medium
	make_volume data
	wait $restorer
	expect_eq 1 "$(grep -c medium "$TMP/said")"
	wait_for "$PATIENCE" has_connected 1
	expect_eq D "$(first_letter)"
}

is_connecting() {
	[[ $(kfi stat connections) == *connecting* ]]
}

test_interrupted_attach_leaves_nothing() {
	local attacher

	make_loop 1
	export_disk disk
	env --default-signal=INT kfi blk attach disk "$ADDR" "${ADDR}77" --provider tcp \
		2>"$TMP/said" &
	attacher=$!
	wait_for "$PATIENCE" is_connecting
	kill -INT $attacher
	! wait $attacher || fail "it attached"
	expect_match '^kfi: interrupted' "$(<"$TMP/said")"
	expect_eq '' "$(compgen -G "$BLK/attachments/*")"
}

test_stuck_export_holds_up_no_other() {
	local unexporter

	make_loop 1
	make_mapped stuck "0 2048 linear $BACKING 0"
	export_disk stuck
	dmsetup suspend --noudevsync --nolockfs stuck
	defer dmsetup resume --noudevsync stuck
	kfi blk unexport stuck &
	unexporter=$!
	wait_for "$PATIENCE" has $BLK/exports/stuck/state stopping
	make_loop 1
	reexport_disk disk
	attach_disk disk "$ADDR"
	expect_eq 'live stopping live' "$(listed '.[][].state' | xargs)"
	kfi blk detach disk
	kfi blk unexport disk
	dmsetup resume --noudevsync stuck
	wait $unexporter
}

test_listing_shows_whole_disks() {
	local changer

	make_loop 1
	export_disk disk
	for _ in {1..8}; do
		kfi blk detach "$(kfi blk attach disk "$ADDR" --provider tcp --queues 1)"
	done &
	changer=$!
	while kill -0 $changer 2>/dev/null; do
		kfi -j blk list
	done >"$TMP/all"
	wait $changer
	expect_eq '' "$(jq -c '.attachments[] | select(.disk != "/dev/kfiblk0" or
		.name != "disk" or .size != 1048576 or .state == null)' "$TMP/all")"
}
