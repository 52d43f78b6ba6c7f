// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A channel's settings, and the endpoint that follows from them. */
#include "channel/channel.h"

#define DEFAULT_WINDOW		64
#define DEFAULT_MIN_WINDOW	2
/* Providers round a queue up to a power of two. */
#define DEFAULT_TX_DEPTH	(32 - KFI_TX_EXTRA)
#define DEFAULT_SEND_BUFFERS	DEFAULT_TX_DEPTH
#define DEFAULT_SERVE_DEPTH	16
#define DEFAULT_KEEPALIVE_MS	15000

static void kfi_channel_fill_defaults(const struct kfi_limits *limits,
				      struct kfi_channel_attr *attr)
{
	attr->window = attr->window ?: DEFAULT_WINDOW;
	if (attr->pool) {
		attr->msg_size = attr->pool->attr.msg_size;
		attr->min_window = attr->min_window ?:
				   min_t(u32, DEFAULT_MIN_WINDOW, attr->window);
	} else {
		attr->msg_size = attr->msg_size ?: KFI_DEFAULT_MSG_SIZE;
		attr->min_window = attr->min_window ?: attr->window;
	}
	attr->tx_depth = attr->tx_depth ?: DEFAULT_TX_DEPTH;
	/* Each send buffer in use takes a send queue slot. */
	attr->send_buffers = min(attr->send_buffers ?: DEFAULT_SEND_BUFFERS,
				 attr->tx_depth);
	attr->iov_limit = attr->iov_limit ?: 1;
	attr->read_depth = min3((size_t)attr->read_depth, limits->read_depth_out,
				(size_t)U8_MAX);
	attr->serve_depth = min3((size_t)attr->serve_depth ?: DEFAULT_SERVE_DEPTH,
				 limits->read_depth_in, (size_t)U8_MAX);
	attr->local_region_pages = min_not_zero((size_t)attr->local_region_pages,
						limits->mr_pages);
	attr->keepalive_ms = attr->keepalive_ms ?: DEFAULT_KEEPALIVE_MS;
}

static bool kfi_channel_within_limits(const struct kfi_limits *limits,
				      const struct kfi_channel_attr *attr)
{
	bool own_queue = !attr->pool || !attr->pool->uses_srx;

	return attr->msg_size <= kfi_max_msg_size(limits) &&
	       attr->window <= KFI_CHANNEL_WINDOW_MAX &&
	       (!own_queue ||
		attr->window + KFI_CREDIT_CONTROL_BUFFERS <= limits->rx_size) &&
	       (u64)attr->tx_depth + KFI_TX_EXTRA <= limits->tx_size &&
	       attr->iov_limit <= KFI_CHANNEL_IOV_MAX &&
	       attr->iov_limit <= limits->tx_iov_limit &&
	       attr->connect_timeout_ms <= INT_MAX &&
	       attr->keepalive_ms <= INT_MAX &&
	       attr->data_len <= KFI_CHANNEL_DATA_MAX;
}

/* Checks @given, and makes @attr of it and of the defaults. */
int kfi_channel_init_attr(struct kfi_domain *domain, const struct kfi_channel_attr *given,
			  struct kfi_channel_attr *attr)
{
	const struct kfi_limits *limits = &domain->device->limits;

	if (domain->device->ep_type != KFI_EP_MSG)
		return -KFI_ENOSYS;
	if (!given->ops || !given->ops->message ||
	    (given->data_len && !given->data))
		return -EINVAL;
	if (given->flags & ~KFI_AFFINITY)
		return -KFI_EBADFLAGS;
	if (given->pool && given->pool->domain != domain)
		return -KFI_EDOMAIN;
	*attr = *given;
	kfi_channel_fill_defaults(limits, attr);
	if (!kfi_channel_within_limits(limits, attr))
		return -E2BIG;
	return attr->min_window > attr->window ? -EINVAL : 0;
}

