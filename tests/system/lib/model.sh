# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The model adapter's faults, and a spare one.

MODEL_DRIVER=/sys/bus/pci/drivers/rdma_model
SPARE_FUNCTION=0000:00:11.0
SPARE_ADDR=203.0.113.17

# set_model FAULT VALUE
set_model() {
	echo "$2" >"/sys/kernel/debug/rdma_model/model0/$1"
}

model_counter() {
	local counters=/sys/class/infiniband/model0/ports/1/hw_counters

	echo 0 >$counters/lifespan
	echo "$(<"$counters/$1")"
}

# add_spare_model PROFILE: model1, at $SPARE_ADDR, until the case ends.
add_spare_model() {
	echo "$1" >/sys/module/rdma_model/parameters/profile
	echo $SPARE_FUNCTION >$MODEL_DRIVER/bind
	defer remove_spare_model
	ip link set net-model0 up
	ip address add $SPARE_ADDR/28 dev net-model0
}

remove_spare_model() {
	[[ ! -e $MODEL_DRIVER/$SPARE_FUNCTION ]] || echo $SPARE_FUNCTION >$MODEL_DRIVER/unbind
}

bounced_kib() {
	local used=/sys/kernel/debug/swiotlb/io_tlb_used

	if [[ -e $used ]]; then
		echo $((2 * $(<$used)))
	else
		echo 0
	fi
}
