// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include "queue/cntr.h"

static struct kfi_cntr *to_cntr(struct kfid_cntr *cntr)
{
	return container_of(cntr, struct kfi_cntr, pub);
}

static bool cntr_ready(struct kfi_wakeup *wakeup, bool take)
{
	struct kfi_cntr *cntr = container_of(wakeup, struct kfi_cntr, wakeup);

	return take ? atomic_xchg(&cntr->changed, 0) :
		      atomic_read(&cntr->changed);
}

static const struct kfi_wakeup_ops cntr_wakeup_ops = {
	.ready = cntr_ready,
};

int kfi_cntr_open(struct kfid_domain *domain, const struct kfi_cntr_attr *attr,
		  struct kfid_cntr **cntrp, void *context)
{
	const struct kfi_cntr_attr given = attr ? *attr :
						  (struct kfi_cntr_attr){};
	const struct kfi_wakeup_attr wakeup = {
		.wait_obj = given.wait_obj,
		.wait_set = given.wait_set,
	};
	struct kfi_cntr *cntr;
	int ret;

	if (!domain || !cntrp || given.events != KFI_CNTR_EVENTS_COMP)
		return -EINVAL;
	if (given.flags)
		return -KFI_EBADFLAGS;
	if (READ_ONCE(to_kfi_domain(domain)->device->gone))
		return -ENODEV;
	cntr = kzalloc(sizeof(*cntr), GFP_KERNEL);
	if (!cntr)
		return -ENOMEM;

	kfi_fid_init(&cntr->pub.fid, KFI_CLASS_CNTR, context);
	cntr->domain = to_kfi_domain(domain);
	ret = kfi_wakeup_init(&cntr->wakeup, &cntr_wakeup_ops, &cntr->pub.fid,
			      &wakeup);
	if (ret) {
		kfree(cntr);
		return ret;
	}
	kfi_domain_use(cntr->domain);
	*cntrp = &cntr->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_cntr_open);

int kfi_cntr_close(struct kfi_cntr *cntr)
{
	int ret = kfi_wakeup_close(&cntr->wakeup);

	if (ret)
		return ret;
	kfi_domain_unuse(cntr->domain);
	kfree(cntr);
	return 0;
}

/* Marks the change as seen first, so that one in between is signalled again. */
static u64 look_at(struct kfi_cntr *cntr, atomic64_t *count)
{
	cntr_ready(&cntr->wakeup, true);
	return atomic64_read_acquire(count);
}

u64 kfi_cntr_read(struct kfid_cntr *cntr)
{
	return look_at(to_cntr(cntr), &to_cntr(cntr)->value);
}
EXPORT_SYMBOL(kfi_cntr_read);

u64 kfi_cntr_readerr(struct kfid_cntr *cntr)
{
	return look_at(to_cntr(cntr), &to_cntr(cntr)->errors);
}
EXPORT_SYMBOL(kfi_cntr_readerr);

static int cntr_signal(struct kfi_cntr *cntr)
{
	atomic_set_release(&cntr->changed, 1);
	kfi_wakeup_later(&cntr->wakeup);
	return 0;
}

int kfi_cntr_add(struct kfid_cntr *cntr, u64 value)
{
	atomic64_fetch_add_release(value, &to_cntr(cntr)->value);
	return cntr_signal(to_cntr(cntr));
}
EXPORT_SYMBOL(kfi_cntr_add);

int kfi_cntr_adderr(struct kfid_cntr *cntr, u64 value)
{
	atomic64_fetch_add_release(value, &to_cntr(cntr)->errors);
	return cntr_signal(to_cntr(cntr));
}
EXPORT_SYMBOL(kfi_cntr_adderr);

int kfi_cntr_set(struct kfid_cntr *cntr, u64 value)
{
	atomic64_set(&to_cntr(cntr)->value, value);
	return cntr_signal(to_cntr(cntr));
}
EXPORT_SYMBOL(kfi_cntr_set);

int kfi_cntr_seterr(struct kfid_cntr *cntr, u64 value)
{
	atomic64_set(&to_cntr(cntr)->errors, value);
	return cntr_signal(to_cntr(cntr));
}
EXPORT_SYMBOL(kfi_cntr_seterr);

static bool wait_is_over(struct kfi_cntr *cntr, u64 threshold, u64 errors)
{
	return (u64)atomic64_read(&cntr->value) >= threshold ||
	       atomic64_read(&cntr->errors) != errors;
}

int kfi_cntr_wait(struct kfid_cntr *cntr_fid, u64 threshold, int timeout)
{
	struct kfi_cntr *cntr = to_cntr(cntr_fid);
	u64 errors = atomic64_read(&cntr->errors);
	long left = kfi_timeout_jiffies(timeout);

	left = wait_event_interruptible_timeout(cntr->wakeup.sleepers,
						wait_is_over(cntr, threshold,
							     errors), left);
	if (kfi_cntr_read(cntr_fid) >= threshold)
		return 0;
	if (left < 0)
		return -EINTR;
	return left ? -KFI_EAVAIL : -ETIMEDOUT;
}
EXPORT_SYMBOL(kfi_cntr_wait);
