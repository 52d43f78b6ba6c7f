# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

subdir-ccflags-y += -I$(src)/include -I$(src)/compat -I$(obj)/compat

# kfi_nvme needs two headers that only the kernel's source has.
KERNEL_SOURCE ?= $(if $(wildcard $(srctree)/drivers/nvme/host/fabrics.h),$(srctree))

# Outside a kernel's source there is no Kconfig: build all that the kernel allows.
ifdef KBUILD_EXTMOD
CONFIG_KFI := m
CONFIG_KFI_KVERBS := $(if $(CONFIG_INFINIBAND_ADDR_TRANS)$(RDMA_DIR),m)
CONFIG_KFI_TCP := m
CONFIG_KFI_RDM := m
CONFIG_KFI_BLK := $(if $(CONFIG_CONFIGFS_FS),m)
CONFIG_KFI_ISER := $(and $(CONFIG_KFI_KVERBS),$(CONFIG_INFINIBAND_ISER)$(CONFIG_ISCSI_TCP),m)
CONFIG_KFI_NVME := $(and $(CONFIG_KFI_KVERBS),$(CONFIG_NVME_FABRICS),$(KERNEL_SOURCE),m)
CONFIG_KFI_SAMPLES := m
endif

# Another RDMA stack. These flags come before the kernel's own include path, for the
# probes too, and modpost takes the last version that it reads of a symbol.
ifneq ($(RDMA_DIR),)
$(foreach file,include/rdma/ib_verbs.h Module.symvers, \
	$(if $(wildcard $(abspath /$(RDMA_DIR))/$(file)),, \
		$(error RDMA_DIR must be the absolute path of a built RDMA tree, \
			and there is no /$(RDMA_DIR:/%=%)/$(file))))
NOSTDINC_FLAGS += -I$(RDMA_DIR)/include -I$(RDMA_DIR)/include/uapi
KBUILD_EXTRA_SYMBOLS += $(RDMA_DIR)/Module.symvers
# The headers of a backported stack expect its shim to have been read.
subdir-ccflags-y += $(addprefix -include ,$(wildcard $(RDMA_DIR)/include/linux/compat-2.6.h))
endif

# The directories that match a pattern and have a Kbuild file.
kfi-dirs = $(patsubst $(src)/%/Kbuild,%/,$(wildcard $(src)/$(1)/Kbuild))

obj-$(CONFIG_KFI) += kfi/
obj-$(CONFIG_KFI_KVERBS) += prov/kverbs/
obj-$(CONFIG_KFI_TCP) += prov/tcp/
obj-$(CONFIG_KFI_RDM) += prov/rdm/
obj-$(CONFIG_KFI_BLK) += samples/blk/
obj-$(CONFIG_KFI_ISER) += samples/iser/
obj-$(CONFIG_KFI_NVME) += samples/nvme/
obj-$(CONFIG_KFI_SAMPLES) += samples/hello/ samples/perf/ samples/ping/

subdir-ccflags-y += $(if $(KFI_TEST_MODULES)$(KFI_STANDALONE_SUITES),-I$(src)/tests/kunit/include)

# Directories of tests/kunit, to be built with the project's own runner in place of KUnit.
ifneq ($(KFI_STANDALONE_SUITES),)
obj-m += $(patsubst %,tests/kunit/%/,standalone fixture $(KFI_STANDALONE_SUITES))
endif

# The example provider is meant to be built elsewhere. This is for the lint.
obj-$(KFI_EXAMPLE_PROVIDER) += samples/loop/

ifdef KFI_TEST_MODULES
obj-$(if $(CONFIG_KUNIT),m) += $(call kfi-dirs,tests/kunit/*)
obj-m += $(call kfi-dirs,tests/bench) $(call kfi-dirs,tests/bench/*)
obj-m += $(call kfi-dirs,tests/modules/*)
endif

export KFI_NVME_INCLUDE := $(if $(CONFIG_KFI_NVME),-I$(abspath $(KERNEL_SOURCE))/drivers)

include $(src)/compat/Kbuild.probes

PHONY += kfi-nvme-source
kfi-nvme-source:
ifneq ($(CONFIG_KFI_NVME),)
	$(Q)$(CONFIG_SHELL) $(src)/compat/nvme/check-source $(abspath $(KERNEL_SOURCE)) $(srctree) \
		$(VERSION).$(PATCHLEVEL).$(SUBLEVEL)
else ifneq ($(KBUILD_EXTMOD),)
	@$(kecho) "  kfi_nvme is left out: $(if $(and $(CONFIG_KFI_KVERBS),$(CONFIG_NVME_FABRICS)),$\
		set KERNEL_SOURCE to this kernel's source,the kernel lacks RDMA or NVMe over Fabrics)"
endif

$(kfi-probe-results): | kfi-nvme-source

$(addprefix $(obj)/,$(obj-m:/=)): $(obj)/compat/kfi_probes.h
