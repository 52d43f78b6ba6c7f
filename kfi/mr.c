// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Long-lived regions, and the state that all regions have. */
#include <linux/wait_bit.h>
#include "datagram.h"
#include "mr.h"
#include "post.h"
#include "trace.h"

/* How long a registration may lag behind the reply that it made possible. */
#define LAG_TIMEOUT (5 * HZ)

void kfi_mr_init(struct kfi_mr *mr, struct kfi_domain *domain, void *context)
{
	kfi_fid_init(&mr->pub.fid, KFI_CLASS_MR, context);
	mr->pub.mem_desc = mr;
	mr->domain = domain;
	mr->id = kfi_next_trace_id();
	refcount_inc(&domain->users);
}

void kfi_mr_set_state(struct kfi_mr *mr, enum kfi_mr_state state)
{
	long change = (state != KFI_MR_FREE) - (mr->state != KFI_MR_FREE);

	if (change) {
		this_cpu_add(*mr->domain->mr_count, change);
		this_cpu_add(*mr->domain->mr_bytes, change * (long)mr->len);
	}
	trace_kfi_region(mr, state);
	WRITE_ONCE(mr->state, state);
}

static void dequeue(struct kfi_mr *mr)
{
	/* The region may be freed by now; waking uses only its address. */
	if (atomic_dec_and_test(&mr->queued))
		wake_up_var(&mr->queued);
}

/* Posts a registration or an invalidation, and moves the state along. */
ssize_t kfi_mr_post(struct kfid_ep *ep, struct kfi_mr *mr, u64 kind, u64 flags,
		    void *context)
{
	bool opening = kind & KFI_REGISTER;
	enum kfi_mr_state from = opening ? KFI_MR_MAPPED : KFI_MR_OPEN;
	struct kfi_xfer xfer = { .op = { context, kind | KFI_OP_PROMPT, mr } };
	ssize_t ret;

	if (mr->domain != to_kfi_ep(ep)->domain)
		return kfi_refuse(ep, -KFI_EDOMAIN);
	if (READ_ONCE(mr->state) != from)
		return kfi_refuse(ep, -KFI_EOPBADSTATE);

	/* Beforehand: the operation may end before the post returns. */
	kfi_mr_set_state(mr, opening ? KFI_MR_OPEN : KFI_MR_REVOKING);
	atomic_inc(&mr->queued);
	ret = kfi_transmit(ep, &xfer, flags);
	if (ret) {
		kfi_mr_set_state(mr, from);
		dequeue(mr);
	}
	return ret;
}

/* Returns whether the consumer posted the operation, and so hears of it. */
bool kfi_mr_op_ended(const struct kfi_pending *op, int err)
{
	struct kfi_mr *mr = op->mr;
	bool per_io = mr->per_io;

	/* After a failure, a per-I/O region counts as open until it is reset. */
	if (per_io ? !err && (op->flags & KFI_INVALIDATE) : err)
		kfi_mr_set_state(mr, KFI_MR_REVOKED);
	dequeue(mr);
	return per_io;
}

static bool wait_idle(struct kfi_mr *mr, long timeout)
{
	return wait_var_event_timeout(&mr->queued,
				      !atomic_read_acquire(&mr->queued),
				      timeout);
}

/* The device reads a region's description when it gets to the operation. */
int kfi_mr_wait_idle(struct kfi_mr *mr)
{
	return wait_idle(mr, LAG_TIMEOUT) ? 0 : -EBUSY;
}

static int check_attr(const struct kfi_mr_attr *attr, const struct kfi_buf *buf)
{
	if (attr->access & ~(KFI_LOCAL_ACCESS | KFI_REMOTE_ACCESS))
		return -KFI_EBADFLAGS;
	if (!attr->access || attr->offset >= buf->len || attr->auth_key_size)
		return -EINVAL;
	return 0;
}

static void put_nowhere(void *table, u32 index, const struct kfi_piece *entry)
{
}

