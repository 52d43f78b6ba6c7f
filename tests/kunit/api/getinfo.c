// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Matching hints, nodes and services. */
#include "fixture.h"

static struct kfi_info *find(struct fx *fx, const char *node, const char *service,
			     u64 flags, const struct kfi_info *hints)
{
	struct kfi_info *info;

	FX_OK(fx->test, kfi_getinfo(0, node, service, flags, hints, &info));
	return fx_keep_info(fx, info);
}

static int outcome(const char *node, const char *service, u64 flags,
		   const struct kfi_info *hints)
{
	struct kfi_info *info;
	int ret = kfi_getinfo(0, node, service, flags, hints, &info);

	kfi_freeinfo(info);
	return ret;
}

static int outcome_of(struct fx *fx, const struct kfi_info *hints)
{
	return outcome(fx->row->addr, NULL, KFI_SOURCE, hints);
}

static void expect_address(struct kunit *test, const void *addr, size_t len,
			   const char *host, u16 port)
{
	struct sockaddr_storage wanted;

	FX_OK(test, kfi_parse_addr(host, port, &wanted));
	KUNIT_ASSERT_EQ(test, len, wanted.ss_family == AF_INET ?
			sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6));
	KUNIT_EXPECT_MEMEQ(test, addr, &wanted, len);
}

static void versions_up_to_the_current_are_taken(struct kunit *test)
{
	struct kfi_info *info;

	for (int minor = 0; minor <= 7; minor += 7) {
		FX_OK(test, kfi_getinfo(KFI_VERSION(1, minor), NULL, NULL, 0, NULL, &info));
		fx_keep_info(test->priv, info);
		KUNIT_EXPECT_EQ(test, info->fabric_attr->api_version, KFI_VERSION(1, minor));
	}
	info = find(test->priv, NULL, NULL, 0, NULL);
	KUNIT_EXPECT_EQ(test, info->fabric_attr->api_version, kfi_version());
	KUNIT_EXPECT_EQ(test, kfi_getinfo(KFI_VERSION(1, 8), NULL, NULL, 0, NULL, &info),
			-KFI_ENOSYS);
	KUNIT_EXPECT_NULL(test, info);
}

