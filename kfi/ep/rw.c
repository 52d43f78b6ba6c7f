// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * RDMA reads and writes of any number of segments.
 *
 * Each is cut into parts that the provider can take, which are internal operations. The
 * call posts as many as fit, and is refused if the first does not; the backlog posts the rest.
 * Each part holds a reference, and so does whoever is posting. The last one gives the entry.
 */
#include "ep/backlog.h"
#include "ep/post.h"
#include "ep/rw.h"
#include "lib/slice.h"

#define PART_SEGMENTS	32U
#define WRITE_FLAGS	(KFI_MORE | KFI_FENCE | KFI_TRANSMIT_COMPLETE | KFI_DELIVERY_COMPLETE)
#define KIND		(KFI_RMA | KFI_READ | KFI_WRITE)

static void put_rw(struct kfi_ep_priv *ep, struct kfi_rw *rw)
{
	if (!atomic_dec_and_test(&rw->pending))
		return;
	kfi_record_completion(ep, &(struct kfi_pending){
		rw->context, (rw->flags & KIND) | KFI_OP_COMPLETION
	}, &(struct kfi_result){ rw->err, rw->prov_errno });
}

void kfi_rw_part_completed(struct kfi_ep_priv *ep, struct kfi_rw *rw,
			   const struct kfi_result *result)
{
	if (unlikely(result->err) && !cmpxchg(&rw->err, 0, result->err))
		rw->prov_errno = result->prov_errno;
	put_rw(ep, rw);
}

static int try_part(struct kfi_ep_priv *ep, struct kfi_rw *rw)
{
	size_t count = min3(ep->base.tx.iov_limit, rw->part_pages, PART_SEGMENTS);
	struct kfi_slice_iter iter = rw->unposted;
	struct bio_vec bvec[PART_SEGMENTS];
	struct kfi_xfer xfer = {
		.op = { rw, rw->flags & KIND },
		.addr = rw->addr + rw->local.len - iter.rest.len,
		.key = rw->key,
	};
	ssize_t ret = kfi_slice_take(&iter, rw->part_pages, bvec, &count);

	if (ret < 0)
		return ret;
	xfer.buf = kfi_vector(KFI_BVEC, bvec, NULL, count);
	atomic_inc(&rw->pending);
	ret = kfi_transmit_internal(ep, &xfer,
				    (rw->flags & ~KIND) | (iter.rest.len ? KFI_MORE : 0));
	if (ret) {
		atomic_dec(&rw->pending);
		return ret;
	}
	rw->unposted = iter;
	rw->flags &= ~KFI_FENCE;
	return 0;
}

/* Only the provider knows how many internal MRs or SGEs some pages take. */
static int post_part(struct kfi_ep_priv *ep, struct kfi_rw *rw)
{
	int ret;

	while ((ret = try_part(ep, rw)) == -EMSGSIZE && rw->part_pages > 1)
		rw->part_pages /= 2;
	return ret;
}

/* After -EAGAIN or -ENOMEM it is to be called again. */
int kfi_rw_post_parts(struct kfi_ep_priv *ep, struct kfi_rw *rw)
{
	int ret = 0;

	while (!ret && rw->unposted.rest.len && !READ_ONCE(rw->err))
		ret = post_part(ep, rw);
	return ret;
}

/* @err is why the rest cannot be posted, if so. The caller then wakes the transmit queue. */
void kfi_rw_end_posting(struct kfi_ep_priv *ep, struct kfi_rw *rw, int err)
{
	if (err == -ENOTCONN || err == -ENODEV)
		err = -ECANCELED;
	/* A send that follows would announce bytes that were not moved. */
	else if (err)
		kfi_ep_fail(&ep->base, &(struct kfi_failure){ .err = -err });
	cmpxchg(&rw->err, 0, -err);
	put_rw(ep, rw);
}

static int post_first_part(struct kfi_ep_priv *ep, struct kfi_rw *rw, u64 flags)
{
	size_t pages = min_not_zero(ep->max_msg_size >> PAGE_SHIFT,
				    ep->base.options.internal_mr_pages);
	int ret = kfi_slice_start(&rw->unposted, &rw->local);

	if (ret)
		return ret;
	rw->flags = flags;
	rw->part_pages = min_t(size_t, pages, U32_MAX);
	rw->err = 0;
	rw->prov_errno = 0;
	atomic_set(&rw->pending, 1);
	return post_part(ep, rw);
}

static ssize_t post_rw(struct kfid_ep *ep_fid, struct kfi_rw *rw, u64 flags)
{
	struct kfi_ep_priv *ep = to_kfi_ep(ep_fid);
	u32 batches = kfi_backlog_batches(ep);
	int ret;

	if (!kfi_ep_connects(ep))
		return kfi_refuse(ep_fid, -KFI_ENOSYS);
	if (!ep->tx.cq)
		return kfi_refuse(ep_fid, -KFI_ENOCQ);
	if (READ_ONCE(ep->backlog.blocks) || !kfi_reservation_take(ep->tx.completions))
		return kfi_refuse_for_now(ep, batches);
	ret = post_first_part(ep, rw, flags);
	if (ret) {
		kfi_reservation_return(ep->tx.completions);
		return kfi_refuse(ep_fid, ret);
	}
	ret = kfi_rw_post_parts(ep, rw);
	if (ret == -EAGAIN || ret == -ENOMEM) {
		kfi_backlog_add_rw(ep, rw);
		return 0;
	}
	/* While a part is pending, its completion does the waking. */
	if (ret || !atomic_add_unless(&rw->pending, -1, 1)) {
		kfi_rw_end_posting(ep, rw, ret);
		kfi_submit(ep_fid);
		kfi_ep_notify_later(&ep->base);
	}
	return 0;
}

ssize_t kfi_rw_read(struct kfid_ep *ep, struct kfi_rw *rw, u64 flags)
{
	if (flags & ~(KFI_MORE | KFI_FENCE))
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	return post_rw(ep, rw, KFI_RMA | KFI_READ | flags);
}
EXPORT_SYMBOL(kfi_rw_read);

ssize_t kfi_rw_write(struct kfid_ep *ep, struct kfi_rw *rw, u64 flags)
{
	if (flags & ~WRITE_FLAGS)
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	return post_rw(ep, rw, KFI_RMA | KFI_WRITE | flags);
}
EXPORT_SYMBOL(kfi_rw_write);
