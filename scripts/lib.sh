# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# What every script that runs on the host starts with.

set -euo pipefail
shopt -s inherit_errexit nullglob

KFI_ROOT=$(realpath "${BASH_SOURCE[0]%/*}/..")
KFI_CACHE=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/kfi")
export KFI_ROOT KFI_CACHE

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

# lock FILE: waits for FILE, and holds it until the calling (sub)shell exits.
lock() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>"$1"
	flock "$fd"
}