static void bad_arguments_are_refused(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, outcome("a-name", NULL, 0, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, outcome("", NULL, 0, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, outcome("192.0.2.1", "65536", 0, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, outcome("192.0.2.1", "echo", 0, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, outcome(NULL, NULL, KFI_MORE, NULL), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_getinfo(0, NULL, NULL, 0, NULL, NULL), -EINVAL);
}

static void unknown_provider_matches_nothing(struct kunit *test)
{
	struct kfi_fabric_attr fabric = { .prov_name = "nonesuch" };
	const struct kfi_info hints = { .fabric_attr = &fabric };

	KUNIT_EXPECT_EQ(test, outcome(NULL, NULL, 0, &hints), -ENODATA);
}

static void rdma_comes_before_tcp(struct kunit *test)
{
	struct kfi_info *info = find(test->priv, "192.0.2.1", "7", 0, NULL);

	KUNIT_EXPECT_STREQ(test, info->fabric_attr->prov_name, "kverbs");
	while (info && strcmp(info->fabric_attr->prov_name, "tcp"))
		info = info->next;
	KUNIT_EXPECT_NOT_NULL(test, info);
}

static void provider_can_be_listed_alone(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfi_info *info = find(fx, NULL, NULL, KFI_PROV_ATTR_ONLY, fx_hints(test));

	KUNIT_EXPECT_STREQ(test, info->fabric_attr->prov_name, fx->row->provider);
	KUNIT_EXPECT_NULL(test, info->domain_attr->name);
	KUNIT_EXPECT_NULL(test, info->next);
}

static void unset_hints_match_every_row(struct kunit *test)
{
	struct fx *fx = test->priv;
	const struct kfi_info *hints[] = {
		NULL, &(struct kfi_info){}, fx_keep_info(fx, kfi_allocinfo()),
	};
	struct kfi_info *info;

	fx_hints(test);
	for (int i = 0; i < ARRAY_SIZE(hints); i++) {
		info = find(fx, NULL, NULL, 0, hints[i]);
		while (info && (strcmp(info->fabric_attr->prov_name, fx->row->provider) ||
				strcmp(info->domain_attr->name, fx->row->device)))
			info = info->next;
		KUNIT_EXPECT_NOT_NULL_MSG(test, info, "hints %d", i);
	}
}

static void node_and_service_name_the_peer(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfi_info *info = find(fx, fx->row->vacant_addr, "7", 0, fx_hints(test));

	KUNIT_EXPECT_EQ(test, info->addr_format, KFI_SOCKADDR_IN);
	expect_address(test, info->dest_addr, info->dest_addrlen, fx->row->vacant_addr, 7);
	expect_address(test, info->src_addr, info->src_addrlen, fx->row->addr, 0);
}

static void source_names_the_local_end(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfi_info *info = find(fx, fx->row->addr6, "7", KFI_SOURCE, fx_hints(test));

	KUNIT_EXPECT_EQ(test, info->addr_format, KFI_SOCKADDR_IN6);
	expect_address(test, info->src_addr, info->src_addrlen, fx->row->addr6, 7);
	KUNIT_EXPECT_NULL(test, info->dest_addr);
	KUNIT_EXPECT_NULL(test, info->next);
}

static void source_without_a_node_is_the_wildcard(struct kunit *test)
{
	struct kfi_info *info = find(test->priv, NULL, NULL, KFI_SOURCE, fx_hints(test));

	expect_address(test, info->src_addr, info->src_addrlen, "0.0.0.0", 0);
	KUNIT_EXPECT_NULL(test, info->next);
}

static void hints_may_hold_the_addresses(struct kunit *test)
{
	struct kfi_info hints = *fx_hints(test), *info;
	struct sockaddr_storage peer;
	struct fx *fx = test->priv;

	FX_OK(test, kfi_parse_addr(fx->row->vacant_addr, 7, &peer));
	hints.dest_addr = &peer;
	hints.dest_addrlen = sizeof(struct sockaddr_in);
	info = find(fx, NULL, NULL, 0, &hints);
	expect_address(test, info->dest_addr, info->dest_addrlen, fx->row->vacant_addr, 7);
	hints.dest_addrlen--;
	KUNIT_EXPECT_EQ(test, outcome(NULL, NULL, 0, &hints), -EINVAL);
}

static void values_are_taken_as_people_type_them(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test), *info;
	struct fx *fx = test->priv;
	char node[64];

	snprintf(node, sizeof(node), " [%s]\n", fx->row->addr6);
	hints->fabric_attr->prov_name[0] -= 'a' - 'A';
	info = find(fx, node, " 7\n", KFI_SOURCE | KFI_NUMERICHOST, hints);
	expect_address(test, info->src_addr, info->src_addrlen, fx->row->addr6, 7);
}

static void foreign_addresses_match_nothing(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test);
	struct fx *fx = test->priv;

	KUNIT_EXPECT_EQ(test, outcome(fx->row->vacant_addr, NULL, KFI_SOURCE, hints), -ENODATA);
	/* No route leads there. */
	KUNIT_EXPECT_EQ(test, outcome("2001:db8:99::1", "7", 0, hints), -ENODATA);
	hints->addr_format = KFI_SOCKADDR_IN6;
	KUNIT_EXPECT_EQ(test, outcome_of(fx, hints), -ENODATA);
}

static void expect_limit(struct fx *fx, size_t *hint, size_t limit, const char *name)
{
	*hint = limit;
	KUNIT_EXPECT_EQ_MSG(fx->test, outcome_of(fx, fx->hints), 0, "%s", name);
	*hint = limit + 1;
	KUNIT_EXPECT_EQ_MSG(fx->test, outcome_of(fx, fx->hints), -ENODATA, "%s", name);
	*hint = 0;
}

#define EXPECT_LIMIT(hint, limit) expect_limit(fx, &(hint), limit, #hint)

static void size_above_the_limit_matches_nothing(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const struct kfi_limits *limits = fx->limits;
	struct kfi_info *hints = fx->hints;

	EXPECT_LIMIT(hints->tx_attr->size, limits->tx_size);
	EXPECT_LIMIT(hints->tx_attr->iov_limit, limits->tx_iov_limit);
	EXPECT_LIMIT(hints->tx_attr->inject_size, limits->inject_size);
	EXPECT_LIMIT(hints->tx_attr->rma_iov_limit, 1);
	EXPECT_LIMIT(hints->rx_attr->size, limits->rx_size);
	EXPECT_LIMIT(hints->rx_attr->iov_limit, limits->rx_iov_limit);
	EXPECT_LIMIT(hints->rx_attr->total_buffered_recv, 0);
	EXPECT_LIMIT(hints->ep_attr->max_msg_size, limits->max_msg_size);
	EXPECT_LIMIT(hints->ep_attr->max_order_war_size, 0);
	EXPECT_LIMIT(hints->ep_attr->tx_ctx_cnt, 1);
	EXPECT_LIMIT(hints->ep_attr->rx_ctx_cnt, 1);
	EXPECT_LIMIT(hints->domain_attr->cq_data_size, limits->cq_data_size);
	EXPECT_LIMIT(hints->domain_attr->ep_cnt, limits->endpoints);
	EXPECT_LIMIT(hints->domain_attr->mr_cnt, limits->mr_count);
	EXPECT_LIMIT(hints->domain_attr->mr_iov_limit, limits->mr_pages);
	EXPECT_LIMIT(hints->domain_attr->mr_key_size, 4);
}

static void expect_match(struct fx *fx, void *hint, const void *value, size_t size, bool matches,
			 const char *name)
{
	u64 before;

	memcpy(&before, hint, size);
	memcpy(hint, value, size);
	KUNIT_EXPECT_EQ_MSG(fx->test, outcome_of(fx, fx->hints), matches ? 0 : -ENODATA, "%s",
			    name);
	memcpy(hint, &before, size);
}

#define EXPECT_MATCH(hint, value, matches) \
	expect_match(fx, &(hint), &(typeof(hint)){ value }, sizeof(hint), matches, #value)

static void only_what_the_row_has_matches(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test);
	struct fx *fx = test->priv;

	EXPECT_MATCH(hints->caps, KFI_ATOMIC, fx_has(fx, FX_ATOMICS));
	EXPECT_MATCH(hints->caps, KFI_TAGGED, false);
	EXPECT_MATCH(hints->caps, KFI_RMA | KFI_RMA_EVENT, false);
	EXPECT_MATCH(hints->addr_format, KFI_SOCKADDR, true);
	EXPECT_MATCH(hints->addr_format, KFI_ADDR_CXI, false);
	EXPECT_MATCH(hints->tx_attr->op_flags, KFI_DELIVERY_COMPLETE, fx_has(fx, FX_ACKS));
	EXPECT_MATCH(hints->tx_attr->msg_order, KFI_ORDER_SAS, true);
	EXPECT_MATCH(hints->tx_attr->msg_order, KFI_ORDER_WAR, fx_has(fx, FX_LOCAL));
	EXPECT_MATCH(hints->tx_attr->tclass, KFI_TC_LABEL + 99, false);
	EXPECT_MATCH(hints->ep_attr->type, KFI_EP_DGRAM, false);
	EXPECT_MATCH(hints->ep_attr->protocol, fx->row->protocol, true);
	EXPECT_MATCH(hints->ep_attr->protocol, KFI_PROTO_IB_UD, false);
	EXPECT_MATCH(hints->ep_attr->rx_ctx_cnt, KFI_SHARED_CONTEXT, fx_has(fx, FX_SRX));
	EXPECT_MATCH(hints->domain_attr->mr_mode, KFI_MR_PROV_KEY | KFI_MR_ENDPOINT, true);
	EXPECT_MATCH(hints->domain_attr->mr_mode, KFI_MR_ENDPOINT, false);
	EXPECT_MATCH(hints->domain_attr->name, "nonesuch", false);
	EXPECT_MATCH(hints->fabric_attr->name, "nonesuch", false);
}

static void result_has_what_was_asked_for(struct kunit *test)
{
	u64 remote = fx_has(test->priv, FX_LOCAL) ? 0 : KFI_REMOTE_COMM;
	struct kfi_info *hints = fx_hints(test), *info;

	hints->caps = KFI_MSG | KFI_SEND;
	hints->tx_attr->size = 5;
	hints->tx_attr->iov_limit = 2;
	hints->rx_attr->size = 6;
	info = find(test->priv, NULL, NULL, 0, hints);
	KUNIT_EXPECT_EQ(test, info->caps, hints->caps | KFI_LOCAL_COMM | remote);
	KUNIT_EXPECT_EQ(test, info->tx_attr->size, 5);
	KUNIT_EXPECT_EQ(test, info->tx_attr->iov_limit, 2);
	KUNIT_EXPECT_EQ(test, info->rx_attr->size, 6);
}

static void cq_data_is_withheld_without_its_mode(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test), *info;

	hints->mode = KFI_CONTEXT;
	info = find(test->priv, NULL, NULL, 0, hints);
	KUNIT_EXPECT_EQ(test, info->mode, 0);
	KUNIT_EXPECT_EQ(test, info->domain_attr->cq_data_size, 0);
}

