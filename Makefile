# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Entry points. Kbuild lists the modules; Documentation/testing.rst explains the rest.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local

# Not kernel.release, which Debian's headers may set to another name than uname's.
release = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(KDIR)/include/generated/utsrelease.h),$(error no kernel headers in $(KDIR); \
	install them or set KDIR))
module_dir = $(DESTDIR)/lib/modules/$(release)/updates/kfi
devel_dir = $(DESTDIR)/usr/src/kfi/$(release)
command_file = $(DESTDIR)$(PREFIX)/bin/kfi
man_file = $(DESTDIR)$(PREFIX)/share/man/man8/kfi.8
completion_file = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/kfi
unit_dir = $(DESTDIR)$(PREFIX)/lib/systemd/system
rules_dir = $(DESTDIR)$(PREFIX)/lib/udev/rules.d
system_files = $(unit_dir)/kfi-exports.service $(unit_dir)/kfi-attachments.service \
	$(rules_dir)/60-kfi.rules
# A staged tree is indexed where it is unpacked.
depmod = $(if $(DESTDIR),,PATH=$$PATH:/usr/sbin:/sbin depmod $(release))

MAKEFLAGS += --no-print-directory

.PHONY: all modules tools clean install install-modules install-tools uninstall deb
.PHONY: demo selftest check test test-kernels test-latest test-install soak bench coverage lint docs
.PHONY: compile_commands.json

all: modules tools

modules:
	@echo "Building the modules for Linux $(release)"
	$(MAKE) -C $(KDIR) M=$(CURDIR) \
		$(if $(KERNEL_SOURCE),KERNEL_SOURCE=$(abspath $(KERNEL_SOURCE))) modules

tools:
	$(MAKE) -C tools/kfi

# Kbuild's own target needs a script that distributions leave out of their headers.
compile_commands.json: clean
	bear -- $(MAKE) all

# Not Kbuild's own clean, which needs the kernel headers still to be there.
clean:
	find . -name .git -prune -o -type f \( -name '*.[od]' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name Module.symvers \
		-o -name modules.order -o -name '*.probe' -o -path '*/probes/*.log' \) -exec rm {} +
	rm -f compat/kfi_probes.h tools/kfi/kfi

install: install-modules install-tools

# kfi_hello is the tutorial's to build.
install-modules: modules
	rm -rf $(module_dir) $(devel_dir)
	install -Dm 644 -t $(module_dir) $$(sed '/kfi_hello/d; s/\.o$$/.ko/' modules.order)
	install -Dm 644 -t $(devel_dir) Module.symvers
	install -Dm 644 -t $(devel_dir)/include include/*.h
	install -Dm 644 -t $(devel_dir)/include/uapi include/uapi/*.h
	$(depmod)

install-tools: tools
	install -D tools/kfi/kfi $(command_file)
	install -Dm 644 tools/kfi/kfi.8 $(man_file)
	install -Dm 644 tools/kfi/kfi.bash $(completion_file)
	for file in $(system_files); do \
		sed 's|@BINDIR@|$(PREFIX)/bin|' tools/system/$${file##*/} | \
			install -Dm 644 /dev/stdin $$file || exit; done

uninstall:
	rm -rf $(module_dir) $(devel_dir) $(command_file) $(man_file) $(completion_file) \
		$(system_files)
	for dir in $(dir $(module_dir) $(devel_dir)); do \
		test ! -d $$dir || rmdir --ignore-fail-on-non-empty $$dir; done
	$(depmod)

deb:
	@scripts/deb

demo:
	@tests/vm/run --kernel stock-6.12 --numa -- scripts/demo

selftest:
	@scripts/selftest "$(ADDRESS)"

check:
	@scripts/check

test:
	@tests/run $(SUITE)

# What shows most quickly that a kernel carries data on each provider.
smoke = blk ping tcp-samples

test-kernels:
	@tests/run all $(patsubst %,tests/soak/%-faults.sh,siw nvmet isert) \
		--kernel stock-6.1 @stock-6.12 \
		--kernel plain-6.1 kunit ping perf \
		--kernel stock-latest @stock-6.1 @stock-6.12 \
		--kernel debug-latest kunit @debug \
		--kernel arm64-64k kunit $(smoke) \
		--kernel stock-rt $(smoke)

test-latest:
	@tests/run --kernel stock-latest $(smoke)

test-install:
	@tests/run --install $(SUITE)

soak:
	@tests/run --soak $(SUITE)

bench:
	@tests/harness/bench $(SUITE)

coverage:
	@tests/harness/coverage

lint:
	@scripts/lint $(FILES)

docs:
	@scripts/docs
