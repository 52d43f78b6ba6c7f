// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the provider offers on each device of its base, and what it counts. */
#include <linux/slab.h>
#include "buf.h"
#include "provider.h"
#include "wire.h"

struct rdm_device {
	struct kfi_device base;
	atomic64_t counters[RDM_COUNTERS];
};

static const struct kfi_device pattern = {
	.caps = KFI_MSG | KFI_RMA | KFI_TAGGED | KFI_TAGGED_RMA | KFI_SEND |
		KFI_RECV | KFI_READ | KFI_WRITE | KFI_REMOTE_ACCESS |
		KFI_MULTI_RECV | KFI_SOURCE | KFI_NAMED_RX_CTX |
		KFI_DIRECTED_RECV | KFI_LOCAL_COMM | KFI_REMOTE_COMM,
	.tx_flags = KFI_COMPLETION | KFI_REMOTE_CQ_DATA | KFI_INJECT | KFI_MORE |
		    KFI_FENCE | KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE |
		    KFI_DELIVERY_COMPLETE,
	.msg_order = KFI_ORDER_SAS,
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
};

static struct rdm_device *to_device(struct kfi_device *device)
{
	return container_of(device, struct rdm_device, base);
}

static void free_device(struct kfi_device *device)
{
	kfree(to_device(device));
}

static u32 protocol_over(u32 base)
{
	if (base == KFI_PROTO_RDMA_CM_IB_RC)
		return KFI_PROTO_IB_RDM;
	return base == KFI_PROTO_IWARP ? KFI_PROTO_IWARP_RDM : base;
}

struct kfi_device *rdm_twin_alloc(struct kfi_provider *provider,
				  const struct kfi_device *base)
{
	struct rdm_device *device = kzalloc(sizeof(*device), GFP_KERNEL);
	struct kfi_device *twin;

	if (!device)
		return NULL;
	twin = &device->base;
	*twin = pattern;
	twin->provider = provider;
	strscpy(twin->name, base->name, sizeof(twin->name));
	twin->net = base->net;
	twin->protocol = protocol_over(base->protocol);
	twin->limits.endpoints = base->limits.endpoints;
	twin->limits.software = base->limits.software;
	twin->dma_device = base->dma_device;
	twin->release = free_device;
	return twin;
}

bool rdm_link_up(struct kfi_device *device)
{
	struct kfi_device *base = device->base;

	return base && (!base->provider->ops->link_up ||
			base->provider->ops->link_up(base));
}

void rdm_device_count(struct kfi_device *device, enum rdm_counter counter,
		      u64 amount)
{
	atomic64_add(amount, &to_device(device)->counters[counter]);
}

int rdm_hw_counters(struct kfi_device *device,
		    int (*emit)(void *arg, u32 port, const char *name, u64 value),
		    void *arg)
{
	static const char *const names[RDM_COUNTERS] = {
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
	};
	atomic64_t *counters = to_device(device)->counters;
	int i, ret = 0;

	for (i = 0; i < RDM_COUNTERS && !ret; i++)
		ret = emit(arg, 1, names[i], atomic64_read(&counters[i]));
	return ret;
}
