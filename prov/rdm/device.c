// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A layered provider for each provider of connections, and a layered device for each of
 * its devices. Both follow the core's notifier.
 *
 * A layered device is never unregistered, as its endpoints outlast the lower device. While
 * that is away it is only detached, and open domains keep it for a device that returns with
 * the same name, namespace and DMA device.
 */
#include <linux/slab.h>
#include "buf.h"
#include "provider.h"
#include "wire.h"

/* Puts every layered provider behind all that it could run on. */
#define RANK_OFFSET 1000

/* Lasts until the module goes, since an open fabric pins only that. */
struct rdm_provider {
	struct kfi_provider base;
	struct list_head link;
	char lower_name[KFI_NAME_MAX];
	char name[KFI_NAME_MAX];
	char fabric_name[KFI_NAME_MAX];
};

struct rdm_device {
	struct kfi_device base;
	/* In the list, which has a reference, while it has a lower device or a domain. */
	struct list_head link;
	struct kfi_device *lower;
	unsigned int domains;
};

/* Guards the list of devices, and their members above. */
static DEFINE_MUTEX(devices_lock);
static LIST_HEAD(devices);
/* Only the notifier uses these. */
static LIST_HEAD(providers);
static const char *only_lower;

static const struct kfi_device device_template = {
	.ep_type = KFI_EP_RDM,
	.flags = KFI_DEVICE_MR_GAPS | KFI_DEVICE_MAPS_PAGES,
	.caps = KFI_MSG | KFI_RMA | KFI_TAGGED | KFI_TAGGED_RMA | KFI_SEND |
		KFI_RECV | KFI_READ | KFI_WRITE | KFI_REMOTE_ACCESS |
		KFI_MULTI_RECV | KFI_SOURCE | KFI_NAMED_RX_CTX |
		KFI_DIRECTED_RECV | KFI_LOCAL_COMM | KFI_REMOTE_COMM |
		KFI_TAGGED_MULTI_RECV | KFI_RMA_EVENT,
	.tx_flags = KFI_COMPLETION | KFI_REMOTE_CQ_DATA | KFI_INJECT | KFI_MORE |
		    KFI_FENCE | KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE |
		    KFI_DELIVERY_COMPLETE,
	.msg_order = KFI_ORDER_SAS,
	/* Operations complete as their peers answer. */
	.comp_order = KFI_ORDER_NONE,
	.limits = {
		.tx_size = SZ_64K,
		.rx_size = SZ_64K,
		.tx_iov_limit = RDM_IOV_MAX,
		.rx_iov_limit = RDM_IOV_MAX,
		.inject_size = RDM_INJECT_MAX,
		.max_msg_size = RDM_MAX_LEN,
		.mr_pages = SZ_1M,
		.mr_count = SZ_1M,
		.cq_data_size = sizeof(u64),
	},
	.attr = {
		.contexts = 256,
		.rma_iov_limit = 256,
		/* An endpoint sets no memory aside for segments. */
		.default_iov_limit = RDM_IOV_MAX,
		.buffered_recv = SZ_1G,
		.unsolicited_entries = 1024,
		.mr_key_size = sizeof(u64),
		.auth_key_size = RDM_AUTH_KEY_MAX,
	},
};

static const char *const counter_names[] = {
	[RDM_CONNECTS] = "connects",
	[RDM_CONNECT_FAILURES] = "connect_failures",
	[RDM_CROSSED_CONNECTS] = "crossed_connects",
	[RDM_LOST_CONNECTIONS] = "lost_connections",
	[RDM_REFUSED_PEERS] = "refused_peers",
	[RDM_REFUSED_REQUESTS] = "refused_requests",
	[RDM_BUFFERED_MESSAGES] = "buffered_messages",
	[RDM_HELD_MESSAGES] = "held_messages",
	[RDM_COPIES] = "copies",
	[RDM_COPIED_BYTES] = "copied_bytes",
	[RDM_DEADLINES] = "missed_deadlines",
	[RDM_UNPRIVILEGED_PEERS] = "unprivileged_peers",
	[RDM_DROPPED_MESSAGES] = "dropped_messages",
	[RDM_IDLE_CLOSES] = "idle_closes",
	NULL
};

static struct rdm_device *to_rdm_device(struct kfi_device *device)
{
	return container_of(device, struct rdm_device, base);
}

const char *rdm_lower_name(const struct kfi_provider *provider)
{
	return container_of(provider, const struct rdm_provider, base)->lower_name;
}

static struct rdm_device *device_over(const struct kfi_device *lower)
{
	struct rdm_device *device;

	lockdep_assert_held(&devices_lock);
	list_for_each_entry(device, &devices, link)
		if (device->lower == lower)
			return device;
	return NULL;
}

static struct kfi_device *rdm_device_of(struct kfi_provider *provider, struct net *net,
					const struct sockaddr_storage *addr)
{
	struct kfi_device *lower = kfi_device_of(rdm_lower_name(provider), net, addr);
	struct rdm_device *device;

	if (!lower)
		return NULL;
	mutex_lock(&devices_lock);
	device = device_over(lower);
	if (device)
		kfi_device_get(&device->base);
	mutex_unlock(&devices_lock);
	kfi_device_put(lower);
	return device ? &device->base : NULL;
}

static bool rdm_link_up(struct kfi_device *base)
{
	struct rdm_device *device = to_rdm_device(base);
	bool up;

	mutex_lock(&devices_lock);
	up = device->lower && kfi_device_link_up(device->lower);
	mutex_unlock(&devices_lock);
	return up;
}

