# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The kernel's iSER target, iscsid, and sessions between them.
#
# The functions up to open_iser_disk need nothing of a test case, and each has an opposite.

# shellcheck source=tests/system/lib/blk.sh
. tests/system/lib/blk.sh
# shellcheck source=tests/system/lib/model.sh
. tests/system/lib/model.sh
# iSER has no TCP provider.
KFI_DEVICES=${KFI_DEVICES% tcp}

IQN=iqn.2026-01.example.kfi:disk
INITIATOR_IQN=iqn.2026-01.example.kfi:host
TARGET=/sys/kernel/config/target
TPG=$TARGET/iscsi/$IQN/tpgt_1

# iser_export DEVICE ADDR: as LUN 0 of $IQN. An IPv6 address goes in brackets.
iser_export() {
	local store=$TARGET/core/iblock_0/disk acl=$TPG/acls/$INITIATOR_IQN

	[[ -d /sys/module/ib_isert ]] || modprobe -a target_core_iblock ib_isert
	mkdir -p $store $TPG/lun/lun_0 $acl/lun_0
	echo "udev_path=$1" >$store/control
	echo 1 >$store/enable
	ln -s $store $TPG/lun/lun_0/disk
	ln -s $TPG/lun/lun_0 $acl/lun_0/disk
	echo 0 >$TPG/attrib/authentication
	# A guest on a busy host may stand still for seconds.
	echo 30 >$TPG/attrib/login_timeout
	echo 60 >$acl/attrib/dataout_timeout
	echo 60 >$acl/attrib/nopin_response_timeout
	# A portal also listens on TCP, at the port that siw needs. Elsewhere that does no harm.
	unshare --net mkdir "$TPG/np/$2:3260"
	echo 1 >"$TPG/np/$2:3260/iser"
	echo 1 >$TPG/enable
}

iser_unexport() {
	local acl=$TPG/acls/$INITIATOR_IQN

	[[ -d $TPG ]] || return 0
	echo 0 >$TPG/enable
	rm $acl/lun_0/disk $TPG/lun/lun_0/disk
	rmdir $acl/lun_0 $acl $TPG/np/* $TPG/lun/lun_0 $TPG "${TPG%/*}"
	rmdir $TARGET/core/iblock_0{/disk,}
}

# iser_start_initiator kfi_iser|ib_iser: loads it, and starts iscsid with no records.
iser_start_initiator() {
	INITIATOR=$1
	modprobe -a sd_mod "$1"
	mount -t tmpfs iscsi /etc/iscsi
	echo "InitiatorName=$INITIATOR_IQN" >/etc/iscsi/initiatorname.iscsi
	iser_configure
	mkdir -p /run/lock
	iscsid --foreground &
	ISCSID=$!
	until grep -q @ISCSIADM_ABSTRACT_NAMESPACE /proc/net/unix; do
		kill -0 $ISCSID || return
		sleep 0.1
	done
}

iser_stop_initiator() {
	kill -KILL "$ISCSID"
	wait "$ISCSID" 2>/dev/null || true
	umount /etc/iscsi
	rmmod "$INITIATOR"
}

# iser_configure [SETTING=VALUE...]: for the records made from now on, as in iscsid.conf.
iser_configure() {
	printf '%s\n' "node.conn[0].timeo."{login_timeout,logout_timeout}"=$PATIENCE" \
		"node.conn[0].timeo.noop_out_"{interval,timeout}=0 \
		node.session.err_timeo.{abort,lu_reset,tgt_reset}_timeout="$PATIENCE" \
		node.session.timeo.replacement_timeout=600 node.session.iscsi.DefaultTime2Wait=0 \
		"$@" | sed 's/=/ = /' >/etc/iscsi/iscsid.conf
}

# iser_try_login ADDR [SETTING=VALUE...]
iser_try_login() {
	iser_configure "${@:2}"
	rm -rf /etc/iscsi/nodes
	iscsiadm -m node -T "$IQN" -p "$1:3260,1" -I iser -o new >/dev/null
	iscsiadm -m node -T "$IQN" --login >/dev/null
}

# iser_login ADDR [SETTING=VALUE...]: sets $DISK, and $SESSION to its directory in sysfs.
iser_login() {
	local deadline=$((SECONDS + PATIENCE))

	iser_try_login "$@"
	SESSION=$(echo /sys/class/iscsi_session/session*)
	until iser_find_disk; do
		((SECONDS < deadline)) || return
		sleep 0.1
	done
}

# The kernel has finished with a new disk once it can be opened.
iser_find_disk() {
	local found=("$SESSION"/device/target*/*:0/block/*)

	DISK=/dev/${found[0]##*/}
	[[ -b $DISK ]] && : <"$DISK"
} 2>/dev/null

iser_logout() {
	compgen -G '/sys/class/iscsi_session/*' >/dev/null || return 0
	iscsiadm -m node --logoutall=all >/dev/null
}

start_initiator() {
	iser_start_initiator "${KFI_INITIATOR:-kfi_iser}"
	defer iser_stop_initiator
	defer iser_logout
}

# serve_iser_disk [ADDR]: exports $BACKING, and starts the initiator.
# shellcheck disable=SC2120
serve_iser_disk() {
	defer iser_unexport
	iser_export "$BACKING" "${1:-$ADDR}"
	start_initiator
}

