/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A domain and a listener on one transport, and what a test opens on them. */
#ifndef _FLOW_TEST_RIG_H
#define _FLOW_TEST_RIG_H

#include <kfi_kunit.h>
#include <linux/delay.h>
#include <kfi_auth.h>
#include "domain/domain.h"
#include "end.h"

#define TIMEOUT_MS	SCALED(60000, 20000)
/* For a deadline or period that must not pass during a test. */
#define NEVER_MS	3600000

/* The debug kernel is 20 times slower. */
#define SCALED(small, large) \
	(IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_KCSAN) ? (small) : (large))

/* Ends the test unless @condition comes true. */
#define AWAIT(test, condition) do {							\
	unsigned long __end = jiffies + msecs_to_jiffies(TIMEOUT_MS);			\
											\
	while (!(condition)) {								\
		KUNIT_ASSERT_TRUE_MSG(test, time_before(jiffies, __end),		\
				      "waited in vain for %s", #condition);		\
		msleep(SCALED(10, 1));							\
	}										\
} while (0)

#define TRANSPORT_CASE(name)	KUNIT_CASE_PARAM(name, rig_transports)
#define POOL_CASE(name)		KUNIT_CASE_PARAM(name, rig_pool_transports)

struct transport {
	const char *name;
	const char *provider;
	const char *addr;
	/* It pads connection data with zeros, and counts sends that find no receive. */
	bool roce;
	bool siw;
	/* Pools are made as for a device that has no shared receive queue. */
	bool own_queues;
};

struct pair {
	struct end *client;
	struct end *server;
};

struct rig {
	struct kunit *test;
	const struct transport *transport;
	struct kfi_info *source;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfi_channel_listener *listener;
	/* Leads to the listener. */
	struct kfi_info *route;
	struct kfi_pool *pools[2];
	u64 faults_before[KFI_FAULT_KINDS];
	u64 rnr_before;

	/* The listener rejects with @reason, if there is one, and the data in @offer. */
	struct kfi_channel_attr offer;
	int reason;
	/* How many requests have reached it, and what the latest said. */
	u32 requests;
	u8 request_data[KFI_CHANNEL_DATA_MAX];
	size_t request_len;
	bool request_reserved_port;
	struct end *accepted;

	struct mutex lock;		/* guards ends */
	struct list_head ends;
};

/* Settings that cost little: 48 bytes, and two sends at once. */
static inline struct kfi_channel_attr small(u32 window)
{
	return (struct kfi_channel_attr){
		.msg_size = 48,
		.window = window,
		.send_buffers = 2,
		.no_rnr_retry = true,
	};
}

static inline struct kfi_channel_attr pooled(struct kfi_pool *pool, u32 window)
{
	return (struct kfi_channel_attr){ .pool = pool, .window = window, .no_rnr_retry = true };
}

const void *rig_transports(GENERATOR_PARAMS(prev, desc));
const void *rig_pool_transports(GENERATOR_PARAMS(prev, desc));

/* All that these make goes when the test ends. */
struct rig *rig_open(struct kunit *test);
/* Replaces the listener and the route. @auth may be NULL. */
void rig_listen(struct rig *rig, const struct kfi_listener_auth *auth);
struct kfi_info *rig_route(struct rig *rig, const struct sockaddr_storage *addr);
struct kfi_pool *rig_pool(struct rig *rig, struct kfi_pool_attr attr);
struct end *rig_dial(struct rig *rig, const struct kfi_info *route, struct kfi_channel_attr attr);
struct pair rig_pair(struct rig *rig, struct kfi_channel_attr client,
		     struct kfi_channel_attr server);

void rig_close_pair(struct pair pair);
/* Sends @count messages each way, and waits for them. */
void rig_exchange(struct rig *rig, struct pair pair, u32 count);
/* The two send no control messages but those that are due already. */
void rig_expect_idle(struct rig *rig, struct pair pair);
struct kfi_pool_status pool_status(struct kfi_pool *pool);

/* Since the rig was opened. */
u64 rig_faults(struct rig *rig, enum kfi_fault fault);
u64 rig_rnr_events(struct rig *rig);

#endif /* _FLOW_TEST_RIG_H */