/* A prov_errno is the errno with which a connection, or an attempt, failed. */
static const char *rdm_strerror(int prov_errno, bool event)
{
	return prov_errno ? kfi_strerror(prov_errno) : "no further detail";
}

static const struct kfi_provider_ops provider_ops = {
	.device_of = rdm_device_of,
	.link_up = rdm_link_up,
	.strerror = rdm_strerror,
	.domain = &rdm_domain_ops,
	.ep = &rdm_ep_ops,
	.av = &rdm_av_ops,
	.mr = &rdm_mr_ops,
};

/* Finds or creates the layered provider. If that fails, @lower still serves connections. */
static struct kfi_provider *provider_over(const struct kfi_provider *lower)
{
	struct rdm_provider *provider;

	if (only_lower && strcasecmp(only_lower, lower->name))
		return NULL;
	list_for_each_entry(provider, &providers, link)
		if (!strcmp(provider->lower_name, lower->name))
			return &provider->base;

	provider = kzalloc(sizeof(*provider), GFP_KERNEL);
	if (!provider)
		return NULL;
	strscpy(provider->lower_name, lower->name, KFI_NAME_MAX);
	scnprintf(provider->name, KFI_NAME_MAX, "%s;rdm", lower->name);
	scnprintf(provider->fabric_name, KFI_NAME_MAX, "%s;rdm", lower->fabric_name);
	provider->base = (struct kfi_provider){
		.name = provider->name,
		.fabric_name = provider->fabric_name,
		.version = KFI_VERSION(1, 0),
		.rank = RANK_OFFSET + lower->rank,
		.mr_mode = KFI_MR_ENDPOINT,
		.owner = THIS_MODULE,
		.ops = &provider_ops,
		.addr_format = &rdm_compact_format,
		.counter_names = counter_names,
		.no_device_remedy = "give the provider below it a device",
	};
	if (kfi_provider_register(&provider->base)) {
		kfree(provider);
		return NULL;
	}
	list_add(&provider->link, &providers);
	return &provider->base;
}

static u32 protocol_over(u32 lower)
{
	if (lower == KFI_PROTO_RDMA_CM_IB_RC)
		return KFI_PROTO_IB_RDM;
	return lower == KFI_PROTO_IWARP ? KFI_PROTO_IWARP_RDM : lower;
}

static void new_device(struct kfi_provider *provider, struct kfi_device *lower)
{
	struct kfi_device template = device_template;
	struct rdm_device *device;

	template.provider = provider;
	strscpy(template.name, lower->name, sizeof(template.name));
	template.net = lower->net;
	template.protocol = protocol_over(lower->protocol);
	strscpy(template.protocol_name, lower->protocol_name, sizeof(template.protocol_name));
	template.limits.endpoints = lower->limits.endpoints;
	template.limits.software = lower->limits.software;
	template.dma_device = lower->dma_device;
	device = (void *)kfi_device_alloc(&template, sizeof(*device));
	if (!device)
		return;
	if (kfi_device_register(&device->base)) {
		kfi_device_put(&device->base);
		return;
	}
	device->lower = lower;
	list_add_tail(&device->link, &devices);
}

static void add_lower(struct kfi_device *lower)
{
	struct kfi_provider *provider = provider_over(lower->provider);
	struct rdm_device *device;

	if (!provider || lower->unsupported || !(lower->caps & KFI_RMA))
		return;
	list_for_each_entry(device, &devices, link)
		if (!device->lower && device->base.provider == provider &&
		    device->base.net == lower->net && !strcmp(device->base.name, lower->name) &&
		    device->base.dma_device == lower->dma_device) {
			device->lower = lower;
			kfi_device_attach(&device->base);
			return;
		}
	new_device(provider, lower);
}

/* A domain may have been opened on it just as it was dropped. */
static void drop_if_unused(struct rdm_device *device)
{
	if (device->lower || device->domains || list_empty(&device->link))
		return;
	list_del_init(&device->link);
	kfi_device_put(&device->base);
}

void rdm_device_use(struct kfi_device *device)
{
	mutex_lock(&devices_lock);
	to_rdm_device(device)->domains++;
	mutex_unlock(&devices_lock);
}

void rdm_device_unuse(struct kfi_device *device)
{
	mutex_lock(&devices_lock);
	to_rdm_device(device)->domains--;
	drop_if_unused(to_rdm_device(device));
	mutex_unlock(&devices_lock);
}

static int rdm_device_event(struct notifier_block *block, unsigned long event, void *data)
{
	struct kfi_device *lower = data;
	struct rdm_device *device;

	if (event == KFI_PROVIDER_ADDED) {
		provider_over(data);
		return NOTIFY_DONE;
	}
	mutex_lock(&devices_lock);
	device = device_over(lower);
	if (event == KFI_DEVICE_ADDED) {
		add_lower(lower);
	} else if (event == KFI_DEVICE_RENAMED && device) {
		kfi_device_rename(&device->base, lower->name);
	} else if (event == KFI_DEVICE_REMOVED && device) {
		kfi_device_detach(&device->base);
		device->lower = NULL;
		drop_if_unused(device);
	}
	mutex_unlock(&devices_lock);
	return NOTIFY_DONE;
}

static struct notifier_block notifier = { .notifier_call = rdm_device_event };

/* A non-NULL @only_provider names the one lower provider to use, and is not copied. */
void rdm_devices_init(const char *only_provider)
{
	only_lower = only_provider;
	kfi_notifier_register(&notifier);
}

void rdm_devices_exit(void)
{
	struct rdm_provider *provider, *next;

	kfi_notifier_unregister(&notifier);
	list_for_each_entry_safe(provider, next, &providers, link) {
		kfi_provider_unregister(&provider->base);
		kfree(provider);
	}
}
