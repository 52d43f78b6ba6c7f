// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a peer on plain rdma_cm finds in kfi's connect request. */
#include <rdma/rdma_cm.h>
#include "fixture.h"

struct seen {
	bool arrived;
	u8 retry_count;
	u8 ack_timeout;
	u8 tos;
};

/* An error refuses the request. */
static int note_request(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct seen *seen = id->context;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	seen->retry_count = event->param.conn.retry_count;
	seen->ack_timeout = id->route.path_rec->packet_life_time + 1;
	seen->tos = id->route.path_rec->traffic_class;
	seen->arrived = true;
	return -ECONNREFUSED;
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_id, rdma_destroy_id, struct rdma_cm_id *);

static void request_has_the_retries_and_the_whole_tos(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct seen *seen = fx_zeroed(fx, sizeof(*seen));
	struct rdma_cm_id *id;
	struct kfid_ep *ep;

	id = rdma_create_id(&init_net, note_request, seen, RDMA_PS_TCP, IB_QPT_RC);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	FX_OK(test, kunit_add_action_or_reset(test, destroy_id, id));
	FX_OK(test, rdma_bind_addr(id, fx->info->src_addr));
	FX_OK(test, rdma_listen(id, 1));

	fx->info->tx_attr->tclass = kfi_tc_tos_set(106);
	ep = fx_endpoint(fx, &fx->client, fx->info);
	fx_setopt(fx, ep, KFI_OPT_RETRY_COUNT, 3);
	fx_setopt(fx, ep, KFI_OPT_ACK_TIMEOUT, 21);
	FX_OK(test, kfi_connect(ep, &id->route.addr.src_addr, NULL, 0));
	fx_expect_error_event(fx, fx->client.eq, &ep->fid, ECONNREFUSED);
	KUNIT_ASSERT_TRUE(test, seen->arrived);
	KUNIT_EXPECT_EQ(test, seen->retry_count, 3);
	KUNIT_EXPECT_EQ(test, seen->ack_timeout, 21);
	KUNIT_EXPECT_EQ(test, seen->tos, 106);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(request_has_the_retries_and_the_whole_tos, lab_roce),
	{}
};

FX_SUITE(kfi_kverbs_request, cases);
