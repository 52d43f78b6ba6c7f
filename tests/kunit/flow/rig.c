// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/in.h>
#include <linux/module.h>
#include "rig.h"

static const struct transport transports[] = {
	{ "rxe", "kverbs", "192.0.2.1", .roce = true },
	{ "siw", "kverbs", "198.51.100.1", .siw = true },
	{ "tcp", "tcp", "192.0.2.1" },
	{ "rxe, no shared queue", "kverbs", "192.0.2.1", .roce = true, .own_queues = true },
};

KUNIT_ARRAY_PARAM_DESC(transport, transports, name);

const void *rig_pool_transports(GENERATOR_PARAMS(prev, desc))
{
	return NEXT_PARAM(transport_gen_params, prev, desc);
}

const void *rig_transports(GENERATOR_PARAMS(prev, desc))
{
	const struct transport *next = NEXT_PARAM(transport_gen_params, prev, desc);

	return next->own_queues ? NULL : next;
}

static struct kfi_domain *domain_of(struct rig *rig)
{
	return to_kfi_domain(rig->domain);
}

static u64 sum_over_cpus(u64 __percpu *counter)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += *per_cpu_ptr(counter, cpu);
	return sum;
}

u64 rig_faults(struct rig *rig, enum kfi_fault fault)
{
	return sum_over_cpus(&kfi_domain_priv(domain_of(rig))->counters->faults[fault]) -
	       rig->faults_before[fault];
}

static int add_rnr_counter(void *sum, u32 port, const char *name, u64 value)
{
	if (strstr(name, "rnr"))
		*(u64 *)sum += value;
	return 0;
}

u64 rig_rnr_events(struct rig *rig)
{
	struct kfi_device *device = domain_of(rig)->device;
	u64 sum = 0;

	if (rig->transport->roce)
		KUNIT_EXPECT_EQ(rig->test, 0,
				device->provider->ops->hw_counters(device, add_rnr_counter, &sum));
	return sum - rig->rnr_before;
}

static struct end *add_end(struct rig *rig, struct kfi_channel_attr *attr)
{
	struct end *end = end_alloc(attr);

	attr->connect_timeout_ms = attr->connect_timeout_ms ?: TIMEOUT_MS;
	mutex_lock(&rig->lock);
	if (end)
		list_add(&end->link, &rig->ends);
	mutex_unlock(&rig->lock);
	return end;
}

static void answer(struct kfi_channel_request *req, void *context)
{
	struct rig *rig = context;
	struct kfi_channel_attr attr = rig->offer;
	struct end *end;

	rig->requests++;
	memcpy(rig->request_data, req->data, KFI_CHANNEL_DATA_MAX);
	rig->request_len = req->data_len;
	rig->request_reserved_port = req->reserved_port;
	if (rig->reason) {
		kfi_channel_reject(req, rig->reason, attr.data, attr.data_len);
		return;
	}
	end = add_end(rig, &attr);
	rig->accepted = end;
	if (end)
		kfi_channel_accept(req, rig->domain, &attr, &end->chan);
}

static void close_rig(void *context)
{
	struct rig *rig = context;
	struct kunit *test = rig->test;
	struct end *end, *next;
	int i;

	kfi_channel_unlisten(rig->listener);
	list_for_each_entry(end, &rig->ends, link)
		if (end->chan)
			kfi_channel_shutdown(end->chan);
	list_for_each_entry_safe(end, next, &rig->ends, link) {
		end_close(end);
		KUNIT_EXPECT_STREQ(test, end->fault ?: "", "");
		kfree(end);
	}
	for (i = 0; i < ARRAY_SIZE(rig->pools); i++)
		KUNIT_EXPECT_EQ(test, kfi_pool_close(rig->pools[i]), 0);
	if (rig->domain)
		KUNIT_EXPECT_EQ(test, kfi_close(&rig->domain->fid), 0);
	if (rig->fabric)
		KUNIT_EXPECT_EQ(test, kfi_close(&rig->fabric->fid), 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(free_info, kfi_freeinfo, struct kfi_info *);

static struct kfi_info *find(struct rig *rig, u16 port, u64 flags)
{
	struct kfi_fabric_attr fabric = { .prov_name = (char *)rig->transport->provider };
	struct kfi_ep_attr ep = { .type = KFI_EP_MSG };
	const struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA,
		.ep_attr = &ep,
		.fabric_attr = &fabric,
	};
	struct kfi_info *info;
	char service[8];

	snprintf(service, sizeof(service), "%u", port);
	KUNIT_ASSERT_EQ(rig->test, 0,
			kfi_getinfo(0, rig->transport->addr, service, flags, &hints, &info));
	KUNIT_ASSERT_EQ(rig->test, kunit_add_action_or_reset(rig->test, free_info, info), 0);
	return info;
}

struct kfi_info *rig_route(struct rig *rig, const struct sockaddr_storage *addr)
{
	return find(rig, ntohs(((const struct sockaddr_in *)addr)->sin_port), 0);
}

void rig_listen(struct rig *rig, const struct kfi_listener_auth *auth)
{
	struct sockaddr_storage addr;
	int ret;

	kfi_channel_unlisten(rig->listener);
	rig->listener = NULL;
	if (auth)
		ret = kfi_channel_listen_auth(rig->fabric, rig->source, auth, answer, rig,
					      &rig->listener);
	else
		ret = kfi_channel_listen(rig->fabric, rig->source, answer, rig, &rig->listener);
	KUNIT_ASSERT_EQ(rig->test, ret, 0);
	KUNIT_ASSERT_EQ(rig->test, kfi_channel_listener_addr(rig->listener, &addr), 0);
	rig->route = rig_route(rig, &addr);
}

struct rig *rig_open(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);
	int fault;

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->test = test;
	rig->transport = test->param_value;
	mutex_init(&rig->lock);
	INIT_LIST_HEAD(&rig->ends);
	rig->source = find(rig, 0, KFI_SOURCE);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, close_rig, rig), 0);

	KUNIT_ASSERT_EQ(test, kfi_fabric(rig->source->fabric_attr, &rig->fabric, NULL), 0);
	KUNIT_ASSERT_EQ(test, kfi_domain(rig->fabric, rig->source, &rig->domain, NULL), 0);
	rig_listen(rig, NULL);

	for (fault = 0; fault < KFI_FAULT_KINDS; fault++)
		rig->faults_before[fault] = rig_faults(rig, fault);
	rig->rnr_before = rig_rnr_events(rig);
	return rig;
}

