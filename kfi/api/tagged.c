// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged sends and receives, in all their forms. */
#include <kfi_tagged.h>
#include "ep/post.h"

static ssize_t refuse_tags(struct kfid_ep *ep)
{
	bool device_has_tags = kfi_ep_device(to_kfi_ep(ep))->caps & KFI_TAGGED;

	return kfi_refuse(ep, device_has_tags ? -EOPNOTSUPP : -KFI_ENOSYS);
}

static ssize_t send_as(struct kfid_ep *ep, u64 kind, struct kfi_buf buf, u64 data, kfi_addr_t peer,
		       u64 tag, void *context, u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { context, KFI_TAGGED | KFI_SEND | kind },
		.buf = buf,
		.data = data,
		.peer = peer,
		.tag = tag,
	};

	if (unlikely(!(to_kfi_ep(ep)->base.caps & KFI_TAGGED)))
		return refuse_tags(ep);
	return kfi_transmit(ep, &xfer, flags);
}

static ssize_t post_tsend(struct kfid_ep *ep, struct kfi_buf buf, kfi_addr_t peer, u64 tag,
			  void *context)
{
	return send_as(ep, 0, buf, 0, peer, tag, context, kfi_tx_defaults(ep));
}

static u64 multi_recv_unless_capable(struct kfid_ep *ep)
{
	return to_kfi_ep(ep)->base.caps & KFI_TAGGED_MULTI_RECV ? 0 : KFI_MULTI_RECV;
}

static ssize_t receive_as(struct kfid_ep *ep, struct kfi_buf buf, kfi_addr_t peer, u64 tag,
			  u64 ignore, void *context, u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { context, KFI_TAGGED },
		.buf = buf,
		.peer = peer,
		.tag = tag,
		.ignore = ignore,
	};

	if (unlikely(!(to_kfi_ep(ep)->base.caps & KFI_TAGGED)))
		return refuse_tags(ep);
	if (flags & multi_recv_unless_capable(ep))
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	return kfi_receive(ep, &xfer, flags);
}

/* Without the capability, a default of KFI_MULTI_RECV is meant for untagged receives. */
static ssize_t post_trecv(struct kfid_ep *ep, struct kfi_buf buf, kfi_addr_t peer, u64 tag,
			  u64 ignore, void *context)
{
	u64 flags = kfi_rx_defaults(ep) & ~multi_recv_unless_capable(ep);

	return receive_as(ep, buf, peer, tag, ignore, context, flags);
}

ssize_t kfi_tsend(struct kfid_ep *ep, const void *buf, size_t len, void *desc, kfi_addr_t peer,
		  u64 tag, void *context)
{
	return post_tsend(ep, kfi_flat(buf, len, desc), peer, tag, context);
}
EXPORT_SYMBOL(kfi_tsend);

ssize_t kfi_tsendv(struct kfid_ep *ep, const struct kvec *iov, void **desc, size_t count,
		   kfi_addr_t peer, u64 tag, void *context)
{
	return post_tsend(ep, kfi_vector(KFI_KVEC, iov, desc, count), peer, tag, context);
}
EXPORT_SYMBOL(kfi_tsendv);

ssize_t kfi_tsendbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc, size_t count,
		    kfi_addr_t peer, u64 tag, void *context)
{
	return post_tsend(ep, kfi_vector(KFI_BVEC, biov, desc, count), peer, tag, context);
}
EXPORT_SYMBOL(kfi_tsendbv);

ssize_t kfi_tsendsgl(struct kfid_ep *ep, const struct scatterlist *sgl, void **desc, size_t count,
		     kfi_addr_t peer, u64 tag, void *context)
{
	return post_tsend(ep, kfi_vector(KFI_SGL, sgl, desc, count), peer, tag, context);
}
EXPORT_SYMBOL(kfi_tsendsgl);

ssize_t kfi_tsendmsg(struct kfid_ep *ep, const struct kfi_msg_tagged *msg, u64 flags)
{
	return send_as(ep, 0, kfi_msg_buf(msg), msg->data, msg->addr, msg->tag, msg->context,
		       flags);
}
EXPORT_SYMBOL(kfi_tsendmsg);

ssize_t kfi_tsenddata(struct kfid_ep *ep, const void *buf, size_t len, void *desc, u64 data,
		      kfi_addr_t peer, u64 tag, void *context)
{
	return send_as(ep, 0, kfi_flat(buf, len, desc), data, peer, tag, context,
		       kfi_tx_defaults(ep) | KFI_REMOTE_CQ_DATA);
}
EXPORT_SYMBOL(kfi_tsenddata);

ssize_t kfi_tinject(struct kfid_ep *ep, const void *buf, size_t len, kfi_addr_t peer, u64 tag)
{
	return send_as(ep, KFI_OP_NO_COMPLETION, kfi_flat(buf, len, NULL), 0, peer, tag, NULL,
		       KFI_INJECT);
}
EXPORT_SYMBOL(kfi_tinject);

ssize_t kfi_tinjectdata(struct kfid_ep *ep, const void *buf, size_t len, u64 data, kfi_addr_t peer,
			u64 tag)
{
	return send_as(ep, KFI_OP_NO_COMPLETION, kfi_flat(buf, len, NULL), data, peer, tag, NULL,
		       KFI_INJECT | KFI_REMOTE_CQ_DATA);
}
EXPORT_SYMBOL(kfi_tinjectdata);

ssize_t kfi_trecv(struct kfid_ep *ep, void *buf, size_t len, void *desc, kfi_addr_t peer, u64 tag,
		  u64 ignore, void *context)
{
	return post_trecv(ep, kfi_flat(buf, len, desc), peer, tag, ignore, context);
}
EXPORT_SYMBOL(kfi_trecv);

ssize_t kfi_trecvv(struct kfid_ep *ep, const struct kvec *iov, void **desc, size_t count,
		   kfi_addr_t peer, u64 tag, u64 ignore, void *context)
{
	return post_trecv(ep, kfi_vector(KFI_KVEC, iov, desc, count), peer, tag, ignore, context);
}
EXPORT_SYMBOL(kfi_trecvv);

ssize_t kfi_trecvbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc, size_t count,
		    kfi_addr_t peer, u64 tag, u64 ignore, void *context)
{
	return post_trecv(ep, kfi_vector(KFI_BVEC, biov, desc, count), peer, tag, ignore, context);
}
EXPORT_SYMBOL(kfi_trecvbv);

ssize_t kfi_trecvsgl(struct kfid_ep *ep, const struct scatterlist *sgl, void **desc, size_t count,
		     kfi_addr_t peer, u64 tag, u64 ignore, void *context)
{
	return post_trecv(ep, kfi_vector(KFI_SGL, sgl, desc, count), peer, tag, ignore, context);
}
EXPORT_SYMBOL(kfi_trecvsgl);

ssize_t kfi_trecvmsg(struct kfid_ep *ep, const struct kfi_msg_tagged *msg, u64 flags)
{
	return receive_as(ep, kfi_msg_buf(msg), msg->addr, msg->tag, msg->ignore, msg->context,
			  flags);
}
EXPORT_SYMBOL(kfi_trecvmsg);
