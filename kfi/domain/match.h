/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Matching a consumer's hints against a device. */
#ifndef _KFI_DOMAIN_MATCH_H
#define _KFI_DOMAIN_MATCH_H

#include <kfi_prov.h>

/* Capabilities that only datagram endpoints have. */
#define KFI_RDM_CAPS	(KFI_TAGGED | KFI_TAGGED_RMA | KFI_MULTI_RECV | \
			 KFI_SOURCE | KFI_NAMED_RX_CTX | KFI_DIRECTED_RECV | \
			 KFI_TAGGED_MULTI_RECV | KFI_RMA_EVENT)

/* The operation flags that receives may carry, on an endpoint with @caps. */
static inline u64 kfi_rx_flags(u64 caps)
{
	return KFI_COMPLETION | KFI_MORE | (caps & KFI_MULTI_RECV);
}

/* The attributes of an info, without its names and addresses. */
struct kfi_attrs {
	u64 caps;
	u64 mode;
	struct kfi_tx_attr tx;
	struct kfi_rx_attr rx;
	struct kfi_ep_attr ep;
	struct kfi_domain_attr domain;
};

/* The result points into @attrs. */
static inline struct kfi_info kfi_attrs_info(struct kfi_attrs *attrs)
{
	return (struct kfi_info){
		.caps = attrs->caps,
		.mode = attrs->mode,
		.tx_attr = &attrs->tx,
		.rx_attr = &attrs->rx,
		.ep_attr = &attrs->ep,
		.domain_attr = &attrs->domain,
	};
}

const char *kfi_match_hints(const struct kfi_device *device, const struct kfi_info *hints,
			    struct kfi_attrs *attrs);
struct kfi_info *kfi_make_info(struct kfi_device *device, struct kfi_attrs *attrs,
			       const struct sockaddr_storage *src,
			       const struct sockaddr_storage *dest);
int kfi_tclass_tos(u32 tclass);

#endif /* _KFI_DOMAIN_MATCH_H */