static int measure(struct kfi_mr_plan *plan, const struct kfi_domain *domain)
{
	const struct kfi_limits *limits = &domain->device->limits;
	struct kfi_buf_iter iter = kfi_buf_start(plan->buf, plan->offset);
	struct kfi_run run = { limits->mr_pages, put_nowhere };
	size_t entries = 0, pages = 0;
	struct kfi_piece piece;
	int ret;

	while ((ret = kfi_buf_next(&iter, &piece)) > 0) {
		entries++;
		pages += DIV_ROUND_UP(piece.offset + piece.len, PAGE_SIZE);
	}
	if (ret || pages > INT_MAX)
		return ret ?: -E2BIG;
	plan->entries = entries;
	plan->pages = pages;
	/* No device sees a datagram domain's region whole. */
	if (!(plan->access & KFI_REMOTE_ACCESS) || kfi_domain_rdm(domain))
		return 0;

	plan->pages = min(pages, limits->mr_pages);
	plan->entries = min(plan->entries, plan->pages);
	iter = kfi_buf_start(plan->buf, plan->offset);
	ret = kfi_buf_take_run(&iter, &run);
	if (ret == KFI_RUN_GAP)
		return -EINVAL;
	return ret == KFI_RUN_ALL ? 0 : -E2BIG;
}

int kfi_mr_regattr(struct kfid_domain *domain_fid,
		   const struct kfi_mr_attr *attr, u64 flags,
		   struct kfid_mr **mrp)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_mr_plan plan;
	struct kfi_buf buf;
	struct kfi_mr *mr;
	int ret;

	if (!domain_fid || !attr || !mrp)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	buf = kfi_vector(attr->type, attr->mr_iov, NULL, attr->iov_count);
	plan = (struct kfi_mr_plan){ &buf, attr->offset, attr->access };
	plan.key = attr->requested_key;
	ret = kfi_buf_measure(&buf, domain) ?: check_attr(attr, &buf) ?:
	      measure(&plan, domain) ?:
	      kfi_missing(kfi_domain_ops(domain)->mr);
	if (ret)
		return ret;
	mr = kfi_domain_ops(domain)->mr->reg(domain, &plan);
	if (IS_ERR(mr))
		return PTR_ERR(mr);

	kfi_mr_init(mr, domain, attr->context);
	mr->access = attr->access;
	mr->len = buf.len - attr->offset;
	kfi_mr_set_state(mr, KFI_MR_MAPPED);
	*mrp = &mr->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_mr_regattr);

static int reg_vector(struct kfid_domain *domain, enum kfi_iov_type type,
		      const void *vector, size_t count, u64 access, u64 offset,
		      u64 key, u64 flags, struct kfid_mr **mr, void *context)
{
	const struct kfi_mr_attr attr = {
		.type = type,
		.mr_iov = vector,
		.iov_count = count,
		.access = access,
		.offset = offset,
		.requested_key = key,
		.context = context,
	};

	return kfi_mr_regattr(domain, &attr, flags, mr);
}

int kfi_mr_reg(struct kfid_domain *domain, const void *buf, size_t len,
	       u64 access, u64 offset, u64 key, u64 flags, struct kfid_mr **mr,
	       void *context)
{
	const struct kvec iov = { (void *)buf, len };

	return kfi_mr_regv(domain, &iov, 1, access, offset, key, flags, mr,
			   context);
}
EXPORT_SYMBOL(kfi_mr_reg);

int kfi_mr_regv(struct kfid_domain *domain, const struct kvec *iov,
		size_t count, u64 access, u64 offset, u64 key, u64 flags,
		struct kfid_mr **mr, void *context)
{
	return reg_vector(domain, KFI_KVEC, iov, count, access, offset, key,
			  flags, mr, context);
}
EXPORT_SYMBOL(kfi_mr_regv);

int kfi_mr_regbv(struct kfid_domain *domain, const struct bio_vec *biov,
		 size_t count, u64 access, u64 offset, u64 key, u64 flags,
		 struct kfid_mr **mr, void *context)
{
	return reg_vector(domain, KFI_BVEC, biov, count, access, offset, key,
			  flags, mr, context);
}
EXPORT_SYMBOL(kfi_mr_regbv);

int kfi_mr_regsgl(struct kfid_domain *domain, const struct scatterlist *sgl,
		  size_t count, u64 access, u64 offset, u64 key, u64 flags,
		  struct kfid_mr **mr, void *context)
{
	return reg_vector(domain, KFI_SGL, sgl, count, access, offset, key,
			  flags, mr, context);
}
EXPORT_SYMBOL(kfi_mr_regsgl);

