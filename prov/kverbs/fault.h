/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Verbs calls that fail on demand, in kernels with fault injection. */
#ifndef _KVERBS_FAULT_H
#define _KVERBS_FAULT_H

#include <linux/err.h>
#include <linux/types.h>

#ifdef CONFIG_FAULT_INJECTION_DEBUG_FS
void kverbs_fault_init(void);
void kverbs_fault_exit(void);
bool kverbs_should_fail(void);
#else
static inline void kverbs_fault_init(void) {}
static inline void kverbs_fault_exit(void) {}
static inline bool kverbs_should_fail(void) { return false; }
#endif

/* Makes a call that returns an errno, unless it is to fail. */
#define kverbs_try(call) (kverbs_should_fail() ? -EIO : (call))
/* The same for one that returns an object or an ERR_PTR(). */
#define kverbs_try_ptr(call) (kverbs_should_fail() ? ERR_PTR(-EIO) : (call))

#endif /* _KVERBS_FAULT_H */
