# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

kfi-y += observe/account.o observe/affinity.o observe/allowed.o observe/init.o
kfi-y += observe/netlink.o observe/nics.o observe/place.o observe/rank.o observe/record.o
kfi-y += observe/report_connections.o observe/report_devices.o observe/report_peers.o
