# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --tlshd
#
# The block sample against nvme-tcp, both with TLS, in guest instructions for each I/O.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

HOST_ID=11111111-2222-4333-8444-555555555555
HOST_NQN=nqn.2014-08.org.nvmexpress:uuid:$HOST_ID

# These two take NAME.
attach_kfi_tls() {
	local options=(--provider tcp --key /tmp/bench.key --tls)

	kfi blk export "$1" "/dev/$1" --listen "$RXE" "${options[@]}"
	kfi blk attach "$1" "$RXE" "${options[@]}"
}

attach_nvme_tls() {
	head -c 32 /dev/urandom | keyctl padd psk "NVMe0R01 $HOST_NQN $1" %:.nvme >/dev/null
	export_nvme "$1" tcp "$RXE"
	connect_nvme "$1,tls,hostnqn=$HOST_NQN,hostid=$HOST_ID" tcp "$RXE"
}

modprobe -a nvme-keyring tls aesni-intel
tlshd 2>/tmp/tlshd.log &
kfi key generate /tmp/bench.key >/dev/null
port=$(nvme_port tcp "$RXE")
echo tls1.3 >"$port/addr_tsas"
calibrate
heading 'A disk on TCP with TLS' instructions
compare_loads instructions nvme-tcp nvme_tls kfi_tls "${ALL_LOADS[@]}"
