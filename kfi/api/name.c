// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting and reading the addresses of endpoints and listeners. */
#include "domain/format.h"
#include "ep/endpoint.h"
#include "ep/listener.h"
#include "lib/address.h"

static int set_ep_name(struct kfi_ep_priv *ep, const void *addr, size_t len)
{
	unsigned int noio = kfi_ep_lock(ep);
	int ret;

	if (ep->base.passive || ep->base.parent ||
	    READ_ONCE(ep->base.state) > (kfi_ep_connects(ep) ? KFI_EP_ENABLED : KFI_EP_NEW))
		ret = kfi_ep_wrong_state(ep);
	else
		ret = kfi_domain_addr_import(ep->base.domain, &ep->base.local, addr, len);
	kfi_ep_unlock(ep, noio);
	return ret;
}

static int set_pep_name(struct kfi_pep_priv *pep, const void *addr, size_t len)
{
	int ret = -KFI_EOPBADSTATE;

	mutex_lock(&pep->mutex);
	if (pep->state == KFI_PEP_NEW)
		ret = kfi_addr_import(&pep->base.local, addr, len);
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
		return kfi_domain_addr_export(fid_to_ep(fid)->base.domain,
					      &fid_to_ep(fid)->base.local, addr, len);
	if (fid->fclass != KFI_CLASS_PEP)
		return -EINVAL;
	if (READ_ONCE(fid_to_pep(fid)->state) == KFI_PEP_LOST)
		return -ENODEV;
	return kfi_addr_export(&fid_to_pep(fid)->base.local, addr, len);
}
EXPORT_SYMBOL(kfi_getname);

int kfi_getpeer(struct kfid_ep *ep_fid, void *addr, size_t *len)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);

	if (!len || (*len && !addr))
		return -EINVAL;
	if (!ep->base.peer.ss_family)
		return -ENOTCONN;
	return kfi_addr_export(&ep->base.peer, addr, len);
}
EXPORT_SYMBOL(kfi_getpeer);
