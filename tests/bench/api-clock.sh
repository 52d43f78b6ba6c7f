# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# What kfi costs over bare kverbs, by the clock, on two CPUs.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/perf.sh
. tests/bench/lib/perf.sh

compare_with_kverbs nanoseconds 4
