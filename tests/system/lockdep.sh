# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug
#
# Lockdep stays on after what would provoke siw-callback-lock; see Documentation/kverbs.rst.

# shellcheck source=tests/system/lib/hello.sh
. tests/system/lib/hello.sh

use_device siw0

test_siw_leaves_lockdep_on() {
	expect_greeting kverbs "$DEV" listen="$ADDR" connect="$ADDR"
	# shellcheck disable=SC2016 # Perl's variables
	perl -MIO::Socket -e '
		my $listener = IO::Socket::INET->new(Listen => 1, LocalAddr => $ARGV[0]) or die $@;
		my $unaccepted = IO::Socket::INET->new($ARGV[0]) or die $@;
		close $listener' "$ADDR:7199"
	expect_match 'debug_locks: +1' "$(</proc/lockdep_stats)"
}
