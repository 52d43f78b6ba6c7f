# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# shellcheck shell=bash
# The virtual machine, for tests/vm/run. Paths are relative to the run's directory,
# which also keeps the names of the sockets short enough.

# make_initramfs ROOT: busybox, and the modules that it takes to mount the host's files.
# ROOT has the guest's programs.
make_initramfs() {
	mkdir -p initramfs/{bin,modules}
	cp "$1/bin/busybox" initramfs/bin/
	[[ $1 == / ]] || echo "$1" >initramfs/programs
	cp guest/init initramfs/
	modprobe -C /dev/null -d "$PWD" -S "$(ls lib/modules)" --show-depends -a \
		virtio_pci 9pnet_virtio 9p overlay |
		sed -n 's/^insmod \(.*\.ko\) *$/\1/p' | awk '!seen[$0]++' >initramfs/needed
	xargs -rd '\n' cp -t initramfs/modules <initramfs/needed
	(cd initramfs && find . | cpio --quiet -o -H newc -R 0:0) >initramfs.cpio
}

# make_profiler: QEMU's plugin, and the guest's profile command.
make_profiler() {
	local source=$KFI_ROOT/tests/vm/profile major

	# QEMU 9 took the second version of the interface, and refuses the first.
	major=$(qemu-system-x86_64 -version | sed -En '1s/.* version ([0-9]+).*/\1/p')
	gcc -O2 -Wall -Werror -shared -fPIC -DPLUGIN_VERSION=$((major < 9 ? 1 : 2)) \
		-o profile.so "$source/plugin.c"
	gcc -O2 -Wall -Werror -o bin/profile "$source/profile.c"
}

# cable NAME GUEST: prints this guest's end of a link to the other.
cable() {
	local here=$1.$2 there=$1.$((3 - $2))

	echo "dgram,id=$1,local.type=unix,local.path=$here,remote.type=unix,remote.path=$there"
}

# add_x86 GUEST COUNTING THREADS GUESTS
# shellcheck disable=SC2054 # the commas are QEMU's
add_x86() {
	# Emulated, "rep movsb" goes a byte at a time, and five-level paging only costs.
	local emulated_cpu=max,-erms,-fsrm,-la57 idle=off

	# So does "rep stosb", which memset() uses if it can. QEMU 7.2 lacks the flag.
	[[ $(qemu-system-x86_64 -cpu help) != *fsrs* ]] || emulated_cpu+=,-fsrs
	machine+=(qemu-system-x86_64 -machine q35,sata=off,smbus=off,i8042=off)
	cmdline+=(console=ttyS0 no_timer_check tsc=reliable)
	if (($2)); then
		# A guest that skipped its idle time would find the other one silent for ages.
		(($4 == 1)) || idle=on
		machine+=(-accel tcg -cpu "$emulated_cpu" -smp 1 -icount "shift=0,sleep=$idle")
		(($1 > 1)) || machine+=(-plugin ./profile.so)
	# /dev/kvm can open on a CPU that cannot run guests, which then hang.
	elif [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
		machine+=(-accel kvm -cpu host -smp 2)
	else
		# With a thread for each CPU, QEMU 7.2 sometimes runs a stale translation of
		# code that the other CPU has patched, and the guest dies of an int3.
		machine+=(-accel "tcg,thread=$3" -cpu "$emulated_cpu" -smp 2)
		# A guest that is preempted while it calibrates its TSC gets a clock that runs
		# several times too fast. The TSC is the host's, whose BogoMIPS are twice its MHz.
		cmdline+=("$(awk '/^bogomips/ { printf "tsc_early_khz=%d", $3 * 500; exit }' \
			/proc/cpuinfo)")
	fi
}

# add_arm64 THREADS. Later CPUs authenticate pointers, which is slow to emulate.
add_arm64() {
	machine+=(qemu-system-aarch64 -machine virt -accel "tcg,thread=$1" -cpu cortex-a72 -smp 2)
	# Tests name the PCI function that q35 has there.
	machine+=(-device "pci-testdev,addr=1f.0")
	cmdline+=(console=ttyAMA0)
}

# add_adapter DMA: PCI functions for the model adapter, and for a spare one.
add_adapter() {
	case $1 in
	iommu) machine+=(-device intel-iommu) cmdline+=(intel_iommu=on iommu.strict=1) ;;&
	bounce) cmdline+=(swiotlb=force) ;;&
	*) machine+=(-device 'pci-testdev,addr=10.0' -device 'pci-testdev,addr=11.0') ;;
	esac
}

