// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "address.h"
#include "listener.h"
#include "observe/observe.h"
#include "queue.h"

#define DEFAULT_BACKLOG	128
#define MAX_BACKLOG	4096

static const struct kfi_pep_ops *pep_ops(const struct kfi_pep *pep)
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

int kfi_passive_ep(struct kfid_fabric *fabric_fid, const struct kfi_info *info,
		   struct kfid_pep **pepp, void *context)
{
	struct kfi_fabric *fabric = to_kfi_fabric(fabric_fid);
	struct sockaddr_storage local = {};
	const struct kfi_pep_ops *ops;
	struct kfi_pep *pep;
	int ret;

	if (!fabric_fid || !info || !pepp || info_tos(info) == -EINVAL)
		return -EINVAL;
	ops = fabric->provider->ops->pep;
	ret = kfi_missing(ops);
	if (!ret && info->src_addr)
		ret = kfi_addr_import(&local, info->src_addr, info->src_addrlen);
	if (ret)
		return ret;
	pep = ops->alloc();
	if (!pep)
		return -ENOMEM;
	pep->info = kfi_dupinfo(info);
	pep->loss = kfi_event_alloc(&pep->pub.fid, 0, GFP_KERNEL);
	if (!pep->info || !pep->loss) {
		kfi_event_free(pep->loss);
		kfi_freeinfo(pep->info);
		ops->free(pep);
		return -ENOMEM;
	}

	kfi_fid_init(&pep->pub.fid, KFI_CLASS_PEP, context);
	pep->fabric = fabric;
	pep->local = local;
	pep->tos = info_tos(info);
	pep->backlog = DEFAULT_BACKLOG;
	INIT_LIST_HEAD(&pep->answered);
	mutex_init(&pep->mutex);
	refcount_inc(&fabric->users);
	*pepp = &pep->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_passive_ep);

int kfi_pep_bind(struct kfid_pep *pep_fid, struct kfid *fid, u64 flags)
{
	struct kfi_pep *pep = fid_to_pep(&pep_fid->fid);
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

int kfi_pep_set_backlog(struct kfi_pep *pep, int backlog)
{
	if (backlog < 1 || backlog > MAX_BACKLOG)
		return -EINVAL;
	WRITE_ONCE(pep->backlog, backlog);
	return 0;
}

static int start_listening(struct kfi_pep *pep)
{
	int ret;

	if (pep->listening)
		return READ_ONCE(pep->loss) ? -KFI_EOPBADSTATE : -ENODEV;
	if (!pep->eq)
		return -KFI_ENOEQ;
	if (!pep->local.ss_family)
		pep->local.ss_family = AF_INET;
	if (!kfi_addr_is_any(&pep->local) && !kfi_address_allowed(&pep->local))
		return -EADDRNOTAVAIL;
	ret = pep_ops(pep)->listen(pep);
	pep->listening = !ret;
	return ret;
}

int kfi_listen(struct kfid_pep *pep_fid)
{
	struct kfi_pep *pep = fid_to_pep(&pep_fid->fid);
	int ret;

	mutex_lock(&pep->mutex);
	ret = start_listening(pep);
	mutex_unlock(&pep->mutex);
	return ret;
}
EXPORT_SYMBOL(kfi_listen);

void kfi_pep_error(struct kfi_pep *pep, int err, int prov_errno)
{
	/* Its owner must learn that it listens no more, however full the queue. */
	struct kfi_event *loss = err == ENODEV ? xchg(&pep->loss, NULL) : NULL;

	if (!loss) {
		kfi_eq_offer_error(pep->eq, &pep->pub.fid, err, prov_errno);
		return;
	}
	loss->form = KFI_EVENT_ERROR;
	loss->err = err;
	loss->prov_errno = prov_errno;
	kfi_eq_push(pep->eq, loss);
}
EXPORT_SYMBOL(kfi_pep_error);

int kfi_pep_close(struct kfi_pep *pep)
{
	struct kfi_fabric *fabric = pep->fabric;

	pep_ops(pep)->stop(pep);
	if (pep->eq) {
		kfi_eq_forget(pep->eq, &pep->pub.fid);
		kfi_wakeup_put(&pep->eq->wakeup);
	}
	kfi_refuse_requests(pep, NULL);
	kfi_forget_requests(pep);
	kfi_event_free(pep->loss);
	kfi_freeinfo(pep->info);
	pep_ops(pep)->free(pep);
	refcount_dec(&fabric->users);
	return 0;
}
