// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, their backlog, and the one answer that a request gets. */
#include "fixture.h"

#define CROWD		256
#define CROWD_BACKLOG	8
/* Leaves it to the bounded wait for each event to notice that nothing moves. */
#define PATIENT_MS	(CROWD * FX_TIMEOUT_MS)

static struct kfid_pep *listener(struct fx *fx, const struct kfi_info *info)
{
	struct kfid_pep *pep;

	FX_OK(fx->test, kfi_passive_ep(fx->fabric, info, &pep, NULL));
	fx_keep(fx, &pep->fid);
	return pep;
}

static void expect_refusal(struct fx *fx, struct fx_end *client)
{
	fx_expect_error_event(fx, client->eq, &client->ep->fid, ECONNREFUSED);
	KUNIT_EXPECT_TRUE(fx->test, fx_eq_is_empty(client->eq));
}

static void listening_needs_one_event_queue(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_pep *pep = listener(fx, fx->info);
	struct kfid_eq *eq = fx_eq(fx, NULL, NULL, NULL);

	KUNIT_EXPECT_EQ(test, kfi_listen(pep), -KFI_ENOEQ);
	KUNIT_EXPECT_EQ(test, kfi_pep_bind(pep, &fx->fabric->fid, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_pep_bind(pep, &eq->fid, KFI_RECV), -KFI_EBADFLAGS);
	FX_OK(test, kfi_pep_bind(pep, &eq->fid, 0));
	KUNIT_EXPECT_EQ(test, kfi_pep_bind(pep, &eq->fid, 0), -EINVAL);
	FX_OK(test, kfi_listen(pep));
	KUNIT_EXPECT_EQ(test, kfi_listen(pep), -KFI_EOPBADSTATE);
}

static void service_has_one_listener_at_a_time(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_pep *pep = listener(fx, fx->info);

	fx_listen(fx);
	FX_OK(test, kfi_pep_bind(pep, &fx->pep_eq->fid, 0));
	FX_OK(test, kfi_setname(&pep->fid, &fx->pep_addr, sizeof(fx->pep_addr)));
	KUNIT_ASSERT_EQ(test, kfi_listen(pep), -EADDRINUSE);
	FX_OK(test, fx_close(fx, &fx->pep->fid));
	FX_OK(test, kfi_listen(pep));
	fx->pep = pep;
	fx_connect(fx, &fx->client, &fx->server);
}

static void foreign_address_is_not_available(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_pep *pep = listener(fx, fx->info);
	struct sockaddr_storage addr;

	FX_OK(test, kfi_parse_addr(fx->row->vacant_addr, 0, &addr));
	FX_OK(test, kfi_setname(&pep->fid, &addr, sizeof(addr)));
	FX_OK(test, kfi_pep_bind(pep, &fx_eq(fx, NULL, NULL, NULL)->fid, 0));
	KUNIT_EXPECT_EQ(test, kfi_listen(pep), -EADDRNOTAVAIL);
}

static void wildcard_listener_hears_the_device(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct sockaddr_in *own = fx->info->src_addr, *heard = (void *)&fx->pep_addr;
	struct in_addr host = own->sin_addr;

	own->sin_addr.s_addr = htonl(INADDR_ANY);
	fx_listen(fx);
	heard->sin_addr = host;
	fx_connect(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void request_closed_then_rejected_is_refused_once(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_request(fx, &fx->client, NULL, 0)->info;

	FX_OK(test, fx_close(fx, &fx_endpoint(fx, &fx->server, info)->fid));
	KUNIT_EXPECT_EQ(test, kfi_reject(fx->pep, info->handle, NULL, 0), -EINVAL);
	expect_refusal(fx, &fx->client);
}

static void request_rejected_then_closed_is_refused_once(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_request(fx, &fx->client, NULL, 0)->info;
	struct kfid_ep *ep = fx_endpoint(fx, &fx->server, info);

	FX_OK(test, kfi_reject(fx->pep, info->handle, NULL, 0));
	KUNIT_EXPECT_EQ(test, kfi_accept(ep, NULL, 0), -KFI_EOPBADSTATE);
	FX_OK(test, fx_close(fx, &ep->fid));
	expect_refusal(fx, &fx->client);
}

static void request_makes_one_endpoint(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_request(fx, &fx->client, NULL, 0)->info;
	struct kfid_ep *twin;

	fx_endpoint(fx, &fx->server, info);
	KUNIT_ASSERT_EQ(test, kfi_endpoint(fx->server.domain, info, &twin, NULL), -EINVAL);
	fx_accept(fx, &fx->client, &fx->server);
	KUNIT_EXPECT_EQ(test, kfi_reject(fx->pep, info->handle, NULL, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_reject(fx->pep, FX_CTX(0), NULL, 0), -EINVAL);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void closing_refuses_unread_requests(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_listen(fx);
	FX_OK(test, kfi_connect(fx_endpoint(fx, &fx->client, fx->info), &fx->pep_addr, NULL, 0));
	KUNIT_ASSERT_TRUE(test, fx_eventually(!fx_eq_is_empty(fx->pep_eq)));
	FX_OK(test, fx_close(fx, &fx->pep->fid));
	KUNIT_EXPECT_TRUE(test, fx_eq_is_empty(fx->pep_eq));
	expect_refusal(fx, &fx->client);
}

static void endpoint_outlasts_its_listener(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_endpoint(fx, &fx->server, fx_request(fx, &fx->client, NULL, 0)->info);
	FX_OK(test, fx_close(fx, &fx->pep->fid));
	fx_accept(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->client, &fx->server);
}

static int set_backlog(struct fx *fx, int backlog)
{
	return kfi_control(&fx->pep->fid, KFI_BACKLOG, &backlog);
}

static void request_beyond_the_backlog_is_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end first = fx->client, second = fx->client;
	struct kfi_info *info;

	fx_listen(fx);
	KUNIT_EXPECT_EQ(test, set_backlog(fx, 0), -EINVAL);
	FX_OK(test, set_backlog(fx, 1));
	info = fx_request(fx, &first, NULL, 0)->info;
	FX_OK(test, kfi_connect(fx_endpoint(fx, &second, fx->info), &fx->pep_addr, NULL, 0));
	expect_refusal(fx, &second);
	FX_OK(test, kfi_reject(fx->pep, info->handle, NULL, 0));
	fx_connect(fx, &fx->client, &fx->server);
}

static struct kfid_ep *lean_endpoint(struct fx *fx, struct fx_end *end,
				     const struct kfi_info *info, size_t timeout_ms)
{
	struct kfid_ep *ep = fx_endpoint(fx, end, info);

	fx_setopt(fx, ep, KFI_OPT_LOCAL_REGIONS, 0);
	fx_setopt(fx, ep, KFI_OPT_CONNECT_TIMEOUT, timeout_ms);
	FX_OK(fx->test, kfi_enable(ep));
	return ep;
}

/* Accepts requests until a client has its outcome, and returns that. */
static struct fx_event *serve(struct fx *fx)
{
	struct fx_event *event;

	for (;;) {
		event = fx_next_event(fx, fx->pep_eq);
		if (event->err || event->type == KFI_CONNECTED)
			return event;
		/* This fails if the client has given up, which that reports. */
		if (event->type == KFI_CONNREQ)
			kfi_accept(lean_endpoint(fx, &fx->server, event->info, PATIENT_MS),
				   NULL, 0);
	}
}

/* rdma_cm takes requests up in any order, so old ones may still come after a new one. */
static void reject_stragglers(struct fx *fx)
{
	struct fx_event *event;

	do {
		while (!fx_eq_is_empty(fx->pep_eq)) {
			event = fx_next_event(fx, fx->pep_eq);
			if (event->type == KFI_CONNREQ)
				kfi_reject(fx->pep, event->info->handle, NULL, 0);
		}
		msleep(FX_TIMEOUT_MS / 50);
	} while (!fx_eq_is_empty(fx->pep_eq));
}

static void expect_service(struct fx *fx, int backlog)
{
	struct kfid_ep *ep = lean_endpoint(fx, &fx->client, fx->info, PATIENT_MS);
	struct fx_event *event;

	FX_OK(fx->test, set_backlog(fx, backlog));
	FX_OK(fx->test, kfi_connect(ep, &fx->pep_addr, NULL, 0));
	event = serve(fx);
	KUNIT_EXPECT_PTR_EQ(fx->test, event->fid, &ep->fid);
	KUNIT_EXPECT_EQ_MSG(fx->test, event->err, 0, "with a backlog of %d", backlog);
}

static void crowd_gets_one_outcome_each(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test);
	struct fx *fx = test->priv;
	struct kfid_ep **crowd = fx_zeroed(fx, CROWD * sizeof(*crowd));
	struct fx_event *event;
	size_t timeout_ms;
	int i, j;

	hints->tx_attr->size = 1;
	hints->rx_attr->size = 1;
	fx_listen(fx_open(test));
	FX_OK(test, set_backlog(fx, CROWD_BACKLOG));
	fx->client.eq = fx->pep_eq;
	/* siw ends a slow attempt by itself. To give up first would provoke siw-freed-listener. */
	timeout_ms = fx_has(fx, FX_IWARP) && !fx_has(fx, FX_ADAPTER) ? PATIENT_MS :
								       FX_TIMEOUT_MS / 2;
	for (i = 0; i < CROWD; i++)
		crowd[i] = lean_endpoint(fx, &fx->client, fx->info, timeout_ms);
	for (i = 0; i < CROWD; i++)
		FX_OK(test, kfi_connect(crowd[i], &fx->pep_addr, NULL, 0));

	for (i = 0; i < CROWD; i++) {
		event = serve(fx);
		for (j = 0; j < CROWD && (!crowd[j] || &crowd[j]->fid != event->fid); j++)
			;
		KUNIT_ASSERT_LT_MSG(test, j, CROWD, "a second outcome, error %d", event->err);
		crowd[j] = NULL;
	}

	/* On a slow machine, many who have given up still have a request on its way. */
	expect_service(fx, CROWD + 1);
	reject_stragglers(fx);
	expect_service(fx, CROWD_BACKLOG);
}

static struct kunit_case cases[] = {
	FX_CASE(listening_needs_one_event_queue),
	FX_CASE(service_has_one_listener_at_a_time),
	FX_CASE_WITH(foreign_address_is_not_available, lab),
	FX_CASE(wildcard_listener_hears_the_device),
	FX_CASE(request_closed_then_rejected_is_refused_once),
	FX_CASE(request_rejected_then_closed_is_refused_once),
	FX_CASE(request_makes_one_endpoint),
	FX_CASE(closing_refuses_unread_requests),
	FX_CASE(endpoint_outlasts_its_listener),
	FX_CASE(request_beyond_the_backlog_is_refused),
	FX_CASE(crowd_gets_one_outcome_each),
	{}
};

FX_SUITE(kfi_api_listener, cases);
