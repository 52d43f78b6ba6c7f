# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The Debian packages that each task takes. The names are the same in Debian 12 and 13.

declare -A package_groups=(
	[build]='gcc libc6-dev make binutils pahole libelf-dev kmod xz-utils rsync pkgconf'
	[libraries]='libc6-dev libjson-c-dev libkeyutils-dev libmnl-dev'
	[kernel]='flex bison bc perl libdw-dev libssl-dev lz4'
	[root]='mmdebstrap bubblewrap debian-archive-keyring'
	[qemu]='qemu-system-x86 cpio'
	[guest]='busybox-static iproute2 e2fsprogs fio jq kmod mawk mount procps rdmacm-utils
		ibverbs-providers'
	[arm64]='gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-system-arm'
	[test]='dmsetup keyutils nvme-cli open-iscsi perl sg3-utils spin'
	[bench]='jq keyutils gnuplot-nox'
	[coverage]='gcovr jq'
	[docs]='perl rsync python3-sphinx python3-sphinx-rtd-theme'
	[deb]='build-essential debhelper'
	[install]='git dkms lintian mmdebstrap debian-archive-keyring'
	[lint]='git perl sparse shellcheck'
)

# packages GROUP...: prints the packages of the groups, one on a line.
packages() {
	local group

	for group; do
		[[ -v package_groups[$group] ]] ||
			die "no package group '$group'; choose from: ${!package_groups[*]}"
		xargs -n 1 <<<"${package_groups[$group]}"
	done | sort -u
}
