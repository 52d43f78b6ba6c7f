// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* RDMA reads and writes, in all their forms. */
#include "ep/flat.h"

/* Flags that mean nothing for a read. */
#define WRITE_ONLY_FLAGS (KFI_INJECT | KFI_REMOTE_CQ_DATA)

static __always_inline ssize_t post_rma(struct kfid_ep *ep, u64 kind, struct kfi_buf buf,
					kfi_addr_t peer, u64 addr, u64 key, u64 data, void *context,
					u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { context, KFI_RMA | kind },
		.buf = buf,
		.data = data,
		.addr = addr,
		.key = key,
		.peer = peer,
	};

	return kfi_transmit(ep, &xfer, flags);
}

static ssize_t rma_read(struct kfid_ep *ep, struct kfi_buf buf, kfi_addr_t peer, u64 addr, u64 key,
			void *context)
{
	return post_rma(ep, KFI_READ, buf, peer, addr, key, 0, context,
			kfi_tx_defaults(ep) & ~WRITE_ONLY_FLAGS);
}

static ssize_t rma_write(struct kfid_ep *ep, struct kfi_buf buf, kfi_addr_t peer, u64 addr, u64 key,
			 void *context)
{
	return post_rma(ep, KFI_WRITE, buf, peer, addr, key, 0, context, kfi_tx_defaults(ep));
}

/* A tag, in place of the key, names one receive and so one range. */
static noinline int check_ranges(const struct kfi_ep_priv *ep, const struct kfi_msg_rma *msg,
				 struct kfi_buf *buf, bool tagged)
{
	size_t limit = tagged ? 1 : kfi_ep_device(ep)->attr.rma_iov_limit ?: 1;
	size_t left;
	int ret;

	if (tagged && !(ep->base.caps & KFI_TAGGED_RMA))
		return -EOPNOTSUPP;
	if (!msg->rma_iov || !msg->rma_iov_count || msg->rma_iov_count > limit)
		return -EINVAL;
	ret = kfi_buf_measure(buf, ep->base.domain);
	if (ret)
		return ret;
	left = buf->len;
	for (size_t i = 0; i < msg->rma_iov_count; i++)
		left -= min(left, msg->rma_iov[i].len);
	return left ? -EMSGSIZE : 0;
}

static noinline ssize_t rma_msg(struct kfid_ep *ep, u64 kind, const struct kfi_msg_rma *msg,
				u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { msg->context, KFI_RMA | kind },
		.buf = kfi_msg_buf(msg),
		.data = msg->data,
		.peer = msg->addr,
	};
	int ret;

	if (likely(msg->rma_iov && msg->rma_iov_count == 1 && !(flags & KFI_TAGGED))) {
		ret = kfi_buf_measure(&xfer.buf, to_kfi_ep(ep)->base.domain);
		if (!ret && xfer.buf.len > msg->rma_iov->len)
			ret = -EMSGSIZE;
	} else {
		ret = check_ranges(to_kfi_ep(ep), msg, &xfer.buf, flags & KFI_TAGGED);
		xfer.ranges = msg->rma_iov_count > 1 ? msg : NULL;
		xfer.op.flags |= flags & KFI_TAGGED;
		flags &= ~KFI_TAGGED;
	}
	if (ret)
		return kfi_refuse(ep, ret);
	xfer.addr = msg->rma_iov->addr;
	xfer.key = msg->rma_iov->key;
	return kfi_transmit(ep, &xfer, flags);
}

