// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Setting an endpoint up: binding, enabling, options and default flags. */
#include "fixture.h"

static void enabling_needs_the_queues(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_bare_endpoint(fx, fx->client.domain, fx->info, NULL);
	struct kfid_cq *cq = fx_cq(fx, fx->client.domain, NULL, NULL, NULL);

	KUNIT_EXPECT_EQ(test, kfi_enable(ep), -KFI_ENOEQ);
	FX_OK(test, kfi_ep_bind(ep, &fx_eq(fx, NULL, NULL, NULL)->fid, 0));
	KUNIT_EXPECT_EQ(test, kfi_enable(ep), -KFI_ENOCQ);
	FX_OK(test, kfi_ep_bind(ep, &cq->fid, KFI_TRANSMIT));
	KUNIT_EXPECT_EQ(test, kfi_enable(ep), -KFI_ENOCQ);
	FX_OK(test, kfi_ep_bind(ep, &cq->fid, KFI_RECV));
	KUNIT_EXPECT_EQ(test, kfi_control(&ep->fid, KFI_ENABLE, NULL), 0);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, NULL, 0, NULL, 0, NULL), 0);
}

static void domain_lends_its_event_queue(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *end = &fx->client;

	end->eq = fx_eq(fx, NULL, NULL, NULL);
	FX_OK(test, kfi_domain_bind(end->domain, &end->eq->fid, 0));
	KUNIT_EXPECT_EQ(test, kfi_domain_bind(end->domain, &end->eq->fid, 0), -EINVAL);
	end->ep = fx_bare_endpoint(fx, end->domain, fx->info, NULL);
	end->tx_cq = fx_cq(fx, end->domain, NULL, NULL, NULL);
	FX_OK(test, kfi_ep_bind(end->ep, &end->tx_cq->fid, KFI_TRANSMIT | KFI_RECV));
	fx_connect(fx, end, &fx->server);
}

static void transfers_wait_for_their_state(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	void *buf = fx_zeroed(fx, 8);

	KUNIT_EXPECT_EQ(test, kfi_send(ep, buf, 8, NULL, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, buf, 8, NULL, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_read(ep, buf, 8, NULL, 0, 0, 0, NULL), -KFI_EOPBADSTATE);
	FX_OK(test, kfi_enable(ep));
	KUNIT_EXPECT_EQ(test, kfi_send(ep, buf, 8, NULL, 0, NULL), -ENOTCONN);
	KUNIT_EXPECT_EQ(test, kfi_write(ep, buf, 8, NULL, 0, 0, 0, NULL), -ENOTCONN);
	KUNIT_EXPECT_EQ(test, kfi_shutdown(ep, 0), -ENOTCONN);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
}

static void role_is_bound_once(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *end = &fx->client;
	struct kfid_ep *ep;

	end->cntr = fx_cntr(fx, end->domain, NULL, NULL);
	end->cntr_flags = KFI_SEND;
	ep = fx_endpoint(fx, end, fx->info);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &end->eq->fid, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &end->rx_cq->fid, KFI_TRANSMIT), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &end->tx_cq->fid, KFI_RECV), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &end->cntr->fid, KFI_SEND | KFI_READ), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &end->cntr->fid, KFI_READ), 0);
}

static void bad_bindings_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_bare_endpoint(fx, fx->client.domain, fx->info, NULL);
	struct kfid_cq *own = fx_cq(fx, fx->client.domain, NULL, NULL, NULL);
	struct kfid_cq *foreign = fx_cq(fx, fx->server.domain, NULL, NULL, NULL);
	struct kfid_cntr *cntr = fx_cntr(fx, fx->server.domain, NULL, NULL);

	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &foreign->fid, KFI_RECV), -KFI_EDOMAIN);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &cntr->fid, KFI_RECV), -KFI_EDOMAIN);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &own->fid, 0), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &own->fid, KFI_RECV | KFI_PEEK), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &fx->fabric->fid, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, NULL, 0), -EINVAL);
}

static void enabled_endpoint_takes_no_binding(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	struct kfid_cntr *cntr = fx_cntr(fx, fx->client.domain, NULL, NULL);

	FX_OK(test, kfi_enable(ep));
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &cntr->fid, KFI_SEND), -KFI_EOPBADSTATE);
}

static void info_beyond_the_device_opens_no_endpoint(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep;

	fx->info->tx_attr->size = fx->limits->tx_size + 1;
	KUNIT_EXPECT_EQ(test, kfi_endpoint(fx->client.domain, fx->info, &ep, NULL), -EINVAL);
	fx->info->tx_attr->size = 1;
	fx->info->domain_attr->name[0] = '?';
	KUNIT_EXPECT_EQ(test, kfi_endpoint(fx->client.domain, fx->info, &ep, NULL), -KFI_EDOMAIN);
}

static void endpoint_does_only_what_it_asked_for(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const struct kfi_info sender = { .caps = KFI_MSG | KFI_SEND };
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, &sender);

	fx_connect(fx, &fx->client, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, NULL, 0, NULL, 0, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_write(ep, NULL, 0, NULL, 0, 0, 0, NULL), -EOPNOTSUPP);
	fx_exchange(fx, &fx->client, &fx->server);
}

static int set(struct kfid_ep *ep, int name, size_t value)
{
	return kfi_setopt(&ep->fid, KFI_OPT_ENDPOINT, name, &value, sizeof(value));
}