static int kfi_channel_setopt(struct kfid_ep *ep, int name, size_t value)
{
	return kfi_setopt(&ep->fid, KFI_OPT_ENDPOINT, name, &value, sizeof(value));
}

static int kfi_channel_set_options(struct kfid_ep *ep, const struct kfi_channel_attr *attr)
{
	int ret;

	ret = kfi_channel_setopt(ep, KFI_OPT_READ_DEPTH_OUT, attr->read_depth);
	if (!ret)
		ret = kfi_channel_setopt(ep, KFI_OPT_READ_DEPTH_IN, attr->serve_depth);
	if (!ret && (attr->local_regions || !attr->read_depth))
		ret = kfi_channel_setopt(ep, KFI_OPT_LOCAL_REGIONS,
					 attr->read_depth ? attr->local_regions : 0);
	if (!ret)
		ret = kfi_channel_setopt(ep, KFI_OPT_LOCAL_REGION_PAGES, attr->local_region_pages);
	if (!ret && attr->connect_timeout_ms)
		ret = kfi_channel_setopt(ep, KFI_OPT_CONNECT_TIMEOUT, attr->connect_timeout_ms);
	if (!ret && attr->no_rnr_retry)
		ret = kfi_channel_setopt(ep, KFI_OPT_RNR_RETRY, 0);
	if (!ret && attr->reserved_port)
		ret = kfi_channel_setopt(ep, KFI_OPT_RESERVED_PORT, 1);
	return ret;
}

static int kfi_channel_bind_queues(struct kfid_ep *ep, struct kfi_pool *pool)
{
	int ret = kfi_ep_bind(ep, &pool->eq->fid, 0);

	if (!ret)
		ret = kfi_ep_bind(ep, &pool->cq->fid, KFI_TRANSMIT | KFI_SELECTIVE_COMPLETION);
	if (!ret)
		ret = kfi_ep_bind(ep, &pool->cq->fid, KFI_RECV);
	if (!ret && pool->srx)
		ret = kfi_ep_bind(ep, &pool->srx->fid, 0);
	return ret;
}

/* Of @info, only the addresses, device name and traffic class count. */
int kfi_channel_open_ep(struct kfi_channel *chan, const struct kfi_info *info)
{
	const struct kfi_channel_attr *attr = &chan->attr;
	struct kfi_pool *pool = chan->pool;
	struct kfi_device *device = pool->domain->device;
	struct kfi_tx_attr tx = {
		.size = attr->tx_depth + KFI_TX_EXTRA,
		.iov_limit = attr->iov_limit,
		.inject_size = KFI_CHANNEL_HEADER_SIZE,
		.tclass = info->tx_attr ? info->tx_attr->tclass : 0,
	};
	struct kfi_rx_attr rx = {
		.size = pool->srx ? 1 : attr->window + KFI_CREDIT_CONTROL_BUFFERS,
		.iov_limit = 1,
	};
	struct kfi_domain_attr domain = {
		.name = info->domain_attr ? info->domain_attr->name : NULL,
	};
	struct kfi_info wanted = *info;
	struct kfid_ep *ep;
	int ret;

	wanted.caps = device->caps & (KFI_MSG | KFI_RMA);
	wanted.tx_attr = &tx;
	wanted.rx_attr = &rx;
	wanted.ep_attr = NULL;
	wanted.domain_attr = &domain;
	ret = kfi_endpoint(&pool->domain->pub, &wanted, &ep, chan);
	if (ret)
		return ret;
	chan->ep = to_kfi_ep(ep);
	WRITE_ONCE(chan->ep->flow.active, true);
	ret = kfi_channel_set_options(ep, attr);
	if (!ret)
		ret = kfi_channel_bind_queues(ep, pool);
	if (ret)
		return ret;
	/*
	 * A channel reuses no slot of the send queue before it has read its entry, so the
	 * queue's own reservation holds its completions as well as its errors.
	 */
	chan->ep->tx.completions = &chan->ep->tx.reservation;
	return kfi_enable(ep);
}
