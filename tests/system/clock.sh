# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# Every time-out in the tests counts on the guest's clock. The RTC shows the host's.

test_guest_keeps_the_pace_of_the_host() {
	local rtc=/sys/class/rtc/rtc0/since_epoch start=$EPOCHSECONDS host guest

	host=$(<$rtc)
	sleep 10
	host=$(($(<$rtc) - host))
	guest=$((EPOCHSECONDS - start))
	((host >= 9 && host <= guest + 1)) || fail "$guest s in the guest were $host s on the host"
}
