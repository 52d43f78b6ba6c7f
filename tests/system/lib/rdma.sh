# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# A guest without RDMA, until the end of a case.

# Newest first, so users come before what they use.
rdma_modules() {
	awk '$1 ~ /^(ib_|iw_|rdma_|siw$|kfi_kverbs$)/ { print $1 }' /proc/modules
}

restore_rdma() {
	modprobe -a rdma_rxe rdma_ucm
	rdma link add rxe0 type rxe netdev net-rxe
	if [[ $KFI_DEVICES == *siw0* ]]; then
		modprobe siw
		rdma link add siw0 type siw netdev net-siw
	fi
}

remove_rdma() {
	local device modules

	for device in rxe0 siw0; do
		[[ $KFI_DEVICES != *$device* ]] || rdma link delete $device
	done
	defer restore_rdma
	mapfile -t modules < <(rdma_modules)
	rmmod "${modules[@]}"
}