int kfi_mr_bind(struct kfid_mr *mr_fid, struct kfid *fid, u64 flags)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	struct kfi_ep *ep = fid_to_ep(fid);

	if (!fid || (!kfi_is_endpoint(fid) &&
		     fid->fclass != KFI_CLASS_SRX_CTX) || mr->ep || mr->per_io)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	if (ep->domain != mr->domain)
		return -KFI_EDOMAIN;
	if (mr->state != KFI_MR_MAPPED || kfi_ep_device_gone(ep))
		return kfi_ep_wrong_state(ep);
	refcount_inc(&ep->users);
	mr->ep = ep;
	return 0;
}
EXPORT_SYMBOL(kfi_mr_bind);

static void unbind(struct kfi_mr *mr)
{
	if (mr->ep)
		refcount_dec(&mr->ep->users);
	mr->ep = NULL;
}

static int open_to_peers(struct kfi_mr *mr)
{
	struct kfi_ep *ep = mr->ep;
	unsigned long deadline;
	int ret;

	ret = kfi_ep_wait_connected(ep);
	if (ret)
		return ret;

	/* Sends that the peer does not take can hold the queue up for ever. */
	deadline = jiffies + msecs_to_jiffies(ep->options.connect_timeout);
	while ((ret = kfi_mr_post(&ep->pub, mr, KFI_REGISTER | KFI_OP_QUIET, 0,
				  NULL)) == -EAGAIN &&
	       time_before(jiffies, deadline))
		schedule_timeout_uninterruptible(1);
	if (ret)
		return ret;
	if (!wait_idle(mr, msecs_to_jiffies(ep->options.connect_timeout))) {
		/* Nothing else takes the registration back out of the queue. */
		kfi_ep_fail(ep, &(struct kfi_failure){ .err = ETIMEDOUT });
		wait_idle(mr, MAX_SCHEDULE_TIMEOUT);
	}
	if (READ_ONCE(mr->state) == KFI_MR_OPEN)
		return 0;
	return kfi_ep_device_gone(ep) ? -ENODEV : -ENOTCONN;
}

static int open_to_datagrams(struct kfi_mr *mr)
{
	int ret = kfi_domain_rdm(mr->domain)->mr_enable(mr);

	if (!ret)
		kfi_mr_set_state(mr, KFI_MR_OPEN);
	return ret;
}

static struct kfi_event *completion_event(struct kfi_mr *mr)
{
	const struct kfi_eq_entry entry = {
		.fid = &mr->pub.fid,
		.context = mr->pub.fid.context,
	};
	struct kfi_event *event;

	event = kfi_event_alloc(&mr->pub.fid, sizeof(entry), GFP_KERNEL);
	if (event) {
		event->form = KFI_EVENT_RAW;
		event->type = KFI_MR_COMPLETE;
		kfi_event_set_data(event, &entry, sizeof(entry));
	}
	return event;
}

int kfi_mr_enable(struct kfid_mr *mr_fid)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	bool remote = mr->access & KFI_REMOTE_ACCESS;
	struct kfi_event *event = NULL;
	int ret = 0;

	if (READ_ONCE(mr->domain->device->gone))
		return -ENODEV;
	if (mr->per_io)
		return -EINVAL;
	if (mr->state == KFI_MR_OPEN)
		return 0;
	if (mr->state != KFI_MR_MAPPED || (remote && !mr->ep))
		return -KFI_EOPBADSTATE;
	if (READ_ONCE(mr->domain->mr_events)) {
		event = completion_event(mr);
		if (!event)
			return -ENOMEM;
	}

	if (remote)
		ret = mr->ep->datagram ? open_to_datagrams(mr) : open_to_peers(mr);
	else
		kfi_mr_set_state(mr, KFI_MR_OPEN);
	/* Also after a failure, so that another endpoint can be tried. */
	unbind(mr);
	if (!ret && event)
		kfi_eq_push(mr->domain->eq, event);
	else
		kfi_event_free(event);
	return ret;
}
EXPORT_SYMBOL(kfi_mr_enable);

int kfi_mr_close(struct kfi_mr *mr)
{
	struct kfi_domain *domain = mr->domain;
	int ret = kfi_mr_wait_idle(mr);

	if (ret)
		return ret;
	if (!mr->per_io && READ_ONCE(domain->mr_events))
		kfi_eq_forget(domain->eq, &mr->pub.fid);
	unbind(mr);
	kfi_mr_set_state(mr, KFI_MR_FREE);
	kfi_mr_ops(mr)->free(mr);
	refcount_dec(&domain->users);
	return 0;
}
