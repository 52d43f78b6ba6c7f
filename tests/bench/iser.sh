# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --adapter roce
#
# kfi_iser against ib_iser, on the kernel's target and the model adapter, in the instructions
# of the initiator's side.

# shellcheck source=tests/harness/helpers.sh
. tests/harness/helpers.sh
# shellcheck source=tests/system/lib/iser.sh
. tests/system/lib/iser.sh
# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

# Only one of the two modules can be loaded, so a disk is only a name until it is measured.
attach_iser() {
	echo "$2:/dev/$1"
}

# in_session MODULE:DEVICE OPTION...
in_session() {
	iser_export "${1#*:}" "$MODEL"
	iser_start_initiator "${1%:*}" &>/tmp/iscsid.log
	iser_login "$MODEL" node.session.queue_depth=128
	instructions "$DISK" "${@:2}"
	iser_logout
	iser_stop_initiator
	iser_unexport
}

count_initiator_alone
heading 'iSER on the model adapter' "initiator's instructions"
compare_loads in_session ib_iser 'iser ib_iser' 'iser kfi_iser' \
	"${BURST_LOADS[@]}" "${ALL_LOADS[@]}"
