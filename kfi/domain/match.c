// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each step fills in what the device offers, and returns the name of the first hint that
 * it cannot meet, or NULL.
 */
#include <linux/sizes.h>
#include <kfi_cm_ext.h>
#include "device/device.h"
#include "domain/match.h"
#include "lib/address.h"

#define DEFAULT_QUEUE_SIZE	256
#define DEFAULT_IOV_LIMIT	8
#define DEFAULT_INJECT_SIZE	64
#define DEFAULT_KEY_SIZE	4
#define DEFAULT_BUFFERED_RECV	SZ_1M

#define PRIMARY_CAPS	(KFI_MSG | KFI_RMA | KFI_ATOMIC | KFI_TAGGED)
#define MSG_DIRECTIONS	(KFI_SEND | KFI_RECV)
#define RMA_DIRECTIONS	(KFI_READ | KFI_WRITE | KFI_REMOTE_READ | \
			 KFI_REMOTE_WRITE)
#define COMM_CAPS	(KFI_LOCAL_COMM | KFI_REMOTE_COMM)
/* These change nothing for a consumer that does not use them. */
#define FREE_CAPS	(COMM_CAPS | KFI_MULTI_RECV | KFI_SOURCE | KFI_NAMED_RX_CTX)
#define TX_CAPS		(PRIMARY_CAPS | KFI_SEND | KFI_READ | KFI_WRITE | \
			 KFI_TAGGED_RMA | KFI_NAMED_RX_CTX)
#define RX_CAPS		(PRIMARY_CAPS | KFI_RECV | KFI_REMOTE_ACCESS | KFI_RDM_CAPS)

static size_t default_iov_limit(const struct kfi_device *device)
{
	return device->attr.default_iov_limit ?: DEFAULT_IOV_LIMIT;
}

static bool fit_auth_key(const struct kfi_device *device, u8 **key, size_t *size,
			 u8 *hint, size_t hint_size)
{
	*key = hint;
	*size = hint_size;
	return !hint == !hint_size && hint_size <= device->attr.auth_key_size;
}

/* A hint that is set is kept, if it is within the limit. */
static bool fit_size(size_t *out, size_t hint, size_t usual, size_t limit)
{
	*out = hint ?: min(usual, limit);
	return hint <= limit;
}

/* The limit itself is reported, whatever less was asked for. */
static bool fit_limit(size_t *out, size_t hint, size_t limit)
{
	*out = limit;
	return hint <= limit;
}

static bool fit_bits(u64 *out, u64 hint, u64 offered)
{
	*out = offered;
	return !(hint & ~offered);
}

/* Returns the IP type of service, -1 for the default, or -EINVAL. */
int kfi_tclass_tos(u32 tclass)
{
	/* The code points of RFC 4594's nearest service classes. */
	static const u8 label_dscp[] = {
		[KFI_TC_BEST_EFFORT - KFI_TC_LABEL] = 0,
		[KFI_TC_LOW_LATENCY - KFI_TC_LABEL] = 18,
		[KFI_TC_DEDICATED_ACCESS - KFI_TC_LABEL] = 46,
		[KFI_TC_BULK_DATA - KFI_TC_LABEL] = 10,
		[KFI_TC_SCAVENGER - KFI_TC_LABEL] = 8,
		[KFI_TC_NETWORK_CTRL - KFI_TC_LABEL] = 48,
	};

	if (tclass == KFI_TC_UNSPEC)
		return -1;
	if (tclass - KFI_TC_DSCP < 64)
		return (tclass - KFI_TC_DSCP) << 2;
	if (tclass - KFI_TC_TOS <= U8_MAX)
		return tclass - KFI_TC_TOS;
	if (tclass - KFI_TC_LABEL < ARRAY_SIZE(label_dscp))
		return label_dscp[tclass - KFI_TC_LABEL] << 2;
	return -EINVAL;
}

