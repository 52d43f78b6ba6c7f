// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Long-lived memory regions, and the state that all regions have.
 *
 * The provider maps a region and picks its key. Peers can reach it only once it is enabled,
 * which on a connection is a registration posted to the bound endpoint. The device reads a
 * region's description when it gets to such an operation, so closing waits for those.
 */
#include <linux/wait_bit.h>
#include <kfi_chain.h>
#include "ep/connection.h"
#include "ep/mr.h"
#include "ep/post.h"
#include "queue/eq.h"

/* How long a registration may lag behind the reply that it made possible. */
#define LAG_TIMEOUT (5 * HZ)

void kfi_mr_init(struct kfi_mr *mr, struct kfi_domain *domain, void *context)
{
	kfi_fid_init(&mr->pub.fid, KFI_CLASS_MR, context);
	mr->pub.mem_desc = mr;
	mr->domain = domain;
	mr->trace_id = kfi_next_trace_id();
	kfi_domain_use(domain);
}

void kfi_mr_set_state(struct kfi_mr *mr, enum kfi_mr_state state)
{
	long change = (state != KFI_MR_FREE) - (mr->state != KFI_MR_FREE);

	if (change) {
		this_cpu_add(*kfi_domain_priv(mr->domain)->mr_count, change);
		this_cpu_add(*kfi_domain_priv(mr->domain)->mr_bytes, change * (long)mr->len);
	}
	mr->ep_id = 0;
	trace_kfi_region(mr, state);
	/* An abandoned region is the consumer's again from here on. */
	smp_store_release(&mr->state, state);
}

static void op_done(struct kfi_mr *mr)
{
	/* The region may be freed by now; waking uses only its address. */
	if (atomic_dec_and_test(&mr->queued))
		wake_up_var(&mr->queued);
}

/* Posts a registration or an invalidation, and moves the state along. */
ssize_t kfi_mr_post(struct kfid_ep *ep, struct kfi_mr *mr, u64 kind, u64 flags,
		    void *context)
{
	bool registers = kind & KFI_REGISTER;
	enum kfi_mr_state from = registers ? KFI_MR_MAPPED : KFI_MR_VALID;
	struct kfi_xfer xfer = { .op = { context, kind | KFI_OP_SIGNALED, mr } };
	ssize_t ret;

	if (mr->domain != to_kfi_ep(ep)->base.domain)
		return kfi_refuse(ep, -KFI_EDOMAIN);
	if (READ_ONCE(mr->state) != from)
		return kfi_refuse(ep, -KFI_EOPBADSTATE);

	/* Beforehand: the operation may complete before the post returns. */
	kfi_mr_step(mr, registers ? KFI_MR_VALID : KFI_MR_INVALIDATING);
	atomic_inc(&mr->queued);
	ret = kfi_transmit(ep, &xfer, flags);
	if (ret) {
		kfi_mr_step(mr, from);
		op_done(mr);
	}
	return ret;
}

/* Returns whether the consumer posted the operation, and so hears of it. */
bool kfi_mr_op_completed(const struct kfi_pending *op, int err)
{
	struct kfi_mr *mr = op->mr;
	bool fast_reg = mr->fast_reg;

	/* After a failure, a fast-registration MR counts as valid until it is reset. */
	if (fast_reg ? !err && (op->flags & KFI_INVALIDATE) : err)
		kfi_mr_step(mr, KFI_MR_INVALID);
	op_done(mr);
	return fast_reg;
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
	/* Pairs with kfi_mr_set_state(). */
	enum kfi_mr_state state = smp_load_acquire(&mr->state);

	if (state == KFI_MR_ABANDONED ||
	    (state == KFI_MR_VALID && mr->ep_id && kfi_ep_is_live(mr->ep_id, mr->ep_serial)))
		return -EBUSY;
	return wait_idle(mr, LAG_TIMEOUT) ? 0 : -EBUSY;
}

static int check_attr(const struct kfi_mr_attr *attr, const struct kfi_buf *buf)
{
	if (attr->access & ~(KFI_LOCAL_ACCESS | KFI_REMOTE_ACCESS))
		return -KFI_EBADFLAGS;
	if (!attr->access || (attr->offset && attr->offset >= buf->len) || attr->auth_key ||
	    attr->auth_key_size)
		return -EINVAL;
	return 0;
}

static void put_nowhere(void *table, u32 index, const struct kfi_piece *entry)
{
}

static int measure_region(struct kfi_mr_plan *plan, const struct kfi_device *device)
{
	struct kfi_buf_iter iter = kfi_buf_start(plan->buf, plan->offset);
	struct kfi_run run = { device->limits.mr_pages, put_nowhere };
	struct kfi_buf_layout layout;
	int ret;

	ret = kfi_buf_inspect(plan->buf, plan->offset, &layout);
	if (ret || layout.pages > INT_MAX)
		return ret ?: -E2BIG;
	plan->entries = layout.pieces;
	plan->pages = layout.pages;
	if (!(plan->access & KFI_REMOTE_ACCESS) || (device->flags & KFI_DEVICE_MR_GAPS))
		return 0;

	plan->pages = min(plan->pages, run.max_pages);
	plan->entries = min(plan->entries, plan->pages);
	ret = kfi_buf_take_run(&iter, &run);
	if (ret == KFI_RUN_GAP)
		return -EINVAL;
	return ret == KFI_RUN_ALL ? 0 : -E2BIG;
}

/* An access of no bytes needs no valid key on a connection, so no device hears of it. */
static struct kfi_mr *reg_empty(struct kfi_domain *domain, struct kfi_mr_plan *plan)
{
	const struct kfi_mr_ops *ops = kfi_domain_ops(domain)->mr;
	const struct kfi_buf nothing = { .type = KFI_KVEC };
	struct kfi_mr *mr;

