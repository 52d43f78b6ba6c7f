# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash

# header FILE KEY: prints the value of the file's "# KEY: value" line, if it has one.
header() {
	sed -n "/^# $2: */ { s///p; q; }" "$1"
}
