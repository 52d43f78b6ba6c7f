# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# timeout: 10800
#
# Installs kfi from a clone as a user would, uses it, and removes it.

# shellcheck source=tests/install/lib/machine.sh
. tests/install/lib/machine.sh

test_make_install_from_a_clone() {
	become_a_plain_machine
	git -c safe.directory='*' clone --depth 1 "file://$PWD" "$TMP/kfi"
	cd "$TMP/kfi" || return

	make -j"$(nproc)" install
	cd "$TMP" || return
	test -f /usr/local/share/man/man8/kfi.8
	use_a_disk
	run_the_tutorial kfi/samples/hello
	unload_kfi

	make -C kfi uninstall
	expect_eq '' "$(traces_of_kfi)"
}
