# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# timeout: 10800
#
# Installs the packages as a user would, uses kfi, and removes them.

# shellcheck source=tests/install/lib/machine.sh
. tests/install/lib/machine.sh

test_packages() {
	become_a_plain_machine
	cp dist/kfi-{dkms,dev,tools}_*.deb "$TMP/"
	cd "$TMP" || return

	# Without this file, man-db does not index the host's pages after each dpkg.
	rm -f /var/lib/man-db/auto-update
	DEBIAN_FRONTEND=noninteractive dpkg --install ./*.deb
	[[ $(dkms status -m kfi -k "$release") == *': installed' ]] ||
		fail "$(cat "/var/log/kfi-dkms-$release.log")"
	expect_match /updates/dkms/ "$(modinfo -n kfi_iser)"
	use_a_disk
	run_the_tutorial /usr/share/doc/kfi-dev/examples
	unload_kfi

	dpkg --purge kfi-dev kfi-tools kfi-dkms
	expect_eq '' "$(traces_of_kfi)"
}
