# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.1

test_numbers_out_of_range_are_refused() {
	local module name least most file value

	modprobe -a kfi_kverbs kfi_tcp kfi_rdm
	while read -r module name least most; do
		file=/sys/module/$module/parameters/$name
		for value in "$least" "$most"; do
			echo "$value" >"$file"
			expect_eq "$value" "$(<"$file")"
		done
		for value in $((least - 1)) $((most + 1)); do
			expect_failure 'Invalid argument' tee "$file" <<<"$value"
		done
		expect_eq "$most" "$(<"$file")"
	done <<-EOF
		kfi max_challenges 1 16384
		kfi challenge_timeout_ms 100 3600000
		kfi_tcp max_half_open 1 65536
		kfi_tcp hello_timeout_ms 100 3600000
		kfi_tcp peer_timeout_ms 1000 3600000
		kfi_tcp zero_copy 0 2
		kfi_rdm timeout_ms 100 2147483647
		kfi_rdm idle_timeout_ms 0 2147483647
		kfi_rdm max_peers 1 65536
		kfi_rdm eager_limit 1024 16256
	EOF
}
