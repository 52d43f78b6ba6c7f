// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fast-registration MRs (FRWR), which take a new buffer for each I/O; see kfi_storage.h. */
#include "ep/mr.h"
#include "ep/post.h"

static int check_shape(const struct kfi_fast_mr_attr *attr, const struct kfi_limits *limits)
{
	size_t page_size = attr->page_size ?: PAGE_SIZE;

	if (!attr->max_pages || !is_power_of_2(page_size))
		return -EINVAL;
	if (attr->max_pages > limits->mr_pages)
		return -E2BIG;
	if (page_size > PAGE_SIZE || page_size < (limits->mr_page_size ?: PAGE_SIZE) ||
	    (attr->gaps && !limits->mr_gaps))
		return -EOPNOTSUPP;
	return 0;
}

int kfi_mr_alloc_attr(struct kfid_domain *domain_fid, const struct kfi_fast_mr_attr *attr,
		      struct kfid_mr **mrp, void *context)
{
	struct kfi_domain *domain = to_kfi_domain(domain_fid);
	struct kfi_fast_mr_attr shape;
	const struct kfi_mr_ops *ops;
	struct kfi_mr *mr;
	int ret;

	if (!domain_fid || !attr || !mrp)
		return -EINVAL;
	ret = check_shape(attr, &domain->device->limits);
	if (ret)
		return ret;
	ops = kfi_domain_ops(domain)->mr;
	if (!ops || !ops->alloc)
		return -KFI_ENOSYS;
	shape = *attr;
	shape.page_size %= PAGE_SIZE;
	mr = ops->alloc(domain, &shape);
	if (IS_ERR(mr))
		return PTR_ERR(mr);

	kfi_mr_init(mr, domain, context);
	mr->fast_reg = true;
	*mrp = &mr->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_mr_alloc_attr);

int kfi_mr_alloc(struct kfid_domain *domain, size_t max_pages, struct kfid_mr **mr, void *context)
{
	return kfi_mr_alloc_attr(domain, &(struct kfi_fast_mr_attr){ max_pages }, mr, context);
}
EXPORT_SYMBOL(kfi_mr_alloc);

static __always_inline int check_can_map(const struct kfi_mr *mr, u64 access)
{
	if (!mr->fast_reg || !(access & KFI_REMOTE_ACCESS) ||
	    (access & ~(KFI_REMOTE_ACCESS | KFI_LOCAL_ACCESS)))
		return -EINVAL;
	/* Pairs with kfi_mr_set_state(). */
	return smp_load_acquire(&mr->state) == KFI_MR_FREE ? 0 : -KFI_EOPBADSTATE;
}

static __always_inline ssize_t map_buffer(struct kfi_mr *mr, const struct kfi_buf *buf, u64 access)
{
	ssize_t ret;

	if (!buf->len)
		return -EINVAL;
	mr->access = access;
	ret = kfi_mr_ops(mr)->map(mr, buf);
	if (ret >= 0)
		kfi_mr_set_state(mr, KFI_MR_MAPPED);
	return ret;
}

ssize_t kfi_mr_map(struct kfid_mr *mr_fid, const struct kfi_mr_attr *attr)
{
	struct kfi_buf buf = kfi_vector(attr->type, attr->mr_iov, NULL, attr->iov_count);
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	int ret = attr->offset ? -EINVAL : check_can_map(mr, attr->access);

	if (!ret)
		ret = kfi_buf_measure(&buf, mr->domain);
	return ret ?: map_buffer(mr, &buf, attr->access);
}
EXPORT_SYMBOL(kfi_mr_map);

ssize_t kfi_mr_map_slice(struct kfid_mr *mr_fid, const struct kfi_slice *slice, u64 access)
{
	const struct kfi_buf buf = { .slice = slice, .len = slice->len, .sliced = true };
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	ssize_t ret = check_can_map(mr, access);

	if (!ret)
		ret = map_buffer(mr, &buf, access);
	return ret < 0 ? ret : (ssize_t)mr->len;
}
EXPORT_SYMBOL(kfi_mr_map_slice);

ssize_t kfi_mr_post_reg(struct kfid_ep *ep, struct kfid_mr *mr_fid, u64 flags,
			void *context)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	u64 access = mr->access;
	size_t len = mr->len;
	ssize_t ret;

	if (!mr->fast_reg)
		return kfi_refuse(ep, -EINVAL);
	if (flags & ~KFI_MORE)
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	ret = kfi_mr_post(ep, mr, KFI_REGISTER | KFI_OP_NO_COMPLETION, flags, context);
	if (!ret && (access & KFI_REMOTE_READ))
		kfi_count_traffic(to_kfi_ep(ep), KFI_TRAFFIC_REMOTE_READ, len);
	if (!ret && (access & KFI_REMOTE_WRITE))
		kfi_count_traffic(to_kfi_ep(ep), KFI_TRAFFIC_REMOTE_WRITE, len);
	return ret;
}
EXPORT_SYMBOL(kfi_mr_post_reg);

ssize_t kfi_mr_post_inv(struct kfid_ep *ep, struct kfid_mr *mr, u64 flags,
			void *context)
{
	if (!to_kfi_mr(mr)->fast_reg)
		return kfi_refuse(ep, -EINVAL);
	if (flags & ~(KFI_MORE | KFI_FENCE))
		return kfi_refuse(ep, -KFI_EBADFLAGS);
	if (!to_kfi_ep(ep)->tx.cq)
		return kfi_refuse(ep, -KFI_ENOCQ);
	return kfi_mr_post(ep, to_kfi_mr(mr), KFI_INVALIDATE,
			   flags | KFI_COMPLETION, context);
}
EXPORT_SYMBOL(kfi_mr_post_inv);

bool kfi_mr_invalidated(struct kfid_mr *mr_fid, u64 key)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);

	if (!mr->fast_reg || READ_ONCE(mr->state) != KFI_MR_VALID ||
	    key != mr->pub.key || (mr->domain->device->flags & KFI_DEVICE_UNSURE_REMOTE_INV))
		return false;
	kfi_mr_step(mr, KFI_MR_INVALID);
	return true;
}
EXPORT_SYMBOL(kfi_mr_invalidated);

int kfi_mr_unmap(struct kfid_mr *mr_fid)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	enum kfi_mr_state state = READ_ONCE(mr->state);

	if (!mr->fast_reg)
		return -EINVAL;
	if (state == KFI_MR_FREE)
		return -KFI_EOPBADSTATE;
	if (state != KFI_MR_MAPPED && state != KFI_MR_INVALID)
		return -EBUSY;
	kfi_mr_ops(mr)->unmap(mr);
	kfi_mr_set_state(mr, KFI_MR_FREE);
	return 0;
}
EXPORT_SYMBOL(kfi_mr_unmap);

int kfi_mr_reset(struct kfid_mr *mr_fid)
{
	struct kfi_mr *mr = to_kfi_mr(mr_fid);
	int ret = mr->fast_reg ? kfi_mr_wait_idle(mr) : -EINVAL;

	if (ret)
		return ret;
	ret = kfi_mr_ops(mr)->reset(mr);
	kfi_mr_set_state(mr, KFI_MR_FREE);
	return ret;
}
EXPORT_SYMBOL(kfi_mr_reset);
