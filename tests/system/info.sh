# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # jq has variables too
# kernels: stock-6.12
#
# Why kfi info calls a device unusable, and devices with odd names.

# shellcheck source=tests/system/lib/observe.sh
. tests/system/lib/observe.sh

use_device rxe0

# add_nic INTERFACE RDMA_DEVICE: up, without an address, and for this case.
add_nic() {
	ip link add "$1" up type dummy
	defer ip link delete "$1"
	rdma link add "$2" type rxe netdev "$1"
	defer rdma link delete "$2"
}

# await_state STATE REMEDY: both devices on the spare interface come to that state.
await_state() {
	local name

	for name in rxe9 spare; do
		wait_for 60 shows "^$name +(kverbs|tcp) .*  $1\$" info
		[[ ! $2 ]] || grep -q "^$name is unusable ($1): .*$2" "$TMP/shown"
	done
}

test_info_says_why_a_device_is_unusable() {
	kfi info >/dev/null
	add_nic spare rxe9
	await_state 'no address' 'ip address add'
	ip address add 203.0.113.1/24 dev spare
	await_state usable ''
	limit_addresses "$NET"
	await_state 'not in the list' 'kfi addresses set'
	expect_eq '["not in the list",true,[["203.0.113.1","not in the list"]]]' "$(query '
		.devices[] | select(.device == "rxe9") |
		[.state, .remedy != null, (.addresses | map([.local, .state]))]' info)"
	kfi addresses clear
	ip link set spare down
	await_state 'link down' 'check the cable'
}

# expect_text FILE: valid UTF-8, with no control character but the ends of lines.
expect_text() {
	if LC_ALL=C.UTF-8 grep -avxP '[^\x00-\x1f\x7f-\x9f\x{202e}]*' "$1"; then
		fail "$1 is not plain text"
	fi
}

test_odd_names_stay_text() {
	local interface=$'i"\\\e[2J\xff\xc2\x9b' device=$'d"\\\n\e[2J\xff\xe2\x80\xae}' output
	local label='[a-z_]+="([^"\]|\\["\])*"'

	kfi info >/dev/null
	add_nic "$interface" "$device"
	ip address add 203.0.113.1/24 dev "$interface"
	wait_for 60 shows '^d".* usable$' info
	open_domain kverbs none 203.0.113.1
	puppet connect 1
	puppet send 1 1

	kfi info >"$TMP/info"
	kfi stat >"$TMP/tables"
	kfi stat --prometheus >"$TMP/metrics"
	{ kfi -j info && kfi -j stat; } >"$TMP/json"
	for output in info tables metrics json; do
		expect_text "$TMP/$output"
	done
	grep -qF 'i"\\x1b[2J\xff\xc2\x9b  ' "$TMP/info"
	grep -qF 'd"\\x0a\x1b[2J\xff\xe2\x80\xae} (unknown:unknown)' "$TMP/tables"
	grep -qF 'device="d\"\\\\x0a\\x1b[2J\\xff\\xe2\\x80\\xae}",kind="send"} 1' "$TMP/metrics"
	if grep -vxE "# (HELP|TYPE) .*|kfi_[a-z_]+\\{$label(,$label)*} [0-9.]+" "$TMP/metrics"; then
		fail "Prometheus cannot read those lines"
	fi
	expect_eq '' "$(sed '/^#/d; s/ [^ ]*$//' "$TMP/metrics" | sort | uniq -d)"
	# JSON gives the name back, but for the byte that is not UTF-8.
	expect_eq "${device/$'\xff'/\\xff}" "$(jq -r '.connections[0].device // empty' "$TMP/json")"
}
