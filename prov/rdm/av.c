// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address vectors: a table of addresses, which the port of every bound endpoint mirrors. */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "port.h"

struct rdm_av {
	struct kfi_av base;
	/* Guards changes of the entries, the list, and the handles of its ports. */
	struct mutex mutex;
	struct xarray entries;
	struct list_head ports;
};

struct av_entry {
	struct sockaddr_storage addr;
	struct rcu_head rcu;
};

static struct rdm_av *to_rdm_av(struct kfi_av *av)
{
	return container_of(av, struct rdm_av, base);
}

static void rdm_av_init(struct kfi_av *base)
{
	struct rdm_av *av = to_rdm_av(base);

	mutex_init(&av->mutex);
	xa_init_flags(&av->entries, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&av->ports);
}

/* Mirrors the table in @port from now on. Call rdm_av_leave() even after an error. */
int rdm_av_join(struct rdm_port *port)
{
	struct rdm_av *av = to_rdm_av(port->owner->base.av);
	struct av_entry *entry;
	unsigned long handle;
	int ret = 0;

	mutex_lock(&av->mutex);
	list_add_tail(&port->av_link, &av->ports);
	xa_for_each(&av->entries, handle, entry) {
		ret = rdm_handle_add(port, handle, &entry->addr);
		if (ret)
			break;
	}
	mutex_unlock(&av->mutex);
	return ret;
}

void rdm_av_leave(struct rdm_port *port)
{
	struct rdm_av *av = to_rdm_av(port->owner->base.av);

	mutex_lock(&av->mutex);
	list_del(&port->av_link);
	mutex_unlock(&av->mutex);
}

static int remove_entry(struct rdm_av *av, u32 handle)
{
	struct av_entry *entry = xa_erase(&av->entries, handle);
	struct rdm_port *port;

	if (!entry)
		return -EINVAL;
	list_for_each_entry(port, &av->ports, av_link)
		rdm_handle_remove(port, handle);
	kfree_rcu(entry, rcu);
	return 0;
}

static int add_entry(struct rdm_av *av, const struct sockaddr_storage *addr, u32 *handle)
{
	struct av_entry *entry = kmalloc(sizeof(*entry), GFP_KERNEL);
	struct rdm_port *port;
	int ret;

	if (!entry)
		return -ENOMEM;
	entry->addr = *addr;
	ret = xa_alloc(&av->entries, handle, entry, xa_limit_31b, GFP_KERNEL);
	if (ret) {
		kfree(entry);
		return ret;
	}
	list_for_each_entry(port, &av->ports, av_link) {
		ret = rdm_handle_add(port, *handle, addr);
		if (ret) {
			remove_entry(av, *handle);
			break;
		}
	}
	return ret;
}

static int rdm_av_insert(struct kfi_av *base, const struct sockaddr_storage *addr, u32 *handle)
{
	/* Writeback may be waiting for the new peer. */
	unsigned int noio = memalloc_noio_save();
	struct rdm_av *av = to_rdm_av(base);
	int ret;

	mutex_lock(&av->mutex);
	ret = add_entry(av, addr, handle);
	mutex_unlock(&av->mutex);
	memalloc_noio_restore(noio);
	return ret;
}

static int rdm_av_remove(struct kfi_av *base, u32 handle)
{
	struct rdm_av *av = to_rdm_av(base);
	int ret;

	mutex_lock(&av->mutex);
	ret = remove_entry(av, handle);
	mutex_unlock(&av->mutex);
	return ret;
}

static int rdm_av_lookup(struct kfi_av *av, u32 handle, struct sockaddr_storage *addr)
{
	struct av_entry *entry;

	rcu_read_lock();
	entry = xa_load(&to_rdm_av(av)->entries, handle);
	if (entry)
		*addr = entry->addr;
	rcu_read_unlock();
	return entry ? 0 : -EINVAL;
}

static void rdm_av_release(struct kfi_av *base)
{
	struct rdm_av *av = to_rdm_av(base);
	struct av_entry *entry;
	unsigned long handle;

	xa_for_each(&av->entries, handle, entry)
		kfree(entry);
	xa_destroy(&av->entries);
}

const struct kfi_av_ops rdm_av_ops = {
	.size = sizeof(struct rdm_av),
	.init = rdm_av_init,
	.insert = rdm_av_insert,
	.remove = rdm_av_remove,
	.lookup = rdm_av_lookup,
	.parse_node = rdm_parse_node,
	.release = rdm_av_release,
};
