// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that take a struct kfid. */
#include "api/options.h"
#include "ep/av.h"
#include "ep/listener.h"
#include "ep/mr.h"
#include "queue/cntr.h"
#include "queue/eq.h"
#include "queue/pollset.h"
#include "queue/waitset.h"

#define fid_to(type, object) container_of(object, struct type, pub.fid)

int kfi_domain_bind(struct kfid_domain *domain_fid, struct kfid *fid, u64 flags)
{
	struct kfi_domain_priv *domain = kfi_domain_priv(to_kfi_domain(domain_fid));

	if (!fid || fid->fclass != KFI_CLASS_EQ)
		return -EINVAL;
	if (flags & ~KFI_REG_MR)
		return -KFI_EBADFLAGS;
	if (cmpxchg(&domain->eq, NULL, fid_to(kfi_eq, fid)))
		return -EINVAL;
	kfi_wakeup_get(&domain->eq->wakeup);
	WRITE_ONCE(domain->mr_events, !!flags);
	return 0;
}
EXPORT_SYMBOL(kfi_domain_bind);

static int close_domain(struct kfi_domain *domain)
{
	struct kfi_eq *eq = kfi_domain_priv(domain)->eq;
	int ret = kfi_domain_close(domain);

	if (!ret && eq)
		kfi_wakeup_put(&eq->wakeup);
	return ret;
}

int kfi_close(struct kfid *fid)
{
	might_sleep();
	switch (fid ? fid->fclass : KFI_CLASS_UNSPEC) {
	case KFI_CLASS_FABRIC:
		return kfi_fabric_close(fid_to(kfi_fabric, fid));
	case KFI_CLASS_DOMAIN:
		return close_domain(fid_to(kfi_domain, fid));
	case KFI_CLASS_EP:
	case KFI_CLASS_SEP:
	case KFI_CLASS_TX_CTX:
	case KFI_CLASS_RX_CTX:
	case KFI_CLASS_SRX_CTX:
		return kfi_ep_close(fid_to_ep(fid));
	case KFI_CLASS_PEP:
		return kfi_pep_close(fid_to_pep(fid));
	case KFI_CLASS_AV:
		return kfi_av_close(fid_to(kfi_av_priv, fid));
	case KFI_CLASS_MR:
		return kfi_mr_close(fid_to(kfi_mr, fid));
	case KFI_CLASS_EQ:
		return kfi_eq_close(fid_to(kfi_eq, fid));
	case KFI_CLASS_CQ:
		return kfi_cq_close(fid_to(kfi_cq, fid));
	case KFI_CLASS_CNTR:
		return kfi_cntr_close(fid_to(kfi_cntr, fid));
	case KFI_CLASS_WAIT:
		return kfi_wait_close(fid_to(kfi_wait, fid));
	case KFI_CLASS_POLL:
		return kfi_poll_close(fid);
	default:
		return -EINVAL;
	}
}
EXPORT_SYMBOL(kfi_close);

static int get_wait_queue(struct kfid *fid, wait_queue_head_t **queue)
{
	struct kfi_wakeup *wakeup = kfi_fid_wakeup(fid);

	if (wakeup)
		*queue = &wakeup->sleepers;
	else if (fid->fclass == KFI_CLASS_WAIT)
		*queue = &fid_to(kfi_wait, fid)->sleepers;
	else
		return -KFI_ENOSYS;
	return 0;
}

int kfi_control(struct kfid *fid, int command, void *arg)
{
	bool is_ep;

	if (!fid)
		return -EINVAL;
	is_ep = kfi_is_endpoint(fid) || fid->fclass == KFI_CLASS_SRX_CTX;

	switch (command) {
	case KFI_ENABLE:
		if (fid->fclass == KFI_CLASS_MR)
			return kfi_mr_enable(&fid_to(kfi_mr, fid)->pub);
		return is_ep ? kfi_enable(&fid_to_ep(fid)->base.pub) : -KFI_ENOSYS;
	case KFI_GETOPSFLAG:
	case KFI_SETOPSFLAG:
		if (!is_ep)
			return -KFI_ENOSYS;
		return arg ? kfi_ep_op_flags(fid_to_ep(fid), arg,
					     command == KFI_SETOPSFLAG) : -EINVAL;
	case KFI_GETWAIT:
		return arg ? get_wait_queue(fid, arg) : -EINVAL;
	case KFI_BACKLOG:
		if (fid->fclass != KFI_CLASS_PEP)
			return -KFI_ENOSYS;
		return arg ? kfi_pep_set_backlog(fid_to_pep(fid), *(int *)arg) :
			     -EINVAL;
	default:
		return -KFI_ENOSYS;
	}
}
EXPORT_SYMBOL(kfi_control);

int kfi_open_ops(struct kfid *fid, const char *name, u64 flags, void **ops, void *context)
{
	struct kfi_domain *domain = fid_to(kfi_domain, fid);
	const void *found = NULL;

	if (fid && name && ops && fid->fclass == KFI_CLASS_DOMAIN &&
	    kfi_domain_ops(domain)->domain->open_ops)
		found = kfi_domain_ops(domain)->domain->open_ops(domain, name);
	if (!found)
		return -KFI_ENOSYS;
	*ops = (void *)found;
	return 0;
}
EXPORT_SYMBOL(kfi_open_ops);

static int check_enabled(struct kfi_ep_priv *ep)
{
	/* Pairs with set_state(). */
	enum kfi_ep_state state = smp_load_acquire(&ep->base.state);

	return state == KFI_EP_NEW || state >= KFI_EP_STOPPING ? -KFI_EOPBADSTATE : 0;
}

ssize_t kfi_cancel(kfid_t fid, void *context)
{
	struct kfi_ep_priv *ep = fid_to_ep(fid);
	int ret;

	if (!fid)
		return -EINVAL;
	if (!kfi_is_endpoint(fid) || !ep->ops->cancel)
		return -KFI_ENOSYS;
	ret = check_enabled(ep);
	if (ret)
		return ret;
	return ep->ops->cancel(&ep->base, context);
}
EXPORT_SYMBOL(kfi_cancel);

int kfi_rdm_query(struct kfid_ep *ep_fid, struct kfi_rdm_status *status)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	int ret;

	if (!ep_fid)
		return -EINVAL;
	if (!ep->ops->rdm_query)
		return -KFI_ENOSYS;
	ret = check_enabled(ep);
	if (!ret)
		ep->ops->rdm_query(&ep->base, status);
	return ret;
}
EXPORT_SYMBOL(kfi_rdm_query);
