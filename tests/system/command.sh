# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
#
# The kfi command: its arguments, the modules that it loads, rates, and long dumps.

# shellcheck source=tests/system/lib/observe.sh
. tests/system/lib/observe.sh

use_device rxe0

# expect_error STATUS REGEX ARGUMENT...: one line on stderr, and nothing on stdout.
expect_error() {
	local status=0 lines

	kfi "${@:3}" >"$TMP/out" 2>"$TMP/err" || status=$?
	mapfile -t lines <"$TMP/err"
	[[ $status == "$1" && ! -s $TMP/out && ${#lines[@]} == 1 && ${lines[0]} =~ ^kfi:\ .*$2 ]] ||
		fail_caller "kfi ${*:3} gave $status and: ${lines[*]}"
}

test_wrong_command_lines_are_named_and_load_nothing() {
	local seconds

	expect_error 2 'a command is missing'
	expect_error 2 "unknown command 'frobnicate'" frobnicate
	expect_error 2 'unknown command .a\\x0a\\x1b' $'a\n\e'
	expect_error 2 "unexpected argument 'rxe0'" info rxe0
	expect_error 2 "'device' is not devices, peers" stat device
	expect_error 2 "unknown option '--fast'" stat --fast
	expect_error 2 "unknown option '-x'" stat --prometheus -xy
	expect_error 2 "unknown option '--prometheus=1'" stat --prometheus=1
	expect_error 2 "'-i' needs a value" stat -i
	for seconds in 0 -1 '' soon 1x nan inf 86401; do
		expect_error 2 '-i takes seconds' stat -i "$seconds"
	done
	expect_error 2 '-c takes a whole number' stat -i 1 -c 1.5
	expect_error 2 '-c needs -i' stat -c 1
	expect_error 2 'either -j or --prometheus' stat -j --prometheus
	expect_error 2 'leave out -i' stat -i 1 --prometheus
	expect_error 2 '--near is for' stat mr --near node0
	expect_error 2 "unknown command 'add'" addresses add "$ADDR"
	expect_error 2 "unexpected argument '$ADDR'" addresses clear "$ADDR"
	expect_match '^Usage: kfi' "$(kfi stat --help)"
	[[ ! -e /sys/module/kfi ]]
}

# configure_modprobe LINE: for this case, which begins and ends without our modules.
configure_modprobe() {
	unload-modules
	echo "$1" >/etc/modprobe.d/command.conf
	defer unload-modules
	defer rm /etc/modprobe.d/command.conf
}

test_core_that_does_not_load_is_named() {
	configure_modprobe 'install kfi /bin/false'
	expect_error 1 'cannot load module kfi .*is it installed' stat
}

test_provider_that_does_not_load_is_named() {
	configure_modprobe 'blacklist kfi_tcp'
	expect_line "^tcp is unusable \\(module missing\\): 'modprobe kfi_tcp'" info
	expect_line '^kverbs .* usable$' info
}

# ask_family ID: sends command 1, and prints the errno of the acknowledgment.
ask_family() {
	perl -e 'socket(my $s, 16, 3, 16) or die $!;
		send($s, pack("L S S L L C C S", 20, shift, 5, 1, 0, 1, 0, 0), 0) or die $!;
		recv($s, my $ack, 4096, 0);
		print -unpack("x16 l", $ack)' "$1"
}

test_core_loads_from_inside_a_generic_netlink_handler() {
	unload-modules
	modprobe genl_loader
	defer unload-modules
	expect_eq 0 "$(ask_family "$(</sys/module/genl_loader/parameters/id)")"
	[[ -d /sys/module/kfi_rdm ]]
	expect_match rdm "$(kfi info)"
}

test_list_is_taken_at_load() {
	configure_modprobe "options kfi addresses=$NET6,127.0.0.1"
	expect_line '^rxe0 +net-rxe +192.0.2.1 +not in the list$' info
	expect_line '^rxe0 +net-rxe +2001:db8:1::1 +usable$' info
}

test_stat_loads_providers_only_if_there_is_none() {
	expect_line '^net-rxe +tcp ' stat mr
	rmmod kfi_tcp
	expect_line '^rxe0 +kverbs ' stat mr
	[[ ! -e /sys/module/kfi_tcp ]]
}

test_layered_provider_is_shown_once_it_is_loaded() {
	modprobe kfi_rdm
	defer rmmod kfi_rdm
	expect_line '^rxe0 +kverbs;rdm +IB/RoCE.* usable$' info
	expect_line '^node0 +kverbs;rdm +rxe0 ' stat --near node0
}

test_values_are_taken_as_people_type_them() {
	local peer

	for peer in 0000:00:1f.0 00:1F.0 $' 0:1f.0\n'; do
		expect_line '^0000:00:1f.0 +kverbs +rxe0' STAT Peers --near "$peer"
	done
	expect_line '^\{"peers":\[\{"peer":"node0"' stat --near='Node 0' peers --json
	expect_line '^\{"interval":[0-9.]+,"mr":' stat mr -ji ' 0.1 ' -c1
	expect_error 1 "'gpu0' is neither a PCI address" stat peers --near gpu0
	expect_error 1 "no PCI device or NUMA node 'node7'" stat peers --near node7
	expect_failure 'cannot write the output' sh -c 'kfi stat >/dev/full'
}

test_rates_add_up_to_the_traffic() {
	local reader

	open_domain tcp none "$ADDR"
	puppet connect 1
	puppet send 1 999
	kfi -j stat devices -i 0.5 >"$TMP/rates" &
	reader=$!
	wait_for 60 test -s "$TMP/rates"
	puppet send 20 1000
	wait_for 60 has_lines $(($(wc -l <"$TMP/rates") + 2)) "$TMP/rates"
	kill $reader
	# shellcheck disable=SC2016
	expect_eq 20000 "$(head -n "$(wc -l <"$TMP/rates")" "$TMP/rates" | jq -s --arg nic "$nic" \
		'map(.interval * (.devices[] | select(.device == $nic).bytes.send)) | add | round')"
	expect_line '^  sent +0 B/s' stat peers -i 0.1 -c 2
}

has_lines() {
	(($(wc -l <"$2") >= $1))
}

test_dumps_are_whole_while_thousands_come_and_go() {
	open_domain tcp none "$ADDR"
	dump_during_churn 500 2 250
}
