/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the rest of kfi.ko calls of the flow-control layer. */
#ifndef _KFI_FLOW_H
#define _KFI_FLOW_H

int kfi_flow_init(void);
void kfi_flow_exit(void);

#endif /* _KFI_FLOW_H */
