// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What both ends do with a connection. One operation is awaited at a time. */
#include <linux/slab.h>
#include "ping.h"

static int open_endpoint(struct ping_link *link, const struct kfi_info *info)
{
	size_t timeout = ping_timeout_ms;

	return kfi_endpoint(link->domain, info, &link->ep, NULL) ?:
	       kfi_ep_bind(link->ep, &link->eq->fid, 0) ?:
	       kfi_ep_bind(link->ep, &link->cq->fid, KFI_TRANSMIT | KFI_RECV) ?:
	       kfi_setopt(&link->ep->fid, KFI_OPT_ENDPOINT,
			  KFI_OPT_CONNECT_TIMEOUT, &timeout, sizeof(timeout)) ?:
	       kfi_enable(link->ep);
}

/* @link is zeroed, and needs ping_link_close() whatever the result. */
int ping_link_open(struct ping_link *link, struct kfid_fabric *fabric,
		   const struct kfi_info *info)
{
	const struct kfi_cq_attr cq_attr = {
		.size = 4,
		.format = KFI_CQ_FORMAT_MSG,
	};

	link->inbox = kmalloc(sizeof(*link->inbox), GFP_KERNEL);
	if (!link->inbox)
		return -ENOMEM;
	return kfi_domain(fabric, info, &link->domain, NULL) ?:
	       kfi_eq_open(fabric, NULL, &link->eq, NULL, NULL) ?:
	       kfi_cq_open(link->domain, &cq_attr, &link->cq, NULL, NULL) ?:
	       open_endpoint(link, info);
}

void ping_link_close(struct ping_link *link)
{
	ping_close(link->ep);
	ping_close(link->cq);
	ping_close(link->eq);
	ping_close(link->domain);
	kfree(link->inbox);
}

/* The outcome is the first event, and the connect deadline bounds the wait. */
int ping_await_connection(struct ping_link *link)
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

/* Of a connection that has ended, the reason says more than the symptom. */
static int explain(struct ping_link *link, int err)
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
		return explain(link, -error.err);
	return ret < 0 ? ret : 0;
}

/* Waits for a read or write, given what the call that posted it returned. */
int ping_await(struct ping_link *link, ssize_t posted)
{
	struct kfi_cq_msg_entry entry;

	return explain(link, posted) ?: next_completion(link, &entry);
}

int ping_expect(struct ping_link *link)
{
	return kfi_recv(link->ep, link->inbox, sizeof(*link->inbox), NULL,
			KFI_ADDR_UNSPEC, NULL);
}

/* The answer's buffer is posted first, since iWARP would not wait for it. */
int ping_tell(struct ping_link *link, const struct ping_msg *msg)
{
	return explain(link, ping_expect(link) ?:
		       kfi_inject(link->ep, msg, sizeof(*msg), KFI_ADDR_UNSPEC));
}

/* Waits until the peer's message is in the inbox. */
int ping_hear(struct ping_link *link)
{
	struct kfi_cq_msg_entry entry;
	int ret = next_completion(link, &entry);

	if (!ret && entry.len != sizeof(*link->inbox))
		return -EPROTO;
	return ret;
}
