# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Contexts of one scalable endpoint, on two CPUs and with a peer each, take no lock of kfi's
# in common.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/locks.sh
. tests/system/lib/locks.sh

# echoes CPU: eager and rendezvous messages, both ways.
echoes() (
	taskset -cp "$1" $BASHPID >/dev/null
	for ((i = 0; i < REQUESTS / 2; i++)); do
		echo $((i % 2 ? 32768 : 100)) >/sys/module/rdm_contexts/parameters/echo
	done
)

device_test_contexts_share_no_lock() {
	modprobe rdm_contexts "provider=$PROVIDER;rdm" "addr=$ADDR"
	defer rmmod rdm_contexts
	# The first message connects.
	echoes 0
	echoes 1
	expect_no_shared_lock rdm_ echoes
}
