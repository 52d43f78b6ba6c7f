# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# guests: 2
# options: --allow-warning rxe_completer
# timeout: 900
#
# The block sample between two machines.

# shellcheck source=tests/system/lib/blk-pair.sh
. tests/system/lib/blk-pair.sh

device_test_mixed_io_verifies() {
	if ! is_host; then
		make_loop 16
		LISTEN=$ADDR,$ADDR6 export_disk disk
	fi
	barrier exported
	if is_host; then
		attach_disk disk "$PEER" "$PEER6"
		verify_mixed_io 8
		kfi blk detach "$DISK"
	fi
	barrier verified
}

test_io_survives_each_fault() {
	local guest

	start_pair
	strike bad_network 1 rxe0 2
	strike bad_network 2 rxe0 2
	strike link_down 1 rxe0 1
	strike address_removed 2 rxe0 1
	for guest in 1 2; do
		strike device_removed $guest rxe0 0
		strike driver_unloaded $guest rxe0 0
	done
	strike restarted 2 rxe0 3
	stop_pair
}

all_paths_are_down() {
	! grep -q ' up rxe0\| up net-rxe' "$BLK"/attachments/*/paths
}

test_keep_alive_notices_a_frozen_target() {
	start_pair
	use_device rxe0
	if is_host; then
		wait_for 6 all_paths_are_down
		barrier noticed
	else
		with_netem 'loss 100%' barrier noticed
	fi
	stop_pair
}
