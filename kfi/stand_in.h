/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What consumers map scatterlists for when kfi does not use their DMA addresses. */
#ifndef _KFI_STAND_IN_H
#define _KFI_STAND_IN_H

int kfi_stand_ins_init(void);
void kfi_stand_ins_exit(void);
/* @node may be NUMA_NO_NODE. */
struct device *kfi_stand_in(int node);

#endif /* _KFI_STAND_IN_H */
