# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # jq has variables too
# kernels: debug stock-6.1
#
# What kfi info explains, the list of local addresses, who may do what, and odd names.

# shellcheck source=tests/system/lib/observe.sh
. tests/system/lib/observe.sh

use_device rxe0

PARAMETER=/sys/module/kfi/parameters/addresses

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

test_list_limits_what_consumers_get() {
	open_domain kverbs none "$ADDR"
	puppet connect 1
	limit_addresses 198.51.100.0/24 ::1
	puppet rank tcp none
	expect_eq 'lo net-siw' "$answer"
	expect_failure 'No data' dd of=$PUPPET status=none <<<"rank kverbs none $ADDR"
	expect_failure 'Cannot assign' dd of=$PUPPET status=none <<<'connect 1'
	puppet send 1 100
}

test_list_is_stored_in_one_spelling() {
	limit_addresses ' 192.0.2.77/24,, 2001:DB8:0::1' $'[2001:db8:1::]/64\r\n' \
		::ffff:192.0.2.0/120
	expect_eq $'192.0.2.0/24\n2001:db8::1\n2001:db8:1::/64' "$(kfi addresses)"
	expect_eq 192.0.2.0/24,2001:db8::1,2001:db8:1::/64 "$(<$PARAMETER)"
	echo ' 192.0.2.1 ,0.0.0.0/0 ' >$PARAMETER
	expect_eq '{"allowed":["192.0.2.1","0.0.0.0/0"]}' "$(kfi addresses -j)"
	kfi addresses set ALL
	expect_eq all "$(kfi addresses)"
}

test_bad_list_is_refused_and_the_old_one_stays() {
	local entry

	limit_addresses 192.0.2.{1..64}
	expect_failure 'at most 64' kfi addresses set 192.0.2.{1..65}
	kfi addresses set "$ADDR"
	for entry in 192.0.2 192.0.2.256 192.0.2.1:80 192.0.2.1/33 192.0.2.1/ ::/129 ::/+1 eth0 \
		"$(printf '%0300d' 1)"; do
		expect_failure "^kfi: '.*': not a numeric" kfi addresses set 192.0.2.9 "$entry"
		if echo "192.0.2.9,$entry" >$PARAMETER; then
			fail "the parameter took $entry"
		fi
	done
	expect_failure 'set needs an address' kfi addresses set ''
	expect_eq "$ADDR" "$(kfi addresses)"
}

test_anyone_reads_but_changing_needs_cap_net_admin() {
	local powerless=(setpriv --inh-caps=-all --bounding-set=-all)
	local all_but=(setpriv --inh-caps=-all --bounding-set=-net_admin)

	limit_addresses "$ADDR"
	expect_match rxe0 "$("${powerless[@]}" kfi stat)"
	expect_match "local addresses: $ADDR" "$("${powerless[@]}" kfi info)"
	expect_failure 'needs CAP_NET_ADMIN' "${all_but[@]}" kfi addresses clear
	expect_failure 'not permitted' "${all_but[@]}" dd of=$PARAMETER status=none <<<::1
	expect_failure 'initial network namespace' unshare -n kfi addresses clear
	expect_eq "$ADDR" "$(kfi addresses)"
	setpriv --inh-caps=-all --bounding-set=-all,+net_admin kfi addresses set ::1
	expect_eq ::1 "$(kfi addresses)"
}

test_another_namespace_sees_nothing_of_this_one() {
	open_domain kverbs node0 "$ADDR"
	puppet connect 1
	unshare -n kfi -j stat >"$TMP/inside"
	expect_eq '[[],[],[]]' "$(jq -c '[[.devices[].device] - ["lo", "sit0"], .peers,
		.connections]' "$TMP/inside")"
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
