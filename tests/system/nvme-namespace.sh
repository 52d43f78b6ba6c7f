# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# adapters: roce:direct
#
# kfi_nvme reconnects in the network namespace of the connect. rxe, siw and nvmet-rdma work only
# in the initial one, so this takes the model adapter and the mock target.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

test_reconnects_in_another_namespace() {
	local ADDR=$SPARE_ADDR

	ip netns add storage
	defer ip netns delete storage
	add_spare_model roce
	ip link set net-model0 netns storage
	ip -netns storage -batch - <<-END
		link set lo up
		link set net-model0 up
		address add $ADDR/28 dev net-model0
	END
	nsenter --net=/run/netns/storage modprobe nvme_rogue address="$ADDR"
	defer rmmod nvme_rogue
	modprobe nvme-fabrics
	defer disconnect_all
	nsenter --net=/run/netns/storage \
		nvme connect -t kfi -a "$ADDR" "${ROGUE[@]}" "${IDENTITY[@]}" --reconnect-delay 1
	NODE=/dev/$(basename "$(controllers)")
	recovers_from expect_failure 'Interrupted system call' ask_rogue short
	expect_eq k "$(ask_rogue honest)"
}
