// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The record of an endpoint or shared receive context. */
#include <kfi_affinity.h>

#include "ep/endpoint.h"
#include "netlink/netlink.h"
#include "netlink/nics.h"

static const char *const state_names[] = {
	[KFI_EP_NEW] = "new",
	[KFI_EP_ENABLED] = "enabled",
	[KFI_EP_CONNECTING] = "connecting",
	[KFI_EP_CONNECTED] = "connected",
	[KFI_EP_STOPPING] = "stopping",
	[KFI_EP_STOPPED] = "stopped",
};

/* A wait that has not ended counts too: that is the one an operator is looking for. */
static u64 time_waited(struct kfi_stall *stall, bool live)
{
	u64 total = atomic64_read_acquire(&stall->total_ns);
	u64 since = atomic64_read(&stall->since);

	if (since && live)
		total += max_t(s64, ktime_get_ns() - since, 0);
	/* A wait that is just ending is in neither, and a counter must not fall. */
	stall->reported_ns = max(stall->reported_ns, total);
	return stall->reported_ns;
}

static void record_waits(struct kfi_record *record, u64 count, u64 time)
{
	kfi_record_entry(record, "waits", count);
	kfi_record_entry(record, "wait_ns", time);
}

static void record_stall(struct kfi_record *record, struct kfi_stall *stall, bool live)
{
	record_waits(record, atomic64_read(&stall->count), time_waited(stall, live));
}

static void record_queue(struct kfi_record *record, int type, struct kfi_ep_queue *queue, u32 used,
			 struct kfi_stall *stall, bool live)
{
	struct nlattr *set = kfi_record_begin_set(record, type);

	kfi_record_entry(record, "size", queue->size);
	kfi_record_entry(record, "used", used);
	kfi_record_entry(record, "high_water", READ_ONCE(queue->high_water));
	record_stall(record, stall, live);
	kfi_record_end_set(record, set);
}

static void record_flow(struct kfi_record *record, struct kfi_flow_stats *flow, bool live)
{
	struct kfi_stall *sends = &flow->buffer_stall, *grants = &flow->pool_stall;
	const char *key = READ_ONCE(flow->key);
	struct nlattr *set;

	if (key)
		kfi_record_text(record, KFI_A_KEY, key);
	kfi_record_bool(record, KFI_A_ENCRYPTED, READ_ONCE(flow->encrypted));

	set = kfi_record_begin_set(record, KFI_A_CREDITS);
	kfi_record_entry(record, "send", READ_ONCE(flow->send_credits));
	kfi_record_entry(record, "peer", READ_ONCE(flow->peer_credits));
	record_stall(record, &flow->credit_stall, live);
	kfi_record_end_set(record, set);

	set = kfi_record_begin_set(record, KFI_A_POOL);
	record_waits(record, atomic64_read(&sends->count) + atomic64_read(&grants->count),
		     time_waited(sends, live) + time_waited(grants, live));
	kfi_record_end_set(record, set);
}

void kfi_record_connection(struct kfi_record *record, struct kfi_ep_priv *ep)
{
	bool shared = ep->base.pub.fid.fclass == KFI_CLASS_SRX_CTX;
	enum kfi_ep_state state = READ_ONCE(ep->base.state);
	struct kfi_ep *srx = READ_ONCE(ep->base.srx);
	bool channel = READ_ONCE(ep->flow.active);
	bool live = state != KFI_EP_STOPPED;
	char peer[KFI_AFFINITY_TEXT_MAX];
	int cause = READ_ONCE(ep->cause);
	struct kfi_ep_status status = {};

	lockdep_assert_held(&kfi_registry_lock);
	if (ep->ops->status)
		ep->ops->status(&ep->base, &status);

	kfi_record_u32(record, KFI_A_ID, ep->id);
	kfi_record_bool(record, KFI_A_SHARED, shared);
	kfi_record_text(record, KFI_A_OWNER, ep->base.domain->owner);
	kfi_record_device(record, ep->base.domain->device);
	kfi_affinity_format(&kfi_domain_priv(ep->base.domain)->affinity, peer);
	kfi_record_text(record, KFI_A_PEER, peer);
	kfi_record_text(record, KFI_A_STATE, state_names[state]);
	if (cause)
		kfi_record_u32(record, KFI_A_CAUSE, -cause);
	kfi_record_address(record, KFI_A_LOCAL, &ep->base.local, true);
	kfi_record_address(record, KFI_A_REMOTE, &ep->base.peer, true);
	if (status.qp_num)
		kfi_record_u32(record, KFI_A_QP, status.qp_num);
	/* A channel refuses its consumer before the endpoint's queue is full. */
	if (!shared)
		record_queue(record, KFI_A_TX, &ep->base.tx, status.tx_used,
			     channel ? &ep->flow.queue_stall : &ep->tx.stall, live);
	if (srx)
		kfi_record_u32(record, KFI_A_SHARED_ID, kfi_ep_priv(srx)->id);
	else
		record_queue(record, KFI_A_RX, &ep->base.rx, status.rx_used, &ep->rx.stall, live);
	if (channel)
		record_flow(record, &ep->flow, live);
}
