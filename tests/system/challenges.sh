# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # the variables in quotes are Perl's
# kernels: stock-6.12
#
# A listener's challenges, as a peer outside the kernel meets them.

# shellcheck source=tests/system/lib/keys.sh
. tests/system/lib/keys.sh

STALE=13

use_device tcp

export_to_all() {
	write_key alice $SECRET
	make_loop 1
	ALLOW=0.0.0.0/0 export_disk disk --key "$TMP/alice"
}

write_parameter() {
	echo "$2" >"/sys/module/kfi/parameters/$1"
}

# set_parameter NAME VALUE: for this case only.
set_parameter() {
	defer write_parameter "$1" "$(<"/sys/module/kfi/parameters/$1")"
	write_parameter "$@"
}

test_peer_computes_the_vector_of_the_manual() {
	local page value count=0

	page=$(<Documentation/security.rst)
	for value in $(prove print_vector); do
		[[ $page == *"$value"* ]] || fail "the manual lacks $value"
		((++count))
	done
	expect_eq 5 $count
}

test_listener_agrees_with_that_peer() {
	export_to_all
	expect_eq accepted "$(prove 'answer(challenge("127.0.0.1"))')"
}

test_challenge_serves_only_its_own_host() {
	export_to_all
	expect_eq "$STALE accepted" \
		"$(prove 'my $c = challenge("127.0.0.1"); answer($c, "127.0.0.2"); answer($c)')"
}

test_challenge_expires() {
	export_to_all
	set_parameter challenge_timeout_ms 100
	expect_eq $STALE "$(prove 'my $c = challenge("127.0.0.1"); sleep 1; answer($c)')"
}

test_flood_displaces_only_its_own_challenges() {
	export_to_all
	set_parameter challenge_timeout_ms 3600000
	set_parameter max_challenges 16
	expect_eq "accepted $STALE accepted" "$(prove '
		my $honest = challenge("127.0.0.1");
		my @flood = map { challenge("127.0.0.2") } 1 .. 40;
		answer($_) for $honest, @flood[-16, -15]')"
}

test_failures_are_all_counted_and_few_are_logged() {
	local before logged

	export_to_all
	before=$(authentication_errors)
	logged=$(dmesg | grep -c 'no authenticated connection' || true)
	prove 'answer({ source => "127.0.0.1", challenge => "x" x 56 }) for 1 .. 200' >/dev/null
	expect_eq $((before + 200)) "$(authentication_errors)"
	(($(dmesg | grep -c 'no authenticated connection') - logged < 100))
}
