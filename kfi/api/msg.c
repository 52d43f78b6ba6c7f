// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends and receives, in all their forms. */
#include "ep/flat.h"

static __always_inline ssize_t post_send(struct kfid_ep *ep, struct kfi_buf buf, u64 data,
					 kfi_addr_t peer, void *context, u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { context, KFI_MSG | KFI_SEND },
		.buf = buf,
		.data = data,
		.peer = peer,
	};

	return kfi_transmit(ep, &xfer, flags);
}

static ssize_t post_inject(struct kfid_ep *ep, struct kfi_buf buf, u64 data, kfi_addr_t peer,
			   u64 flags)
{
	struct kfi_xfer xfer = {
		.op.flags = KFI_MSG | KFI_SEND | KFI_OP_NO_COMPLETION,
		.buf = buf,
		.data = data,
		.peer = peer,
	};

	return kfi_transmit(ep, &xfer, flags | KFI_INJECT);
}

static __always_inline ssize_t post_recv(struct kfid_ep *ep, struct kfi_buf buf, kfi_addr_t peer,
					 void *context, u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { context, KFI_MSG },
		.buf = buf,
		.peer = peer,
	};

	return kfi_receive(ep, &xfer, flags);
}

/* These are not inlined: a kernel that zeroes its stack would do so for the short path too. */
static noinline ssize_t send_buffer(struct kfid_ep *ep, const void *buf, size_t len, void *desc,
				    kfi_addr_t peer, void *context)
{
	return post_send(ep, kfi_flat(buf, len, desc), 0, peer, context, kfi_tx_defaults(ep));
}

static noinline ssize_t send_msg(struct kfid_ep *ep, const struct kfi_msg *msg, u64 flags)
{
	return post_send(ep, kfi_msg_buf(msg), msg->data, msg->addr, msg->context, flags);
}

static noinline ssize_t recv_buffer(struct kfid_ep *ep, void *buf, size_t len, void *desc,
				    kfi_addr_t peer, void *context)
{
	return post_recv(ep, kfi_flat(buf, len, desc), peer, context, kfi_rx_defaults(ep));
}

static noinline ssize_t recv_msg(struct kfid_ep *ep, const struct kfi_msg *msg, u64 flags)
{
	return post_recv(ep, kfi_msg_buf(msg), msg->addr, msg->context, flags);
}

ssize_t kfi_send(struct kfid_ep *ep, const void *buf, size_t len, void *desc, kfi_addr_t peer,
		 void *context)
{
	if (kfi_transmit_flat(ep, KFI_MSG | KFI_SEND, kfi_tx_defaults(ep), buf, len, desc, 0, 0,
			      context))
		return 0;
	return send_buffer(ep, buf, len, desc, peer, context);
}
EXPORT_SYMBOL(kfi_send);

ssize_t kfi_sendv(struct kfid_ep *ep, const struct kvec *iov, void **desc, size_t count,
		  kfi_addr_t peer, void *context)
{
	return post_send(ep, kfi_vector(KFI_KVEC, iov, desc, count), 0, peer, context,
			 kfi_tx_defaults(ep));
}
EXPORT_SYMBOL(kfi_sendv);

ssize_t kfi_sendbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc, size_t count,
		   kfi_addr_t peer, void *context)
{
	return post_send(ep, kfi_vector(KFI_BVEC, biov, desc, count), 0, peer, context,
			 kfi_tx_defaults(ep));
}
EXPORT_SYMBOL(kfi_sendbv);

ssize_t kfi_sendsgl(struct kfid_ep *ep, const struct scatterlist *sgl, void **desc, size_t count,
		    kfi_addr_t peer, void *context)
{
	return post_send(ep, kfi_vector(KFI_SGL, sgl, desc, count), 0, peer, context,
			 kfi_tx_defaults(ep));
}
EXPORT_SYMBOL(kfi_sendsgl);

