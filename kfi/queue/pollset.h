/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Poll sets: learn which of many queues and counters have something new. */
#ifndef _KFI_QUEUE_POLLSET_H
#define _KFI_QUEUE_POLLSET_H

#include <kfabric.h>

int kfi_poll_close(struct kfid *fid);

#endif /* _KFI_QUEUE_POLLSET_H */
