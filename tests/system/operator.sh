# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # jq has variables too
# kernels: debug stock-6.1
#
# The list of local addresses, and who may see and change what.

# shellcheck source=tests/system/lib/observe.sh
. tests/system/lib/observe.sh

use_device rxe0

PARAMETER=/sys/module/kfi/parameters/addresses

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
