// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * What a device's removal, or trouble with it, does to the objects that use it.
 *
 * Removal waits for no consumer's close. It stops what touches the hardware, and leaves
 * handles that give -ENODEV and can be closed at any time.
 */
#include <linux/wait_bit.h>
#include "device/device.h"
#include "ep/connection.h"
#include "ep/listener.h"
#include "ep/request.h"

#define UNMAP_TIMEOUT (10 * HZ)

static bool is_on(const struct kfi_ep_priv *ep, const struct kfi_device *device, bool srx)
{
	return kfi_ep_device(ep) == device && kfi_is_srx(ep) == srx;
}

static void stop_endpoints(struct kfi_device *device, bool srx)
{
	struct kfi_ep_priv *ep;
	unsigned long id;

	mutex_lock(&kfi_registry_lock);
	/* Two passes, so that they stop side by side. */
	xa_for_each(&kfi_endpoints, id, ep)
		if (is_on(ep, device, srx))
			kfi_ep_fail(&ep->base, &kfi_device_removed);
	xa_for_each(&kfi_endpoints, id, ep) {
		if (!is_on(ep, device, srx))
			continue;
		kfi_ep_get(&ep->base);
		mutex_unlock(&kfi_registry_lock);
		kfi_ep_wait_stopped(ep);
		kfi_ep_put(&ep->base);
		mutex_lock(&kfi_registry_lock);
	}
	mutex_unlock(&kfi_registry_lock);
}

void kfi_device_unregister(struct kfi_device *device)
{
	atomic_t *mapping = &kfi_device_priv(device)->mapping_domains;

	/* Whoever lists an endpoint, a listener or a request after this sees it. */
	WRITE_ONCE(device->gone, true);
	kfi_device_detach(device);
	stop_endpoints(device, false);
	/* Only now can nothing arrive in a shared receive any more. */
	stop_endpoints(device, true);
	kfi_listeners_lose(device);
	kfi_refuse_requests(NULL, device);

	/* An unmap after the adapter has been unplugged would find no IOMMU domain. */
	if (!wait_var_event_timeout(mapping, !atomic_read(mapping), UNMAP_TIMEOUT))
		pr_warn("kfi: %s goes while a consumer may still have memory mapped for it\n",
			device->name);
}
EXPORT_SYMBOL_GPL(kfi_device_unregister);

void kfi_device_notify(struct kfi_device *device, int err, int prov_errno)
{
	struct kfi_ep_priv *ep;
	unsigned long id;

	mutex_lock(&kfi_registry_lock);
	xa_for_each(&kfi_endpoints, id, ep)
		if (kfi_ep_device(ep) == device)
			kfi_ep_warn(ep, err, prov_errno);
	mutex_unlock(&kfi_registry_lock);
}
EXPORT_SYMBOL_GPL(kfi_device_notify);
