/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The order of the results of kfi_getinfo(). */
#ifndef _KFI_DEVICE_RANK_H
#define _KFI_DEVICE_RANK_H

#include <kfi_affinity.h>

/*
 * Sorts a list of struct kfi_source, best first and otherwise as it was. @near
 * may be NULL. Process context, with no lock held.
 */
void kfi_rank_sources(struct list_head *sources, const struct kfi_affinity *near);

#endif /* _KFI_DEVICE_RANK_H */
