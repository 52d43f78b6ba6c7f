/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Module setup and teardown for channels. */
#ifndef _KFI_CHANNEL_INIT_H
#define _KFI_CHANNEL_INIT_H

int kfi_channels_init(void);
void kfi_channels_exit(void);

#endif /* _KFI_CHANNEL_INIT_H */
