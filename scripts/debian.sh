# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Takes files from Debian's packages without installing them.

# deb_mirror SUITE DEFAULT: prints where this host gets SUITE.
deb_mirror() {
	local uri

	# shellcheck disable=SC2016 # apt expands $(REPO_URI)
	uri=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		"Release: $1" 'Component: main' | sed -n 1p)
	echo "${uri:-$2}"
}

# deb_sources SUITE: prints a sources.list for SUITE and its security updates.
deb_sources() {
	local deb='deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' security

	[[ $KFI_SUITE ]] ||
		die "Debian's packages are fetched on Debian 12 and 13 only; try --kernel DIR"
	echo "$deb $(deb_mirror "$KFI_SUITE" http://deb.debian.org/debian) $1 main"
	[[ $1 != *-backports ]] || return 0
	security=$(deb_mirror "$KFI_SUITE-security" http://deb.debian.org/debian-security)
	echo "$deb $security $1-security main"
}

# deb_start DIR SUITE: empties DIR and works there from now on. Debian drops old
# kernels, so the package lists must be fresh; a private copy needs no root.
deb_start() {
	deb_work=$1
	rm -rf "$deb_work"
	mkdir -p "$deb_work/lists/partial"
	deb_sources "$2" >"$deb_work/sources.list"
	quietly deb_apt apt-get -q --error-on=any update
}

deb_apt() {
	"$1" -o Dir::State::Lists="$deb_work/lists" -o Dir::Cache="$deb_work/lists" \
		-o Dir::Etc::SourceList="$deb_work/sources.list" -o Dir::Etc::SourceParts=- \
		-o Dir::State::Status=/dev/null -o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# deb_kernel_parts PACKAGE...: prints them, and the kernel packages that they depend on.
deb_kernel_parts() {
	deb_apt apt-cache depends --recurse --important "$@" | grep '^linux-' ||
		die "apt does not offer $*"
}

# deb_unpack PACKAGE[=VERSION]...: extracts into DIR/deb, and prints the first's version.
deb_unpack() {
	local deb

	say "downloading $1"
	(cd "$deb_work" && quietly deb_apt apt-get -q download "$@")
	for deb in "$deb_work"/*.deb; do
		dpkg-deb -x "$deb" "$deb_work/deb"
	done
	dpkg-deb -f "$deb_work/${1%=*}"_*.deb Version
}