struct kfi_pool *rig_pool(struct rig *rig, struct kfi_pool_attr attr)
{
	struct kfi_limits *limits = &domain_of(rig)->device->limits;
	struct kfi_pool **pool = &rig->pools[!!rig->pools[0]];
	size_t srx_size = limits->srx_size;
	int ret;

	KUNIT_ASSERT_NULL(rig->test, *pool);
	attr.msg_size = attr.msg_size ?: 48;
	if (rig->transport->own_queues)
		limits->srx_size = 0;
	ret = kfi_pool_open(rig->domain, &attr, pool);
	limits->srx_size = srx_size;
	KUNIT_ASSERT_EQ(rig->test, ret, 0);
	KUNIT_EXPECT_NE(rig->test, pool_status(*pool).shared_queue, rig->transport->own_queues);
	return *pool;
}

struct kfi_pool_status pool_status(struct kfi_pool *pool)
{
	struct kfi_pool_status status;

	kfi_pool_query(pool, &status);
	return status;
}

struct end *rig_dial(struct rig *rig, const struct kfi_info *route, struct kfi_channel_attr attr)
{
	struct end *end = add_end(rig, &attr);

	KUNIT_ASSERT_NOT_NULL(rig->test, end);
	KUNIT_ASSERT_EQ(rig->test, kfi_channel_connect(rig->domain, route, &attr, &end->chan), 0);
	return end;
}

struct pair rig_pair(struct rig *rig, struct kfi_channel_attr client,
		     struct kfi_channel_attr server)
{
	struct pair pair;

	rig->offer = server;
	pair.client = rig_dial(rig, rig->route, client);
	KUNIT_ASSERT_EQ(rig->test, kfi_channel_wait_connected(pair.client->chan), 0);
	pair.server = rig->accepted;
	KUNIT_ASSERT_EQ(rig->test, kfi_channel_wait_connected(pair.server->chan), 0);
	return pair;
}

void rig_close_pair(struct pair pair)
{
	end_close(pair.client);
	end_close(pair.server);
}

void rig_exchange(struct rig *rig, struct pair pair, u32 count)
{
	end_send(pair.client, count);
	end_send(pair.server, count);
	AWAIT(rig->test, end_has_all(pair.server, pair.client));
	AWAIT(rig->test, end_has_all(pair.client, pair.server));
	KUNIT_ASSERT_EQ(rig->test, kfi_channel_cause(pair.client->chan), 0);
	KUNIT_ASSERT_EQ(rig->test, kfi_channel_cause(pair.server->chan), 0);
}

static u64 control_sent(struct pair pair)
{
	return end_status(pair.client).control_sent + end_status(pair.server).control_sent;
}

void rig_expect_idle(struct rig *rig, struct pair pair)
{
	u64 before = control_sent(pair);

	msleep(100);
	/* Each side may have a no-op on its way and a second to send, with their echoes. */
	KUNIT_EXPECT_LE(rig->test, control_sent(pair) - before, 6);
}

MODULE_DESCRIPTION("Tests of kfi's channels and pools");
MODULE_LICENSE("Dual BSD/GPL");
