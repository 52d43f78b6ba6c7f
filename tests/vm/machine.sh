# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The virtual machine, for tests/vm/run. Paths are relative to the run's folder,
# which also keeps the names of the sockets short enough.

# make_initramfs: busybox, and the modules that it takes to mount the host's files.
make_initramfs() {
	mkdir -p initramfs/{bin,modules}
	cp /bin/busybox initramfs/bin/
	cp guest/init initramfs/
	modprobe -C /dev/null -d "$PWD" -S "$(ls lib/modules)" --show-depends -a \
		virtio_pci 9pnet_virtio 9p overlay |
		sed -n 's/^insmod \(.*\.ko\) *$/\1/p' | awk '!seen[$0]++' >initramfs/needed
	xargs -rd '\n' cp -t initramfs/modules <initramfs/needed
	(cd initramfs && find . | cpio --quiet -o -H newc -R 0:0) >initramfs.cpio
}

# machine GUEST GUESTS KERNEL MEMORY COUNTING: sets the array $machine to QEMU's command.
machine() {
	local guest=$1 guests=$2 kernel=$3 memory=$4 counting=$5 net ends mac
	local peer=$((3 - guest))
	# Emulated, "rep movsb" goes a byte at a time, and five-level paging only costs.
	local emulated_cpu=max,-erms,-fsrm,-la57
	local cmdline=(
		console=ttyS0 loglevel=5 panic=-1 oops=panic hung_task_panic=1
		mitigations=off nokaslr net.ifnames=0 "KFI_GUEST=$guest"
		# A busy host stops guests for seconds at a time.
		no_timer_check tsc=reliable nowatchdog rcupdate.rcu_cpu_stall_timeout=120
	)

	# shellcheck disable=SC2054 # the commas are QEMU's
	machine=(
		qemu-system-x86_64 -nodefaults -no-user-config -display none -no-reboot -nic none
		-machine q35,sata=off,smbus=off,i8042=off -m "$memory"
		-kernel "$kernel/vmlinuz" -initrd initramfs.cpio -append "${cmdline[*]}"
		-serial "file:console.$guest"
		-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap
		-virtfs local,path=share,mount_tag=share,security_model=none
	)

	# shellcheck disable=SC2054
	if ((counting)); then
		machine+=(-accel tcg -cpu "$emulated_cpu" -smp 1 -icount shift=0,sleep=off)
	# /dev/kvm can open on a CPU that cannot run guests, which then hang.
	elif [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		machine+=(-accel kvm -cpu host -smp 2)
	else
		machine+=(-accel tcg -cpu "$emulated_cpu" -smp 2)
	fi

	((guests == 2)) || return 0
	for net in 1 2; do
		ends=local.type=unix,local.path=net$net.$guest
		ends+=,remote.type=unix,remote.path=net$net.$peer
		mac=02:00:00:00:0$net:0$guest
		machine+=(
			-netdev "dgram,id=net$net,$ends"
			-device "virtio-net-pci,netdev=net$net,mac=$mac,romfile="
		)
	done
}
