# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
# options: --tlshd
#
# Verified I/O through TLS.

# shellcheck source=tests/system/lib/keys.sh
. tests/system/lib/keys.sh

use_device tcp

test_every_size_arrives_over_ipv6_and_after_a_restart() {
	start_tlshd
	write_key alice
	make_loop 32
	LISTEN=$ADDR6 export_disk disk --key "$TMP/alice" --tls
	attach_disk disk "$ADDR6" --key "$TMP/alice" --tls
	verify_mixed_io "$(scaled 2 16)"
	expect_eq 1 "$(path_field 0 3)"

	kfi blk unexport disk
	LISTEN=$ADDR6 reexport_disk disk --key "$TMP/alice" --tls
	round_trip 65536
}