# open_iser_disk MIB [SETTING=VALUE...]
open_iser_disk() {
	make_loop "$1"
	serve_iser_disk
	iser_login "$ADDR" "${@:2}"
}

# session_stat NAME: a counter of the session.
session_stat() {
	iscsiadm -m session --stats | awk -v name="$1:" '$1 == name { print $2 }'
}

# iser_connection FILTER: the initiator's connection as kfi shows it, through jq.
iser_connection() {
	kfi -j stat connections | jq -r ".connections[] | select(.owner == \"kfi_iser\") | $1"
}

# The kernel's log since the last call of mark_log.
mark_log() {
	LOG_MARK="iser test $SRANDOM"
	echo "$LOG_MARK" >/dev/kmsg
}

new_log() {
	dmesg | sed "1,/$LOG_MARK/d"
}

has_logged() {
	[[ $(new_log) =~ $1 ]]
}

expect_no_recovery() {
	! has_logged 'detected conn error' || fail_caller "the connection failed: $(new_log)"
}

# verify_all_sizes MIB: each kind of transfer, also from buffers that start inside a page.
verify_all_sizes() {
	mark_log
	queue_setting max_hw_sectors_kb >"/sys/block/${DISK#/dev/}/queue/max_sectors_kb"
	"${FIO[@]}" --filename="$DISK" --rw=randrw --rwmixwrite=70 --size="$1m" \
		--name=small --iodepth=32 --bssplit=512/25:4k/25:7680/15:16k/15:16896/15:128k/5 \
		--name=any --iodepth=2 --offset="$1m" --bsrange=512-1m --iomem_align=512
	head -c 1M /dev/urandom >"$TMP/data"
	write_disk "$TMP/data" bs=1M
	read_disk bs=1M count=1 | cmp "$TMP/data"
	expect_no_recovery
}

has_sent_tmf() {
	(($(session_stat tmfcmd_pdus) >= $1))
}

# interrupt_io COMMAND...: $MAPPED holds a read and a write back until COMMAND has caused
# a task management function. The SCSI layer must then repeat them, on the same connection.
interrupt_io() {
	local tmfs reader writer command

	tmfs=$(session_stat tmfcmd_pdus)
	mark_log
	head -c 128k /dev/urandom >"$TMP/old"
	head -c 128k /dev/urandom >"$TMP/new"
	write_disk "$TMP/old" bs=128k seek=1
	dmsetup suspend --noudevsync --nolockfs "$MAPPED"
	defer dmsetup resume --noudevsync "$MAPPED"
	read_disk bs=128k skip=1 count=1 of="$TMP/read" &
	reader=$!
	write_disk "$TMP/new" bs=128k &
	writer=$!
	"$@" &
	command=$!
	wait_for "$PATIENCE" has_sent_tmf $((tmfs + 1))
	dmsetup resume --noudevsync "$MAPPED"
	wait $command
	wait $reader
	wait $writer
	cmp "$TMP/old" "$TMP/read"
	cmp -n 128k "$TMP/new" "$IMAGE"
	expect_no_recovery
}

# reset_when_busy OPTION: of sg_reset.
reset_when_busy() {
	wait_for "$PATIENCE" has_in_flight "$DISK" 2
	sg_reset --no-esc "$1" "$DISK"
}

ROGUE=/sys/module/iser_rogue/parameters

# open_rogue_disk [SETTING=VALUE...]: the mock also serves a device that returns.
open_rogue_disk() {
	modprobe iser_rogue address=0.0.0.0
	defer rmmod iser_rogue
	start_initiator
	iser_login "$ADDR" "$@"
}

# survive_removal ADDR ADD_COMMAND REMOVE_COMMAND
survive_removal() {
	$2
	ADDR=$1 open_rogue_disk
	verify_all_sizes 1
	start_load "$DISK"
	$3
	wait_for "$PATIENCE" has "$SESSION/state" FAILED
	$2
	stop_load
	iser_logout
}

survive_model_removal() {
	survive_removal $SPARE_ADDR "add_spare_model $KFI_ADAPTER" remove_spare_model
}

# The model fails both ends of the connection.
survive_model_flush() {
	start_load "$DISK"
	set_model flush 1
	wait_for "$PATIENCE" has_logged 'detected conn error'
	stop_load
}

# shellcheck disable=SC2120
expect_rogue_data() {
	expect_eq 4096 "$(read_disk bs=4k count=1 "$@" | tr -cd k | wc -c)"
}

# flood ROUNDS: in each the mock sends, in one burst, as much as the bound allows: the replies
# to as many reads as the session can have, 15 pings and an asynchronous message.
flood() {
	local depth=113

	open_rogue_disk node.session.cmds_max=128 node.session.queue_depth=$depth
	expect_eq $((128 + 34)) "$(iser_connection .rx.used)"
	echo 2 >"/sys/block/${DISK#/dev/}/queue/nomerges"
	echo "$PATIENCE" >"/sys/block/${DISK#/dev/}/device/timeout"
	echo $depth >$ROGUE/flood
	fio --name=flood --thread --filename="$DISK" --ioengine=libaio \
		--direct=1 --bs=512 --iodepth=$depth --size=$((512 * depth)) --loops="$1"
	echo 0 >$ROGUE/flood
	wait_for "$PATIENCE" has $ROGUE/answers "^$((16 + 15 * $1))\$"
	expect_eq 1 "$(<$ROGUE/logins)"
}
