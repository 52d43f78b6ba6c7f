# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: leak
# guests: 2
# options: --memory 640 --allow-warning rxe_completer
# timeout: 10800
#
# Random faults during verified I/O on every transport.
# KFI_SEED repeats a run, and KFI_FAULTS is how many there are.

# shellcheck source=tests/system/lib/blk-strikes.sh
. tests/system/lib/blk-strikes.sh

test_io_survives_random_faults() {
	local faults=(link_down address_removed bad_network frozen device_removed driver_unloaded
		restarted slow_device failing_device forced_detach planned_restart low_memory)
	local devices=(rxe0 siw0) transports=(rxe0 siw0 tcp) seconds=(0 0 0.3 0.3 1 3)
	local plan=() count=${KFI_FAULTS:-200}
	local seed fault guest device step

	! is_host || echo "${KFI_SEED:-$RANDOM}" >"$KFI_SHARED/seed"
	barrier seeded
	seed=$(<"$KFI_SHARED/seed")
	! is_host || note "$count faults from seed $seed"
	RANDOM=$seed
	while ((count--)); do
		fault=${faults[RANDOM % ${#faults[@]}]} guest=$((1 + RANDOM % 2))
		device=${devices[RANDOM % 2]}
		case $fault in
		restarted | planned_restart | slow_device) guest=2 ;;
		failing_device | forced_detach) guest=both device=${transports[RANDOM % 3]} ;;
		esac
		plan+=("$fault $guest $device ${seconds[RANDOM % ${#seconds[@]}]}")
	done

	start_pair
	for step in "${plan[@]}"; do
		# shellcheck disable=SC2086
		strike $step
	done
	stop_pair
	expect_match $'\noom_kill 0\n' "$(</proc/vmstat)"
	! is_host || note "$(printf '%s\n' "${plan[@]%% *}" | sort | uniq -c | xargs)"
}
