// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address vectors: a table of addresses, which every bound endpoint mirrors. */
#include <linux/in.h>
#include <linux/slab.h>
#include "address.h"
#include "datagram.h"

/* The rest of a handle must hold its 31 bits. */
#define MAX_RX_CTX_BITS 32

struct av_entry {
	struct sockaddr_storage addr;
	struct rcu_head rcu;
};

static struct kfi_av *to_av(struct kfid_av *av)
{
	return container_of(av, struct kfi_av, pub);
}

int kfi_av_open(struct kfid_domain *domain, const struct kfi_av_attr *attr,
		struct kfid_av **avp, void *context)
{
	const struct kfi_av_attr given = attr ? *attr : (struct kfi_av_attr){};
	struct kfi_av *av;

	if (!domain)
		return -EINVAL;
	if (!kfi_domain_rdm(to_kfi_domain(domain)))
		return -KFI_ENOSYS;
	if (!avp || given.type > KFI_AV_TABLE || given.rx_ctx_bits < 0 ||
	    given.rx_ctx_bits > MAX_RX_CTX_BITS || given.name || given.map_addr)
		return -EINVAL;
	if (given.flags & ~KFI_EVENT)
		return -KFI_EBADFLAGS;
	av = kzalloc(sizeof(*av), GFP_KERNEL);
	if (!av)
		return -ENOMEM;

	kfi_fid_init(&av->pub.fid, KFI_CLASS_AV, context);
	av->domain = to_kfi_domain(domain);
	av->rx_ctx_bits = given.rx_ctx_bits;
	av->events = given.flags;
	mutex_init(&av->mutex);
	xa_init_flags(&av->entries, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&av->endpoints);
	refcount_set(&av->users, 1);
	refcount_inc(&av->domain->users);
	*avp = &av->pub;
	return 0;
}
EXPORT_SYMBOL(kfi_av_open);

