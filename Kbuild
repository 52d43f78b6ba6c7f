# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

subdir-ccflags-y += -I$(src)/include -I$(src)/compat -I$(obj)/compat

# The folders that match a pattern and have a Kbuild file.
kfi-folders = $(patsubst $(src)/%/Kbuild,%/,$(wildcard $(src)/$(1)/Kbuild))

obj-m += kfi/
obj-$(if $(CONFIG_INFINIBAND_ADDR_TRANS),m) += prov/kverbs/
obj-m += $(call kfi-folders,prov/tcp) $(call kfi-folders,prov/rdm)
obj-m += $(call kfi-folders,samples/*)
obj-$(if $(CONFIG_KUNIT),m) += $(call kfi-folders,tests/kunit/*)
obj-$(KFI_TEST_MODULES) += $(call kfi-folders,tests/bench) $(call kfi-folders,tests/bench/*)
obj-$(KFI_TEST_MODULES) += $(call kfi-folders,tests/modules/*)

include $(src)/compat/Kbuild.probes

$(addprefix $(obj)/,$(obj-m:/=)): $(obj)/compat/kfi_probes.h
