// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "api/options.h"
#include "device/device.h"
#include "ep/listener.h"

#define MAX_INTERNAL_MRS 1024
/* The fields of InfiniBand's connect request. */
#define MAX_RETRY_COUNT 7
#define MAX_ACK_TIMEOUT 31

static struct kfi_option find_connection_option(struct kfi_ep_priv *ep, int name)
{
	const struct kfi_limits *limits = &kfi_ep_device(ep)->limits;
	struct kfi_ep_options *options = &ep->base.options;
	bool retransmits = kfi_ep_device(ep)->flags & KFI_DEVICE_RETRANSMITS;

	switch (name) {
	case KFI_OPT_CONNECT_TIMEOUT:
		return (struct kfi_option){ &options->connect_timeout, 1, INT_MAX, KFI_EP_ENABLED };
	case KFI_OPT_READ_DEPTH_OUT:
		return (struct kfi_option){ &options->read_depth_out, 0, limits->read_depth_out,
					    KFI_EP_ENABLED };
	case KFI_OPT_READ_DEPTH_IN:
		return (struct kfi_option){ &options->read_depth_in, 0, limits->read_depth_in,
					    KFI_EP_ENABLED };
	case KFI_OPT_RNR_RETRY:
		return (struct kfi_option){ &options->rnr_retry, 0, KFI_RNR_RETRY_FOR_EVER,
					    KFI_EP_ENABLED };
	case KFI_OPT_RESOLVE_EVENTS:
		return (struct kfi_option){ &options->resolve_events, 0, 1, KFI_EP_ENABLED };
	case KFI_OPT_RESERVED_PORT:
		return (struct kfi_option){ &options->reserved_port, 0, 1, KFI_EP_ENABLED };
	case KFI_OPT_LOCAL_REGIONS:
		return (struct kfi_option){ &options->internal_mrs, 0, MAX_INTERNAL_MRS,
					    KFI_EP_NEW };
	case KFI_OPT_LOCAL_REGION_PAGES:
		return (struct kfi_option){ &options->internal_mr_pages, 1, limits->mr_pages,
					    KFI_EP_NEW };
	case KFI_OPT_RETRY_COUNT:
		return (struct kfi_option){ retransmits ? &options->retry_count : NULL, 0,
					    MAX_RETRY_COUNT, KFI_EP_ENABLED };
	case KFI_OPT_ACK_TIMEOUT:
		return (struct kfi_option){ retransmits ? &options->ack_timeout : NULL, 0,
					    MAX_ACK_TIMEOUT, KFI_EP_ENABLED };
	default:
		return (struct kfi_option){};
	}
}

static struct kfi_option find_option(struct kfi_ep_priv *ep, int name)
{
	struct kfi_option option = {};

	if (kfi_ep_connects(ep))
		option = find_connection_option(ep, name);
	if (!option.value && ep->ops->find_option)
		option = ep->ops->find_option(&ep->base, name);
	return option;
}

static int set_provider_option(struct kfi_ep_priv *ep, int name, const void *value, size_t len)
{
	unsigned int noio;
	int ret;

	if (!ep->ops->set_option)
		return -ENOPROTOOPT;
	noio = kfi_ep_lock(ep);
	ret = ep->ops->set_option(&ep->base, name, value, len);
	kfi_ep_unlock(ep, noio);
	return ret;
}

int kfi_setopt(kfid_t fid, int level, int name, const void *value, size_t len)
{
	struct kfi_ep_priv *ep = fid_to_ep(fid);
	struct kfi_option option;
	unsigned int noio;
	size_t wanted;
	int ret = 0;

	if (!fid || !value)
		return -EINVAL;
	if (level != KFI_OPT_ENDPOINT || !kfi_is_endpoint(fid))
		return -ENOPROTOOPT;
	option = find_option(ep, name);
	if (!option.value)
		return set_provider_option(ep, name, value, len);
	if (len < sizeof(wanted))
		return -KFI_ETOOSMALL;
	wanted = *(const size_t *)value;
	if (wanted < option.min || wanted > option.max)
		return -EINVAL;

	noio = kfi_ep_lock(ep);
	if (READ_ONCE(ep->base.state) > option.until)
		ret = kfi_ep_wrong_state(ep);
	else
		WRITE_ONCE(*option.value, wanted);
	kfi_ep_unlock(ep, noio);
	return ret;
}
EXPORT_SYMBOL(kfi_setopt);

/* The size that holds for connect, accept and reject alike. */
static size_t cm_data_size(const struct kfi_device *device)
{
	return min3(device->limits.connect_data_size,
		    device->limits.accept_data_size,
		    device->limits.reject_data_size);
}

/* That of the listener's own device, or else the least of all it may hear. */
static size_t listener_cm_data_size(const struct kfi_pep_priv *pep)
{
	const struct kfi_domain_attr *domain = pep->info->domain_attr;
	const char *name = domain && !kfi_addr_is_any(&pep->base.local) ?
			   domain->name : NULL;
	struct kfi_device_priv *priv;
	size_t own = 0, least = 0;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(priv, &kfi_devices, link) {
		const struct kfi_device *device = &priv->base;

		if (device->provider != pep->fabric->provider || device->unsupported)
			continue;
		least = min_not_zero(least, cm_data_size(device));
		if (name && !strcmp(name, device->name))
			own = cm_data_size(device);
	}
	mutex_unlock(&kfi_registry_lock);
	return own ?: least;
}

static int read_option(struct kfid *fid, int name, size_t *value)
{
	struct kfi_option option;

	if (fid->fclass == KFI_CLASS_PEP && name == KFI_OPT_CM_DATA_SIZE) {
		*value = listener_cm_data_size(fid_to_pep(fid));
		return 0;
	}
	if (!kfi_is_endpoint(fid))
		return -ENOPROTOOPT;
	if (name == KFI_OPT_CM_DATA_SIZE && kfi_ep_connects(fid_to_ep(fid))) {
		*value = cm_data_size(kfi_ep_device(fid_to_ep(fid)));
		return 0;
	}
	option = find_option(fid_to_ep(fid), name);
	if (!option.value)
		return -ENOPROTOOPT;
	*value = READ_ONCE(*option.value);
	return 0;
}

int kfi_getopt(kfid_t fid, int level, int name, void *value, size_t *len)
{
	size_t found, capacity;
	int ret;

	if (!fid || !len)
		return -EINVAL;
	ret = level == KFI_OPT_ENDPOINT ? read_option(fid, name, &found) :
					  -ENOPROTOOPT;
	if (ret)
		return ret;
	capacity = *len;
	*len = sizeof(found);
	if (!value || capacity < sizeof(found))
		return -KFI_ETOOSMALL;
	*(size_t *)value = found;
	return 0;
}
EXPORT_SYMBOL(kfi_getopt);

int kfi_ep_op_flags(struct kfi_ep_priv *ep, u64 *flags, bool set)
{
	u64 direction = *flags & (KFI_TRANSMIT | KFI_RECV);
	u64 allowed = kfi_rx_flags(ep->base.caps);
	struct kfi_queue_priv *queue = &ep->rx;

	if (direction == KFI_TRANSMIT) {
		queue = &ep->tx;
		allowed = ep->tx_flags;
	} else if (direction != KFI_RECV) {
		return -EINVAL;
	}
	if (set && (*flags & ~direction & ~allowed))
		return -KFI_EBADFLAGS;
	if (set)
		kfi_set_op_flags(queue, *flags & ~direction);
	else
		*flags = READ_ONCE(queue->given_op_flags);
	return 0;
}
