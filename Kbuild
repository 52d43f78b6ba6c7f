# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

subdir-ccflags-y += -I$(src)/include

obj-m += kfi/
obj-$(if $(CONFIG_INFINIBAND_ADDR_TRANS),m) += prov/kverbs/
obj-m += samples/blk/ samples/hello/ samples/ping/
obj-$(if $(CONFIG_KUNIT),m) += tests/kunit/api/ tests/kunit/flow/
