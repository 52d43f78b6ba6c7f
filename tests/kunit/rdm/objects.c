// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Address vectors, and the setting up and closing of endpoints and contexts. */
#include "rig.h"

static void expect_address(struct fx *fx, struct kfid_av *av, kfi_addr_t handle,
			   const char *text)
{
	struct sockaddr_storage addr;
	size_t len = sizeof(addr);
	char buf[64];

	FX_OK(fx->test, kfi_av_lookup(av, handle, &addr, &len));
	len = sizeof(buf);
	KUNIT_EXPECT_STREQ(fx->test, kfi_av_straddr(av, &addr, buf, &len), text);
	KUNIT_EXPECT_EQ(fx->test, len, strlen(text) + 1);
}

static void vector_takes_nodes_as_typed(struct kunit *test)
{
	static const char *const good[][3] = {
		{ "192.0.2.7", "9", "192.0.2.7:9" },
		{ " 0XC0000208\n", " 10 ", "192.0.2.8:10" },
		{ "192.0.2.9:11", NULL, "192.0.2.9:11" },
	};
	static const char *const bad[][2] = {
		{ NULL, "1" }, { "", "1" }, { "0x", "1" }, { "0x1c0000208", "1" },
		{ "0x0", "1" }, { "host", "1" }, { "192.0.2.7", "0" },
		{ "192.0.2.7", NULL }, { "192.0.2.7", "65536" },
	};
	const struct kfi_av_attr attr = { .count = 1 };
	struct rig *rig = rig_open(test);
	struct kfid_av *av = rig_av(rig->fx, rig->a.domain, &attr);
	struct sockaddr_in6 in6;
	size_t i, len = sizeof(in6);
	kfi_addr_t handle;

	for (i = 0; i < ARRAY_SIZE(bad); i++) {
		KUNIT_EXPECT_EQ_MSG(test, kfi_av_insertsvc(av, bad[i][0], bad[i][1], &handle,
							   0, NULL), -EINVAL, "row %zu", i);
		KUNIT_EXPECT_EQ(test, handle, KFI_ADDR_NOTAVAIL);
	}
	for (i = 0; i < ARRAY_SIZE(good); i++) {
		KUNIT_ASSERT_EQ(test, kfi_av_insertsvc(av, good[i][0], good[i][1], &handle,
						       0, NULL), 1);
		KUNIT_EXPECT_EQ(test, handle, i);
		expect_address(rig->fx, av, handle, good[i][2]);
	}
	KUNIT_ASSERT_EQ(test, kfi_av_insertsvc(av, "2001:db8::1", "5", &handle, 0, NULL), 1);
	FX_OK(test, kfi_av_lookup(av, handle, &in6, &len));
	KUNIT_EXPECT_EQ(test, in6.sin6_family, AF_INET6);
	KUNIT_EXPECT_EQ(test, ntohs(in6.sin6_port), 5);
}

