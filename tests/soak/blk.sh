# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: leak
# guests: 2
# options: --allow-warning rxe_completer
# timeout: 10800
#
# Random faults during verified I/O on every transport.
# KFI_SEED repeats a run, and KFI_FAULTS is how many there are.

# shellcheck source=tests/system/lib/blk-pair.sh
. tests/system/lib/blk-pair.sh

test_io_survives_random_faults() {
	local faults=(link_down address_removed bad_network frozen device_removed driver_unloaded
		restarted)
	local devices=(rxe0 siw0) seconds=(0 0 0.3 0.3 1 3) plan=() count=${KFI_FAULTS:-200}
	local seed fault guest step

	! is_host || echo "${KFI_SEED:-$RANDOM}" >"$KFI_SHARED/seed"
	barrier seeded
	seed=$(<"$KFI_SHARED/seed")
	! is_host || note "$count faults from seed $seed"
	RANDOM=$seed
	while ((count--)); do
		fault=${faults[RANDOM % ${#faults[@]}]} guest=$((1 + RANDOM % 2))
		[[ $fault != restarted ]] || guest=2
		plan+=("$fault $guest ${devices[RANDOM % 2]} ${seconds[RANDOM % ${#seconds[@]}]}")
	done

	start_pair
	for step in "${plan[@]}"; do
		# shellcheck disable=SC2086
		strike $step
	done
	stop_pair
}
