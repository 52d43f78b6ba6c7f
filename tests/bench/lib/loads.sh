# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# Loads for a disk, and the ways to measure them.

# shellcheck source=tests/bench/lib/disks.sh
. tests/bench/lib/disks.sh

FIO=(fio --name=bench --ioengine=libaio --direct=1 --norandommap --gtod_reduce=1 --disk_util=0
	--thread --group_reporting --minimal)
# With one CPU, fio fills the queue before anything else runs, so a plain depth comes in
# bursts. A batch is one system call.
BATCHED='--iodepth_batch_submit=32 --iodepth_batch_complete_max=32'
BURSTS="$BATCHED --iodepth_batch_complete_min=32"

# A load is its title, and then the kind of device, rw, size, depth and fio's options.
# shellcheck disable=SC2034 # for the benchmarks
{
	BASIC_LOADS=(
		'read 4k, depth 1: instant randread 4k 1'
		'read 4k, depth 32: instant randread 4k 32'
		'write 4k, depth 32: instant randwrite 4k 32'
		'read 128k, depth 8: instant randread 128k 8'
		'write 128k, depth 8: instant randwrite 128k 8'
	)
	ALL_LOADS=(
		"${BASIC_LOADS[@]}"
		'read 512, depth 1: instant randread 512 1'
		'write 4k, depth 1: instant randwrite 4k 1'
		'write 4k, depth 2: instant randwrite 4k 2'
		'mixed 4k, depth 4: instant randrw 4k 4'
		'mixed 4k, depth 128: instant randrw 4k 128'
		"read 4k, in batches: instant randread 4k 32 $BATCHED"
		"write 4k, in batches: instant randwrite 4k 32 $BATCHED"
		'mixed 4k, depth 32, 100 us: 100us randrw 4k 32'
		'read 4k, singly: 2ms randread 4k 32 singly'
		'write 4k, singly: 2ms randwrite 4k 32 singly'
		'write 4k and fdatasync: caching randwrite 4k 1 --fdatasync=1'
		'read 16k, depth 1: instant randread 16k 1'
		'write 16k, depth 1: instant randwrite 16k 1'
		'mixed 64k, depth 4, stored: storing randrw 64k 4'
		'read 1m, depth 4: instant randread 1m 4'
		'write 1m, depth 4: instant randwrite 1m 4'
	)
	# A target that answers each command on its own thins the batches above out.
	BURST_LOADS=(
		"read 4k, in bursts: instant randread 4k 32 $BURSTS"
		"write 4k, in bursts: instant randwrite 4k 32 $BURSTS"
	)
	SLOW_LOADS=(
		'read 4k, depth 128: 200ms randread 4k 128'
		'write 256k, depth 64: 200ms randwrite 256k 64'
		'read 1m, depth 32: 200ms randread 1m 32'
	)
}

# A command that prints each guest's timer_list, and then numbers of nanoseconds that were no
# work of a host's CPU.
sample='cat /proc/timer_list'

# busy_between BEFORE AFTER: prints the nanoseconds that passed, and those that were busy.
busy_between() {
	awk '
		FNR == 1 { sign = sign ? 1 : -1 }
		/^now at/ { passed += sign * $3 }
		/idle_sleeptime|iowait_sleeptime/ { idle += sign * $(NF - 1) }
		/^[0-9]+$/ { idle += sign * $1 }
		END { printf "%.0f %.0f\n", passed, passed - idle }' "$@"
}

# busy_during COMMAND...: prints its instructions, and those of the two samples.
busy_during() {
	sh -c "$sample" >/tmp/before
	"$@" >/dev/null
	sh -c "$sample" >/tmp/after
	busy_between /tmp/before /tmp/after | cut -d ' ' -f 2
}

# run_ios COUNT FIO_OPTION...: as busy_between, without fio's own start and end.
run_ios() (
	cd /tmp || exit
	"${FIO[@]}" --number_ios="$1" --exec_prerun="$sample" --exec_postrun="$sample" "${@:2}" \
		>/dev/null
	busy_between bench.{pre,post}run.txt
)

# What the two samples themselves cost.
calibrate() {
	sampling=$(run_ios 1 --ioengine=null --size=4k)
	sampling=${sampling#* }
}

# On the model adapter: leaves the target's instructions out of every count.
count_initiator_alone() {
	sample="grep -he ^now -e ^[[:digit:]] /proc/timer_list"
	sample+=" /sys/kernel/debug/rdma_model/model0/not_initiator_ns"
	calibrate
}

# per_io FIELD DISK RW SIZE DEPTH [FIO_OPTION...]: prints a field of run_ios, for each I/O.
per_io() {
	local size count

	size=$(numfmt --from=iec "${4^^}")
	count=$(((size > 4096 ? 24 << 20 : 3072 * size) / size))
	((count >= 4 * $5)) || count=$((4 * $5))
	run_ios $count --filename="$2" --rw="$3" --bs="$4" --iodepth="$5" "${@:6}" |
		awk -v field="$1" -v sampling="$sampling" -v count=$count \
			'{ printf "%.0f\n", ($field - sampling) / count }'
}

# Each measure takes DISK RW SIZE DEPTH [FIO_OPTION...], and prints a cost for each I/O.
elapsed() {
	per_io 1 "$@"
}

# at_random_times DISK RW SIZE PROCESSES COUNT: each process makes so many requests, and pauses
# for 1 ms on average before each. fio would spin through a part of each pause.
at_random_times() {
	# shellcheck disable=SC2016 # Perl's variables
	perl -MFcntl=O_DIRECT,O_RDWR -e '
		my ($path, $rw, $size, $processes, $count) = @ARGV;
		my ($mmap, $call) = (9, $rw =~ /write/ ? 18 : 17);
		sysopen my $disk, $path, O_RDWR | O_DIRECT or die $!;
		for my $seed (1 .. $processes) {
			next if fork;
			srand $seed;
			my $buffer = syscall $mmap, 0, $size + 0, 3, 0x22, -1, 0;
			for (1 .. $count) {
				select undef, undef, undef, -log(1 - rand) / 1000;
				syscall($call, fileno $disk, $buffer, $size + 0,
					$size * int rand 65536) == $size or die $!;
			}
			exit;
		}
		$? and die while wait > 0' "$1" "$2" "$(numfmt --from=iec "${3^^}")" "${@:4}"
}

# With the option "singly", the start of the processes cancels out, as the difference between
# a long run and a short one.
instructions() {
	local short long

	[[ ${5-} == singly ]] || { per_io 2 "$@" && return; }
	short=$(busy_during at_random_times "${@:1:4}" 8)
	long=$(busy_during at_random_times "${@:1:4}" 72)
	echo $(((long - short) / (64 * $4)))
}

# compare_loads MEASURE PEER_NAME PEER_SIDE KFI_SIDE LOAD...
compare_loads() {
	local load kind options

	for load in "${@:5}"; do
		read -r kind options <<<"${load#*:}"
		need_disk "$3" "$kind"
		need_disk "$4" "$kind"
		compare "${load%%:*}" "$2" "$1 ${disks[$3 $kind]} $options" \
			kfi "$1 ${disks[$4 $kind]} $options"
	done
}
