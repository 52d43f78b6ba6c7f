// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls on address vectors. They convert addresses; the provider keeps them. */
#include <linux/slab.h>
#include "domain/format.h"
#include "ep/av.h"
#include "lib/address.h"
#include "queue/eq.h"

/* The rest of a handle must hold its 31 bits. */
#define MAX_RX_CTX_BITS 32

static struct kfi_av_priv *to_av(struct kfid_av *av)
{
	return container_of(av, struct kfi_av_priv, pub);
}

static const struct kfi_av_ops *av_ops(const struct kfi_av_priv *av)
{
	return kfi_domain_ops(av->base.domain)->av;
}

int kfi_av_open(struct kfid_domain *domain, const struct kfi_av_attr *attr,
		struct kfid_av **avp, void *context)
{
	const struct kfi_av_attr given = attr ? *attr : (struct kfi_av_attr){};
	const struct kfi_av_ops *ops;
	struct kfi_av_priv *av;

	if (!domain)
		return -EINVAL;
	ops = kfi_domain_ops(to_kfi_domain(domain))->av;
	if (!ops)
		return -KFI_ENOSYS;
	if (!avp || given.type > KFI_AV_TABLE || given.rx_ctx_bits < 0 ||
	    given.rx_ctx_bits > MAX_RX_CTX_BITS || given.name || given.map_addr)
		return -EINVAL;
	if (given.flags & ~(KFI_EVENT | KFI_SYMMETRIC))
		return -KFI_EBADFLAGS;
	av = kzalloc(offsetof(struct kfi_av_priv, base) + ops->size, GFP_KERNEL);
	if (!av)
		return -ENOMEM;

	kfi_fid_init(&av->pub.fid, KFI_CLASS_AV, context);
	av->base.domain = to_kfi_domain(domain);
	av->base.rx_ctx_bits = given.rx_ctx_bits;
	av->events = given.flags & KFI_EVENT;
	refcount_set(&av->users, 1);
	kfi_domain_use(av->base.domain);
	if (ops->init)
		ops->init(&av->base);
	*avp = &av->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_av_open);

int kfi_av_close(struct kfi_av_priv *av)
{
	if (!refcount_dec_if_one(&av->users))
		return -EBUSY;
	if (av->eq) {
		kfi_eq_forget(av->eq, &av->pub.fid);
		kfi_wakeup_put(&av->eq->wakeup);
	}
	if (av_ops(av)->release)
		av_ops(av)->release(&av->base);
	kfi_domain_unuse(av->base.domain);
	kfree(av);
	return 0;
}

int kfi_av_bind(struct kfid_av *av_fid, struct kfid *fid, u64 flags)
{
	struct kfi_eq *eq = container_of(fid, struct kfi_eq, pub.fid);

	if (!av_fid || !fid || fid->fclass != KFI_CLASS_EQ)
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	if (cmpxchg(&to_av(av_fid)->eq, NULL, eq))
		return -EINVAL;
	kfi_wakeup_get(&eq->wakeup);
	return 0;
}
EXPORT_SYMBOL(kfi_av_bind);

static int add_entry(struct kfi_av_priv *av, const struct sockaddr_storage *addr,
		     kfi_addr_t *handlep)
{
	u32 handle;
	int ret;

	if (kfi_addr_is_any(addr) || !kfi_addr_port(addr))
		return -EINVAL;
	ret = av_ops(av)->insert(&av->base, addr, &handle);
	if (!ret && handlep)
		*handlep = handle;
	return ret;
}

/* Allocates the event, if there is to be one, so that no result is lost. */
static struct kfi_event *begin_insert(struct kfi_av_priv *av, u64 flags, void *context)
{
	if (flags & ~KFI_MORE)
		return ERR_PTR(-KFI_EBADFLAGS);
	if (!av->events)
		return NULL;
	if (!READ_ONCE(av->eq))
		return ERR_PTR(-KFI_ENOEQ);
	return kfi_event_completion(&av->pub.fid, KFI_AV_COMPLETE, context, GFP_NOIO) ?:
	       ERR_PTR(-ENOMEM);
}

static int finish_insert(struct kfi_av_priv *av, struct kfi_event *event, int result)
{
	if (!event || result < 0) {
		kfi_event_free(event);
		return result;
	}
	((struct kfi_eq_entry *)event->data)->data = result;
	kfi_eq_push(av->eq, event);
	return 0;
}

