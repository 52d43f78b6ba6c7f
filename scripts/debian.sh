# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Takes files from Debian's packages without installing them.

# deb_start FOLDER: empties FOLDER and works there from now on. Debian drops old
# kernels, so the package lists must be fresh; a private copy needs no root.
deb_start() {
	deb_work=$1
	rm -rf "$deb_work"
	mkdir -p "$deb_work/lists/partial"
	deb_apt apt-get -qq update >&2
}

deb_apt() {
	"$1" -o Dir::State::Lists="$deb_work/lists" -o Dir::Cache="$deb_work/lists" \
		-o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# deb_dependency PACKAGE PATTERN: prints the dependency that matches.
deb_dependency() {
	deb_apt apt-cache depends "$1" | sed -n 's/^ *Depends: //p' | grep -x "$2" ||
		die "apt does not offer $1; provide Debian 12's main and security archives"
}

# deb_unpack PACKAGE...: extracts into FOLDER/deb, and prints the first's version.
deb_unpack() {
	local deb

	say "downloading $*"
	(cd "$deb_work" && deb_apt apt-get -qq download "$@" >&2) ||
		die "cannot download $*; provide Debian 12's main and security archives"
	for deb in "$deb_work"/*.deb; do
		dpkg-deb -x "$deb" "$deb_work/deb"
	done
	dpkg-deb -f "$deb_work/$1"_*.deb Version
}
