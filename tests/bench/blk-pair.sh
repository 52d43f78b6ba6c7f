# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# options: --count-instructions --guests 2
#
# The block sample against nvme-tcp between two guests, where TCP can send without a copy.
# The first is the host, and adds the second's instructions to its own.

# shellcheck source=tests/bench/lib/compare.sh
. tests/bench/lib/compare.sh
# shellcheck source=tests/bench/lib/loads.sh
. tests/bench/lib/loads.sh

TARGET=192.0.2.2 SAMPLE_PORT=7999

serve_samples() {
	# shellcheck disable=SC2016 # Perl's variables
	perl -MIO::Socket -e '
		my $listener = IO::Socket::INET->new(Listen => 1, LocalAddr => $ARGV[0]) or die $@;
		while (my $host = $listener->accept) {
			last if -e "$ENV{KFI_SHARED}/done";
			open my $file, "<", "/proc/timer_list" or die $!;
			print {$host} <$file>;
		}' $TARGET:$SAMPLE_PORT
}

if ((KFI_GUEST == 2)); then
	serve_samples &
	for side in kfi nvme; do
		name=$(make_device instant)
		"export_$side" "$name" tcp $TARGET
		echo "$name" >"$KFI_SHARED/$side"
	done
fi
barrier exported
if ((KFI_GUEST == 1)); then
	for side in kfi nvme; do
		disks[$side instant]=$("connect_$side" "$(<"$KFI_SHARED/$side")" tcp $TARGET)
	done
	sample="($sample; bash -c 'cat </dev/tcp/$TARGET/$SAMPLE_PORT')"
	calibrate
	heading 'A disk on TCP, between two guests' instructions
	compare_loads instructions nvme-tcp nvme kfi "${BASIC_LOADS[@]}" \
		"read 4k, in batches: instant randread 4k 32 $BATCHED" \
		"write 4k, in batches: instant randwrite 4k 32 $BATCHED"
	touch "$KFI_SHARED/done"
	: </dev/tcp/$TARGET/$SAMPLE_PORT
fi
# Not at a barrier, whose polling would be counted.
wait