ssize_t kfi_senddata(struct kfid_ep *ep, const void *buf, size_t len, void *desc, u64 data,
		     kfi_addr_t peer, void *context)
{
	return post_send(ep, kfi_flat(buf, len, desc), data, peer, context,
			 kfi_tx_defaults(ep) | KFI_REMOTE_CQ_DATA);
}
EXPORT_SYMBOL(kfi_senddata);

ssize_t kfi_sendmsg(struct kfid_ep *ep, const struct kfi_msg *msg, u64 flags)
{
	if (kfi_msg_is_flat(msg) &&
	    kfi_transmit_flat(ep, KFI_MSG | KFI_SEND, flags, msg->msg_iov->iov_base,
			      msg->msg_iov->iov_len, *msg->desc, 0, 0, msg->context))
		return 0;
	return send_msg(ep, msg, flags);
}
EXPORT_SYMBOL(kfi_sendmsg);

ssize_t kfi_sendmsg_inv(struct kfid_ep *ep, const struct kfi_msg *msg, u64 key, u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { msg->context, KFI_MSG | KFI_SEND | KFI_OP_SEND_WITH_INV },
		.buf = kfi_msg_buf(msg),
		.key = key,
	};

	if (flags & KFI_REMOTE_CQ_DATA)
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	return kfi_transmit(ep, &xfer, flags);
}
EXPORT_SYMBOL(kfi_sendmsg_inv);

ssize_t kfi_inject(struct kfid_ep *ep, const void *buf, size_t len, kfi_addr_t peer)
{
	return post_inject(ep, kfi_flat(buf, len, NULL), 0, peer, 0);
}
EXPORT_SYMBOL(kfi_inject);

ssize_t kfi_injectdata(struct kfid_ep *ep, const void *buf, size_t len, u64 data, kfi_addr_t peer)
{
	return post_inject(ep, kfi_flat(buf, len, NULL), data, peer, KFI_REMOTE_CQ_DATA);
}
EXPORT_SYMBOL(kfi_injectdata);

ssize_t kfi_recv(struct kfid_ep *ep, void *buf, size_t len, void *desc, kfi_addr_t peer,
		 void *context)
{
	if (kfi_receive_flat(ep, kfi_rx_defaults(ep), buf, len, desc, context))
		return 0;
	return recv_buffer(ep, buf, len, desc, peer, context);
}
EXPORT_SYMBOL(kfi_recv);

ssize_t kfi_recvv(struct kfid_ep *ep, const struct kvec *iov, void **desc, size_t count,
		  kfi_addr_t peer, void *context)
{
	return post_recv(ep, kfi_vector(KFI_KVEC, iov, desc, count), peer, context,
			 kfi_rx_defaults(ep));
}
EXPORT_SYMBOL(kfi_recvv);

ssize_t kfi_recvbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc, size_t count,
		   kfi_addr_t peer, void *context)
{
	return post_recv(ep, kfi_vector(KFI_BVEC, biov, desc, count), peer, context,
			 kfi_rx_defaults(ep));
}
EXPORT_SYMBOL(kfi_recvbv);

ssize_t kfi_recvsgl(struct kfid_ep *ep, const struct scatterlist *sgl, void **desc, size_t count,
		    kfi_addr_t peer, void *context)
{
	return post_recv(ep, kfi_vector(KFI_SGL, sgl, desc, count), peer, context,
			 kfi_rx_defaults(ep));
}
EXPORT_SYMBOL(kfi_recvsgl);

ssize_t kfi_recvmsg(struct kfid_ep *ep, const struct kfi_msg *msg, u64 flags)
{
	if (kfi_msg_is_flat(msg) && kfi_receive_flat(ep, flags, msg->msg_iov->iov_base,
						     msg->msg_iov->iov_len, *msg->desc,
						     msg->context))
		return 0;
	return recv_msg(ep, msg, flags);
}
EXPORT_SYMBOL(kfi_recvmsg);
