# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Bad input to kfi blk gets one line that names the cause, soon, and leaves nothing.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh

# refused REGEX ARGUMENT...
refused() {
	local before=("$BLK"/*/* /dev/kfiblk*) after

	within 10 expect_failure "^kfi: [^"$'\n'"]*($1)[^"$'\n'"]*\$" kfi blk "${@:2}"
	after=("$BLK"/*/* /dev/kfiblk*)
	expect_eq "${before[*]}" "${after[*]}"
}

# refused_export REGEX NAME DEVICE [OPTION...]
refused_export() {
	refused "$1" export "${@:2}" --listen "${LISTEN-$ADDR}" --allow "${ALLOW-$NET}" \
		--provider "$PROVIDER"
}

refused_attach() {
	refused "$1" attach "${@:2}" --provider "$PROVIDER"
}

holds_nothing() {
	local counters

	counters=$(kfi -j stat)
	[[ $counters == *mr_count* && ! $counters =~ \"(domains|connections|mr_count)\":\ *[1-9] ]]
}

test_bad_exports() {
	local subnet

	use_device rxe0
	make_loop 1
	refused 'needs a name and a device' export disk
	refused 'needs --listen ADDR, and --allow' export disk "$BACKING" --listen "$ADDR"
	refused_export 'frobnicate' disk "$BACKING" --frobnicate
	refused_export 'a name is 1 to 63' ../disk "$BACKING"
	refused_export 'a name is 1 to 63' $'a\nb' "$BACKING"
	refused_export 'a name is 1 to 63' "$(printf %064d 0)" "$BACKING"
	refused_export "'/dev/none' does not exist" disk /dev/none
	refused_export 'is not a block device' disk "$IMAGE"
	refused_export 'is empty' disk "$(losetup --find)"
	refused_export 'window must be a number from 1 to 256' disk "$BACKING" --window 257
	refused_export 'serial is longer than 255' disk "$BACKING" --serial "$(printf %0256d 0)"
	ALLOW=192.0.2.0/33 refused_export "'192.0.2.0/33' is not a subnet" disk "$BACKING"
	for subnet in 192.0.2.0:80/24 ::ffff:0:0/96 fe80::%nosuch/64 fe80::%/64 2001:db8::/3%2; do
		ALLOW=$subnet refused_export "'$subnet' is not a subnet" disk "$BACKING"
	done
	ALLOW='' refused_export 'no subnet is allowed' disk "$BACKING"
	LISTEN=192.0.2 refused_export "'192.0.2' is not an address" disk "$BACKING"
	LISTEN=$ADDR:65536 refused_export 'is not an address' disk "$BACKING"
	LISTEN=$ADDR,$ADDR:7420 refused_export 'is given twice' disk "$BACKING"
	LISTEN=127.0.0.1 refused_export 'no usable kverbs device has' disk "$BACKING"
	PROVIDER=none refused_export "there is no provider 'none'" disk "$BACKING"
	refused "there is no export 'disk'" unexport disk
	holds_nothing

	export_disk disk
	refused_export "export 'disk' exists already" disk "$BACKING"
	refused_export 'is busy' other "$BACKING"
	make_loop 1 --read-only
	refused_export 'export it with --read-only' other "$BACKING"
}

test_bad_attachments() {
	use_device rxe0
	refused 'needs a name and an address' attach disk
	refused_attach 'a name is 1 to 63' 'a b' "$ADDR"
	refused_attach "'host' is not an address" disk host
	refused_attach 'more than 8 addresses' disk "$ADDR":{1..9}
	refused_attach 'give_up must be a number' disk "$ADDR" --give-up -1
	refused_attach 'depth must be a number from 1 to 1024' disk "$ADDR" --depth 0
	refused_attach "give_up takes whole seconds, not '500ms'" disk "$ADDR" --give-up 500ms
	refused_attach "give_up must be a number .* not '4k'" disk "$ADDR" --give-up 4k
	refused_attach "'$ADDR6' is no source for $ADDR" disk "$ADDR6@$ADDR"
	refused_attach 'inline_size must be auto or' disk "$ADDR" --inline-size 16385
	refused_attach "'node9' is not a PCI address or NUMA node" disk "$ADDR" --near node9
	refused "'/dev/null' is not an attached disk" detach /dev/null
	holds_nothing
}

device_test_bad_addresses() {
	make_loop 1
	LISTEN=$ADDR,203.0.113.9 refused_export 'has the address 203.0.113.9' disk "$BACKING"
	refused_attach 'has a route to 203.0.113.9' disk 203.0.113.9
	refused_attach "$ADDR:7420 refused the connection" disk "$ADDR"
	refused_attach "cannot connect to ${ADDR}77:7420" disk "${ADDR}77"
	holds_nothing
}

device_test_refusals() {
	make_loop 1
	export_disk disk --read-only
	ALLOW=${ADDR%.*}.128/25,$NET6 export_disk private --read-only
	ALLOW=$NET6 LISTEN=$ADDR:7421 export_disk apart --read-only
	export_disk narrow --read-only --max-connections 1
	LISTEN=$ADDR,$ADDR:7423 export_disk small --read-only --max-memory 1
	refused_attach "has no export 'other'" other "$ADDR"
	refused_attach 'does not allow this machine' private "$ADDR"
	# A stranger does not learn which names exist.
	refused_attach 'does not allow this machine' other "$ADDR:7421"
	refused_attach 'reached its --max-connections' narrow "$ADDR"
	refused_attach 'reached its --max-memory' small "$ADDR" "$ADDR:7423" --poll-queues 2
	refused_attach "$ADDR:7422 refused" disk "$ADDR" "$ADDR:7422"
	LISTEN=0.0.0.0 refused_export 'cannot listen at 0.0.0.0:7420: .*in use' any "$BACKING" \
		--read-only
	wait_for 10 holds_nothing
	attach_disk narrow "$ADDR" --queues 1
}

test_addresses_must_lead_to_one_disk() {
	use_device rxe0
	make_loop 1
	export_disk disk
	load_rogue target=1 address="$ADDR:7421"
	refused_attach 'exports a different disk' disk "$ADDR" "$ADDR:7421" --queues 1 --depth 1
}

test_configfs_in_the_wrong_order() {
	local dir=$BLK/exports/disk

	use_device rxe0
	make_loop 1
	export_disk disk
	expect_failure 'busy' tee "$dir/provider" <<<tcp
	expect_eq 'provider cannot change while enable is 1' "$(<$dir/error)"
	expect_eq kverbs "$(<$dir/provider)"
	expect_failure 'Invalid argument' tee "$dir/listen" <<<"$ADDR6,nonsense"
	expect_eq "$ADDR" "$(<$dir/listen)"

	mkdir $BLK/exports/empty
	expect_failure 'Invalid argument' tee $BLK/exports/empty/enable <<<1
	expect_eq 0 "$(<$BLK/exports/empty/enable)"
	expect_failure 'in use' rmmod kfi_blk
}

test_only_root_changes_anything() {
	cp "$(command -v kfi)" /dev/shm/kfi
	defer rm /dev/shm/kfi
	expect_failure 'only root' setpriv --reuid 65534 /dev/shm/kfi blk attach disk 192.0.2.1
}

test_target_that_answers_badly_or_not_at_all() {
	use_device rxe0
	load_rogue target=1
	misbehave nonsense
	refused_attach 'a disk that this machine cannot use' disk "$ADDR" --queues 1 --depth 1
	misbehave silent
	refused_attach 'did not answer a read' disk "$ADDR" --queues 1 --depth 1
}
