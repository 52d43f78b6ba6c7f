// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that take an object of any class. */
#include "datagram.h"
#include "listener.h"
#include "mr.h"

#define fid_to(type, object) container_of(object, struct type, pub.fid)

int kfi_close(struct kfid *fid)
{
	might_sleep();
	switch (fid ? fid->fclass : KFI_CLASS_UNSPEC) {
	case KFI_CLASS_FABRIC:
		return kfi_fabric_close(fid_to(kfi_fabric, fid));
	case KFI_CLASS_DOMAIN:
		return kfi_domain_close(fid_to(kfi_domain, fid));
	case KFI_CLASS_EP:
	case KFI_CLASS_SEP:
	case KFI_CLASS_TX_CTX:
	case KFI_CLASS_RX_CTX:
	case KFI_CLASS_SRX_CTX:
		return kfi_ep_close(fid_to_ep(fid));
	case KFI_CLASS_PEP:
		return kfi_pep_close(fid_to_pep(fid));
	case KFI_CLASS_AV:
		return kfi_av_close(fid_to(kfi_av, fid));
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

/* Returns NULL unless @fid is a queue or a counter. */
struct kfi_wakeup *kfi_fid_wakeup(struct kfid *fid)
{
	switch (fid ? fid->fclass : KFI_CLASS_UNSPEC) {
	case KFI_CLASS_EQ:
		return &fid_to(kfi_eq, fid)->wakeup;
	case KFI_CLASS_CQ:
		return &fid_to(kfi_cq, fid)->wakeup;
	case KFI_CLASS_CNTR:
		return &fid_to(kfi_cntr, fid)->wakeup;
	default:
		return NULL;
	}
}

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
		return is_ep ? kfi_enable(&fid_to_ep(fid)->pub) : -KFI_ENOSYS;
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

/* kfi's extensions are plain calls, so the only named operations are kfilnd's. */
int kfi_open_ops(struct kfid *fid, const char *name, u64 flags, void **ops,
		 void *context)
{
	return kfi_compact_ops(fid, name, ops);
}
EXPORT_SYMBOL(kfi_open_ops);
