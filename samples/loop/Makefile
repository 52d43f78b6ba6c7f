# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Builds this directory on its own, against an installed kfi.

RELEASE ?= $(shell uname -r)
KDIR ?= /lib/modules/$(RELEASE)/build
KFI ?= /usr/src/kfi/$(RELEASE)

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) KCPPFLAGS=-I$(KFI)/include \
		KBUILD_EXTRA_SYMBOLS=$(KFI)/Module.symvers $@
