// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The records of providers, devices, their addresses and their drivers' counters. */
#include <net/net_namespace.h>

#include "device/account.h"
#include "device/source.h"
#include "ep/endpoint.h"
#include "netlink/netlink.h"
#include "netlink/nics.h"

static const char *const traffic_names[] = {
	[KFI_TRAFFIC_SEND] = "send",
	[KFI_TRAFFIC_RECV] = "recv",
	[KFI_TRAFFIC_READ] = "read",
	[KFI_TRAFFIC_WRITE] = "write",
	[KFI_TRAFFIC_ATOMIC] = "atomic",
	[KFI_TRAFFIC_REMOTE_READ] = "remote_read",
	[KFI_TRAFFIC_REMOTE_WRITE] = "remote_write",
};

static const char *const fault_names[] = {
	[KFI_FAULT_FLUSHED] = "flushed",
	[KFI_FAULT_TIMEOUT] = "timeout",
	[KFI_FAULT_NO_RECEIVE] = "no_receive",
	[KFI_FAULT_LENGTH] = "length",
	[KFI_FAULT_REMOTE] = "remote",
	[KFI_FAULT_LOCAL] = "local",
	[KFI_FAULT_CONNECT] = "connect",
	[KFI_FAULT_CREDITS] = "credits",
	[KFI_FAULT_PROTOCOL] = "protocol",
	[KFI_FAULT_KEEPALIVE] = "keepalive",
	[KFI_FAULT_AUTH] = "authentication",
};

static_assert(ARRAY_SIZE(traffic_names) == KFI_TRAFFIC_KINDS);
static_assert(ARRAY_SIZE(fault_names) == KFI_FAULT_KINDS);

void kfi_report_providers(struct kfi_report *report)
{
	struct kfi_provider *provider;

	mutex_lock(&kfi_registry_lock);
	list_for_each_entry(provider, &kfi_providers, link) {
		kfi_record_text(&report->record, KFI_A_PROVIDER, provider->name);
		kfi_record_text(&report->record, KFI_A_FABRIC, provider->fabric_name);
		kfi_record_u32(&report->record, KFI_A_VERSION, provider->version);
		if (provider->no_device_remedy)
			kfi_record_text(&report->record, KFI_A_REMEDY, provider->no_device_remedy);
		kfi_report_next(report);
	}
	mutex_unlock(&kfi_registry_lock);
}

static void record_limits(struct kfi_record *record, const struct kfi_limits *limits)
{
	struct nlattr *set = kfi_record_begin_set(record, KFI_A_LIMITS);

	kfi_record_entry(record, "endpoints", limits->endpoints);
	kfi_record_entry(record, "tx_size", limits->tx_size);
	kfi_record_entry(record, "rx_size", limits->rx_size);
	kfi_record_entry(record, "srx_size", limits->srx_size);
	kfi_record_entry(record, "tx_iov_limit", limits->tx_iov_limit);
	kfi_record_entry(record, "rx_iov_limit", limits->rx_iov_limit);
	kfi_record_entry(record, "inject_size", limits->inject_size);
	kfi_record_entry(record, "max_msg_size", limits->max_msg_size);
	kfi_record_entry(record, "mr_pages", limits->mr_pages);
	kfi_record_entry(record, "mr_count", limits->mr_count);
	kfi_record_entry(record, "read_depth_out", limits->read_depth_out);
	kfi_record_entry(record, "read_depth_in", limits->read_depth_in);
	kfi_record_entry(record, "cq_data_size", limits->cq_data_size);
	kfi_record_entry(record, "connect_data_size", limits->connect_data_size);
	kfi_record_entry(record, "accept_data_size", limits->accept_data_size);
	kfi_record_entry(record, "reject_data_size", limits->reject_data_size);
	kfi_record_end_set(record, set);
}

static bool is_on(const struct kfi_domain *domain, struct kfi_device *device, struct net *net)
{
	return domain->device == device && net_eq(domain->net, net);
}

