// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Listeners, and their listening again.
 *
 * When a listener's address moves or its device goes, a worker has the provider stop it and
 * listen anew, on the same port. A consumer's own listener gets a few seconds for a moved
 * address, and is lost at once with its device. A channel's waits for as long as it takes.
 */
#include <linux/slab.h>
#include "device/allowed.h"
#include "domain/match.h"
#include "ep/listener.h"
#include "ep/request.h"
#include "lib/address.h"
#include "lib/workqueue.h"
#include "queue/eq.h"

#define DEFAULT_BACKLOG	128
#define MAX_BACKLOG	4096
/* A failover leaves a RoCE port without GIDs for a moment, and nothing tells how long. */
#define QUICK_TRIES	100
#define QUICK_DELAY	(HZ / 20)
#define SLOW_DELAY	(HZ / 2)

/* Guards the list, and each listener's lost_err and lost_prov_errno. */
static DEFINE_SPINLOCK(listeners_lock);
/* Those for which the provider has set a device. */
static LIST_HEAD(listeners);

static const struct kfi_pep_ops *pep_ops(const struct kfi_pep_priv *pep)
{
	return pep->fabric->provider->ops->pep;
}

static int info_tos(const struct kfi_info *info)
{
	u32 tclass = info->tx_attr ? info->tx_attr->tclass : 0;

	if (!tclass && info->domain_attr)
		tclass = info->domain_attr->tclass;
	return kfi_tclass_tos(tclass);
}

static void mark_lost(struct kfi_pep_priv *pep, int err, int prov_errno)
{
	lockdep_assert_held(&listeners_lock);
	if (pep->lost_err != ENODEV) {
		pep->lost_err = err;
		pep->lost_prov_errno = prov_errno;
	}
	mod_delayed_work(kfi_wq, &pep->rebind_work, 0);
}

void kfi_pep_lost(struct kfi_pep *pep, int err, int prov_errno)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&listeners_lock, irq_flags);
	mark_lost(kfi_pep_priv(pep), err, prov_errno);
	spin_unlock_irqrestore(&listeners_lock, irq_flags);
}
EXPORT_SYMBOL_GPL(kfi_pep_lost);

void kfi_listeners_lose(struct kfi_device *device)
{
	struct kfi_pep_priv *pep;

	spin_lock_irq(&listeners_lock);
	list_for_each_entry(pep, &listeners, link)
		if (pep->base.device == device)
			mark_lost(pep, ENODEV, 0);
	spin_unlock_irq(&listeners_lock);
}

static void drop_device(struct kfi_pep_priv *pep)
{
	spin_lock_irq(&listeners_lock);
	list_del_init(&pep->link);
	spin_unlock_irq(&listeners_lock);
	kfi_device_put(pep->base.device);
	pep->base.device = NULL;
}

static int bind_listener(struct kfi_pep_priv *pep)
{
	struct kfi_pep *base = &pep->base;
	int ret;

	lockdep_assert_held(&pep->mutex);
	/* No report can come before the listen operation. */
	pep->lost_err = 0;
	ret = pep_ops(pep)->listen(base);
	if (ret) {
		drop_device(pep);
		return ret;
	}
	WRITE_ONCE(pep->state, KFI_PEP_LISTENING);
	if (!base->device)
		return 0;
	spin_lock_irq(&listeners_lock);
	list_add_tail(&pep->link, &listeners);
	if (READ_ONCE(base->device->gone))
		mark_lost(pep, ENODEV, 0);
	spin_unlock_irq(&listeners_lock);
	return 0;
}

static void unbind_listener(struct kfi_pep_priv *pep, enum kfi_pep_state next)
{
	lockdep_assert_held(&pep->mutex);
	if (pep->state == KFI_PEP_LISTENING) {
		pep_ops(pep)->stop(&pep->base);
		drop_device(pep);
	}
	WRITE_ONCE(pep->state, next);
}

/* Its owner must learn that it listens no more, however full the queue. */
static void give_up(struct kfi_pep_priv *pep, int prov_errno)
{
	struct kfi_event *event = pep->lost_event;

	WRITE_ONCE(pep->state, KFI_PEP_LOST);
	pep->lost_event = NULL;
	event->form = KFI_EVENT_ERROR;
	event->err = ENODEV;
	event->prov_errno = prov_errno;
	kfi_eq_push(pep->eq, event);
}

static void try_rebind(struct kfi_pep_priv *pep)
{
	bool quick = pep->rebind_tries < QUICK_TRIES;
	int prov_errno = pep->lost_prov_errno;

	if (!pep->persistent && (pep->lost_err == ENODEV || !quick)) {
		give_up(pep, prov_errno);
	} else if (bind_listener(pep)) {
		pep->rebind_tries += quick;
		queue_delayed_work(kfi_wq, &pep->rebind_work, quick ? QUICK_DELAY : SLOW_DELAY);
	} else if (!pep->persistent) {
		kfi_eq_offer_error(pep->eq, &pep->pub.fid, EADDRNOTAVAIL, prov_errno);
	}
}

