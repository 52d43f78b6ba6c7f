/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: a pool of fast-registration MRs that follows demand. */
#ifndef _KFI_MR_POOL_H
#define _KFI_MR_POOL_H

#include <kfi_storage.h>

struct kfi_mr_pool;

/**
 * struct kfi_mr_pool_attr - the settings of a pool
 * @mr: what its regions are like
 * @max_count: the most that it holds
 * @ready: NULL, or called on a worker once kfi_mr_pool_get() is worth trying again.
 *	It must not sleep for long.
 * @context: for @ready
 */
struct kfi_mr_pool_attr {
	struct kfi_fast_mr_attr mr;
	size_t max_count;
	void (*ready)(void *context);
	void *context;
};

/**
 * kfi_mr_pool_open() - open a pool of fast-registration MRs
 * @domain: the domain whose endpoints will register them
 * @attr: its settings
 * @pool: set to the pool
 *
 * It starts with two regions, which keep I/O going when memory is short. It doubles
 * when a caller finds none free, and closes those that lie unused for two seconds.
 *
 * Context: Process context. May sleep.
 * Return: as kfi_mr_alloc_attr().
 */
int kfi_mr_pool_open(struct kfid_domain *domain, const struct kfi_mr_pool_attr *attr,
		     struct kfi_mr_pool **pool);

/**
 * kfi_mr_pool_get() - take a free region
 * @pool: a pool
 *
 * Context: Any context.
 * Return: the region, or NULL; then the pool's ready function is called later.
 */
struct kfid_mr *kfi_mr_pool_get(struct kfi_mr_pool *pool);

/**
 * kfi_mr_pool_put() - unmap a region if it is mapped, and give it back to its pool
 * @mr: from kfi_mr_pool_get(). While the peer may reach it, use kfi_mr_abandon().
 *
 * Context: Any context.
 */
void kfi_mr_pool_put(struct kfid_mr *mr);

/**
 * kfi_mr_pool_close() - close a pool and all its regions, also those not given back
 * @pool: a pool, or NULL. The endpoints that used its regions must be closed.
 *
 * The peer can no longer reach any of their buffers, and the ready function is not
 * running.
 *
 * Context: Process context. May sleep.
 */
void kfi_mr_pool_close(struct kfi_mr_pool *pool);

#endif /* _KFI_MR_POOL_H */