static u64 complete_caps(u64 caps, u64 offered)
{
	if (caps & KFI_TAGGED_RMA)
		caps |= KFI_TAGGED | KFI_RMA;
	if (caps & KFI_TAGGED_MULTI_RECV)
		caps |= KFI_TAGGED;
	if (!(caps & PRIMARY_CAPS))
		caps |= offered & (PRIMARY_CAPS | KFI_DIRECTED_RECV);
	if ((caps & (KFI_MSG | KFI_TAGGED)) && !(caps & MSG_DIRECTIONS))
		caps |= MSG_DIRECTIONS;
	if ((caps & (KFI_RMA | KFI_ATOMIC)) && !(caps & RMA_DIRECTIONS))
		caps |= RMA_DIRECTIONS;
	return (caps | FREE_CAPS) & offered;
}

static const char *fit_tx(const struct kfi_device *device,
			  const struct kfi_tx_attr *hint,
			  struct kfi_attrs *attrs)
{
	const struct kfi_limits *limits = &device->limits;
	struct kfi_tx_attr *tx = &attrs->tx;

	tx->caps = attrs->caps & TX_CAPS;
	tx->op_flags = hint->op_flags;
	tx->tclass = hint->tclass;
	if (hint->caps & (~attrs->caps | KFI_RECV))
		return "tx_attr->caps";
	if (hint->op_flags & ~device->tx_flags)
		return "tx_attr->op_flags";
	if (!fit_bits(&tx->msg_order, hint->msg_order, device->msg_order))
		return "tx_attr->msg_order";
	if (!fit_bits(&tx->comp_order, hint->comp_order, device->comp_order))
		return "tx_attr->comp_order";
	if (!fit_size(&tx->inject_size, hint->inject_size, DEFAULT_INJECT_SIZE,
		      limits->inject_size))
		return "tx_attr->inject_size";
	if (!fit_size(&tx->size, hint->size, DEFAULT_QUEUE_SIZE,
		      limits->tx_size))
		return "tx_attr->size";
	if (!fit_size(&tx->iov_limit, hint->iov_limit, default_iov_limit(device),
		      limits->tx_iov_limit))
		return "tx_attr->iov_limit";
	if (!fit_limit(&tx->rma_iov_limit, hint->rma_iov_limit,
		       device->attr.rma_iov_limit ?: 1))
		return "tx_attr->rma_iov_limit";
	if (kfi_tclass_tos(hint->tclass) == -EINVAL)
		return "tx_attr->tclass";
	return NULL;
}

static const char *fit_rx(const struct kfi_device *device,
			  const struct kfi_rx_attr *hint,
			  struct kfi_attrs *attrs)
{
	const struct kfi_limits *limits = &device->limits;
	struct kfi_rx_attr *rx = &attrs->rx;

	rx->caps = attrs->caps & RX_CAPS;
	rx->mode = attrs->mode;
	rx->op_flags = hint->op_flags;
	if (hint->caps & (~attrs->caps | KFI_SEND))
		return "rx_attr->caps";
	if (hint->op_flags & ~kfi_rx_flags(attrs->caps))
		return "rx_attr->op_flags";
	if (!fit_bits(&rx->msg_order, hint->msg_order, device->msg_order))
		return "rx_attr->msg_order";
	if (!fit_bits(&rx->comp_order, hint->comp_order, device->comp_order))
		return "rx_attr->comp_order";
	if (!fit_size(&rx->total_buffered_recv, hint->total_buffered_recv,
		      DEFAULT_BUFFERED_RECV, device->attr.buffered_recv))
		return "rx_attr->total_buffered_recv";
	if (!fit_size(&rx->size, hint->size, DEFAULT_QUEUE_SIZE,
		      limits->rx_size))
		return "rx_attr->size";
	if (!fit_size(&rx->iov_limit, hint->iov_limit, default_iov_limit(device),
		      limits->rx_iov_limit))
		return "rx_attr->iov_limit";
	return NULL;
}

static const char *fit_ep(const struct kfi_device *device,
			  const struct kfi_ep_attr *hint,
			  struct kfi_ep_attr *ep)
{
	size_t contexts = device->attr.contexts ?: 1;
	bool shared = hint->rx_ctx_cnt == KFI_SHARED_CONTEXT;

