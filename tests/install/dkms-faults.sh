# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: stock-6.12
# timeout: 3600
#
# kfi-dkms beside kernels that it cannot be built for, or whose headers have gone. The
# cases build on each other. Their kernels are stand-ins, since an emulated compiler is slow.

ALL='kfi kfi_blk kfi_iser kfi_kverbs kfi_perf kfi_ping kfi_rdm kfi_tcp'

# add_headers RELEASE RECIPE OPTION...: a kernel in which "make modules" runs RECIPE.
add_headers() {
	local build=/lib/modules/$1/build

	mkdir -p "$build/include"
	printf 'CONFIG_%s=y\n' MODULES "${@:3}" >"$build/.config"
	printf 'clean:\nmodules:\n\t%s\n' "$2" >"$build/Makefile"
}

add_good_headers() {
	local built recipe

	built=/lib/modules/$(uname -r)/updates
	# shellcheck disable=SC2016 # make expands it
	recipe='cd $(M) && touch Module.symvers'
	for path in kfi/kfi prov/{tcp/kfi_tcp,rdm/kfi_rdm,kverbs/kfi_kverbs} \
		samples/{ping/kfi_ping,perf/kfi_perf,blk/kfi_blk,iser/kfi_iser}; do
		recipe+=" && cp $built/${path##*/}.ko $path.ko"
	done
	add_headers "$1" "$recipe" "${@:2}"
}

add_bad_headers() {
	add_headers "$1" 'echo no such function; false'
}

# What the kernel's packages do once they are unpacked.
run_hooks() {
	local hook

	for hook in /etc/kernel/{header_,}postinst.d/dkms*; do
		"$hook" "$1"
	done
}

installed_for() {
	find "/lib/modules/$1/" -name '*.ko*' -printf '%f\n' | sed 's/\..*//' | sort | xargs
}

test_package_is_configured_beside_a_kernel_that_fails() {
	add_bad_headers 9.1.0
	add_good_headers 9.2.0 INFINIBAND_ADDR_TRANS CONFIGFS_FS ISCSI_TCP
	expect_match 'could not be built for Linux 9.1.0' \
		"$(dpkg --install dist/kfi-dkms_*.deb 2>&1)"
	expect_eq installed "$(dpkg-query --show --showformat "\${db:Status-Status}" kfi-dkms)"
	expect_match 'no such function' "$(</var/log/kfi-dkms-9.1.0.log)"
	expect_eq "$ALL" "$(installed_for 9.2.0)"
}

test_new_kernel_that_fails_is_still_installed() {
	local output

	add_bad_headers 9.3.0
	output=$(run_hooks 9.3.0 2>&1)
	expect_match 'could not be built for Linux 9.3.0' "$output"
}

test_new_kernel_gets_the_modules_that_it_can_have() {
	add_good_headers 9.4.0 CONFIGFS_FS ISCSI_TCP
	run_hooks 9.4.0
	expect_eq "${ALL/ kfi_iser kfi_kverbs/}" "$(installed_for 9.4.0)"
}

test_kernel_of_the_same_name_gets_new_modules() {
	/etc/kernel/preinst.d/dkms-kfi 9.4.0
	add_good_headers 9.4.0 INFINIBAND_ADDR_TRANS
	run_hooks 9.4.0
	expect_eq "${ALL/ kfi_blk kfi_iser/}" "$(installed_for 9.4.0)"
}

test_every_module_is_removed_after_the_headers() {
	rm -r /lib/modules/9.*/build
	dpkg --remove kfi-dkms
	expect_eq '' "$(find /lib/modules/9.* /var/lib/dkms /usr/src /var/log -name 'kfi*' -prune)"
	run_hooks 9.4.0
}
