// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Providers: registering them, finding and loading them by name, and the notifier.
 *
 * A provider's structure belongs to its module. Whoever follows a pointer to it outside
 * kfi_registry_lock pins that module first, as an open fabric does.
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/kmod.h>
#include <linux/string_helpers.h>
#include "device/device.h"
#include "device/provider.h"

DEFINE_MUTEX(kfi_registry_lock);	/* see provider.h */
DEFINE_MUTEX(kfi_notifier_lock);	/* likewise */
LIST_HEAD(kfi_providers);
static RAW_NOTIFIER_HEAD(notifiers);

/* What is loaded for a consumer that names no provider. Others need not be listed. */
static const struct {
	const char *name;
	enum kfi_ep_type type;
} default_providers[] = {
	{ "kverbs", KFI_EP_MSG },
	{ "tcp", KFI_EP_MSG },
	{ "rdm", KFI_EP_RDM },
};

static bool answers_to(const struct kfi_provider *provider, const char *name, bool exactly)
{
	const char *layer = strrchr(provider->name, ';');

	return !strcasecmp(provider->name, name) ||
	       (!exactly && layer && !strcasecmp(layer + 1, name));
}

static bool find_provider(const char *name, bool exactly)
{
	struct kfi_provider *provider;

	lockdep_assert_held(&kfi_registry_lock);
	list_for_each_entry(provider, &kfi_providers, link)
		if (answers_to(provider, name, exactly))
			return true;
	return false;
}

static bool is_registered(const char *name, bool exactly)
{
	bool found;

	/* Waits for a layer that has registered its providers, and not yet their devices. */
	mutex_lock(&kfi_notifier_lock);
	mutex_lock(&kfi_registry_lock);
	found = find_provider(name, exactly);
	mutex_unlock(&kfi_registry_lock);
	mutex_unlock(&kfi_notifier_lock);
	return found;
}

/* Returns whether the module of the provider or layer @name is there now. */
static bool load_module_of(const char *name)
{
	return is_registered(name, false) || !request_module("kfi-provider-%s", name);
}

static void load_defaults(enum kfi_ep_type type)
{
	for (size_t i = 0; i < ARRAY_SIZE(default_providers); i++)
		if (default_providers[i].type == type)
			load_module_of(default_providers[i].name);
}

/* Loads the provider @name, or without one the default providers of @type. */
void kfi_load_providers(const char *name, enum kfi_ep_type type)
{
	char lower_case[KFI_NAME_MAX], *layer = lower_case, *first;

	if (!name) {
		load_defaults(KFI_EP_MSG);
		if (type != KFI_EP_MSG)
			load_defaults(type);
		return;
	}
	if (strlen(name) >= sizeof(lower_case))
		return;
	string_lower(lower_case, name);
	first = strsep(&layer, ";");
	if (!load_module_of(first))
		return;
	if (layer)
		load_module_of(layer);
	else if (!is_registered(first, true))
		load_defaults(KFI_EP_MSG);	/* for a layer that was named alone to run on */
}

/*
 * Steps through all providers, or those that answer to @name, from a @prev of NULL.
 * The result's module is pinned until the next step.
 */
struct kfi_provider *kfi_next_provider(struct kfi_provider *prev, const char *name)
{
	struct kfi_provider *provider, *found = NULL;

	mutex_lock(&kfi_registry_lock);
	provider = list_prepare_entry(prev, &kfi_providers, link);
	list_for_each_entry_continue(provider, &kfi_providers, link) {
		if (name && !answers_to(provider, name, false))
			continue;
		if (try_module_get(provider->owner)) {
			found = provider;
			break;
		}
	}
	mutex_unlock(&kfi_registry_lock);
	if (prev)
		module_put(prev->owner);
	return found;
}

