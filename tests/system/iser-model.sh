# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce iwarp
# timeout: 1200
#
# The iSER initiator on the model adapter.

# shellcheck source=tests/system/lib/iser.sh
. tests/system/lib/iser.sh

use_device model0

# Known failure isert-early-sync: where DMA bounces, the target is the mock.
test_io_verifies_and_recovers() {
	if [[ $KFI_DMA == bounce ]]; then
		open_rogue_disk
	else
		make_loop 8
		serve_iser_disk
		echo No >"$TPG/param/InitialR2T"
		iser_login "$ADDR"
	fi
	verify_all_sizes 2
	survive_model_flush
}

case $KFI_ADAPTER:$KFI_DMA in
iwarp:direct)
	test_flood_finds_a_buffer_for_each_pdu() {
		flood 16
	}
	;;
roce:iommu)
	test_io_survives_an_adapter_that_vanishes() {
		survive_model_removal
	}
	;;
roce:bounce)
	test_full_bounce_buffers_only_delay_io() {
		open_rogue_disk
		set_model hog_bounce_buffers 1
		defer set_model hog_bounce_buffers 0
		expect_rogue_data &
		wait_for "$PATIENCE" has_in_flight "$DISK" 1
		set_model hog_bounce_buffers 0
		wait $!
		expect_eq 1 "$(<"$ROGUE/logins")"
	}
	;;
esac
