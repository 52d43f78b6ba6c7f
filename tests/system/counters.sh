# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash disable=SC2016 # jq has variables too
# kernels: debug stock-6.1
#
# kfi stat and the tracepoints show exactly what a consumer did.

# shellcheck source=tests/system/lib/observe.sh
. tests/system/lib/observe.sh

use_device rxe0

TRACING=/sys/kernel/tracing

# changes FIRST LATER...: a line for each later reading, with the numbers of $nic that differ.
changes() {
	(cd "$TMP" && cat "$@") | jq -nr --arg nic "$nic" '
		def counts: [
			(.devices[], .mr[] | select(.device == $nic) | del(.hw_counters)),
			(.peers[] | .peer as $peer | .nics[] | select(.device == $nic) |
				{($peer): {bytes_sent, bytes_received}})
		] | add | [paths(numbers) as $path | {($path | join(".")): getpath($path)}] | add;
		(input | counts) as $first | inputs | counts | to_entries |
		map(.value -= ($first[.key] // 0) | select(.value != 0) | "\(.key)=\(.value)") |
		sort | join(" ")'
}

counts_equal_traffic() {
	local bytes='bytes.read=60000 bytes.recv=7000 bytes.remote_read=5000 '
	local peer='node0.bytes_received=70000 node0.bytes_sent=32485'
	local ops='operations.read=3 operations.recv=7 operations.remote_read=1 '

	bytes+='bytes.remote_write=3000 bytes.send=7000 bytes.write=20485'
	ops+='operations.remote_write=1 operations.send=7 operations.write=5'

	open_domain "$1" node0 "$ADDR"
	kfi -j stat >"$TMP/before"
	puppet connect 1
	puppet lend 5000 0
	puppet lend 3000 1
	puppet register 20000
	puppet send 7 1000
	puppet write 5 4097
	puppet read 3 20000
	kfi -j stat >"$TMP/busy"
	expect_line "^$nic +$1 +unknown +3 +27.3 KiB\$" stat mr
	expect_line "^kfi_mr_bytes\\{provider=\"$1\",device=\"$nic\"} 28000\$" stat --prometheus
	puppet deregister
	kfi -j stat >"$TMP/less"
	puppet open "$1" none "$ADDR"
	kfi -j stat >"$TMP/closed"

	expect_eq "$bytes connections=2 mr_bytes=28000 mr_count=3 $peer $ops
$bytes connections=2 mr_bytes=8000 mr_count=2 $peer $ops
$bytes $peer $ops" "$(changes before busy less closed)"
}

device_test_counts_equal_traffic() {
	counts_equal_traffic kverbs
}

test_counts_equal_traffic_over_tcp() {
	counts_equal_traffic tcp
}

error_has_its_cause() {
	open_domain "$1" none "$ADDR"
	puppet connect 1
	kfi -j stat >"$TMP/before"
	if echo send 1 100 10 >$PUPPET; then
		fail "100 bytes fitted into 10"
	fi
	wait_for 60 shows "^kfi_device_errors_total.*\"$nic\",cause=\"length\"} [1-9]" \
		stat devices --prometheus
	kfi -j stat >"$TMP/after"
	expect_match 'errors.length=1 ' "$(changes before after)"
	wait_for 60 shows "kfi_puppet +$nic .* stopped \\([A-Z].*\\)" stat connections
}

test_error_has_its_cause() {
	error_has_its_cause kverbs
}

test_error_has_its_cause_over_tcp() {
	error_has_its_cause tcp
}

test_connection_shows_its_addresses_qp_and_queues_but_no_key() {
	local counters=/sys/class/infiniband/rxe0/ports/1/hw_counters qps key

	open_domain kverbs none "$ADDR"
	puppet connect 1
	puppet register 100
	key=$answer
	puppet fill
	expect_eq 4 "$answer"
	qps=$(rdma resource show qp type RC | grep -o 'lqpn [0-9]*' | cut -d' ' -f2 | sort -n)

	expect_eq "kfi_puppet rxe0 connected $ADDR
true
[[0,0,4,0],[4,4,4,1]]
$qps" "$(query '.connections | (map("\(.owner) \(.device) \(.state) \(.local | split(":")[0])") |
			unique[]),
		(.[0].remote == .[1].local and .[1].remote == .[0].local),
		map(.rx | [.used, .high_water, .size, .waits]),
		(map(.qp) | sort[])' stat connections)"

	expect_line "  sent_pkts +1 +$(<$counters/sent_pkts)\$" stat devices
	expect_eq 0 "$(query "[.mr, .connections | .. |
		select(. == $key or (numbers | . > 1e18) or (strings | test(\"ffff\")))] |
		length" stat)"
}

# expect_waits CREDITS QUEUE POOL RELIEF: how often the sender has waited for each. The time
# rises for just those, until the puppet's command RELIEF.
expect_waits() {
	local sender='first(.connections[] | select(.credits)) | [.credits, .tx, .pool]'

	kfi -j stat connections >"$TMP/readings"
	kfi -j stat connections >>"$TMP/readings"
	puppet "$4"
	expect_eq "[$1,$2,$3] [$1,$2,$3]" "$(jq -sr "map($sender) | [(.[0] | map(.waits)),
		(transpose | map(if .[1].wait_ns > .[0].wait_ns then 1 else 0 end))] |
		map(tojson) | join(\" \")" "$TMP/readings")"
	wait_for 60 nothing_waits
}

nothing_waits() {
	shows '"credits"' -j stat connections -i 0.1 -c 1 &&
		! grep -Eq '"wait_ns":[0-9.]*[1-9]' "$TMP/shown"
}

test_slow_peer_shows_as_credit_waits() {
	open_domain kverbs none "$ADDR"
	puppet channel 4 32
	puppet take
	expect_eq 4 "$answer"
	puppet post
	expect_line ' 0/2 +1 \([0-9.]+ [mu]?s\) +0 +0 +-$' stat connections
	expect_waits 1 0 0 release
}

test_small_queue_shows_as_queue_waits() {
	open_domain kverbs none "$ADDR"
	puppet channel 32 3
	puppet take
	expect_eq 3 "$answer"
	expect_waits 0 1 0 post
}

test_small_pool_shows_as_pool_waits() {
	open_domain tcp none "$ADDR"
	puppet channel 32 32 5
	puppet take
	expect_eq 1 "$answer"
	expect_waits 0 0 1 post
}

device_test_device_without_dma_has_an_unknown_place() {
	open_domain kverbs 00:1f.0 "$ADDR"
	puppet register 4096
	puppet cpus 4
	expect_eq '0 1 0 1' "$answer"
	expect_eq '[null,null,null,null,false] [null,1,4096]' "$(query '[
		(.peers[] | select(.peer == "0000:00:1f.0").nics[] | select(.device == $nic) |
			[.pci, .node, .distance, .bandwidth, .bypassed]),
		(.mr[] | select(.device == $nic) | [.pci, .mr_count, .mr_bytes])
		] | map(tojson) | join(" ")' stat)"
	expect_line "^0000:00:1f.0 +kverbs .*$DEV \\(unknown:unknown\\)" stat peers
	expect_line "^$DEV +kverbs .*\\(software\\) +unknown +unknown +unknown +usable" info
}

stop_tracing() {
	echo 0 >$TRACING/events/kfi/enable
}

start_tracing() {
	: >$TRACING/trace
	echo 1 >$TRACING/events/kfi/enable
	defer stop_tracing
}

# Leaves the events in $TMP/trace, as "NAME FIELD...".
collect_trace() {
	stop_tracing
	sed -n 's/^.*: \(kfi_[a-z_]*\): /\1 /p' $TRACING/trace >"$TMP/trace"
}

posts_pair_with_completions() {
	open_domain "$1" none "$ADDR"
	start_tracing
	puppet connect 1
	puppet register 512
	puppet send 3 100
	puppet write 2 200
	puppet read 1 300
	puppet fill
	puppet deregister
	puppet disconnect 1
	collect_trace

	# Each outcome, and how often. ECANCELED is 125, and EAGAIN 11.
	expect_eq '1 op=read len=300 err=0
4 op=recv len=1024 err=125
1 op=recv len=1024 refused err=11
3 op=recv len=32768 err=0
1 op=register len=0 err=0
3 op=send len=100 err=0
2 op=write len=200 err=0' "$(awk '
		$1 == "kfi_post" { posted[$2 $3] = $4 " " $5 }
		$1 == "kfi_complete" || $1 == "kfi_refuse" {
			print posted[$2 $3], ($1 == "kfi_refuse" ? "refused " : "") $NF
			delete posted[$2 $3]
		}
		END { for (id in posted) print "never ended:", id }' "$TMP/trace" |
		sort | uniq -c | sed 's/^ *//')"
	expect_eq 'enabled connecting connected stopping stopped cause=108
mapped open free' "$(awk '
		$1 == "kfi_state" && !first { first = $2 }
		$1 == "kfi_state" && $2 == first { states = states substr($4, 4) " "; cause = $5 }
		$1 == "kfi_region" && $5 == "len=512" { region = region " " substr($4, 7) }
		END { print states cause; print substr(region, 2) }' "$TMP/trace")"
}

device_test_trace_pairs_posts_with_completions() {
	posts_pair_with_completions kverbs
}

test_trace_pairs_posts_with_completions_over_tcp() {
	posts_pair_with_completions tcp
}

test_trace_follows_credits() {
	open_domain tcp none "$ADDR"
	puppet channel 3 32
	start_tracing
	puppet take
	puppet post
	wait_for 60 grep -q 'sent=0 type=data .* peer_credits=0' $TRACING/trace
	collect_trace
	expect_eq 1 "$(grep -c '^kfi_credit_stall ep=[0-9]* lacks=credits$' "$TMP/trace")"
	expect_eq 3 "$(grep -c '^kfi_credit .* sent=1 type=data ' "$TMP/trace")"
}

test_dumps_are_whole_while_connections_come_and_go() {
	open_domain kverbs none "$ADDR"
	dump_during_churn 3 2 6
}