static void options_keep_their_values(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);

	KUNIT_EXPECT_EQ(test, fx_getopt(fx, &ep->fid, KFI_OPT_CONNECT_TIMEOUT), 8000);
	KUNIT_EXPECT_EQ(test, fx_getopt(fx, &ep->fid, KFI_OPT_READ_DEPTH_OUT),
			min_t(size_t, 16, fx->limits->read_depth_out));
	KUNIT_EXPECT_EQ(test, fx_getopt(fx, &ep->fid, KFI_OPT_RNR_RETRY), 7);
	for (int name = KFI_OPT_CONNECT_TIMEOUT; name <= KFI_OPT_LOCAL_REGION_PAGES; name++) {
		KUNIT_EXPECT_EQ_MSG(test, set(ep, name, 1), 0, "option %#x", name);
		KUNIT_EXPECT_EQ_MSG(test, set(ep, name, SIZE_MAX), -EINVAL, "option %#x", name);
		KUNIT_EXPECT_EQ_MSG(test, fx_getopt(fx, &ep->fid, name), 1, "option %#x", name);
	}
}

static void bad_options_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	const int level = KFI_OPT_ENDPOINT, name = KFI_OPT_RNR_RETRY;
	size_t value = 1, len = sizeof(value);

	KUNIT_EXPECT_EQ(test, set(ep, 99, 1), -ENOPROTOOPT);
	KUNIT_EXPECT_EQ(test, set(ep, KFI_OPT_CM_DATA_SIZE, 1), -ENOPROTOOPT);
	KUNIT_EXPECT_EQ(test, kfi_getopt(&ep->fid, level, 99, &value, &len), -ENOPROTOOPT);
	KUNIT_EXPECT_EQ(test, kfi_getopt(&ep->fid, level + 1, name, &value, &len), -ENOPROTOOPT);
	len = 1;
	KUNIT_EXPECT_EQ(test, kfi_setopt(&ep->fid, level, name, &value, len), -KFI_ETOOSMALL);
	KUNIT_EXPECT_EQ(test, kfi_getopt(&ep->fid, level, name, &value, &len), -KFI_ETOOSMALL);
	KUNIT_EXPECT_EQ(test, len, sizeof(value));
	FX_OK(test, kfi_enable(ep));
	KUNIT_EXPECT_EQ(test, set(ep, KFI_OPT_LOCAL_REGIONS, 1), -KFI_EOPBADSTATE);
}

static int op_flags(struct kfid_ep *ep, int command, u64 flags)
{
	return kfi_control(&ep->fid, command, &flags);
}

static void op_flags_take_one_direction(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info);
	u64 tx = KFI_TRANSMIT, rx = KFI_RECV;

	KUNIT_EXPECT_EQ(test, op_flags(ep, KFI_GETOPSFLAG, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, op_flags(ep, KFI_SETOPSFLAG, tx | rx), -EINVAL);
	KUNIT_EXPECT_EQ(test, op_flags(ep, KFI_SETOPSFLAG, rx | KFI_FENCE), -KFI_EBADFLAGS);
	FX_OK(test, op_flags(ep, KFI_SETOPSFLAG, tx | KFI_FENCE));
	FX_OK(test, kfi_control(&ep->fid, KFI_GETOPSFLAG, &tx));
	FX_OK(test, kfi_control(&ep->fid, KFI_GETOPSFLAG, &rx));
	KUNIT_EXPECT_EQ(test, tx, KFI_FENCE);
	KUNIT_EXPECT_EQ(test, rx, 0);
}

static void op_flags_hold_for_calls_without_flags(struct kunit *test)
{
	struct fx *fx = test->priv;

	fx_hints(test)->rx_attr->op_flags = KFI_COMPLETION;
	fx->client.cq_flags = KFI_SELECTIVE_COMPLETION;
	fx->server.cq_flags = KFI_SELECTIVE_COMPLETION;
	fx_pair(test);
	FX_OK(test, op_flags(fx->client.ep, KFI_SETOPSFLAG, KFI_TRANSMIT | KFI_COMPLETION));
	FX_OK(test, kfi_recv(fx->server.ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, FX_CTX(2)));
	fx_expect(fx, fx->server.rx_cq, FX_CTX(1), FX_RECEIVED, 0);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(2), FX_SENT, 0);
}

static void default_of_more_holds_nothing_back(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test);
	u64 flags = KFI_TRANSMIT;
	struct fx *fx;

	hints->tx_attr->op_flags = KFI_MORE;
	hints->rx_attr->op_flags = KFI_MORE;
	fx = fx_pair(test);
	FX_OK(test, kfi_control(&fx->client.ep->fid, KFI_GETOPSFLAG, &flags));
	KUNIT_EXPECT_EQ(test, flags, KFI_MORE);
	FX_OK(test, op_flags(fx->server.ep, KFI_SETOPSFLAG, KFI_RECV | KFI_MORE));
	fx_exchange(fx, &fx->client, &fx->server);
}

static struct kunit_case cases[] = {
	FX_CASE(enabling_needs_the_queues),
	FX_CASE(domain_lends_its_event_queue),
	FX_CASE(transfers_wait_for_their_state),
	FX_CASE(role_is_bound_once),
	FX_CASE(bad_bindings_are_refused),
	FX_CASE(enabled_endpoint_takes_no_binding),
	FX_CASE(info_beyond_the_device_opens_no_endpoint),
	FX_CASE(endpoint_does_only_what_it_asked_for),
	FX_CASE(options_keep_their_values),
	FX_CASE(bad_options_are_refused),
	FX_CASE(op_flags_take_one_direction),
	FX_CASE(default_of_more_holds_nothing_back),
	FX_CASE(op_flags_hold_for_calls_without_flags),
	{}
};

FX_SUITE(kfi_api_endpoint, cases);
