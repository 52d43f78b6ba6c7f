#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Has the kernel set up the cipher of TLS, by giving a key to a connection with itself.

use strict;
use warnings;
use Socket;

my ($TCP_ULP, $SOL_TLS, $TLS_TX, $TLS_1_3, $AES_GCM_128) = (31, 282, 1, 0x0304, 51);

socket(my $listener, PF_INET, SOCK_STREAM, 0) or die "socket: $!\n";
bind($listener, pack_sockaddr_in(0, INADDR_LOOPBACK)) or die "bind: $!\n";
listen($listener, 1) or die "listen: $!\n";
socket(my $client, PF_INET, SOCK_STREAM, 0) or die "socket: $!\n";
connect($client, getsockname($listener)) or die "connect: $!\n";
setsockopt($client, Socket::IPPROTO_TCP, $TCP_ULP, 'tls') or die "TCP_ULP: $!\n";
setsockopt($client, $SOL_TLS, $TLS_TX, pack('SSx36', $TLS_1_3, $AES_GCM_128))
	or die "TLS_TX: $!\n";
