// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting and reading the addresses of endpoints and listeners. */
#include "address.h"
#include "datagram.h"
#include "listener.h"

static int set_ep_name(struct kfi_ep *ep, const void *addr, size_t len)
{
	unsigned int noio = kfi_ep_lock(ep);
	int ret;

	if (ep->passive || ep->parent ||
	    READ_ONCE(ep->state) > (ep->datagram ? KFI_EP_NEW : KFI_EP_ENABLED))
		ret = kfi_ep_wrong_state(ep);
	else
		ret = kfi_domain_addr_import(ep->domain, &ep->local, addr, len);
	kfi_ep_unlock(ep, noio);
	return ret;
}

static int set_pep_name(struct kfi_pep *pep, const void *addr, size_t len)
{
	int ret = -KFI_EOPBADSTATE;

	mutex_lock(&pep->mutex);
	if (!pep->listening)
		ret = kfi_addr_import(&pep->local, addr, len);
	mutex_unlock(&pep->mutex);
	return ret;
}

int kfi_setname(kfid_t fid, const void *addr, size_t len)
{
	if (fid && kfi_is_endpoint(fid))
		return set_ep_name(fid_to_ep(fid), addr, len);
	if (fid && fid->fclass == KFI_CLASS_PEP)
		return set_pep_name(fid_to_pep(fid), addr, len);
	return -EINVAL;
}
EXPORT_SYMBOL(kfi_setname);

int kfi_getname(kfid_t fid, void *addr, size_t *len)
{
	if (!fid || !len || (*len && !addr))
		return -EINVAL;
	if (kfi_is_endpoint(fid))
		return kfi_domain_addr_export(fid_to_ep(fid)->domain,
					      &fid_to_ep(fid)->local, addr, len);
	if (fid->fclass != KFI_CLASS_PEP)
		return -EINVAL;
	if (!READ_ONCE(fid_to_pep(fid)->loss))
		return -ENODEV;
	return kfi_addr_export(&fid_to_pep(fid)->local, addr, len);
}
EXPORT_SYMBOL(kfi_getname);

int kfi_getpeer(struct kfid_ep *ep_fid, void *addr, size_t *len)
{
	struct kfi_ep *ep = to_kfi_ep(ep_fid);

	if (!len || (*len && !addr))
		return -EINVAL;
	if (!ep->peer.ss_family)
		return -ENOTCONN;
	return kfi_addr_export(&ep->peer, addr, len);
}
EXPORT_SYMBOL(kfi_getpeer);