static void pep_rebind_work(struct work_struct *work)
{
	struct kfi_pep_priv *pep = container_of(work, struct kfi_pep_priv, rebind_work.work);
	unsigned int noio = kfi_lock_noio(&pep->mutex);

	if (pep->state == KFI_PEP_LISTENING && READ_ONCE(pep->lost_err)) {
		unbind_listener(pep, KFI_PEP_REBINDING);
		pep->rebind_tries = 0;
	}
	if (pep->state == KFI_PEP_REBINDING)
		try_rebind(pep);
	kfi_unlock_noio(&pep->mutex, noio);
}

static void free_pep(struct kfi_pep_priv *pep)
{
	kfi_event_free(pep->lost_event);
	kfi_freeinfo(pep->info);
	kfree(pep);
}

int kfi_passive_ep(struct kfid_fabric *fabric_fid, const struct kfi_info *info,
		   struct kfid_pep **pepp, void *context)
{
	struct kfi_fabric *fabric = to_kfi_fabric(fabric_fid);
	const struct kfi_pep_ops *ops;
	struct kfi_pep_priv *pep;
	int ret = 0;

	if (!fabric_fid || !info || !pepp || info_tos(info) == -EINVAL)
		return -EINVAL;
	ops = fabric->provider->ops->pep;
	if (!ops)
		return -KFI_ENOSYS;
	pep = kzalloc(offsetof(struct kfi_pep_priv, base) + ops->size, GFP_KERNEL);
	if (!pep)
		return -ENOMEM;
	pep->info = kfi_dupinfo(info);
	pep->lost_event = kfi_event_alloc(&pep->pub.fid, 0, GFP_KERNEL);
	if (!pep->info || !pep->lost_event)
		ret = -ENOMEM;
	else if (info->src_addr)
		ret = kfi_addr_import(&pep->base.local, info->src_addr, info->src_addrlen);
	if (ret) {
		free_pep(pep);
		return ret;
	}

	kfi_fid_init(&pep->pub.fid, KFI_CLASS_PEP, context);
	pep->fabric = fabric;
	pep->base.net = fabric->net;
	pep->base.tos = info_tos(info);
	pep->backlog = DEFAULT_BACKLOG;
	INIT_LIST_HEAD(&pep->link);
	INIT_LIST_HEAD(&pep->answered);
	INIT_DELAYED_WORK(&pep->rebind_work, pep_rebind_work);
	mutex_init(&pep->mutex);
	refcount_inc(&fabric->users);
	*pepp = &pep->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_passive_ep);

int kfi_pep_bind(struct kfid_pep *pep_fid, struct kfid *fid, u64 flags)
{
	struct kfi_pep_priv *pep = fid_to_pep(&pep_fid->fid);
	int ret = -EINVAL;

	if (!fid || fid->fclass != KFI_CLASS_EQ)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	mutex_lock(&pep->mutex);
	if (!pep->eq) {
		pep->eq = container_of(fid, struct kfi_eq, pub.fid);
		kfi_wakeup_get(&pep->eq->wakeup);
		ret = 0;
	}
	mutex_unlock(&pep->mutex);
	return ret;
}
EXPORT_SYMBOL(kfi_pep_bind);

int kfi_pep_set_backlog(struct kfi_pep_priv *pep, int backlog)
{
	if (backlog < 1 || backlog > MAX_BACKLOG)
		return -EINVAL;
	WRITE_ONCE(pep->backlog, backlog);
	return 0;
}

static int start_listening(struct kfi_pep_priv *pep)
{
	if (pep->state != KFI_PEP_NEW)
		return pep->state == KFI_PEP_LOST ? -ENODEV : -KFI_EOPBADSTATE;
	if (!pep->eq)
		return -KFI_ENOEQ;
	if (!pep->base.local.ss_family)
		pep->base.local.ss_family = AF_INET;
	/* Not checked on a rebind: each request is, and the address may be allowed again. */
	if (!kfi_address_allowed(&pep->base.local))
		return -EADDRNOTAVAIL;
	return bind_listener(pep);
}

int kfi_listen(struct kfid_pep *pep_fid)
{
	struct kfi_pep_priv *pep = fid_to_pep(&pep_fid->fid);
	int ret;

	mutex_lock(&pep->mutex);
	ret = start_listening(pep);
	mutex_unlock(&pep->mutex);
	return ret;
}
EXPORT_SYMBOL(kfi_listen);

int kfi_pep_close(struct kfi_pep_priv *pep)
{
	struct kfi_fabric *fabric = pep->fabric;

	mutex_lock(&pep->mutex);
	unbind_listener(pep, KFI_PEP_LOST);
	mutex_unlock(&pep->mutex);
	cancel_delayed_work_sync(&pep->rebind_work);
	if (pep->eq) {
		kfi_eq_forget(pep->eq, &pep->pub.fid);
		kfi_wakeup_put(&pep->eq->wakeup);
	}
	kfi_refuse_requests(pep, NULL);
	kfi_forget_requests(pep);
	free_pep(pep);
	refcount_dec(&fabric->users);
	return 0;
}
