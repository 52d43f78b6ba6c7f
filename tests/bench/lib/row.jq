# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# One comparison, as a record and then as a row for people.

def side($name; $text):
	($text / " " | map(tonumber) | sort) as $runs
	| $runs[$runs | length / 2 | floor] as $median
	| {name: $name, runs: $runs, median: $median, spread: (($runs[-1] - $runs[0]) / $median)};

def left($width): (. + " " * $width)[:$width];
def right($width): (" " * $width + tostring)[-$width:];
def cell: "\(.name | right(10)) \(.median | right(9)) \(.spread * 1000 | round / 10 | right(5))%";

{table: $table, unit: $unit, row: $row, base: side($base_name; $base), kfi: side($name; $ours)}
| .ratio = .kfi.median / .base.median
| ., "\(.row | left(28))\(.base | cell)\(.kfi | cell)   ratio \(.ratio * 1000 | round / 1000)"
