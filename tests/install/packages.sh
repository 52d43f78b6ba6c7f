# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host

test_lintian_reports_no_error() {
	expect_eq 3 "$(find dist -name 'kfi-*.deb' ! -name '*dbgsym*' | wc -l)"
	lintian --allow-root --fail-on error dist/*.deb
}

test_dkms_source_holds_no_build_product() {
	dpkg-deb -c dist/kfi-dkms_*.deb >"$TMP/listing"
	grep -q /Kbuild "$TMP/listing"
	expect_eq '' "$(grep -E '\.(o|ko|cmd|probe)$|kfi_probes\.h' "$TMP/listing")"
}
