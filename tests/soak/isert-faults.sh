# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
# timeout: 3600
#
# Provokes the faults of the kernel's iSER target that other tests step around; see
# Documentation/iser.rst. The initiator is the kernel's own, so kfi takes no part.

# shellcheck source=tests/system/lib/provoke.sh
. tests/system/lib/provoke.sh

# use_iser DEVICE
use_iser() {
	# shellcheck source=tests/system/lib/iser.sh
	. tests/system/lib/iser.sh
	use_device "$1"
	KFI_INITIATOR=ib_iser
	make_loop 2
	serve_iser_disk
}

log_in_on_the_model() {
	use_iser model0
	echo provoking
	iser_login "$ADDR"
}

test_reply_is_mapped_before_it_is_synced() {
	provoke log_in_on_the_model --kernel stock-6.12 --adapter roce --dma bounce
	known_failure isert-early-sync shows 'complained.*isert'
}

log_in_with_a_wrong_secret() {
	local chap=(node.session.auth.{authmethod=CHAP,username=host,password=wrong}) status
	local once=(node.session.initial_login_retry_max=1 'node.conn[0].timeo.login_timeout=5')

	use_iser rxe0
	printf host >"$TPG/acls/$INITIATOR_IQN/auth/userid"
	printf the-hosts-secret >"$TPG/acls/$INITIATOR_IQN/auth/password"
	echo 1 >"$TPG/attrib/authentication"
	echo provoking
	for _ in {1..10}; do
		status=0
		iser_try_login "$ADDR" "${chap[@]}" "${once[@]}" || status=$?
		# 24 is the refusal; 8 and 11 are time-outs.
		((status == 24)) || break
	done
	echo "iscsiadm ended with $status."
	[[ $status =~ ^(8|11|24)$ ]]
}

test_refusal_reaches_the_initiator() {
	provoke log_in_with_a_wrong_secret --kernel stock-6.12
	known_failure isert-lost-refusal shows 'iscsiadm ended with (8|11)\.'
}

disable_the_target_under_load() {
	use_iser siw0
	iser_login "$ADDR"
	start_load "$DISK"
	echo provoking
	for _ in {1..10}; do
		echo 0 >"$TPG/enable" &
		exit_if_stuck_in target_wait_for_cmds
		wait $!
		echo 1 >"$TPG/enable"
		await_progress 256
	done
	stop_load
}

test_connection_on_siw_ends_under_load() {
	provoke disable_the_target_under_load --kernel bench
	known_failure isert-siw-hang shows 'stuck in target_wait_for_cmds'
}