# machine GUEST GUESTS KERNEL MEMORY COUNTING THREADS DMA: sets the array $machine to QEMU's
# command. DMA is empty without the model adapter.
machine() {
	local guest=$1 guests=$2 kernel=$3 memory=$4 counting=$5 threads=$6 dma=$7 net mac
	local cmdline=(
		loglevel=5 panic=-1 oops=panic hung_task_panic=1
		mitigations=off nokaslr kmemleak=on net.ifnames=0 "KFI_GUEST=$guest"
		# A busy host stops guests for seconds at a time.
		nowatchdog rcupdate.rcu_cpu_stall_timeout=120
	)

	# A sheaf keeps pointers to the objects that it gave out, which would hide every leak.
	# Caches with any debugging have no sheaves.
	if kernel_option "$kernel/build" DEBUG_KMEMLEAK &&
		grep -qs sheaf_capacity "$kernel"/build/{,source/}include/linux/slab.h; then
		cmdline+=(slab_debug=Z)
	fi
	machine=()
	if kernel_option "$kernel/build" ARM64; then
		add_arm64 "$threads"
	else
		add_x86 "$guest" "$counting" "$threads" "$guests"
	fi
	if [[ $dma ]]; then
		add_adapter "$dma"
	else
		# As in a confidential guest, whatever is mapped for DMA bounces; 4 MiB can at once.
		cmdline+=('swiotlb=2048,,force' dma_debug=off)
	fi
	# shellcheck disable=SC2054
	machine+=(
		-nodefaults -no-user-config -display none -nic none -m "$memory"
		-kernel "$kernel/vmlinuz" -initrd initramfs.cpio -append "${cmdline[*]}"
		-serial "file:console.$guest"
		-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap
		-virtfs local,path=share,mount_tag=share,security_model=none
	)

	((guests == 2)) || return 0
	for net in 1 2; do
		mac=02:00:00:00:0$net:0$guest
		machine+=(
			-netdev "$(cable "net$net" "$guest")"
			-device "virtio-net-pci,netdev=net$net,mac=$mac,romfile="
		)
	done
}

# add_numa GUEST GUESTS MEMORY: adds to $machine the nodes and PCI tree that
# Documentation/testing.rst draws.
# shellcheck disable=SC2054
add_numa() {
	local guest=$1 guests=$2 memory=$3 node nic mac
	local sizes=($((memory - 2 * (memory / 4))) $((memory / 4)) $((memory / 4)))
	local cpus=(,cpus=0 ,cpus=1 '') slots=([1]=root1 [2]=root2 [3]=down1)

	for node in 0 1 2; do
		machine+=(
			-object "memory-backend-ram,id=ram$node,size=${sizes[node]}M"
			-numa "node,nodeid=$node,memdev=ram$node${cpus[node]}"
		)
	done
	machine+=(
		-smp 2,sockets=2
		-device pxb-pcie,id=host0,bus=pcie.0,bus_nr=0x40,numa_node=0
		-device pcie-root-port,id=root0,bus=host0,chassis=1
		-device x3130-upstream,id=switch,bus=root0
		-device xio3130-downstream,id=down0,bus=switch,chassis=2
		-device xio3130-downstream,id=down1,bus=switch,chassis=3
		-device pcie-root-port,id=root1,bus=host0,chassis=4
		-device pxb-pcie,id=host1,bus=pcie.0,bus_nr=0x80,numa_node=1
		-device pcie-root-port,id=root2,bus=host1,chassis=5
		-device pcie-root-port,id=root3,bus=host1,chassis=6
		-device virtio-gpu-pci,bus=down0
		-blockdev null-co,node-name=drive,read-zeroes=on
		-device nvme,bus=root3,drive=drive,serial=drive
	)

	# Alone on a hub, a NIC's transmit queue times out.
	for nic in 1 2 3; do
		mac=02:00:00:01:0$nic:0$guest
		machine+=(
			-netdev "hubport,id=nic$nic,hubid=0" -device
			"virtio-net-pci,bus=${slots[nic]},netdev=nic$nic,mac=$mac,romfile="
		)
	done
	((guests == 2)) || return 0
	machine+=(-netdev "$(cable hub "$guest")" -netdev hubport,id=uplink,hubid=0,netdev=hub)
}