static const char *missing_operation(const struct kfi_provider *provider)
{
	const struct kfi_provider_ops *ops = provider->ops;
	const struct kfi_addr_format *format = provider->addr_format;
	const struct kfi_ep_ops *ep = ops->ep, *srx = ops->srx;
	const struct kfi_pep_ops *pep = ops->pep;
	const struct kfi_av_ops *av = ops->av;
	const struct kfi_mr_ops *mr = ops->mr;
	const struct {
		bool present;
		const char *what;
	} needs[] = {
		{ ops->device_of, "device_of" },
		{ ops->domain && ops->domain->size >= sizeof(struct kfi_domain), "domain->size" },
		{ ep && ep->size >= sizeof(struct kfi_ep), "ep->size" },
		{ ep && ep->enable && ep->stop, "ep->enable or stop" },
		{ ep && ep->transmit && ep->receive, "ep->transmit or receive" },
		{ pep || av, "pep or av" },
		{ !pep || (ep && ep->connect && ep->accept), "ep->connect or accept" },
		{ !pep || pep->size >= sizeof(struct kfi_pep), "pep->size" },
		{ !pep || (pep->listen && pep->stop), "pep->listen or stop" },
		{ !pep || pep->reject, "pep->reject" },
		{ !srx || srx->size >= sizeof(struct kfi_ep), "srx->size" },
		{ !srx || (srx->enable && srx->stop), "srx->enable or stop" },
		{ !srx || srx->receive, "srx->receive" },
		{ !av || av->size >= sizeof(struct kfi_av), "av->size" },
		{ !av || (av->insert && av->remove && av->lookup), "av->insert, remove or lookup" },
		{ !mr || (mr->reg && mr->free), "mr->reg or free" },
		{ !mr || !mr->alloc || (mr->map && mr->unmap), "mr->map or unmap" },
		{ !mr || !mr->alloc || mr->reset, "mr->reset" },
		{ !format || (format->decode && format->encode && format->port_of),
		  "addr_format->decode, encode or port_of" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		if (!needs[i].present)
			return needs[i].what;
	return NULL;
}

static int add_provider(struct kfi_provider *provider)
{
	struct kfi_provider *later;
	int ret = 0;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(later, &kfi_providers, link)
		if (later->rank > provider->rank)
			break;
	if (find_provider(provider->name, false))
		ret = -EEXIST;
	else
		list_add_tail(&provider->link, &later->link);
	mutex_unlock(&kfi_registry_lock);
	return ret;
}

int kfi_provider_register(struct kfi_provider *provider)
{
	const char *missing;
	int ret;

	if (!provider->name || !provider->fabric_name || !provider->ops)
		missing = "name, fabric_name or ops";
	else
		missing = missing_operation(provider);
	if (missing) {
		pr_err("provider %s lacks %s\n", provider->name, missing);
		return -EINVAL;
	}
	/* A notifier may be the caller. */
	if (!kfi_provider_offers(provider, KFI_EP_MSG))
		return add_provider(provider);

	mutex_lock(&kfi_notifier_lock);
	ret = add_provider(provider);
	if (!ret)
		kfi_call_notifiers(KFI_PROVIDER_ADDED, provider);
	mutex_unlock(&kfi_notifier_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(kfi_provider_register);

void kfi_provider_unregister(struct kfi_provider *provider)
{
	mutex_lock(&kfi_registry_lock);
	list_del(&provider->link);
	mutex_unlock(&kfi_registry_lock);
}
EXPORT_SYMBOL_GPL(kfi_provider_unregister);

/* Writeback may be waiting for a device that returns, so no notifier may start I/O. */
void kfi_call_notifiers(enum kfi_notifier_event event, void *data)
{
	unsigned int noio = memalloc_noio_save();

	lockdep_assert_held(&kfi_notifier_lock);
	raw_notifier_call_chain(&notifiers, event, data);
	memalloc_noio_restore(noio);
}

void kfi_notifier_register(struct notifier_block *block)
{
	unsigned int noio = kfi_lock_noio(&kfi_notifier_lock);
	struct kfi_provider *provider = NULL;

	raw_notifier_chain_register(&notifiers, block);
	while ((provider = kfi_next_provider(provider, NULL)))
		if (kfi_provider_offers(provider, KFI_EP_MSG))
			block->notifier_call(block, KFI_PROVIDER_ADDED, provider);
	kfi_replay_devices(block, KFI_DEVICE_ADDED);
	kfi_unlock_noio(&kfi_notifier_lock, noio);
}
EXPORT_SYMBOL_GPL(kfi_notifier_register);

void kfi_notifier_unregister(struct notifier_block *block)
{
	unsigned int noio = kfi_lock_noio(&kfi_notifier_lock);

	raw_notifier_chain_unregister(&notifiers, block);
	kfi_replay_devices(block, KFI_DEVICE_REMOVED);
	kfi_unlock_noio(&kfi_notifier_lock, noio);
}
EXPORT_SYMBOL_GPL(kfi_notifier_unregister);

const char *kfi_provider_strerror(const struct kfi_provider *provider, int prov_errno, bool event,
				  char *buf, size_t len)
{
	const char *text = provider->ops->strerror ? provider->ops->strerror(prov_errno, event) :
						     kfi_strerror(prov_errno);

	if (!buf || !len)
		return text;
	strscpy(buf, text, len);
	return buf;
}