ssize_t kfi_read(struct kfid_ep *ep, void *buf, size_t len, void *desc, kfi_addr_t peer, u64 addr,
		 u64 key, void *context)
{
	return rma_read(ep, kfi_flat(buf, len, desc), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_read);

ssize_t kfi_readv(struct kfid_ep *ep, const struct kvec *iov, void **desc, size_t count,
		  kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return rma_read(ep, kfi_vector(KFI_KVEC, iov, desc, count), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_readv);

ssize_t kfi_readbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc, size_t count,
		   kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return rma_read(ep, kfi_vector(KFI_BVEC, biov, desc, count), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_readbv);

ssize_t kfi_readsgl(struct kfid_ep *ep, const struct scatterlist *sgl, void **desc, size_t count,
		    kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return rma_read(ep, kfi_vector(KFI_SGL, sgl, desc, count), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_readsgl);

ssize_t kfi_readmsg(struct kfid_ep *ep, const struct kfi_msg_rma *msg, u64 flags)
{
	if (flags & WRITE_ONLY_FLAGS)
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	return rma_msg(ep, KFI_READ, msg, flags);
}
EXPORT_SYMBOL(kfi_readmsg);

ssize_t kfi_write(struct kfid_ep *ep, const void *buf, size_t len, void *desc, kfi_addr_t peer,
		  u64 addr, u64 key, void *context)
{
	if (kfi_transmit_flat(ep, KFI_RMA | KFI_WRITE, kfi_tx_defaults(ep), buf, len, desc, addr,
			      key, context))
		return 0;
	return rma_write(ep, kfi_flat(buf, len, desc), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_write);

ssize_t kfi_writev(struct kfid_ep *ep, const struct kvec *iov, void **desc, size_t count,
		   kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return rma_write(ep, kfi_vector(KFI_KVEC, iov, desc, count), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_writev);

ssize_t kfi_writebv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc, size_t count,
		    kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return rma_write(ep, kfi_vector(KFI_BVEC, biov, desc, count), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_writebv);

ssize_t kfi_writesgl(struct kfid_ep *ep, const struct scatterlist *sgl, void **desc, size_t count,
		     kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return rma_write(ep, kfi_vector(KFI_SGL, sgl, desc, count), peer, addr, key, context);
}
EXPORT_SYMBOL(kfi_writesgl);

ssize_t kfi_writemsg(struct kfid_ep *ep, const struct kfi_msg_rma *msg, u64 flags)
{
	const struct kfi_rma_iov *remote = msg->rma_iov;

	if (kfi_msg_is_flat(msg) && remote && msg->rma_iov_count == 1 &&
	    msg->msg_iov->iov_len <= remote->len &&
	    kfi_transmit_flat(ep, KFI_RMA | KFI_WRITE, flags, msg->msg_iov->iov_base,
			      msg->msg_iov->iov_len, *msg->desc, remote->addr, remote->key,
			      msg->context))
		return 0;
	return rma_msg(ep, KFI_WRITE, msg, flags);
}
EXPORT_SYMBOL(kfi_writemsg);

ssize_t kfi_writedata(struct kfid_ep *ep, const void *buf, size_t len, void *desc, u64 data,
		      kfi_addr_t peer, u64 addr, u64 key, void *context)
{
	return post_rma(ep, KFI_WRITE, kfi_flat(buf, len, desc), peer, addr, key, data, context,
			kfi_tx_defaults(ep) | KFI_REMOTE_CQ_DATA);
}
EXPORT_SYMBOL(kfi_writedata);

ssize_t kfi_inject_write(struct kfid_ep *ep, const void *buf, size_t len, kfi_addr_t peer, u64 addr,
			 u64 key)
{
	return post_rma(ep, KFI_WRITE | KFI_OP_NO_COMPLETION, kfi_flat(buf, len, NULL), peer, addr,
			key, 0, NULL, KFI_INJECT);
}
EXPORT_SYMBOL(kfi_inject_write);

ssize_t kfi_inject_writedata(struct kfid_ep *ep, const void *buf, size_t len, u64 data,
			     kfi_addr_t peer, u64 addr, u64 key)
{
	return post_rma(ep, KFI_WRITE | KFI_OP_NO_COMPLETION, kfi_flat(buf, len, NULL), peer, addr,
			key, data, NULL, KFI_INJECT | KFI_REMOTE_CQ_DATA);
}
EXPORT_SYMBOL(kfi_inject_writedata);
