// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each row offers exactly what the table says, and its limits can be reached. */
#include "fixture.h"

static void capabilities_are_those_of_the_table(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const struct kfi_info *info = fx->info;
	u64 caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE |
		   FX_REMOTE | KFI_LOCAL_COMM | (fx_has(fx, FX_LOCAL) ? 0 : KFI_REMOTE_COMM);
	u64 unordered = fx_has(fx, FX_LOCAL) ? 0 : KFI_ORDER_WAR | KFI_ORDER_SAR;

	KUNIT_EXPECT_EQ(test, info->caps, caps | (fx_has(fx, FX_ATOMICS) ? KFI_ATOMIC : 0));
	KUNIT_EXPECT_EQ(test, info->mode, fx_has(fx, FX_CQ_DATA) ? KFI_RX_CQ_DATA : 0);
	KUNIT_EXPECT_EQ(test, info->ep_attr->type, KFI_EP_MSG);
	KUNIT_EXPECT_EQ(test, info->ep_attr->protocol, fx->row->protocol);
	KUNIT_EXPECT_EQ(test, info->tx_attr->msg_order, KFI_ORDER_STRICT & ~unordered);
	KUNIT_EXPECT_EQ(test, info->tx_attr->comp_order, KFI_ORDER_STRICT);
	KUNIT_EXPECT_EQ(test, info->domain_attr->mr_mode,
			KFI_MR_PROV_KEY | KFI_MR_ENDPOINT | KFI_MR_VIRT_ADDR);
	KUNIT_EXPECT_EQ(test, info->domain_attr->cq_data_size, fx->row->cq_data_size);
	KUNIT_EXPECT_EQ(test, !!info->domain_attr->max_ep_srx_ctx, fx_has(fx, FX_SRX));
	KUNIT_EXPECT_EQ(test, info->domain_attr->threading, KFI_THREAD_SAFE);
	KUNIT_EXPECT_EQ(test, info->domain_attr->data_progress, KFI_PROGRESS_AUTO);
	KUNIT_EXPECT_EQ(test, info->domain_attr->resource_mgmt, KFI_RM_ENABLED);
}

static void limits_are_those_of_the_table(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	const struct kfi_limits *limits = fx->limits;
	const struct fx_row *row = fx->row;

	KUNIT_EXPECT_EQ(test, limits->tx_iov_limit, row->tx_iov_limit);
	KUNIT_EXPECT_EQ(test, limits->rx_iov_limit, row->rx_iov_limit);
	KUNIT_EXPECT_EQ(test, limits->inject_size, row->inject_size);
	KUNIT_EXPECT_EQ(test, limits->mr_pages, row->mr_pages);
	KUNIT_EXPECT_EQ(test, limits->cq_data_size, row->cq_data_size);
	KUNIT_EXPECT_EQ(test, limits->connect_data_size, row->connect_data_size);
	KUNIT_EXPECT_EQ(test, limits->accept_data_size, row->accept_data_size);
	KUNIT_EXPECT_EQ(test, limits->reject_data_size, row->reject_data_size);
	KUNIT_EXPECT_EQ(test, !!limits->srx_size, fx_has(fx, FX_SRX));
	KUNIT_EXPECT_TRUE(test, limits->software);
}

static void endpoint_works_at_every_limit(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *info = fx_keep_info(fx, kfi_dupinfo(fx->info));
	const struct kfi_limits *limits = fx->limits;
	struct kfid_ep *ep;

	info->tx_attr->size = limits->tx_size;
	info->tx_attr->iov_limit = limits->tx_iov_limit;
	info->tx_attr->inject_size = limits->inject_size;
	info->rx_attr->size = limits->rx_size;
	info->rx_attr->iov_limit = limits->rx_iov_limit;
	ep = fx_endpoint(fx, &fx->client, info);
	fx_setopt(fx, ep, KFI_OPT_READ_DEPTH_OUT, limits->read_depth_out);
	fx_setopt(fx, ep, KFI_OPT_READ_DEPTH_IN, limits->read_depth_in);
	fx_connect(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->server, &fx->client);
}

static void shared_context_opens_at_its_limit(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_rx_attr attr = { .size = fx->limits->srx_size + 1, .iov_limit = 1 };
	struct kfid_ep *srx;

	KUNIT_ASSERT_EQ(test, kfi_srx_context(fx->server.domain, &attr, &srx, NULL), -EINVAL);
	attr.size--;
	FX_OK(test, kfi_srx_context(fx->server.domain, &attr, &srx, NULL));
	FX_OK(test, kfi_close(&srx->fid));
}

static void software_device_has_a_dma_device(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_vector *vector = fx_vector(fx, fx->client.domain, 2, 0, PAGE_SIZE);

	KUNIT_EXPECT_NOT_NULL(test, kfi_domain_dma_device(fx->client.domain));
	KUNIT_EXPECT_EQ(test, vector->sgl_count, 2);
}

static struct kunit_case cases[] = {
	FX_CASE(capabilities_are_those_of_the_table),
	FX_CASE_WITHOUT(limits_are_those_of_the_table, adapter),
	FX_CASE(endpoint_works_at_every_limit),
	FX_CASE_WITH(shared_context_opens_at_its_limit, srx),
	FX_CASE_WITHOUT(software_device_has_a_dma_device, adapter),
	{}
};

FX_SUITE(kfi_api_capabilities, cases);

MODULE_DESCRIPTION("Conformance of every kfi provider to the consumer API");
MODULE_LICENSE("Dual BSD/GPL");
