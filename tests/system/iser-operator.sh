# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# timeout: 1200
#
# The iSER initiator as its operator sees it, and each way to send a write's data.

# shellcheck source=tests/system/lib/iser.sh
. tests/system/lib/iser.sh

use_device rxe0

# expect_status REGEX COMMAND...
expect_status() {
	local status=0

	"${@:2}" || status=$?
	expect_match "^($1)$" $status
}

test_discovery_chap_and_their_errors() {
	local chap=(node.session.auth.{authmethod=CHAP,username=host})
	local once=(node.session.initial_login_retry_max=1 'node.conn[0].timeo.login_timeout=2')
	local acl=$TPG/acls/$INITIATOR_IQN

	make_loop 2
	serve_iser_disk "[$ADDR6]"
	expect_eq "[$ADDR6]:3260,1 $IQN" "$(iscsiadm -m discovery -t st -p "[$ADDR6]" -I iser)"

	printf host >"$acl/auth/userid"
	printf the-hosts-secret >"$acl/auth/password"
	printf target >"$acl/auth/userid_mutual"
	printf the-targets-secret >"$acl/auth/password_mutual"
	echo 1 >"$TPG/attrib/authentication"
	# Known failure isert-lost-refusal: iscsid then runs into a time-out, with 8 or 11.
	expect_status '8|11|24' iser_try_login "[$ADDR6]" "${chap[@]}" "${once[@]}" \
		node.session.auth.password=wrong
	iser_login "[$ADDR6]" "${chap[@]}" node.session.auth.password=the-hosts-secret \
		node.session.auth.{username_in=target,password_in=the-targets-secret}
	round_trip 65536
	iser_logout

	mark_log
	# The target says "unavailable", so iscsid tries until its time-out, of connect or login.
	IQN=$IQN-2 expect_status '8|11' iser_try_login "[$ADDR6]" "${once[@]}"
	expect_status 8 iser_try_login "$ADDR" "${once[@]}"
	expect_status 8 iser_try_login 127.0.0.1 "${once[@]}"
	expect_match "kfi_iser: 127.0.0.1:3260: .*device" "$(new_log)"
	expect_eq '' "$(iser_connection .id)"
}

test_refusals_reach_iscsiadm() {
	open_rogue_disk
	iser_logout
	echo wrong-secret >"$ROGUE/fault"
	expect_status 24 iser_try_login "$ADDR"
	echo wrong-name >"$ROGUE/fault"
	expect_status 19 iser_try_login "$ADDR"
}

# 128 KiB are twice the first burst, which is eight PDUs.
test_each_mix_of_immediate_and_unsolicited_data() {
	local row immediate r2t data_outs

	make_loop 2
	serve_iser_disk
	echo No >"$TPG/param/InitialR2T"
	for row in 'Yes Yes 0' 'Yes No 7' 'No Yes 0' 'No No 8'; do
		read -r immediate r2t data_outs <<<"$row"
		iser_login "$ADDR" node.session.iscsi.{ImmediateData="$immediate",InitialR2T="$r2t"}
		expect_eq "${immediate/Yes/1}${r2t/Yes/1}" \
			"$(cat "$SESSION"/{immediate_data,initial_r2t} | sed s/0/No/ | tr -d '\n')"
		round_trip $((128 * 1024))
		expect_eq "$data_outs" "$(session_stat dataout_pdus)"
		round_trip 512
		round_trip 20480
		iser_logout
	done
}

# Two of these writes have more Data-Out PDUs than the send queue holds.
test_unsolicited_data_waits_for_the_send_queue() {
	make_loop 8
	serve_iser_disk
	echo No >"$TPG/param/InitialR2T"
	echo 1048576 | tee "$TPG"/param/{Max,First}BurstLength
	iser_login "$ADDR" node.session.iscsi.FirstBurstLength=1048576 \
		'node.conn[0].iscsi.MaxXmitDataSegmentLength=4096'
	mark_log
	"${FIO[@]}" --name=burst --filename="$DISK" --rw=write --bs=1m --iodepth=4 --size=4m
	expect_eq "$(iser_connection .tx.size)" "$(iser_connection .tx.high_water)"
	expect_no_recovery
}

test_commands_are_aborted_and_the_target_reset() {
	make_loop 2
	make_mapped held "0 4096 linear $BACKING 0"
	serve_iser_disk
	iser_login "$ADDR"
	echo 2 >"/sys/block/${DISK#/dev/}/device/timeout"
	interrupt_io true
	echo 30 >"/sys/block/${DISK#/dev/}/device/timeout"
	sg_reset --no-esc --target "$DISK"
	round_trip 65536
}

has_pings_answered() {
	(($(new_log | grep -c '__iscsi_complete_pdu .op 0x20') >= 2))
}

test_kfi_shows_the_connection_its_peer_device_and_its_pings() {
	local debug=/sys/module/libiscsi/parameters/debug_libiscsi_session

	make_loop 2
	serve_iser_disk
	expect_failure 'No such device' tee /sys/module/kfi_iser/parameters/near <<<node9
	echo node0 >/sys/module/kfi_iser/parameters/near
	iser_login "$ADDR" 'node.conn[0].timeo.noop_out_'{interval=1,timeout="$PATIENCE"}
	expect_eq "rxe0 connected $ADDR:3260 node0" \
		"$(iser_connection '"\(.device) \(.state) \(.remote) \(.peer)"')"
	expect_match "Current Portal: $ADDR:3260,1.*Transport: iser.*disk ${DISK#/dev/}" \
		"$(iscsiadm -m session -P 3)"
	mark_log
	echo 1 >$debug
	defer sh -c "echo 0 >$debug"
	wait_for "$PATIENCE" has_pings_answered
	expect_no_recovery
}

test_ib_iser_stays_unless_the_operator_chooses() {
	expect_eq '' "$(modinfo -F alias kfi_iser)"
	modprobe ib_iser
	mark_log
	expect_failure busy modprobe kfi_iser
	expect_match 'ib_iser is loaded' "$(new_log)"
	rmmod ib_iser

	make_loop 2
	serve_iser_disk
	rmmod kfi_iser
	echo 'install ib_iser /sbin/modprobe kfi_iser' >/etc/modprobe.d/kfi-iser.conf
	defer rm /etc/modprobe.d/kfi-iser.conf
	iser_login "$ADDR"
	expect_eq connected "$(iser_connection .state)"
}
