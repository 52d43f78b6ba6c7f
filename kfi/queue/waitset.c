// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include "queue/waitset.h"

int kfi_wait_open(struct kfid_fabric *fabric, const struct kfi_wait_attr *attr,
		  struct kfid_wait **setp)
{
	struct kfi_wait *set;

	if (!fabric || !setp)
		return -EINVAL;
	if (attr && attr->flags)
		return -KFI_EBADFLAGS;
	if (attr && (attr->wait_obj == KFI_WAIT_SET ||
		     attr->wait_obj > KFI_WAIT_QUEUE))
		return -EINVAL;
	set = kzalloc(sizeof(*set), GFP_KERNEL);
	if (!set)
		return -ENOMEM;

	kfi_fid_init(&set->pub.fid, KFI_CLASS_WAIT, NULL);
	set->fabric = to_kfi_fabric(fabric);
	init_waitqueue_head(&set->sleepers);
	spin_lock_init(&set->lock);
	INIT_LIST_HEAD(&set->members);
	refcount_set(&set->users, 1);
	refcount_inc(&set->fabric->users);
	*setp = &set->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_wait_open);

int kfi_wait_close(struct kfi_wait *set)
{
	if (!refcount_dec_if_one(&set->users))
		return -EBUSY;
	refcount_dec(&set->fabric->users);
	kfree(set);
	return 0;
}

void kfi_wait_join(struct kfi_wait *set, struct kfi_wakeup *member)
{
	refcount_inc(&set->users);
	member->set = set;
	spin_lock_bh(&set->lock);
	list_add_tail(&member->set_link, &set->members);
	spin_unlock_bh(&set->lock);
}

void kfi_wait_leave(struct kfi_wakeup *member)
{
	struct kfi_wait *set = member->set;

	spin_lock_bh(&set->lock);
	list_del(&member->set_link);
	spin_unlock_bh(&set->lock);
	refcount_dec(&set->users);
}

static bool any_ready(struct kfi_wait *set)
{
	struct kfi_wakeup *member;
	bool ready = false;

	spin_lock_bh(&set->lock);
	list_for_each_entry(member, &set->members, set_link) {
		ready = member->ops->ready(member, false);
		if (ready)
			break;
	}
	spin_unlock_bh(&set->lock);
	return ready;
}

int kfi_wait(struct kfid_wait *set_fid, int timeout)
{
	struct kfi_wait *set = container_of(set_fid, struct kfi_wait, pub);
	long left = kfi_timeout_jiffies(timeout);

	left = wait_event_interruptible_timeout(set->sleepers, any_ready(set),
						left);
	if (left < 0)
		return -EINTR;
	return left ? 0 : -ETIMEDOUT;
}
EXPORT_SYMBOL(kfi_wait);