static int add_array(struct kfi_av_priv *av, const void *next, size_t count,
		     kfi_addr_t *handles)
{
	struct sockaddr_storage addr;
	bool short_of_memory = false;
	int ret, added = 0;
	size_t i, size;

	for (i = 0; i < count; i++, next += size) {
		if (handles)
			handles[i] = KFI_ADDR_NOTAVAIL;
		size = kfi_domain_addr_size(av->base.domain, next);
		ret = kfi_domain_addr_import(av->base.domain, &addr, next, size);
		if (!ret)
			ret = add_entry(av, &addr, handles ? &handles[i] : NULL);
		added += !ret;
		short_of_memory |= ret == -ENOMEM;
	}
	return !added && short_of_memory ? -ENOMEM : added;
}

int kfi_av_insert(struct kfid_av *av_fid, const void *addrs, size_t count,
		  kfi_addr_t *handles, u64 flags, void *context)
{
	struct kfi_av_priv *av = to_av(av_fid);
	struct kfi_event *event;
	int ret;

	if (!av_fid || (count && !addrs) || count > INT_MAX)
		return -EINVAL;
	event = begin_insert(av, flags, context);
	if (IS_ERR(event))
		return PTR_ERR(event);
	ret = add_array(av, addrs, count, handles);
	return finish_insert(av, event, ret);
}
EXPORT_SYMBOL(kfi_av_insert);

static int parse_peer(struct kfi_av_priv *av, const char *node, const char *service,
		      struct sockaddr_storage *addr)
{
	const struct kfi_av_ops *ops = av_ops(av);
	u16 number;
	int port;

	if (!node ||
	    (ops->parse_node ? ops->parse_node(node, addr) : kfi_parse_addr(node, 0, addr)))
		return -EINVAL;
	if (!service)
		return 0;
	if (kfi_parse_port(service, &number))
		return -EINVAL;
	port = kfi_domain_port_of(av->base.domain, number);
	if (port < 0)
		return port;
	kfi_addr_set_port(addr, port);
	return 0;
}

int kfi_av_insertsvc(struct kfid_av *av_fid, const char *node,
		     const char *service, kfi_addr_t *handle, u64 flags,
		     void *context)
{
	struct kfi_av_priv *av = to_av(av_fid);
	struct sockaddr_storage addr;
	struct kfi_event *event;
	int ret;

	if (handle)
		*handle = KFI_ADDR_NOTAVAIL;
	if (!av_fid || parse_peer(av, node, service, &addr))
		return -EINVAL;
	event = begin_insert(av, flags, context);
	if (IS_ERR(event))
		return PTR_ERR(event);
	ret = add_entry(av, &addr, handle) ?: 1;
	return finish_insert(av, event, ret);
}
EXPORT_SYMBOL(kfi_av_insertsvc);

/* Returns the handle without its receive context, or -EINVAL if no provider gives it. */
static int index_of(const struct kfi_av_priv *av, kfi_addr_t handle)
{
	handle &= U64_MAX >> av->base.rx_ctx_bits;
	return handle <= INT_MAX ? handle : -EINVAL;
}

int kfi_av_remove(struct kfid_av *av_fid, const kfi_addr_t *handles, size_t count, u64 flags)
{
	struct kfi_av_priv *av = to_av(av_fid);
	int index, ret = 0;

	if (!av_fid || (count && !handles))
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	for (size_t i = 0; i < count; i++) {
		index = index_of(av, handles[i]);
		if (index < 0 || av_ops(av)->remove(&av->base, index))
			ret = -EINVAL;
	}
	return ret;
}
EXPORT_SYMBOL(kfi_av_remove);

int kfi_av_lookup(struct kfid_av *av_fid, kfi_addr_t handle, void *addr, size_t *addrlen)
{
	struct kfi_av_priv *av = to_av(av_fid);
	struct sockaddr_storage found;
	int index;

	if (!av_fid || !addrlen || (*addrlen && !addr))
		return -EINVAL;
	index = index_of(av, handle);
	if (index < 0 || av_ops(av)->lookup(&av->base, index, &found))
		return -EINVAL;
	kfi_domain_addr_export(av->base.domain, &found, addr, addrlen);
	return 0;
}
EXPORT_SYMBOL(kfi_av_lookup);

const char *kfi_av_straddr(struct kfid_av *av, const void *addr, char *buf,
			   size_t *len)
{
	const struct kfi_domain *domain = to_av(av)->base.domain;
	struct sockaddr_storage found;

	if (!addr || kfi_domain_addr_import(domain, &found, addr,
					    kfi_domain_addr_size(domain, addr)))
		*len = snprintf(buf, *len, "(no address)") + 1;
	else
		*len = snprintf(buf, *len, "%pISpc", &found) + 1;
	return buf;
}
EXPORT_SYMBOL(kfi_av_straddr);