static void vector_inserts_and_removes_arrays(struct kunit *test)
{
	struct sockaddr_in addrs[3] = {
		{ AF_INET, htons(1), { htonl(0xc0000207) } },
		{ AF_UNIX },
		{ AF_INET, htons(2), { htonl(0xc0000207) } },
	};
	struct rig *rig = rig_open(test);
	struct kfid_av *av = rig_av(rig->fx, rig->a.domain, NULL);
	kfi_addr_t handles[3];
	size_t len = 2;

	KUNIT_ASSERT_EQ(test, kfi_av_insert(av, addrs, 3, handles, 0, NULL), 2);
	KUNIT_EXPECT_EQ(test, handles[0], 0);
	KUNIT_EXPECT_EQ(test, handles[1], KFI_ADDR_NOTAVAIL);
	expect_address(rig->fx, av, handles[2], "192.0.2.7:2");
	FX_OK(test, kfi_av_lookup(av, 0, &addrs[1], &len));
	KUNIT_EXPECT_EQ(test, len, sizeof(*addrs));
	KUNIT_EXPECT_EQ(test, addrs[1].sin_port, 0);

	/* The bad handle in the middle does not spare the last. */
	KUNIT_EXPECT_EQ(test, kfi_av_remove(av, handles, 3, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_av_lookup(av, handles[2], addrs, &len), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_av_insert(av, addrs, 1, handles, KFI_PEEK, NULL),
			-KFI_EBADFLAGS);
}

static void vector_reports_by_event(struct kunit *test)
{
	const struct kfi_av_attr attr = { .flags = KFI_EVENT };
	struct rig *rig = rig_open(test);
	struct kfid_av *av = rig_av(rig->fx, rig->a.domain, &attr);
	struct kfid_eq *eq = fx_eq(rig->fx, NULL, NULL, NULL);
	struct kfi_eq_entry entry;
	kfi_addr_t handle;
	u32 type;

	KUNIT_EXPECT_EQ(test, kfi_av_insertsvc(av, "192.0.2.7", "9", &handle, 0, NULL),
			-KFI_ENOEQ);
	FX_OK(test, kfi_av_bind(av, &eq->fid, 0));
	FX_OK(test, kfi_av_insertsvc(av, "192.0.2.7", "9", &handle, 0, FX_CTX(1)));
	KUNIT_ASSERT_EQ(test, kfi_eq_read(eq, &type, &entry, sizeof(entry), 0), sizeof(entry));
	KUNIT_EXPECT_EQ(test, type, KFI_AV_COMPLETE);
	KUNIT_EXPECT_PTR_EQ(test, entry.fid, &av->fid);
	KUNIT_EXPECT_PTR_EQ(test, entry.context, FX_CTX(1));
	KUNIT_EXPECT_EQ(test, entry.data, 1);
	KUNIT_EXPECT_EQ(test, fx_close(rig->fx, &eq->fid), -EBUSY);
}

static void endpoint_names_what_it_lacks(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct fx *fx = rig->fx;
	struct site *a = &rig->a;
	struct kfid_ep *ep = fx_bare_endpoint(fx, a->domain, fx->info, NULL);
	size_t value = 99;

	rig_site(fx, a);
	KUNIT_EXPECT_EQ(test, kfi_send(ep, NULL, 0, NULL, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_enable(ep), -KFI_ENOAV);
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &rig_av(fx, rig->b.domain, NULL)->fid, 0),
			-KFI_EDOMAIN);
	FX_OK(test, kfi_ep_bind(ep, &a->av->fid, 0));
	KUNIT_EXPECT_EQ(test, kfi_ep_bind(ep, &a->av->fid, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_enable(ep), -KFI_ENOCQ);
	FX_OK(test, kfi_ep_bind(ep, &a->tx->fid, KFI_TRANSMIT | KFI_RECV));
	KUNIT_EXPECT_EQ(test, kfi_setopt(&ep->fid, KFI_OPT_ENDPOINT, KFI_OPT_RDM_TIMEOUT,
					 &value, sizeof(value)), -EINVAL);
	KUNIT_EXPECT_EQ(test, fx_getopt(fx, &ep->fid, KFI_OPT_RDM_TIMEOUT), 20000);

	FX_OK(test, kfi_setname(&ep->fid, &a->addr, sizeof(a->addr)));
	KUNIT_EXPECT_EQ(test, kfi_enable(ep), -EADDRINUSE);
	FX_OK(test, kfi_setname(&ep->fid, fx->info->src_addr, fx->info->src_addrlen));
	FX_OK(test, kfi_enable(ep));

	KUNIT_EXPECT_EQ(test, kfi_send(ep, NULL, 0, NULL, 0, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_recv(ep, NULL, 0, NULL, 0, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_connect(ep, &a->addr, NULL, 0), -KFI_ENOSYS);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &a->av->fid), -EBUSY);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &a->domain->fid), -EBUSY);
}

static struct kfid_cq *start_context(struct fx *fx, struct kfid_domain *domain,
				     struct kfid_ep *ctx)
{
	struct kfid_cq *cq = fx_cq(fx, domain, NULL, NULL, NULL);

	fx_keep(fx, &ctx->fid);
	KUNIT_EXPECT_EQ(fx->test, kfi_enable(ctx), -KFI_ENOCQ);
	FX_OK(fx->test, kfi_ep_bind(ctx, &cq->fid, 0));
	FX_OK(fx->test, kfi_enable(ctx));
	return cq;
}

