// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connection handling for both sides. One operation is outstanding at a time. */
#include <linux/slab.h>
#include "ping.h"

static int open_endpoint(struct ping_link *link, const struct kfi_info *info)
{
	size_t timeout = ping_timeout_ms;
	int ret;

	ret = kfi_endpoint(link->domain, info, &link->ep, NULL);
	if (ret)
		return ret;
	ret = kfi_ep_bind(link->ep, &link->eq->fid, 0);
	if (ret)
		return ret;
	ret = kfi_ep_bind(link->ep, &link->cq->fid, KFI_TRANSMIT | KFI_RECV);
	if (ret)
		return ret;
	ret = kfi_setopt(&link->ep->fid, KFI_OPT_ENDPOINT, KFI_OPT_CONNECT_TIMEOUT, &timeout,
			 sizeof(timeout));
	if (ret)
		return ret;
	return kfi_enable(link->ep);
}

/* @link is zeroed, and needs ping_link_close() whatever the result. */
int ping_link_open(struct ping_link *link, struct kfid_fabric *fabric,
		   const struct kfi_info *info)
{
	const struct kfi_cq_attr cq_attr = {
		.size = 4,
		.format = KFI_CQ_FORMAT_MSG,
	};
	int ret;

	link->recv_buf = kmalloc(sizeof(*link->recv_buf), GFP_KERNEL);
	if (!link->recv_buf)
		return -ENOMEM;
	ret = kfi_domain(fabric, info, &link->domain, NULL);
	if (ret)
		return ret;
	ret = kfi_eq_open(fabric, NULL, &link->eq, NULL, NULL);
	if (ret)
		return ret;
	ret = kfi_cq_open(link->domain, &cq_attr, &link->cq, NULL, NULL);
	if (ret)
		return ret;
	return open_endpoint(link, info);
}

void ping_link_close(struct ping_link *link)
{
	ping_close(link->ep);
	ping_close(link->cq);
	ping_close(link->eq);
	ping_close(link->domain);
	kfree(link->recv_buf);
}

/* The first event is the connect or error event; the connect timeout bounds the wait. */
int ping_wait_connected(struct ping_link *link)
{
	struct kfi_eq_err_entry error;
	union ping_event event;
	ssize_t ret;
	u32 type;

	ret = kfi_eq_sread(link->eq, &type, &event, sizeof(event), -1, 0);
	if (ret == -KFI_EAVAIL && kfi_eq_readerr(link->eq, &error, 0) > 0)
		return -error.err;
	return ret < 0 ? ret : 0;
}

/* After a disconnect, its cause says more than the flush error does. */
static int ping_error_cause(struct ping_link *link, int err)
{
	return err ? kfi_shutdown_cause(link->ep) ?: err : 0;
}

static int next_completion(struct ping_link *link, struct kfi_cq_msg_entry *entry)
{
	ssize_t ret = kfi_cq_sread(link->cq, entry, 1, NULL, ping_timeout_ms);
	struct kfi_cq_err_entry error;

	if (ret == -EAGAIN)
		return -ETIMEDOUT;
	if (ret == -KFI_EAVAIL && kfi_cq_readerr(link->cq, &error, 0) > 0)
		return ping_error_cause(link, -error.err);
	return ret < 0 ? ret : 0;
}

/* Waits for a read or write, given what the call that posted it returned. */
int ping_wait_rdma(struct ping_link *link, ssize_t posted)
{
	struct kfi_cq_msg_entry entry;

	if (posted)
		return ping_error_cause(link, posted);
	return next_completion(link, &entry);
}

int ping_post_recv(struct ping_link *link)
{
	return kfi_recv(link->ep, link->recv_buf, sizeof(*link->recv_buf), NULL,
			KFI_ADDR_UNSPEC, NULL);
}

/* Posts the receive for the reply first, since iWARP has no RNR retry. */
int ping_send(struct ping_link *link, const struct ping_msg *msg)
{
	int ret = ping_post_recv(link);

	if (!ret)
		ret = kfi_inject(link->ep, msg, sizeof(*msg), KFI_ADDR_UNSPEC);
	return ping_error_cause(link, ret);
}

/* Waits until the peer's message is in recv_buf. */
int ping_wait_recv(struct ping_link *link)
{
	struct kfi_cq_msg_entry entry;
	int ret = next_completion(link, &entry);

	if (!ret && entry.len != sizeof(*link->recv_buf))
		return -EPROTO;
	return ret;
}
