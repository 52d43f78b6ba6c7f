// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each domain has its own PD, with no global rkey. */
#include <linux/sched/mm.h>
#include "mr.h"

/* Writeback may need this lock, so nothing allocated under it starts I/O. */
unsigned int kverbs_domain_lock(struct kverbs_domain *domain)
{
	mutex_lock(&domain->lock);
	return memalloc_noio_save();
}

void kverbs_domain_unlock(struct kverbs_domain *domain, unsigned int noio)
{
	memalloc_noio_restore(noio);
	mutex_unlock(&domain->lock);
}

static int kverbs_domain_init(struct kfi_domain *base, const struct kfi_info *info)
{
	struct kverbs_device *device = to_kverbs_device(base->device);
	struct kverbs_domain *domain = to_kverbs_domain(base);
	unsigned int noio;
	struct ib_pd *pd;

	domain->device = device;
	mutex_init(&domain->lock);
	INIT_LIST_HEAD(&domain->mrs);

	mutex_lock(&device->lock);
	noio = memalloc_noio_save();
	pd = READ_ONCE(device->base.gone) ? ERR_PTR(-ENODEV) :
					    kverbs_try_ptr(ib_alloc_pd(device->ib, 0));
	memalloc_noio_restore(noio);
	if (!IS_ERR(pd)) {
		domain->pd = pd;
		list_add_tail(&domain->link, &device->domains);
	}
	mutex_unlock(&device->lock);
	return PTR_ERR_OR_ZERO(pd);
}

/* For a domain that has no QP or SRQ left. */
static void kverbs_domain_destroy_verbs(struct kverbs_domain *domain)
{
	unsigned int noio = kverbs_domain_lock(domain);
	struct kverbs_mr *mr;

	lockdep_assert_held(&domain->device->lock);
	if (domain->pd) {
		list_for_each_entry(mr, &domain->mrs, link)
			kverbs_mr_release(mr);
		ib_dealloc_pd(domain->pd);
		domain->pd = NULL;
	}
	list_del_init(&domain->link);
	kverbs_domain_unlock(domain, noio);
}

void kverbs_release_domains(struct kverbs_device *device)
{
	struct kverbs_domain *domain, *next;

	mutex_lock(&device->lock);
	list_for_each_entry_safe(domain, next, &device->domains, link)
		kverbs_domain_destroy_verbs(domain);
	mutex_unlock(&device->lock);
}

static void kverbs_domain_release(struct kfi_domain *base)
{
	struct kverbs_domain *domain = to_kverbs_domain(base);

	mutex_lock(&domain->device->lock);
	kverbs_domain_destroy_verbs(domain);
	mutex_unlock(&domain->device->lock);
}

const struct kfi_domain_ops kverbs_domain_ops = {
	.size = sizeof(struct kverbs_domain),
	.init = kverbs_domain_init,
	.release = kverbs_domain_release,
};
