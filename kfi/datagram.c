// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The calls of reliable datagram endpoints: address vectors, scalable
 * endpoints, tagged messages and cancel. No provider offers such endpoints, so
 * no info advertises them, and each call gives -ENOSYS.
 */
#include <linux/export.h>
#include <kfi_errno.h>
#include <kfi_tagged.h>

int kfi_av_open(struct kfid_domain *domain, const struct kfi_av_attr *attr,
		struct kfid_av **av, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_av_open);

int kfi_av_bind(struct kfid_av *av, struct kfid *fid, u64 flags)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_av_bind);

int kfi_av_insert(struct kfid_av *av, const void *addrs, size_t count,
		  kfi_addr_t *handles, u64 flags, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_av_insert);

int kfi_av_insertsvc(struct kfid_av *av, const char *node, const char *service,
		     kfi_addr_t *handle, u64 flags, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_av_insertsvc);

int kfi_av_remove(struct kfid_av *av, const kfi_addr_t *handles, size_t count,
		  u64 flags)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_av_remove);

int kfi_av_lookup(struct kfid_av *av, kfi_addr_t handle, void *addr,
		  size_t *addrlen)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_av_lookup);

const char *kfi_av_straddr(struct kfid_av *av, const void *addr, char *buf,
			   size_t *len)
{
	return NULL;
}
EXPORT_SYMBOL(kfi_av_straddr);

int kfi_scalable_ep(struct kfid_domain *domain, const struct kfi_info *info,
		    struct kfid_ep **sep, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_scalable_ep);

int kfi_scalable_ep_bind(struct kfid_ep *sep, struct kfid *fid, u64 flags)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_scalable_ep_bind);

int kfi_tx_context(struct kfid_ep *sep, int index,
		   const struct kfi_tx_attr *attr, struct kfid_ep **ep,
		   void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tx_context);

int kfi_rx_context(struct kfid_ep *sep, int index,
		   const struct kfi_rx_attr *attr, struct kfid_ep **ep,
		   void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_rx_context);

ssize_t kfi_cancel(kfid_t fid, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_cancel);

ssize_t kfi_tsend(struct kfid_ep *ep, const void *buf, size_t len, void *desc,
		  kfi_addr_t dest_addr, u64 tag, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tsend);

ssize_t kfi_tsendv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		   size_t count, kfi_addr_t dest_addr, u64 tag, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tsendv);

ssize_t kfi_tsendbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		    size_t count, kfi_addr_t dest_addr, u64 tag, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tsendbv);

ssize_t kfi_tsendsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		     void **desc, size_t count, kfi_addr_t dest_addr, u64 tag,
		     void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tsendsgl);

ssize_t kfi_tsendmsg(struct kfid_ep *ep, const struct kfi_msg_tagged *msg,
		     u64 flags)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tsendmsg);

ssize_t kfi_tsenddata(struct kfid_ep *ep, const void *buf, size_t len,
		      void *desc, u64 data, kfi_addr_t dest_addr, u64 tag,
		      void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tsenddata);

ssize_t kfi_tinject(struct kfid_ep *ep, const void *buf, size_t len,
		    kfi_addr_t dest_addr, u64 tag)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tinject);

ssize_t kfi_tinjectdata(struct kfid_ep *ep, const void *buf, size_t len,
			u64 data, kfi_addr_t dest_addr, u64 tag)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_tinjectdata);

ssize_t kfi_trecv(struct kfid_ep *ep, void *buf, size_t len, void *desc,
		  kfi_addr_t src_addr, u64 tag, u64 ignore, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_trecv);

ssize_t kfi_trecvv(struct kfid_ep *ep, const struct kvec *iov, void **desc,
		   size_t count, kfi_addr_t src_addr, u64 tag, u64 ignore,
		   void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_trecvv);

ssize_t kfi_trecvbv(struct kfid_ep *ep, const struct bio_vec *biov, void **desc,
		    size_t count, kfi_addr_t src_addr, u64 tag, u64 ignore,
		    void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_trecvbv);

ssize_t kfi_trecvsgl(struct kfid_ep *ep, const struct scatterlist *sgl,
		     void **desc, size_t count, kfi_addr_t src_addr, u64 tag,
		     u64 ignore, void *context)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_trecvsgl);

ssize_t kfi_trecvmsg(struct kfid_ep *ep, const struct kfi_msg_tagged *msg,
		     u64 flags)
{
	return -ENOSYS;
}
EXPORT_SYMBOL(kfi_trecvmsg);
