# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# The connecting side of authentication on tcp, outside the kernel and written from the manual.
# prover.pl ADDRESS SECRET CODE: runs CODE, which calls the functions here.

use strict;
use warnings;
use Digest::SHA qw(hmac_sha256);
use Socket;

my ($address, $secret, $code) = @ARGV;
my $prefix = "kfic\1\1";
my $NAME_HASH = 'ce906df3aed250a6';
my $tls = 0;
# The latest connection, which stays open until the next.
my $socket;

sub hello {
	return pack 'a6 C2 V v C2 V x4 a4 C4 H16 Q<2', $prefix, 0, 32, 32752, 4, 0, 16,
		1 + 2 * $tls, 'kblk', 1, 1, 0, 0, $NAME_HASH, 7, 1;
}

sub mac {
	my ($label, $data) = @_;

	return hmac_sha256("$label\0$data", pack 'H*', $secret);
}

# One attempt to connect, from an ordinary port of $source. Returns the answer's data.
sub attempt {
	my ($source, $data) = @_;

	socket $socket, PF_INET, SOCK_STREAM, 0 or die "socket: $!";
	bind $socket, pack_sockaddr_in 0, inet_aton $source or die "bind: $!";
	connect $socket, pack_sockaddr_in 7420, inet_aton $address or die "connect: $!";
	syswrite $socket, pack 'a4 C4 V C2 v a256', 'KFIT', 1, 0, 1, 1, $tls, 16, 16, 56, $data;
	read $socket, my $answer, 272;
	return unpack 'x14 v/a', $answer;
}

sub challenge {
	my ($source) = @_;

	return { source => $source, challenge => attempt($source, hello()) };
}

sub transcript {
	my ($request, $challenge, $nonce) = @_;
	my $said = $request . $challenge . pack 'a6 C2 a8 a8 a16', $prefix, 0x81, 0,
		substr($challenge, 8, 8), mac('kfi1 key id', ''), $nonce;

	return $said . substr mac('kfi1 connect', $said), 0, 16;
}

# Prints "accepted" if the listener has proved the key too, or else the status.
sub answer {
	my ($pending, $source) = @_;
	my $said = transcript(hello(), $pending->{challenge}, 'sixteen bytes...');
	my $reply = attempt($source // $pending->{source}, substr $said, -56);
	my ($terms, $mac) = unpack 'a56 a16', $reply;
	my $proved = $mac eq substr mac('kfi1 accept', $said . $terms), 0, 16;

	print $proved ? 'accepted' : unpack('x6 C', $reply), "\n";
	return $said;
}

# Stops short of the handshake. Prints the key that tlshd is lent, and then the right one.
sub print_tls_keys {
	$tls = 1;
	my $said = answer(challenge('127.0.0.1'));
	my $identity = 'kfi1-' . unpack 'H32', mac('kfi1 tls identity', $said);
	my $lent = `keyctl session - sh -c 'keyctl link %:.nvme \@s &&
		keyctl pipe \$(keyctl search \@s psk $identity)'`;

	print unpack('H*', $_), "\n" for $lent, mac('kfi1 tls key', $said);
}

sub print_vector {
	my $request = pack 'a6 C2 V v x2 V x36', $prefix, 0, 0, 32, 2, 1;
	my $challenge = pack 'a6 C2 a8 a16 x10 n C4 n a6', $prefix, 0x80, 0, "\x11" x 8,
		"\x22" x 16, 0xffff, 192, 0, 2, 1, 7420, "\x33" x 6;
	my $said = transcript($request, $challenge, "\x44" x 16);

	print unpack('H*', $_), "\n" for substr(mac('kfi1 key id', ''), 0, 8), substr($said, -16),
		substr(mac('kfi1 accept', $said . $request), 0, 16),
		substr(mac('kfi1 tls identity', $said), 0, 16), mac('kfi1 tls key', $said);
}

eval "$code; 1" or die $@;