static void contexts_are_named(struct kunit *test)
{
	const struct kfi_av_attr attr = { .rx_ctx_bits = 2, .flags = KFI_SYMMETRIC };
	struct kfid_ep *sep, *tx, *rx[2], *other;
	struct site *a, *b;
	struct kfid_cq *cq[2];
	size_t len = sizeof(b->addr);
	struct rig *rig;
	struct fx *fx;
	int i;

	rig_hints(test)->ep_attr->rx_ctx_cnt = 3;
	rig = rig_open(test);
	fx = rig->fx;
	a = &rig->a;
	b = &rig->b;
	a->av = rig_av(fx, a->domain, &attr);
	b->av = rig_av(fx, b->domain, NULL);
	rig_site(fx, a);
	b->peer = rig_insert(b, &a->addr);
	FX_OK(test, kfi_scalable_ep(b->domain, fx->info, &sep, NULL));
	fx_keep(fx, &sep->fid);
	fx_setopt(fx, sep, KFI_OPT_RDM_MAX_PEERS, 1);
	KUNIT_EXPECT_EQ(test, kfi_rx_context(sep, 0, NULL, &other, NULL), -KFI_EOPBADSTATE);
	FX_OK(test, kfi_scalable_ep_bind(sep, &b->av->fid, 0));
	FX_OK(test, kfi_enable(sep));
	FX_OK(test, kfi_getname(&sep->fid, &b->addr, &len));
	a->peer = rig_insert(a, &b->addr);

	for (i = 0; i < 2; i++) {
		FX_OK(test, kfi_rx_context(sep, i, NULL, &rx[i], NULL));
		cq[i] = start_context(fx, b->domain, rx[i]);
		FX_OK(test, kfi_recv(rx[i], NULL, 0, NULL, ANY, FX_CTX(i)));
	}
	KUNIT_EXPECT_EQ(test, kfi_rx_context(sep, 1, NULL, &other, NULL), -EADDRINUSE);
	KUNIT_EXPECT_EQ(test, kfi_rx_context(sep, 3, NULL, &other, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_rx_context(sep, -1, NULL, &other, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_send(rx[0], NULL, 0, NULL, b->peer, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, kfi_send(sep, NULL, 0, NULL, b->peer, NULL), -EOPNOTSUPP);

	for (i = 3; i >= 0; i--) {
		FX_OK(test, kfi_send(a->ep, NULL, 0, NULL, kfi_rx_addr(a->peer, i, 2), NULL));
		fx_expect_error(fx, a->tx, NULL, FX_SENT, i < 2 ? 0 : EREMOTEIO);
		if (i < 2)
			fx_expect(fx, cq[i], FX_CTX(i), FX_RECEIVED, 0);
	}

	/* The others, and their connection, outlive a context. */
	FX_OK(test, fx_close(fx, &rx[0]->fid));
	FX_OK(test, kfi_tx_context(sep, 5, NULL, &tx, NULL));
	b->tx = start_context(fx, b->domain, tx);
	b->ep = tx;
	rig_exchange(fx, b, b->peer, a, 10);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);
	KUNIT_EXPECT_EQ(test, fx_close(fx, &sep->fid), -EBUSY);
}

static void note_call(struct kfid_cq *cq, void *context)
{
	WRITE_ONCE(*(bool *)context, true);
}

static void close_leaves_no_handler_due(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct fx *fx = rig->fx;
	bool *called = fx_zeroed(fx, sizeof(*called));
	struct site *a = &rig->a;

	a->rx = fx_cq(fx, a->domain, NULL, note_call, called);
	rig_site(fx, a);
	FX_OK(test, kfi_recv(a->ep, NULL, 0, NULL, ANY, NULL));
	FX_OK(test, kfi_cancel(&a->ep->fid, NULL));
	FX_OK(test, fx_close(fx, &a->ep->fid));
	KUNIT_EXPECT_TRUE(test, READ_ONCE(*called));
}

static struct kunit_case cases[] = {
	FX_CASE(vector_takes_nodes_as_typed),
	FX_CASE(vector_inserts_and_removes_arrays),
	FX_CASE(vector_reports_by_event),
	FX_CASE(endpoint_names_what_it_lacks),
	FX_CASE(contexts_are_named),
	FX_CASE(close_leaves_no_handler_due),
	{}
};

FX_SUITE(kfi_rdm_objects, cases);