int kfi_av_close(struct kfi_av *av)
{
	struct av_entry *entry;
	unsigned long handle;

	if (!refcount_dec_if_one(&av->users))
		return -EBUSY;
	if (av->eq) {
		kfi_eq_forget(av->eq, &av->pub.fid);
		kfi_wakeup_put(&av->eq->wakeup);
	}
	xa_for_each(&av->entries, handle, entry)
		kfree(entry);
	xa_destroy(&av->entries);
	refcount_dec(&av->domain->users);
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

/* Tells a newly enabled endpoint of every peer, now and from here on. */
int kfi_av_join(struct kfi_av *av, struct kfi_rdm_ep *ep)
{
	struct av_entry *entry;
	unsigned long handle;
	int ret;

	lockdep_assert_held(&av->mutex);
	xa_for_each(&av->entries, handle, entry) {
		ret = kfi_domain_rdm(av->domain)->peer_add(ep, handle, &entry->addr);
		if (ret)
			return ret;
	}
	list_add_tail(&ep->av_link, &av->endpoints);
	return 0;
}

static int remove_entry(struct kfi_av *av, kfi_addr_t handle)
{
	struct av_entry *entry = NULL;
	struct kfi_rdm_ep *ep;

	if (handle <= INT_MAX)
		entry = xa_erase(&av->entries, handle);
	if (!entry)
		return -EINVAL;
	list_for_each_entry(ep, &av->endpoints, av_link)
		kfi_domain_rdm(av->domain)->peer_remove(ep, handle);
	kfree_rcu(entry, rcu);
	return 0;
}

static int add_entry(struct kfi_av *av, const struct sockaddr_storage *addr,
		     kfi_addr_t *handlep)
{
	struct av_entry *entry;
	struct kfi_rdm_ep *ep;
	u32 handle;
	int ret;

	if (kfi_addr_is_any(addr) || !kfi_addr_port(addr))
		return -EINVAL;
	entry = kmalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->addr = *addr;
	ret = xa_alloc(&av->entries, &handle, entry, xa_limit_31b, GFP_KERNEL);
	if (ret) {
		kfree(entry);
		return ret;
	}
	list_for_each_entry(ep, &av->endpoints, av_link)
		ret = ret ?: kfi_domain_rdm(av->domain)->peer_add(ep, handle, addr);
	if (ret)
		remove_entry(av, handle);
	else if (handlep)
		*handlep = handle;
	return ret;
}

/* Allocates the event, if there is to be one, so that no result is lost. */
static struct kfi_event *begin_insert(struct kfi_av *av, u64 flags)
{
	if (flags & ~KFI_MORE)
		return ERR_PTR(-KFI_EBADFLAGS);
	if (!av->events)
		return NULL;
	if (!READ_ONCE(av->eq))
		return ERR_PTR(-KFI_ENOEQ);
	return kfi_event_alloc(&av->pub.fid, sizeof(struct kfi_eq_entry),
			       GFP_NOIO) ?: ERR_PTR(-ENOMEM);
}

static int end_insert(struct kfi_av *av, struct kfi_event *event, int result,
		      void *context)
{
	const struct kfi_eq_entry entry = { &av->pub.fid, context, result };

	if (!event || result < 0) {
		kfi_event_free(event);
		return result;
	}
	event->form = KFI_EVENT_RAW;
	event->type = KFI_AV_COMPLETE;
	kfi_event_set_data(event, &entry, sizeof(entry));
	kfi_eq_push(av->eq, event);
	return 0;
}

static int add_array(struct kfi_av *av, const void *next, size_t count,
		     kfi_addr_t *handles)
{
	struct sockaddr_storage addr;
	bool short_of_memory = false;
	int ret, added = 0;
	size_t i, size;

	for (i = 0; i < count; i++, next += size) {
		if (handles)
			handles[i] = KFI_ADDR_NOTAVAIL;
		size = kfi_domain_addr_size(av->domain, next);
		ret = kfi_domain_addr_import(av->domain, &addr, next, size) ?:
		      add_entry(av, &addr, handles ? &handles[i] : NULL);
		added += !ret;
		short_of_memory |= ret == -ENOMEM;
	}
	return !added && short_of_memory ? -ENOMEM : added;
}

int kfi_av_insert(struct kfid_av *av_fid, const void *addrs, size_t count,
		  kfi_addr_t *handles, u64 flags, void *context)
{
	struct kfi_av *av = to_av(av_fid);
	struct kfi_event *event;
	unsigned int noio;
	int ret;

	if (!av_fid || (count && !addrs) || count > INT_MAX)
		return -EINVAL;
	event = begin_insert(av, flags);
	if (IS_ERR(event))
		return PTR_ERR(event);
	noio = kfi_av_lock(av);
	ret = add_array(av, addrs, count, handles);
	kfi_av_unlock(av, noio);
	return end_insert(av, event, ret, context);
}
EXPORT_SYMBOL(kfi_av_insert);

static int parse_node(const char *node, struct sockaddr_storage *addr)
{
	struct sockaddr_in *in = (void *)addr;
	char text[16];
	u32 number;

	if (!kfi_trimmed(node, text, sizeof(text)) || strncasecmp(text, "0x", 2))
		return kfi_parse_addr(node, 0, addr);
	if (kstrtou32(text, 16, &number))
		return -EINVAL;
	*addr = (struct sockaddr_storage){ .ss_family = AF_INET };
	in->sin_addr.s_addr = htonl(number);
	return 0;
}

static int parse_peer(const struct kfi_domain *domain, const char *node,
		      const char *service, struct sockaddr_storage *addr)
{
	u16 port;

	if (!node || parse_node(node, addr))
		return -EINVAL;
	if (!service)
		return 0;
	if (kfi_parse_port(service, &port) ||
	    (domain->addr_format == KFI_ADDR_CXI &&
	     kfi_compact_port(domain->fabric->provider, port, &port)))
		return -EINVAL;
	kfi_addr_set_port(addr, port);
	return 0;
}

int kfi_av_insertsvc(struct kfid_av *av_fid, const char *node,
		     const char *service, kfi_addr_t *handle, u64 flags,
		     void *context)
{
	struct kfi_av *av = to_av(av_fid);
	struct sockaddr_storage addr;
	struct kfi_event *event;
	unsigned int noio;
	int ret;

	if (handle)
		*handle = KFI_ADDR_NOTAVAIL;
	if (!av_fid || parse_peer(av->domain, node, service, &addr))
		return -EINVAL;
	event = begin_insert(av, flags);
	if (IS_ERR(event))
		return PTR_ERR(event);
	noio = kfi_av_lock(av);
	ret = add_entry(av, &addr, handle) ?: 1;
	kfi_av_unlock(av, noio);
	return end_insert(av, event, ret, context);
}
EXPORT_SYMBOL(kfi_av_insertsvc);

static kfi_addr_t without_context(const struct kfi_av *av, kfi_addr_t handle)
{
	return handle & (U64_MAX >> av->rx_ctx_bits);
}

int kfi_av_remove(struct kfid_av *av_fid, const kfi_addr_t *handles,
		  size_t count, u64 flags)
{
	struct kfi_av *av = to_av(av_fid);
	unsigned int noio;
	int ret = 0;
	size_t i;

	if (!av_fid || (count && !handles))
		return -EINVAL;
	if (flags)
		return -KFI_EBADFLAGS;
	noio = kfi_av_lock(av);
	for (i = 0; i < count; i++)
		ret = remove_entry(av, without_context(av, handles[i])) ?: ret;
	kfi_av_unlock(av, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_av_remove);

int kfi_av_lookup(struct kfid_av *av_fid, kfi_addr_t handle, void *addr,
		  size_t *addrlen)
{
	struct kfi_av *av = to_av(av_fid);
	struct av_entry *entry;

	if (!av_fid || !addrlen || (*addrlen && !addr) ||
	    without_context(av, handle) > INT_MAX)
		return -EINVAL;
	rcu_read_lock();
	entry = xa_load(&av->entries, without_context(av, handle));
	if (entry)
		kfi_domain_addr_export(av->domain, &entry->addr, addr, addrlen);
	rcu_read_unlock();
	return entry ? 0 : -EINVAL;
}
EXPORT_SYMBOL(kfi_av_lookup);

const char *kfi_av_straddr(struct kfid_av *av, const void *addr, char *buf,
			   size_t *len)
{
	const struct kfi_domain *domain = to_av(av)->domain;
	struct sockaddr_storage found;

	if (!addr || kfi_domain_addr_import(domain, &found, addr,
					    kfi_domain_addr_size(domain, addr)))
		*len = snprintf(buf, *len, "(no address)") + 1;
	else
		*len = snprintf(buf, *len, "%pISpc", &found) + 1;
	return buf;
}
EXPORT_SYMBOL(kfi_av_straddr);
