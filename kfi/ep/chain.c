// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A send together with its registrations. The provider takes them all or none.
 *
 * Nothing tells when such a registration has been carried out, which saves a completion
 * for each I/O. Its region names the endpoint instead, and stays busy until it has been
 * invalidated or that endpoint has stopped.
 */
#include <kfi_chain.h>
#include "ep/flat.h"
#include "ep/mr.h"
#include "lib/slice.h"

static __always_inline int claim_mr(struct kfi_ep_priv *ep, struct kfi_mr *mr)
{
	if (unlikely(!mr->fast_reg))
		return -EINVAL;
	if (unlikely(mr->domain != ep->base.domain))
		return -KFI_EDOMAIN;
	if (unlikely(READ_ONCE(mr->state) != KFI_MR_MAPPED))
		return -KFI_EOPBADSTATE;
	mr->ep_id = ep->id;
	mr->ep_serial = ep->serial;
	kfi_mr_step(mr, KFI_MR_VALID);
	return 0;
}

static void unclaim_mrs(struct kfid_mr *const *mrs, size_t count)
{
	while (count--) {
		to_kfi_mr(mrs[count])->ep_id = 0;
		kfi_mr_step(to_kfi_mr(mrs[count]), KFI_MR_MAPPED);
	}
}

/* Appends all of @slice to the @count entries of @bvec. */
static __always_inline int add_slice(const struct kfi_slice *slice, struct bio_vec *bvec,
				     size_t *count)
{
	size_t added = KFI_CHAIN_SEGMENTS - *count;
	struct kfi_slice_iter iter;
	ssize_t ret = kfi_slice_start(&iter, slice);

	if (!ret)
		ret = kfi_slice_take(&iter, U32_MAX, bvec + *count, &added);
	if (ret < 0 || iter.rest.len)
		return ret < 0 ? ret : -EINVAL;
	*count += added;
	return 0;
}

static __always_inline int add_header(const struct kfi_chain *chain, struct bio_vec *bvec,
				      size_t *count)
{
	const struct kvec header = { (void *)chain->header, chain->header_len };

	if (unlikely(!virt_addr_valid(header.iov_base) || header.iov_len > U32_MAX))
		return add_slice(&(struct kfi_slice){
			.type = KFI_KVEC, .kvec = &header, .count = 1, .len = header.iov_len
		}, bvec, count);
	kfi_slice_piece(&bvec[(*count)++], virt_to_page(header.iov_base),
			offset_in_page(header.iov_base), header.iov_len);
	return 0;
}

static noinline ssize_t send_gathered(struct kfid_ep *ep, const struct kfi_chain *chain,
				      struct kfi_xfer *xfer, u64 flags)
{
	void *desc[KFI_CHAIN_SEGMENTS] = { chain->desc };
	struct bio_vec bvec[KFI_CHAIN_SEGMENTS];
	size_t count = 0;
	int ret = add_header(chain, bvec, &count);

	if (!ret)
		ret = add_slice(chain->payload, bvec, &count);
	if (unlikely(ret))
		return kfi_refuse(ep, ret);
	xfer->buf = kfi_vector(KFI_BVEC, bvec, desc, count);
	return kfi_transmit(ep, xfer, flags);
}

static noinline ssize_t send_message(struct kfid_ep *ep, const struct kfi_chain *chain, u64 flags)
{
	struct kfi_xfer xfer = {
		.op = { chain->context, KFI_MSG | KFI_SEND },
		.buf = kfi_flat(chain->header, chain->header_len, chain->desc),
		.mrs = chain->mrs,
		.mr_count = chain->mr_count,
		.peer = chain->addr,
	};

	if (flags & KFI_REMOTE_CQ_DATA)
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	if (chain->payload)
		return send_gathered(ep, chain, &xfer, flags);
	return kfi_transmit(ep, &xfer, flags);
}

/* The short path also takes a payload of one piece, if the send is to give an entry. */
static __always_inline bool send_flat(struct kfi_ep_priv *ep, const struct kfi_chain *chain,
				      struct kfi_mr *mr, u64 flags)
{
	const struct kfi_slice *payload = chain->payload;
	struct kfi_slice_iter iter;
	struct bio_vec piece;

	if (payload &&
	    ((ep->tx.selective && !(flags & KFI_COMPLETION)) || ep->base.tx.iov_limit < 2 ||
	     !payload->len || kfi_slice_start(&iter, payload) || kfi_slice_peek(&iter, &piece) ||
	     piece.bv_len != payload->len || chain->header_len + piece.bv_len > ep->max_msg_size))
		return false;
	return __kfi_transmit_flat(&ep->base.pub, KFI_MSG | KFI_SEND, flags, chain->header,
				   chain->header_len, chain->desc, 0, 0, chain->context, mr,
				   payload ? &piece : NULL);
}

ssize_t kfi_send_chain(struct kfid_ep *ep_fid, const struct kfi_chain *chain, u64 flags)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	size_t count = chain->mr_count;
	struct kfi_mr *mr = NULL;
	u64 readable = 0, writable = 0;
	ssize_t ret = 0;

	/* Half the slots and one are sure to come free; see kfi_ring_max_unsignaled(). */
	if (unlikely(count > ep->base.tx.size / 2))
		return kfi_refuse(ep_fid, -E2BIG);
	for (size_t i = 0; i < count; i++) {
		mr = to_kfi_mr(chain->mrs[i]);
		ret = claim_mr(ep, mr);
		if (unlikely(ret)) {
			unclaim_mrs(chain->mrs, i);
			return kfi_refuse(ep_fid, ret);
		}
		/* Beforehand: the reply may come, and free the region, before the post returns. */
		readable += mr->access & KFI_REMOTE_READ ? mr->len : 0;
		writable += mr->access & KFI_REMOTE_WRITE ? mr->len : 0;
	}
	if (count > 1 || !send_flat(ep, chain, mr, flags))
		ret = send_message(ep_fid, chain, flags);
	if (unlikely(ret)) {
		unclaim_mrs(chain->mrs, count);
		return ret;
	}
	if (readable)
		kfi_count_traffic(ep, KFI_TRAFFIC_REMOTE_READ, readable);
	if (writable)
		kfi_count_traffic(ep, KFI_TRAFFIC_REMOTE_WRITE, writable);
	return 0;
}
EXPORT_SYMBOL(kfi_send_chain);
