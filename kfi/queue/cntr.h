/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counters of completed operations. */
#ifndef _KFI_QUEUE_CNTR_H
#define _KFI_QUEUE_CNTR_H

#include "queue/wakeup.h"

struct kfi_cntr {
	struct kfid_cntr pub;
	struct kfi_domain *domain;
	atomic64_t value;
	atomic64_t errors;
	/* It changed since it was last read, waited for or polled. */
	atomic_t changed;
	struct kfi_wakeup wakeup;
};

int kfi_cntr_close(struct kfi_cntr *cntr);

#endif /* _KFI_QUEUE_CNTR_H */