	plan->buf = &nothing;
	if (ops->enable)
		return ops->reg(domain, plan);
	plan->access &= ~KFI_REMOTE_ACCESS;
	mr = ops->reg(domain, plan);
	if (!IS_ERR(mr))
		mr->pub.key = 0;
	return mr;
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
	ret = kfi_buf_measure(&buf, domain);
	if (!ret)
		ret = check_attr(attr, &buf);
	if (!ret && buf.len)
		ret = measure_region(&plan, domain->device);
	if (ret)
		return ret;
	if (!kfi_domain_ops(domain)->mr)
		return -KFI_ENOSYS;
	mr = buf.len ? kfi_domain_ops(domain)->mr->reg(domain, &plan) : reg_empty(domain, &plan);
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
	struct kfi_ep_priv *ep = fid_to_ep(fid);

	if (!fid || (!kfi_is_endpoint(fid) &&
		     fid->fclass != KFI_CLASS_SRX_CTX) || mr->bound_ep || mr->fast_reg)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	if (ep->base.domain != mr->domain)
		return -KFI_EDOMAIN;
	if (mr->state != KFI_MR_MAPPED || kfi_ep_device_gone(ep))
		return kfi_ep_wrong_state(ep);
	refcount_inc(&ep->users);
	mr->bound_ep = &ep->base;
	return 0;
}
EXPORT_SYMBOL(kfi_mr_bind);

static void unbind_mr(struct kfi_mr *mr)
{
	if (mr->bound_ep)
		refcount_dec(&kfi_ep_priv(mr->bound_ep)->users);
	mr->bound_ep = NULL;
}

static int register_through_endpoint(struct kfi_mr *mr)
{
	struct kfi_ep_priv *ep = kfi_ep_priv(mr->bound_ep);
	unsigned long deadline;
	int ret;

	ret = kfi_ep_wait_ready(ep);
	if (ret)
		return ret;

	/* Sends that the peer does not take can hold the queue up for ever. */
	deadline = jiffies + msecs_to_jiffies(ep->base.options.connect_timeout);
	do {
		ret = kfi_mr_post(&ep->base.pub, mr, KFI_REGISTER | KFI_OP_NO_COMPLETION, 0, NULL);
	} while (ret == -EAGAIN &&
		 !kfi_wait_transmit(&ep->base.pub,
				    jiffies_to_msecs(max_t(long, deadline - jiffies, 0))) &&
		 time_before(jiffies, deadline));
	if (ret)
		return ret;
	if (!wait_idle(mr, msecs_to_jiffies(ep->base.options.connect_timeout))) {
		/* Nothing else takes the registration back out of the queue. */
		kfi_ep_fail(&ep->base, &(struct kfi_failure){ .err = ETIMEDOUT });
		wait_idle(mr, MAX_SCHEDULE_TIMEOUT);
	}
	if (READ_ONCE(mr->state) == KFI_MR_VALID)
		return 0;
	return kfi_ep_device_gone(ep) ? -ENODEV : -ENOTCONN;
}

static int enable_remote_access(struct kfi_mr *mr)
{
	int ret = 0;

	if (kfi_mr_ops(mr)->enable)
		ret = kfi_mr_ops(mr)->enable(mr);
	else if (mr->len)
		return register_through_endpoint(mr);
	if (!ret)
		kfi_mr_set_state(mr, KFI_MR_VALID);
	return ret;
}

int kfi_mr_enable(struct kfid_mr *mr_fid)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	struct kfi_domain_priv *domain = kfi_domain_priv(mr->domain);
	bool remote = mr->access & KFI_REMOTE_ACCESS;
	struct kfi_event *event = NULL;
	int ret = 0;

	if (READ_ONCE(mr->domain->device->gone))
		return -ENODEV;
	if (mr->fast_reg)
		return -EINVAL;
	if (mr->state == KFI_MR_VALID)
		return 0;
	if (mr->state != KFI_MR_MAPPED || (remote && !mr->bound_ep))
		return -KFI_EOPBADSTATE;
	if (READ_ONCE(domain->mr_events)) {
		event = kfi_event_completion(&mr->pub.fid, KFI_MR_COMPLETE, mr->pub.fid.context,
					     GFP_KERNEL);
		if (!event)
			return -ENOMEM;
	}

	if (remote)
		ret = enable_remote_access(mr);
	else
		kfi_mr_set_state(mr, KFI_MR_VALID);
	/* Also after a failure, so that another endpoint can be tried. */
	unbind_mr(mr);
	if (!ret && event)
		kfi_eq_push(domain->eq, event);
	else
		kfi_event_free(event);
	return ret;
}
EXPORT_SYMBOL(kfi_mr_enable);

/* No operation on @mr may be queued. */
void kfi_mr_free(struct kfi_mr *mr)
{
	struct kfi_domain *domain = mr->domain;

	if (!mr->fast_reg && READ_ONCE(kfi_domain_priv(domain)->mr_events))
		kfi_eq_forget(kfi_domain_priv(domain)->eq, &mr->pub.fid);
	unbind_mr(mr);
	kfi_mr_set_state(mr, KFI_MR_FREE);
	kfi_mr_ops(mr)->free(mr);
	kfi_domain_unuse(domain);
}

int kfi_mr_close(struct kfi_mr *mr)
{
	int ret = mr->pool ? -EINVAL : kfi_mr_wait_idle(mr);

	if (!ret)
		kfi_mr_free(mr);
	return ret;
}
