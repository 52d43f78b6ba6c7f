# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What every script that runs on the host starts with.

set -euo pipefail
shopt -s inherit_errexit nullglob

KFI_ROOT=$(realpath "${BASH_SOURCE[0]%/*}/..")
KFI_CACHE=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/kfi")
# The host's Debian release, if it is one that the scripts can install packages on.
KFI_SUITE=$(sed -En 's/^VERSION_CODENAME=(bookworm|trixie)$/\1/p' /etc/os-release)
export KFI_ROOT KFI_CACHE KFI_SUITE

# Debian keeps modprobe and depmod off an ordinary user's PATH.
PATH=$PATH:/usr/sbin:/sbin

# The options and variables of a calling make are not meant for our builds.
unset MAKEFLAGS MFLAGS MAKELEVEL

# Progress goes to stderr, since stdout carries results.
say() {
	printf 'kfi: %s\n' "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# quietly COMMAND...: shows what COMMAND printed only if it fails, and then dies.
quietly() {
	local output

	output=$("$@" 2>&1 </dev/null) && return
	tail -n 40 <<<"$output" >&2
	die "failed: $*"
}

# kernel_option KDIR NAME: whether that kernel has CONFIG_NAME, built in or as a module.
kernel_option() {
	grep -q "^CONFIG_$2=[ym]" "$1/.config"
}

# lock FILE: waits for FILE, and holds it until the calling (sub)shell exits.
lock() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>"$1"
	flock "$fd"
}

# mirror NAME: brings a copy of the checkout up to date in the cache, locks it as
# lock does, and sets $mirror to its path. Building there leaves the checkout
# clean, and keeps one set of objects for each NAME.
mirror() {
	mirror=$KFI_CACHE/builds/$(sha256sum <<<"$KFI_ROOT" | cut -c 1-8)/$1
	lock "$mirror.lock"
	# By content, and without times: what changed is then newer than its object.
	# Objects stay, but not in a directory that is gone.
	rsync -rlp --checksum --delete --exclude=.git --filter="merge,-p $KFI_ROOT/.gitignore" \
		"$KFI_ROOT/" "$mirror/"
}