	ep->type = device->ep_type;
	ep->protocol = device->protocol;
	ep->protocol_version = 1;
	ep->rx_ctx_cnt = hint->rx_ctx_cnt ?: contexts;
	if (hint->type && hint->type != ep->type)
		return "ep_attr->type";
	if (hint->protocol && hint->protocol != ep->protocol)
		return "ep_attr->protocol";
	if (hint->protocol_version > ep->protocol_version)
		return "ep_attr->protocol_version";
	if (!fit_limit(&ep->max_msg_size, hint->max_msg_size, device->limits.max_msg_size))
		return "ep_attr->max_msg_size";
	if (!fit_limit(&ep->max_order_raw_size, hint->max_order_raw_size,
		       device->attr.max_order_raw_size) ||
	    !fit_limit(&ep->max_order_waw_size, hint->max_order_waw_size,
		       device->attr.max_order_waw_size) ||
	    hint->max_order_war_size)
		return "ep_attr->max_order_*_size";
	if (!fit_bits(&ep->mem_tag_format, hint->mem_tag_format,
		      device->caps & KFI_TAGGED ? U64_MAX : 0))
		return "ep_attr->mem_tag_format";
	if (!fit_size(&ep->tx_ctx_cnt, hint->tx_ctx_cnt, contexts, contexts))
		return "ep_attr->tx_ctx_cnt";
	if (shared ? !device->limits.srx_size : hint->rx_ctx_cnt > contexts)
		return "ep_attr->rx_ctx_cnt";
	if (!fit_auth_key(device, &ep->auth_key, &ep->auth_key_size,
			  hint->auth_key, hint->auth_key_size))
		return "ep_attr->auth_key_size";
	return NULL;
}

static const char *fit_domain_counts(const struct kfi_device *device,
				     const struct kfi_domain_attr *hint,
				     struct kfi_domain_attr *domain)
{
	size_t contexts = device->attr.contexts ?: 1;
	const struct kfi_limits *limits = &device->limits;
	size_t endpoints = limits->endpoints;

	if (!fit_limit(&domain->cq_cnt, hint->cq_cnt, 2 * endpoints))
		return "domain_attr->cq_cnt";
	if (!fit_limit(&domain->cntr_cnt, hint->cntr_cnt, 2 * endpoints))
		return "domain_attr->cntr_cnt";
	if (!fit_limit(&domain->ep_cnt, hint->ep_cnt, endpoints))
		return "domain_attr->ep_cnt";
	if (!fit_limit(&domain->tx_ctx_cnt, hint->tx_ctx_cnt, endpoints) ||
	    !fit_limit(&domain->rx_ctx_cnt, hint->rx_ctx_cnt, endpoints))
		return "domain_attr->*_ctx_cnt";
	if (!fit_limit(&domain->max_ep_tx_ctx, hint->max_ep_tx_ctx, contexts) ||
	    !fit_limit(&domain->max_ep_rx_ctx, hint->max_ep_rx_ctx, contexts) ||
	    !fit_limit(&domain->max_ep_srx_ctx, hint->max_ep_srx_ctx,
		       limits->srx_size ? endpoints : 0) ||
	    hint->max_ep_stx_ctx)
		return "domain_attr->max_ep_*_ctx";
	if (!fit_limit(&domain->mr_iov_limit, hint->mr_iov_limit,
		       limits->mr_pages))
		return "domain_attr->mr_iov_limit";
	if (!fit_limit(&domain->mr_cnt, hint->mr_cnt, limits->mr_count))
		return "domain_attr->mr_cnt";
	if (!fit_limit(&domain->mr_key_size, hint->mr_key_size,
		       device->attr.mr_key_size ?: DEFAULT_KEY_SIZE))
		return "domain_attr->mr_key_size";
	if (!fit_limit(&domain->max_err_data, hint->max_err_data,
		       KFI_CM_DATA_MAX))
		return "domain_attr->max_err_data";
	return NULL;
}

static const char *fit_domain(const struct kfi_device *device,
			      const struct kfi_domain_attr *hint,
			      struct kfi_attrs *attrs)
{
	struct kfi_domain_attr *domain = &attrs->domain;
	int mr_mode = device->provider->mr_mode;