static void results_carry_open_objects(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = find(fx, NULL, NULL, 0, fx->hints);

	KUNIT_EXPECT_NULL(test, fx->info->fabric_attr->fabric);
	KUNIT_EXPECT_NULL(test, fx->info->domain_attr->domain);
	KUNIT_EXPECT_PTR_EQ(test, info->fabric_attr->fabric, fx->fabric);
	KUNIT_EXPECT_PTR_EQ(test, info->domain_attr->domain, fx->client.domain);
}

static void hints_select_open_objects_by_address(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *hints = fx->hints, *info;

	hints->domain_attr->domain = fx->server.domain;
	info = find(fx, NULL, NULL, 0, hints);
	KUNIT_EXPECT_PTR_EQ(test, info->domain_attr->domain, fx->server.domain);
	EXPECT_MATCH(hints->fabric_attr->fabric, fx->fabric, true);
	/* Following either of these would crash. */
	EXPECT_MATCH(hints->fabric_attr->fabric, FX_CTX(0), false);
	EXPECT_MATCH(hints->domain_attr->domain, FX_CTX(0), false);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(versions_up_to_the_current_are_taken),
	KUNIT_CASE(bad_arguments_are_refused),
	KUNIT_CASE(unknown_provider_matches_nothing),
	KUNIT_CASE(rdma_comes_before_tcp),
	FX_CASE(provider_can_be_listed_alone),
	FX_CASE(unset_hints_match_every_row),
	FX_CASE_WITH(node_and_service_name_the_peer, lab),
	FX_CASE_WITH(source_names_the_local_end, lab),
	FX_CASE(source_without_a_node_is_the_wildcard),
	FX_CASE_WITH(hints_may_hold_the_addresses, lab),
	FX_CASE_WITH(values_are_taken_as_people_type_them, lab),
	FX_CASE_WITH(foreign_addresses_match_nothing, lab),
	FX_CASE(size_above_the_limit_matches_nothing),
	FX_CASE(only_what_the_row_has_matches),
	FX_CASE(result_has_what_was_asked_for),
	FX_CASE_WITH(cq_data_is_withheld_without_its_mode, cq_data),
	FX_CASE(results_carry_open_objects),
	FX_CASE(hints_select_open_objects_by_address),
	{}
};

FX_SUITE(kfi_api_getinfo, cases);
