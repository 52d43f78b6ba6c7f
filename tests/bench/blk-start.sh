# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --adapter roce
#
# What comes before a disk's data moves: attaching it, the way from a submit to the wire, and
# mapping a request's pages.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

TRACING=/sys/kernel/tracing

# NVMe adds its disk a little later.
connect_and_settle() {
	"$@"
	sleep 1
}

# attach_cost SIDE...: at both ends, with the command that does it.
attach_cost() {
	local name

	name=$(make_device instant)
	"export_$1" "$name" "${@:2}"
	echo $(($(busy_during connect_and_settle "connect_$1" "$name" "${@:2}") - idle_cost))
}

# submit_and_compute DISK: submits two reads, and computes for 2 ms after each. fio would
# wait for the first before it does so.
submit_and_compute() {
	# shellcheck disable=SC2016 # Perl's variables
	perl -MFcntl=O_DIRECT -e '
		my ($mmap, $io_setup, $io_submit, $context) = (9, 206, 209, pack "Q", 0);
		sysopen my $disk, $ARGV[0], O_DIRECT or die $!;
		my $buffer = syscall $mmap, 0, 4096, 3, 0x22, -1, 0;
		syscall($io_setup, 2, $context) == 0 or die $!;
		for my $offset (0, 8192) {
			my $iocb = pack "x20 L Q3 x16", fileno $disk, $buffer, 4096, $offset;
			syscall($io_submit, unpack("Q", $context), 1, pack "p", $iocb) > 0 or die;
			1 for 1 .. 20000;
		}' "$1"
}

# wire_delay DISK: from the second read's submit_bio() to a packet or a doorbell.
wire_delay() {
	: >$TRACING/trace
	echo block:block_bio_queue net:net_dev_queue workqueue:workqueue_queue_work \
		>$TRACING/set_event
	submit_and_compute "$1"
	: >$TRACING/set_event
	awk '
		{ match($0, /[0-9]+\.[0-9]+:/); now = substr($0, RSTART, RLENGTH - 1) }
		/block_bio_queue.* 16 \+ 8 \[perl/ && !start { start = now }
		start && /net_dev_queue|model_engine/ { printf "%.0f\n", (now - start) * 1e9; exit }
		' $TRACING/trace
}

# map_cost PARAMETER PAGES
map_cost() {
	modprobe map_bench addr="$RXE" pages="$2"
	cat "/sys/module/map_bench/parameters/$1"
	rmmod map_bench
}

idle_cost=$(busy_during sleep 1)
while read -r transport title provider addr; do
	sides=("nvme $transport $addr" "kfi $provider $addr")
	for side in "${sides[@]}"; do
		need_disk "$side" 200ms
	done
	heading "Before the data moves, on $title" instructions
	compare 'attaching a disk' "nvme-$transport" "attach_cost ${sides[0]}" \
		kfi "attach_cost ${sides[1]}"
	compare 'from a submit to the wire' "nvme-$transport" \
		"wire_delay ${disks[${sides[0]} 200ms]}" \
		kfi "wire_delay ${disks[${sides[1]} 200ms]}"
done <<-EOF
	rdma model kverbs $MODEL
	tcp loopback tcp $RXE
EOF

heading 'Mapping and unmapping an MR on rxe' instructions
for pages in 1 32 256; do
	compare "$pages pages" kverbs "map_cost kverbs_ns $pages" kfi "map_cost kfi_ns $pages"
done
