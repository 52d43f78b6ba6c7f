# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
#
# Spin searches every state of the credit protocols, and of each with a rule removed.

# shellcheck source=tests/system/lib/spin.sh
. tests/system/lib/spin.sh

test_channels_are_sound() {
	holds channel MOST=2 OTHER=1
}

test_one_for_one_is_sound() {
	holds replies MOST=2 OTHER=1 ONE_FOR_ONE
}

test_request_and_grant_is_sound() {
	holds replies MOST=2 OTHER=1
}

test_overrun_is_found() {
	breaks overrun channel CREDIT_CHECK
	breaks overrun channel CONTROL_BUFFERS
	breaks overrun channel ONE_NOOP
	breaks overrun channel POSTING_FIRST
	breaks overrun replies CONTROL_BUFFERS
	breaks overrun replies POSTING_FIRST
}

test_revoked_credit_cuts_an_honest_peer_off() {
	breaks cut_off replies IRREVOCABLE_CREDITS
}

test_deadlock_is_found() {
	breaks deadlock channel UPDATES
	breaks deadlock channel FREE_CONTROL
	breaks deadlock channel ECHO
	breaks deadlock channel MINIMUM
	breaks deadlock replies NOOPS
	breaks deadlock replies IMPLIED_RESTORE
	breaks deadlock replies NONZERO_GRANT
}

test_endless_noops_are_found() {
	breaks endless channel THRESHOLD
	breaks endless channel SILENT_ECHO
	breaks endless replies RUN
}
