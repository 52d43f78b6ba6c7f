# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# kernels: host
#
# scripts/layers, on a built tree of two layers.

# add_file LAYER/NAME LINE...
add_file() {
	mkdir -p "$TMP/kfi/${1%/*}"
	printf '%s\n' "${@:2}" >"$TMP/kfi/$1.c"
	cc -I"$TMP/kfi" -c -o "$TMP/kfi/$1.o" "$TMP/kfi/$1.c"
}

# add_export SYMBOL KIND
add_export() {
	printf '0x0\t%s\t%s\t%s\t\n' "$1" "$TMP/kfi/kfi" "$2" >>"$TMP/Module.symvers"
}

make_sound_tree() {
	mkdir -p "$TMP"/{kfi/low,kfi/high,include,samples/disk}
	touch "$TMP"/{kfi/kfi.o,kfi/low/low.h,kfi/high/high.h,samples/disk/main.c}
	echo 'kfi-layers := low high' >"$TMP/kfi/Kbuild"
	echo 'int for_providers(void);' >"$TMP/include/kfi_prov.h"
	add_file low/low 'int low(void) { return 0; }'
	add_file high/high '#include "low/low.h"' 'int low(void);' \
		'int high(void) { return low(); }'
	add_export for_providers EXPORT_SYMBOL_GPL
	add_export for_consumers EXPORT_SYMBOL
	scripts/layers "$TMP"
}

test_upward_call_is_named() {
	make_sound_tree
	add_file low/caller 'int high(void);' 'int caller(void) { return high(); }'
	expect_failure 'kfi/low/caller.o uses high of kfi/high/high.o' scripts/layers "$TMP"
}

test_upward_include_is_named() {
	make_sound_tree
	add_file low/reader '#include "high/high.h"' 'int reader;'
	expect_failure 'kfi/low/reader.c includes kfi/high/high.h' scripts/layers "$TMP"
}

test_unlisted_directory_is_named() {
	make_sound_tree
	add_file stray/stray 'int stray;'
	expect_failure 'kfi/stray/stray.o is in no layer' scripts/layers "$TMP"
}

test_provider_api_is_for_gpl_providers() {
	make_sound_tree
	add_export for_providers EXPORT_SYMBOL
	echo '#include <kfi_prov.h>' >"$TMP/samples/disk/main.c"
	expect_failure 'for_providers is for providers, but not GPL-only.*main.c is a consumer' \
		scripts/layers "$TMP"
}