	/* What kfi does is the strongest of each, and so meets every hint. */
	domain->threading = hint->threading ?: KFI_THREAD_SAFE;
	domain->control_progress = hint->control_progress ?: KFI_PROGRESS_AUTO;
	domain->data_progress = hint->data_progress ?: KFI_PROGRESS_AUTO;
	domain->resource_mgmt = hint->resource_mgmt ?: KFI_RM_ENABLED;
	domain->av_type = hint->av_type;
	domain->mr_mode = mr_mode;
	domain->tclass = hint->tclass;
	domain->affinity = hint->affinity;

	/* Using a region's iova is right in every mode. */
	if (hint->mr_mode && (attrs->caps & (KFI_RMA | KFI_ATOMIC)) &&
	    (mr_mode & ~hint->mr_mode & ~KFI_MR_VIRT_ADDR))
		return "domain_attr->mr_mode";
	if (!fit_limit(&domain->cq_data_size, hint->cq_data_size,
		       attrs->mode || !(device->flags & KFI_DEVICE_RX_CQ_DATA) ?
		       device->limits.cq_data_size : 0))
		return "domain_attr->cq_data_size";
	if (!fit_bits(&domain->caps, hint->caps, device->caps & COMM_CAPS))
		return "domain_attr->caps";
	if (!fit_auth_key(device, &domain->auth_key, &domain->auth_key_size,
			  hint->auth_key, hint->auth_key_size))
		return "domain_attr->auth_key_size";
	if (kfi_tclass_tos(hint->tclass) == -EINVAL)
		return "domain_attr->tclass";
	return fit_domain_counts(device, hint, domain);
}

/* Names, addresses and open objects in @hints are the caller's business. */
const char *kfi_match_hints(const struct kfi_device *device, const struct kfi_info *hints,
			    struct kfi_attrs *attrs)
{
	static const struct kfi_attrs unset;
	static const struct kfi_info no_hints;
	const struct kfi_tx_attr *tx;
	const struct kfi_rx_attr *rx;

	hints = hints ?: &no_hints;
	tx = hints->tx_attr ?: &unset.tx;
	rx = hints->rx_attr ?: &unset.rx;
	memset(attrs, 0, sizeof(*attrs));

	if (hints->caps & ~device->caps)
		return "caps";
	attrs->caps = complete_caps(hints->caps, device->caps);
	if (device->limits.cq_data_size && (device->flags & KFI_DEVICE_RX_CQ_DATA) &&
	    (!hints->mode || (hints->mode & KFI_RX_CQ_DATA)))
		attrs->mode = KFI_RX_CQ_DATA;

	return fit_tx(device, tx, attrs) ?: fit_rx(device, rx, attrs) ?:
	       fit_ep(device, hints->ep_attr ?: &unset.ep, &attrs->ep) ?:
	       fit_domain(device, hints->domain_attr ?: &unset.domain, attrs);
}

/* Describes @device, with no fabric or domain yet. @dest may be unset. */
struct kfi_info *kfi_make_info(struct kfi_device *device, struct kfi_attrs *attrs,
			       const struct sockaddr_storage *src,
			       const struct sockaddr_storage *dest)
{
	const struct kfi_provider *provider = device->provider;
	struct kfi_domain_attr domain = attrs->domain;
	struct kfi_info info = kfi_attrs_info(attrs);
	struct kfi_fabric_attr fabric = {
		.name = (char *)provider->fabric_name,
		.prov_name = (char *)provider->name,
		.prov_version = provider->version,
	};
	char name[KFI_NAME_MAX];

	kfi_device_copy_name(device, name);
	domain.name = name;
	info.addr_format = src->ss_family == AF_INET6 ? KFI_SOCKADDR_IN6 : KFI_SOCKADDR_IN;
	info.src_addr = (void *)src;
	info.src_addrlen = kfi_addr_size(src);
	info.dest_addr = (void *)dest;
	info.dest_addrlen = kfi_addr_size(dest);
	info.domain_attr = &domain;
	info.fabric_attr = &fabric;
	return kfi_dupinfo(&info);
}
