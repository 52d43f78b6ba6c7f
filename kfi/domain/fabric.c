// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <net/net_namespace.h>
#include <kfi_cm_ext.h>
#include "domain/fabric.h"

DEFINE_SPINLOCK(kfi_open_lock);		/* see fabric.h */
static LIST_HEAD(kfi_fabrics);

static int open_fabric(const struct kfi_fabric_attr *attr, struct net *net, bool hidden,
		       struct kfid_fabric **fabricp, void *context)
{
	struct kfi_provider *provider = kfi_next_provider(NULL, attr->prov_name);
	struct kfi_fabric *fabric;
	int ret = -ENODATA;

	if (!provider)
		return ret;
	if (attr->name && strcasecmp(attr->name, provider->fabric_name))
		goto put_module;
	fabric = kzalloc(sizeof(*fabric), GFP_KERNEL);
	if (!fabric) {
		ret = -ENOMEM;
		goto put_module;
	}

	kfi_fid_init(&fabric->pub.fid, KFI_CLASS_FABRIC, context);
	fabric->pub.api_version = attr->api_version ?: kfi_version();
	fabric->provider = provider;
	fabric->hidden = hidden;
	fabric->net = get_net(net);
	refcount_set(&fabric->users, 1);

	spin_lock(&kfi_open_lock);
	list_add_tail(&fabric->link, &kfi_fabrics);
	spin_unlock(&kfi_open_lock);
	*fabricp = &fabric->pub;
	return 0;

put_module:
	module_put(provider->owner);
	return ret;
}

int kfi_fabric_net(struct net *net, const struct kfi_fabric_attr *attr,
		   struct kfid_fabric **fabric, void *context)
{
	if (!net || !attr || !attr->prov_name || !fabric)
		return -EINVAL;
	kfi_load_providers(attr->prov_name, KFI_EP_UNSPEC);
	return open_fabric(attr, net, false, fabric, context);
}
EXPORT_SYMBOL(kfi_fabric_net);

int kfi_fabric(const struct kfi_fabric_attr *attr, struct kfid_fabric **fabric, void *context)
{
	return kfi_fabric_net(current->nsproxy->net_ns, attr, fabric, context);
}
EXPORT_SYMBOL(kfi_fabric);

int kfi_fabric_open_lower(const char *prov_name, struct net *net, struct kfid_fabric **fabric)
{
	const struct kfi_fabric_attr attr = { .prov_name = (char *)prov_name };

	return open_fabric(&attr, net, true, fabric, NULL);
}
EXPORT_SYMBOL_GPL(kfi_fabric_open_lower);

int kfi_fabric_close(struct kfi_fabric *fabric)
{
	if (!refcount_dec_if_one(&fabric->users))
		return -EBUSY;
	spin_lock(&kfi_open_lock);
	list_del(&fabric->link);
	spin_unlock(&kfi_open_lock);

	put_net(fabric->net);
	module_put(fabric->provider->owner);
	kfree(fabric);
	return 0;
}

/* @wanted is NULL for any, and is only compared: it may have been closed. */
struct kfid_fabric *kfi_find_fabric(const struct kfi_provider *provider,
				    const struct net *net,
				    const struct kfid_fabric *wanted)
{
	struct kfi_fabric *fabric;

	lockdep_assert_held(&kfi_open_lock);
	list_for_each_entry(fabric, &kfi_fabrics, link)
		if (fabric->provider == provider && net_eq(fabric->net, net) &&
		    !fabric->hidden && (!wanted || wanted == &fabric->pub))
			return &fabric->pub;
	return NULL;
}
