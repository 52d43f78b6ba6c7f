# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Bars for the "label<TAB>ratio" lines on standard input, of which there are `rows`.

set terminal svg size 760, 70 + 24 * rows font "sans-serif,13" background "white" noenhanced
set datafile separator "\t"
unset key
set border 3
set tics nomirror
set xrange [0:*]
set yrange [rows - 0.4:-0.6]
set xlabel "cost against the baseline; lower is better"
set style fill solid noborder
set arrow from 1, graph 0 to 1, graph 1 nohead front dashtype 2
plot "/dev/stdin" using 2:0:(0):2:($0 - 0.35):($0 + 0.35):ytic(1) with boxxyerror lc "#2980b9"