static void record_use(struct kfi_record *record, struct kfi_device *device, struct net *net)
{
	unsigned int domains = 0, connections = 0, cpu;
	long mr_count = 0, mr_bytes = 0;
	struct kfi_domain_priv *domain;
	struct kfi_ep_priv *ep;
	unsigned long id;

	spin_lock(&kfi_open_lock);
	list_for_each_entry(domain, &kfi_domains, link) {
		if (!is_on(&domain->base, device, net))
			continue;
		domains++;
		for_each_possible_cpu(cpu) {
			mr_count += READ_ONCE(*per_cpu_ptr(domain->mr_count, cpu));
			mr_bytes += READ_ONCE(*per_cpu_ptr(domain->mr_bytes, cpu));
		}
	}
	spin_unlock(&kfi_open_lock);
	xa_for_each(&kfi_endpoints, id, ep)
		connections += is_on(ep->base.domain, device, net) &&
			       ep->base.pub.fid.fclass == KFI_CLASS_EP &&
			       READ_ONCE(ep->base.state) == KFI_EP_CONNECTED;

	kfi_record_u32(record, KFI_A_DOMAINS, domains);
	kfi_record_u32(record, KFI_A_CONNECTIONS, connections);
	/* The sum may see a region's release on one CPU, and miss its making on another. */
	kfi_record_u64(record, KFI_A_MR_COUNT, max(mr_count, 0L));
	kfi_record_u64(record, KFI_A_MR_BYTES, max(mr_bytes, 0L));
}

static void record_counts(struct kfi_record *record, int type, const char *const *names,
			  const u64 *counts, unsigned int kinds)
{
	struct nlattr *set = kfi_record_begin_set(record, type);
	unsigned int kind;

	for (kind = 0; kind < kinds; kind++)
		kfi_record_entry(record, names[kind], counts[kind]);
	kfi_record_end_set(record, set);
}

void kfi_report_devices(struct kfi_report *report, struct net *net, struct list_head *nics)
{
	struct kfi_record *record = &report->record;
	struct kfi_counters sum;
	struct kfi_nic *nic;

	list_for_each_entry(nic, nics, link) {
		kfi_record_nic(record, nic);
		if (nic->location.width && nic->location.generation) {
			kfi_record_u32(record, KFI_A_LINK_WIDTH, nic->location.width);
			kfi_record_u32(record, KFI_A_LINK_GENERATION, nic->location.generation);
		}
		if (*nic->device->protocol_name)
			kfi_record_text(record, KFI_A_PROTOCOL, nic->device->protocol_name);
		kfi_record_bool(record, KFI_A_SOFTWARE, nic->device->limits.software);
		record_limits(record, &nic->device->limits);

		mutex_lock(&kfi_registry_lock);
		record_use(record, nic->device, net);
		kfi_accounts_sum(nic->device, net, NULL, &sum);
		mutex_unlock(&kfi_registry_lock);

		record_counts(record, KFI_A_OPERATIONS, traffic_names, sum.ops, KFI_TRAFFIC_KINDS);
		record_counts(record, KFI_A_BYTES, traffic_names, sum.bytes, KFI_TRAFFIC_KINDS);
		record_counts(record, KFI_A_ERRORS, fault_names, sum.faults, KFI_FAULT_KINDS);
		kfi_report_next(report);
	}
}

void kfi_report_addresses(struct kfi_report *report, struct list_head *nics)
{
	struct kfi_source *source;
	struct kfi_nic *nic;

	list_for_each_entry(nic, nics, link) {
		list_for_each_entry(source, &nic->sources, link) {
			kfi_record_source(&report->record, nic, source);
			kfi_report_next(report);
		}
	}
}

struct hw_counter_sink {
	struct kfi_report *report;
	struct kfi_device *device;
};

static int report_hw_counter(void *arg, u32 port, const char *name, u64 value)
{
	struct hw_counter_sink *sink = arg;
	struct kfi_record *record = &sink->report->record;

	kfi_record_device(record, sink->device);
	kfi_record_u32(record, KFI_A_PORT, port);
	kfi_record_text(record, KFI_A_NAME, name);
	kfi_record_u64(record, KFI_A_VALUE, value);
	kfi_report_next(sink->report);
	return record->err;
}

void kfi_report_hw_counters(struct kfi_report *report, struct list_head *nics)
{
	struct kfi_nic *nic;

	list_for_each_entry(nic, nics, link) {
		const struct kfi_provider *provider = nic->device->provider;
		struct hw_counter_sink sink = { report, nic->device };
		const char *const *names = provider->counter_names;

		if (READ_ONCE(nic->device->gone))
			continue;
		for (int i = 0; names && names[i]; i++)
			report_hw_counter(&sink, 1, names[i],
					  atomic64_read(&nic->device->counters[i]));
		/* A driver's failure must not hide the others' counters. */
		if (provider->ops->hw_counters)
			provider->ops->hw_counters(nic->device, report_hw_counter, &sink);
	}
}
