# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1 stock-6.12
#
# kfi and kfi_tcp on a machine without RDMA.

# shellcheck source=tests/system/lib/tcp.sh
. tests/system/lib/tcp.sh
# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh

rdma_modules() {
	grep -oE '^(ib_|iw_|rdma_|kfi_kverbs)[a-z_]*' /proc/modules || true
}

restore_rdma() {
	modprobe -a rdma_rxe rdma_ucm
	rdma link add rxe0 type rxe netdev net-rxe
}

test_works_with_no_rdma_module() {
	local modules

	use_device rxe0
	rdma link delete rxe0
	defer restore_rdma
	mapfile -t modules < <(rdma_modules)
	rmmod "${modules[@]}"

	expect_greeting tcp "$NETDEV" listen="$ADDR" connect="$ADDR"
	load_ping provider=tcp listen="$ADDR" connect="$ADDR" size=65535
	rmmod kfi_ping
	expect_eq '' "$(rdma_modules)"
}
