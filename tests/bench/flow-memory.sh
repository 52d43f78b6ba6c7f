# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
#
# The memory of an idle channel on a pool, at 10, 100 and 1,000 connections.
#
# kfi's share is what its modules have allocated and not freed since the pools were
# filled, as the kmalloc and kfree tracepoints and /proc/vmallocinfo show it. Every caller
# of kvmalloc() counts as kfi. Both ends are in this guest, so each connection is two
# channels.

set -euo pipefail

LIMIT=16384
tracing=/sys/kernel/tracing
parameters=/sys/module/kfi_idle/parameters

# Prints a trace filter for calls from kfi's modules, or from the function $1.
calls_from_kfi() {
	awk -v also="$1" '
		$2 ~ /[tT]/ && $4 ~ /^\[kfi/ && $3 !~ /(init|cleanup)_module/ {
			at = "0x" $1
			if (!($4 in low) || at "" < low[$4] "") low[$4] = at
			if (at "" > high[$4] "") high[$4] = at
		}
		END {
			for (module in low)
				printf "(call_site >= %s && call_site <= %s) || ", low[module],
				       substr(high[module], 1, length(high[module]) - 3) "fff"
			print "call_site.function == " also
		}' /proc/kallsyms
}

start_tracing() {
	calls_from_kfi __kvmalloc_node_noprof >$tracing/events/kmem/kmalloc/filter
	calls_from_kfi kvfree >$tracing/events/kmem/kfree/filter
	: >$tracing/trace
	echo kmem:kmalloc kmem:kfree >$tracing/set_event
}

kmalloc_bytes() {
	awk '
		function field(name) {
			match($0, " " name "=[^ ]*")
			return substr($0, RSTART + length(name) + 2, RLENGTH - length(name) - 2)
		}
		/entries-written/ && split($3, entries, "/") && entries[1] != entries[2] {
			print "the trace has overflowed" >"/dev/stderr"
			exit 1
		}
		/ kmalloc: / { size[field("ptr")] = field("bytes_alloc") }
		/ kfree: / { delete size[field("ptr")] }
		END {
			for (pointer in size) sum += size[pointer]
			print sum + 0
		}' $tracing/trace
}

vmalloc_bytes() {
	awk '/\[kfi/ { sum += $2 } END { print sum + 0 }' /proc/vmallocinfo
}

# measure NAME PROVIDER ADDR
measure() {
	local before connections small own

	modprobe kfi_idle provider="$2" addr="$3"
	start_tracing
	before=$(vmalloc_bytes)
	for connections in 10 100 1000; do
		echo $connections >$parameters/connections
		small=$(kmalloc_bytes)
		own=$(((small + $(vmalloc_bytes) - before) / (2 * connections)))
		printf '%-9s %11d %11d %10d\n' "$1" $connections $own "$(<$parameters/pool_bytes)"
		((small > 0 && own < LIMIT)) || status=1
	done
	: >$tracing/set_event
	rmmod kfi_idle
}

mountpoint -q $tracing || mount -t tracefs none $tracing
echo 16384 >$tracing/buffer_size_kb
status=0
echo 'transport connections per channel       pool (bytes)'
measure rxe kverbs 192.0.2.1
measure siw kverbs 198.51.100.1
measure tcp 'tcp' 192.0.2.1
((status == 0)) || echo "kfi's share is not under $LIMIT bytes" >&2
exit $status
