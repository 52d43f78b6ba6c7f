// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The ib_client, with one kfi device for each RDMA device.
 *
 * Removal stops the endpoints and destroys every verbs object itself. Consumers' handles hold
 * references to the kverbs_device, which can therefore outlive its ib_device.
 */
#include <linux/sched/mm.h>
#include <rdma/ib_cache.h>
#include "kverbs.h"

static DEFINE_SPINLOCK(devices_lock);	/* guards devices */
static LIST_HEAD(devices);
static struct ib_client client;

/* Returns a reference, or NULL if @ib is not usable or is being removed. */
struct kverbs_device *kverbs_get_device(const struct ib_device *ib)
{
	struct kverbs_device *device, *found = NULL;

	spin_lock(&devices_lock);
	list_for_each_entry(device, &devices, link)
		if (device->ib == ib && !device->base.unsupported) {
			kfi_device_get(&device->base);
			found = device;
			break;
		}
	spin_unlock(&devices_lock);
	return found;
}

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

/* Only rdma_cm knows the device behind IPoIB, a VLAN or a bond. */
struct kfi_device *kverbs_device_of(struct kfi_provider *provider, struct net *net,
				    const struct sockaddr_storage *addr)
{
	struct sockaddr_storage local = *addr;
	struct kverbs_device *device = NULL;
	struct rdma_cm_id *id;

	id = kverbs_try_ptr(rdma_create_id(net, ignore_event, NULL, RDMA_PS_TCP, IB_QPT_RC));
	if (IS_ERR(id))
		return NULL;
	if (!kverbs_try(rdma_bind_addr(id, (struct sockaddr *)&local)) && id->device)
		device = kverbs_get_device(id->device);
	rdma_destroy_id(id);
	return device ? &device->base : NULL;
}

static bool has_active_port(struct ib_device *ib)
{
	enum ib_port_state state;
	u32 port;

	rdma_for_each_port(ib, port)
		if (!ib_get_cached_port_state(ib, port, &state) &&
		    state == IB_PORT_ACTIVE)
			return true;
	return false;
}

bool kverbs_link_up(struct kfi_device *base)
{
	struct kverbs_device *device = to_kverbs_device(base);
	bool up;

	mutex_lock(&device->lock);
	up = !READ_ONCE(base->gone) && has_active_port(device->ib);
	mutex_unlock(&device->lock);
	return up;
}

static int emit_counters(struct ib_device *ib, kfi_counter_fn emit, void *arg)
{
	struct rdma_hw_stats *stats;
	int i, count, ret = 0;
	u32 port;

	if (!ib->ops.alloc_hw_port_stats || !ib->ops.get_hw_stats)
		return 0;
	rdma_for_each_port(ib, port) {
		stats = ib->ops.alloc_hw_port_stats(ib, port);
		if (!stats)
			continue;
		count = ib->ops.get_hw_stats(ib, stats, port, 0);
		for (i = 0; i < min(count, stats->num_counters) && !ret; i++)
			if (!(stats->descs[i].flags & IB_STAT_FLAG_OPTIONAL))
				ret = emit(arg, port, stats->descs[i].name,
					   stats->value[i]);
		rdma_free_hw_stats_struct(stats);
	}
	return ret;
}

int kverbs_hw_counters(struct kfi_device *base, kfi_counter_fn emit, void *arg)
{
	struct kverbs_device *device = to_kverbs_device(base);
	unsigned int noio = memalloc_noio_save();
	int ret = 0;

	mutex_lock(&device->lock);
	if (!READ_ONCE(base->gone))
		ret = emit_counters(device->ib, emit, arg);
	mutex_unlock(&device->lock);
	memalloc_noio_restore(noio);
	return ret;
}

/* The RDMA core calls this in process context. */
static void kverbs_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct kverbs_device *device = container_of(handler,
						    struct kverbs_device, events);

	if (event->event == IB_EVENT_PORT_ERR ||
	    event->event == IB_EVENT_DEVICE_FATAL)
		kfi_device_notify(&device->base,
				  event->event == IB_EVENT_PORT_ERR ? ENETDOWN :
								      EIO,
				  kverbs_async_prov_errno(event->event));
}

static int kverbs_add_device(struct ib_device *ib)
{
	static const struct kfi_device template = {
		.provider = &kverbs_provider,
		.ep_type = KFI_EP_MSG,
		.flags = KFI_DEVICE_ERRORS_ARE_FATAL | KFI_DEVICE_RX_CQ_DATA,
		.comp_order = KFI_ORDER_STRICT,
	};
	struct kverbs_device *device;
	int ret;

	device = (void *)kfi_device_alloc(&template,
					  struct_size(device, vector_cpu, kverbs_vectors(ib)));
	if (!device)
		return -ENOMEM;
	memset(device->vector_cpu, -1, kverbs_vectors(ib) * sizeof(*device->vector_cpu));
	device->ib = ib;
	mutex_init(&device->lock);
	INIT_LIST_HEAD(&device->domains);
	device->base.unsupported = kverbs_describe(device);
	if (device->base.unsupported)
		pr_info("kfi_kverbs: %s is not used: %s\n", dev_name(&ib->dev),
			device->base.unsupported);

	ret = kfi_device_register(&device->base);
	if (ret) {
		kfi_device_put(&device->base);
		return ret;
	}
	ib_set_client_data(ib, &client, device);
	spin_lock(&devices_lock);
	list_add_tail(&device->link, &devices);
	spin_unlock(&devices_lock);
	INIT_IB_EVENT_HANDLER(&device->events, ib, kverbs_device_event);
	ib_register_event_handler(&device->events);
	return 0;
}

/* Every object created on @ib must be destroyed on return, whatever consumers do. */
static void kverbs_remove_device(struct ib_device *ib, void *data)
{
	struct kverbs_device *device = data;

	ib_unregister_event_handler(&device->events);
	spin_lock(&devices_lock);
	list_del(&device->link);
	spin_unlock(&devices_lock);

	kfi_device_unregister(&device->base);
	flush_workqueue(kverbs_teardown_wq);
	kverbs_release_domains(device);
	kfi_device_put(&device->base);
}

/* udev renames an adapter just after it appears. */
static void kverbs_rename_device(struct ib_device *ib, void *data)
{
	struct kverbs_device *device = data;

	kfi_device_rename(&device->base, dev_name(&ib->dev));
}

static struct ib_client client = {
	.name = "kfi_kverbs",
	.add = kverbs_add_device,
	.remove = kverbs_remove_device,
	.rename = kverbs_rename_device,
	/* Also take devices without kernel verbs, to report why they are unsupported. */
	.no_kverbs_req = true,
};

int kverbs_devices_init(void)
{
	return ib_register_client(&client);
}

void kverbs_devices_exit(void)
{
	ib_unregister_client(&client);
}
