// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The options and default flags of endpoints, and the one option of listeners. */
#include "address.h"
#include "datagram.h"
#include "listener.h"

#define DEFAULT_CONNECT_TIMEOUT_MS	8000
#define DEFAULT_READ_DEPTH		16
#define RNR_RETRY_FOR_EVER		7
#define MAX_LOCAL_REGIONS		1024

void kfi_ep_default_options(struct kfi_ep *ep)
{
	const struct kfi_device *device = ep->domain->device;

	ep->options = (struct kfi_ep_options){
		.connect_timeout = DEFAULT_CONNECT_TIMEOUT_MS,
		.read_depth_out = min_t(size_t, DEFAULT_READ_DEPTH,
					device->limits.read_depth_out),
		.read_depth_in = min_t(size_t, DEFAULT_READ_DEPTH,
				       device->limits.read_depth_in),
		.rnr_retry = RNR_RETRY_FOR_EVER,
		.local_regions = device->local_regions,
		.local_region_pages = device->limits.mr_pages,
	};
}

struct option {
	size_t *value;
	size_t min;
	size_t max;
	/* The last state in which it can be set. */
	enum kfi_ep_state until;
};

static struct option find_rdm_option(struct kfi_rdm_ep *ep, int name)
{
	if (name == KFI_OPT_MIN_MULTI_RECV)
		return (struct option){ &ep->min_multi_recv, 0, SIZE_MAX,
					KFI_EP_ENABLED };
	if (name == KFI_OPT_RDM_TIMEOUT && !ep->base.parent)
		return (struct option){ &ep->timeout_ms, KFI_RDM_MIN_TIMEOUT_MS,
					INT_MAX, KFI_EP_NEW };
	if (name == KFI_OPT_RDM_MAX_PEERS && !ep->base.parent)
		return (struct option){ &ep->max_peers, 1, KFI_RDM_MAX_PEERS,
					KFI_EP_NEW };
	return (struct option){};
}

static struct option find_option(struct kfi_ep *ep, int name)
{
	const struct kfi_limits *limits = &ep->domain->device->limits;
	struct kfi_ep_options *options = &ep->options;

	if (ep->datagram)
		return find_rdm_option(to_rdm_ep(ep), name);
	switch (name) {
	case KFI_OPT_CONNECT_TIMEOUT:
		return (struct option){ &options->connect_timeout, 1, INT_MAX,
					KFI_EP_ENABLED };
	case KFI_OPT_READ_DEPTH_OUT:
		return (struct option){ &options->read_depth_out, 0,
					limits->read_depth_out, KFI_EP_ENABLED };
	case KFI_OPT_READ_DEPTH_IN:
		return (struct option){ &options->read_depth_in, 0,
					limits->read_depth_in, KFI_EP_ENABLED };
	case KFI_OPT_RNR_RETRY:
		return (struct option){ &options->rnr_retry, 0,
					RNR_RETRY_FOR_EVER, KFI_EP_ENABLED };
	case KFI_OPT_RESOLVE_EVENTS:
		return (struct option){ &options->resolve_events, 0, 1,
					KFI_EP_ENABLED };
	case KFI_OPT_RESERVED_PORT:
		return (struct option){ &options->reserved_port, 0, 1,
					KFI_EP_ENABLED };
	case KFI_OPT_LOCAL_REGIONS:
		return (struct option){ &options->local_regions, 0,
					MAX_LOCAL_REGIONS, KFI_EP_NEW };
	case KFI_OPT_LOCAL_REGION_PAGES:
		return (struct option){ &options->local_region_pages, 1,
					limits->mr_pages, KFI_EP_NEW };
	default:
		return (struct option){};
	}
}

int kfi_setopt(kfid_t fid, int level, int name, const void *value, size_t len)
{
	struct kfi_ep *ep = fid_to_ep(fid);
	struct option option;
	unsigned int noio;
	size_t wanted;
	int ret = 0;

	if (!fid || !value)
		return -EINVAL;
	if (level != KFI_OPT_ENDPOINT || !kfi_is_endpoint(fid))
		return -ENOPROTOOPT;
	option = find_option(ep, name);
	if (!option.value)
		return -ENOPROTOOPT;
	if (len < sizeof(wanted))
		return -KFI_ETOOSMALL;
	wanted = *(const size_t *)value;
	if (wanted < option.min || wanted > option.max)
		return -EINVAL;

	noio = kfi_ep_lock(ep);
	if (READ_ONCE(ep->state) > option.until)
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
static size_t listener_cm_data_size(const struct kfi_pep *pep)
{
	const struct kfi_domain_attr *domain = pep->info->domain_attr;
	const char *name = domain && !kfi_addr_is_any(&pep->local) ?
			   domain->name : NULL;
	struct kfi_device *device;
	size_t own = 0, least = 0;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(device, &kfi_devices, link) {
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
	struct option option;

	if (fid->fclass == KFI_CLASS_PEP && name == KFI_OPT_CM_DATA_SIZE) {
		*value = listener_cm_data_size(fid_to_pep(fid));
		return 0;
	}
	if (!kfi_is_endpoint(fid))
		return -ENOPROTOOPT;
	if (name == KFI_OPT_CM_DATA_SIZE && !fid_to_ep(fid)->datagram) {
		*value = cm_data_size(fid_to_ep(fid)->domain->device);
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
	size_t found, room;
	int ret;

	if (!fid || !len)
		return -EINVAL;
	ret = level == KFI_OPT_ENDPOINT ? read_option(fid, name, &found) :
					  -ENOPROTOOPT;
	if (ret)
		return ret;
	room = *len;
	*len = sizeof(found);
	if (!value || room < sizeof(found))
		return -KFI_ETOOSMALL;
	*(size_t *)value = found;
	return 0;
}
EXPORT_SYMBOL(kfi_getopt);

int kfi_ep_op_flags(struct kfi_ep *ep, u64 *flags, bool set)
{
	u64 direction = *flags & (KFI_TRANSMIT | KFI_RECV);
	u64 allowed = KFI_COMPLETION | (ep->caps & KFI_MULTI_RECV);
	struct kfi_ep_queue *queue = &ep->rx;

	if (direction == KFI_TRANSMIT) {
		queue = &ep->tx;
		allowed = ep->tx_flags & ~KFI_MORE;
	} else if (direction != KFI_RECV) {
		return -EINVAL;
	}
	if (set && (*flags & ~direction & ~allowed))
		return -KFI_EBADFLAGS;
	if (set)
		WRITE_ONCE(queue->op_flags, *flags & ~direction);
	else
		*flags = READ_ONCE(queue->op_flags);
	return 0;
}
