# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: debug stock-6.12
#
# A target that breaks the protocol loses its connection to kfi_nvme, and nothing else happens.

# shellcheck source=tests/system/lib/nvme.sh
. tests/system/lib/nvme.sh

# ends_connection REASON COMMAND...
ends_connection() {
	local before

	before=$(logged "queue 0: $1")
	recovers_from "${@:2}"
	has_logged "queue 0: $1" "$before" || fail_caller "no '$1' in: $(dmesg | tail -n 5)"
}

# aborted ANSWER [OPTION...]
aborted() {
	expect_failure 'Interrupted system call' ask_rogue "$@"
}

answered() {
	expect_eq k "$(ask_rogue "$1")"
}

invalidate_another_commands_key() {
	local withheld

	aborted withhold &
	withheld=$!
	wait_for "$PATIENCE" has /sys/module/nvme_rogue/parameters/withheld '^1$'
	aborted invalidate_withheld
	wait "$withheld"
}

device_test_keys_end_with_their_commands() {
	load_nvme_rogue
	add_controller "${ROGUE[@]}"
	undisturbed answered no_invalidation
	ends_connection disconnected aborted write_afterwards
	ends_connection 'a response that invalidates the wrong key' invalidate_another_commands_key
	undisturbed answered honest
}

test_malformed_responses() {
	local answer

	use_device rxe0
	load_nvme_rogue
	add_controller "${ROGUE[@]}"
	ends_connection 'a message that is no response' aborted short
	ends_connection 'a response to no command' answered twice
	for answer in tag_out_of_range \
		$(scaled '' 'idle_tag old_generation event_not_asked_for'); do
		ends_connection 'a response to no command' aborted "$answer"
	done
	ends_connection 'disconnected' aborted long
	ends_connection 'no response to a command' aborted withhold --timeout 500
	undisturbed answered honest
}

test_faults_while_connecting() {
	local fault

	use_device rxe0
	load_nvme_rogue
	modprobe nvme-fabrics
	for fault in format $(scaled '' 'size empty'); do
		echo "$fault" >/sys/module/nvme_rogue/parameters/accept
		expect_failure 'Protocol error' nvme_connect "${ROGUE[@]}"
	done
	echo authenticate >/sys/module/nvme_rogue/parameters/accept
	# nvme-cli would keep the secret from a discovery controller.
	expect_failure 'Connection reset' nvme_connect "${ROGUE[@]}" --nqn "$NQN" \
		--dhchap-secret "$(nvme gen-dhchap-key --nqn "$HOST_NQN")"
	echo reject >/sys/module/nvme_rogue/parameters/accept
	expect_failure 'Connection refused' nvme_connect "${ROGUE[@]}"
	has_logged 'the target rejects: resource not found'
	expect_eq '' "$(controllers)"
}
