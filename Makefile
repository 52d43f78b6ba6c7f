# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Entry points. Kbuild lists the modules; Documentation/testing.rst explains the rest.

KDIR ?= /lib/modules/$(shell uname -r)/build

MAKEFLAGS += --no-print-directory

.PHONY: all modules tools clean demo test soak bench lint docs

all: modules tools

modules:
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel headers in $(KDIR); \
		install them or set KDIR))
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

tools:
	$(MAKE) -C tools/kfi

# Not Kbuild's own clean, which needs the kernel headers still to be there.
clean:
	find . -name .git -prune -o -type f \( -name '*.[od]' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' -o -name Module.symvers \
		-o -name modules.order \) -exec rm {} +
	rm -f compat/kfi_probes.h compat/probes/*.probe compat/probes/*.log tools/kfi/kfi

demo:
	@tests/vm/run --kernel stock-6.12 -- scripts/demo

test:
	@tests/run $(SUITE)

soak:
	@tests/run --soak $(SUITE)

bench:
	@tests/harness/bench $(SUITE)

lint:
	@scripts/lint $(FILES)

docs:
	@scripts/docs
