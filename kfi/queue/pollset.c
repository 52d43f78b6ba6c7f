// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include "queue/pollset.h"
#include "queue/wakeup.h"

struct kfi_poll {
	struct kfid_poll pub;
	struct kfi_domain *domain;
	spinlock_t lock;		/* guards members */
	struct list_head members;
};

struct member {
	struct list_head link;
	struct kfi_wakeup *wakeup;
};

static struct kfi_poll *to_poll(struct kfid_poll *poll)
{
	return container_of(poll, struct kfi_poll, pub);
}

int kfi_poll_open(struct kfid_domain *domain, const struct kfi_poll_attr *attr,
		  struct kfid_poll **pollp)
{
	struct kfi_poll *poll;

	if (!domain || !pollp)
		return -EINVAL;
	if (attr && attr->flags)
		return -KFI_EBADFLAGS;
	poll = kzalloc(sizeof(*poll), GFP_KERNEL);
	if (!poll)
		return -ENOMEM;

	kfi_fid_init(&poll->pub.fid, KFI_CLASS_POLL, NULL);
	poll->domain = to_kfi_domain(domain);
	spin_lock_init(&poll->lock);
	INIT_LIST_HEAD(&poll->members);
	kfi_domain_use(poll->domain);
	*pollp = &poll->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_poll_open);

static void free_member(struct member *member)
{
	kfi_wakeup_put(member->wakeup);
	kfree(member);
}

int kfi_poll_close(struct kfid *fid)
{
	struct kfi_poll *poll = container_of(fid, struct kfi_poll, pub.fid);
	struct member *member, *next;

	list_for_each_entry_safe(member, next, &poll->members, link)
		free_member(member);
	kfi_domain_unuse(poll->domain);
	kfree(poll);
	return 0;
}

static struct member *find_member(struct kfi_poll *poll, struct kfid *fid)
{
	struct member *member;

	lockdep_assert_held(&poll->lock);
	list_for_each_entry(member, &poll->members, link)
		if (member->wakeup->fid == fid)
			return member;
	return NULL;
}

int kfi_poll_add(struct kfid_poll *poll_fid, struct kfid *fid, u64 flags)
{
	struct kfi_wakeup *wakeup = kfi_fid_wakeup(fid);
	struct kfi_poll *poll = to_poll(poll_fid);
	struct member *member;
	bool present;

	if (!wakeup)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	member = kmalloc(sizeof(*member), GFP_KERNEL);
	if (!member)
		return -ENOMEM;
	member->wakeup = wakeup;
	kfi_wakeup_get(wakeup);

	spin_lock_irq(&poll->lock);
	present = find_member(poll, fid);
	if (!present)
		list_add_tail(&member->link, &poll->members);
	spin_unlock_irq(&poll->lock);
	if (!present)
		return 0;
	free_member(member);
	return -EEXIST;
}
EXPORT_SYMBOL(kfi_poll_add);

int kfi_poll_del(struct kfid_poll *poll_fid, struct kfid *fid, u64 flags)
{
	struct kfi_poll *poll = to_poll(poll_fid);
	struct member *member;

	if (flags)
		return -KFI_EBADFLAGS;
	spin_lock_irq(&poll->lock);
	member = find_member(poll, fid);
	if (member)
		list_del(&member->link);
	spin_unlock_irq(&poll->lock);
	if (!member)
		return -ENOENT;
	free_member(member);
	return 0;
}
EXPORT_SYMBOL(kfi_poll_del);

int kfi_poll(struct kfid_poll *poll_fid, void **contexts, int count)
{
	struct kfi_poll *poll = to_poll(poll_fid);
	struct member *member, *next;
	unsigned long irq_flags;
	LIST_HEAD(reported);
	int found = 0;

	if (count < 0)
		return -EINVAL;
	spin_lock_irqsave(&poll->lock, irq_flags);
	list_for_each_entry_safe(member, next, &poll->members, link) {
		if (found == count)
			break;
		if (!member->wakeup->ops->ready(member->wakeup, true))
			continue;
		contexts[found++] = member->wakeup->fid->context;
		list_move_tail(&member->link, &reported);
	}
	/* They go last, so that a short array starves nobody. */
	list_splice_tail(&reported, &poll->members);
	spin_unlock_irqrestore(&poll->lock, irq_flags);
	return found;
}
EXPORT_SYMBOL(kfi_poll);
