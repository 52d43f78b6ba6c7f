// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What all objects have in common: classes, contexts, closing and control. */
#include "fixture.h"

static void expect_fid(struct kunit *test, const struct kfid *fid, size_t fclass,
		       void *context)
{
	KUNIT_EXPECT_EQ(test, fid->fclass, fclass);
	KUNIT_EXPECT_PTR_EQ_MSG(test, fid->context, context, "class %zu", fclass);
}

static void objects_know_their_class_and_context(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_domain *domain = fx->client.domain;
	void *context = FX_CTX(1);

	fx_listen(fx);
	expect_fid(test, &fx->fabric->fid, KFI_CLASS_FABRIC, fx);
	KUNIT_EXPECT_EQ(test, fx->fabric->api_version, KFI_VERSION(1, 7));
	expect_fid(test, &domain->fid, KFI_CLASS_DOMAIN, fx);
	expect_fid(test, &fx->pep->fid, KFI_CLASS_PEP, fx);
	expect_fid(test, &fx_eq(fx, NULL, NULL, context)->fid, KFI_CLASS_EQ, context);
	expect_fid(test, &fx_cq(fx, domain, NULL, NULL, context)->fid, KFI_CLASS_CQ, context);
	expect_fid(test, &fx_cntr(fx, domain, NULL, context)->fid, KFI_CLASS_CNTR, context);
	expect_fid(test, &fx_bare_endpoint(fx, domain, fx->info, context)->fid, KFI_CLASS_EP,
		   context);
	expect_fid(test, &fx_io_region(fx, domain, 1)->fid, KFI_CLASS_MR, fx);
	expect_fid(test, &fx_region(fx, &fx->client, fx_zeroed(fx, 8), 8, KFI_SEND)->fid,
		   KFI_CLASS_MR, fx);
}

static void object_in_use_does_not_close(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *end = &fx->client;

	end->cntr = fx_cntr(fx, end->domain, NULL, NULL);
	end->cntr_flags = KFI_SEND;
	fx_connect(fx, end, &fx->server);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &fx->fabric->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &end->domain->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &end->eq->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &end->tx_cq->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &end->rx_cq->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &end->cntr->fid), -EBUSY);
	KUNIT_ASSERT_EQ(test, fx_close(fx, &fx->pep_eq->fid), -EBUSY);
	fx_exchange(fx, end, &fx->server);
}

static void info_may_go_once_it_was_used(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_info *kept = fx->info, *brief = kfi_dupinfo(kept);

	KUNIT_ASSERT_NOT_NULL(test, brief);
	fx->info = brief;
	fx->client.domain = fx_domain(fx);
	fx_endpoint(fx, &fx->client, brief);
	fx_listen(fx);
	fx->info = kept;
	memset(brief->src_addr, 0xff, brief->src_addrlen);
	memset(brief->tx_attr, 0xff, sizeof(*brief->tx_attr));
	kfi_freeinfo(brief);

	fx_connect(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void unknown_fabric_and_domain_do_not_open(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfi_fabric_attr attr = *fx->info->fabric_attr;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;

	attr.name = "nonesuch";
	KUNIT_EXPECT_EQ(test, kfi_fabric(&attr, &fabric, NULL), -ENODATA);
	attr.prov_name = NULL;
	KUNIT_EXPECT_EQ(test, kfi_fabric(&attr, &fabric, NULL), -EINVAL);
	fx->info->domain_attr->name[0] = '?';
	KUNIT_EXPECT_EQ(test, kfi_domain(fx->fabric, fx->info, &domain, NULL), -ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_domain(fx->fabric, NULL, &domain, NULL), -EINVAL);
}

static void what_is_no_object_does_not_close(struct kunit *test)
{
	struct kfid fid = { .fclass = KFI_CLASS_UNSPEC };

	KUNIT_EXPECT_EQ(test, kfi_close(NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_close(&fid), -EINVAL);
}

static void command_that_an_object_lacks_is_not_implemented(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid *fid = &fx->client.domain->fid;
	u64 arg = KFI_TRANSMIT;
	void *ops;

	for (int command = 0; command <= KFI_BACKLOG + 1; command++)
		KUNIT_EXPECT_EQ_MSG(test, kfi_control(fid, command, &arg), -KFI_ENOSYS,
				    "command %d", command);
	KUNIT_EXPECT_EQ(test, kfi_open_ops(fid, "nonesuch", 0, &ops, NULL), -KFI_ENOSYS);
}

static void datagram_calls_are_not_implemented(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_domain *domain = fx->client.domain;
	struct kfid_ep *ep = fx_endpoint(fx, &fx->client, fx->info), *other;
	struct kfi_av_attr attr = {};
	struct kfid_av *av;

	KUNIT_EXPECT_EQ(test, kfi_av_open(domain, &attr, &av, NULL), -KFI_ENOSYS);
	KUNIT_EXPECT_EQ(test, kfi_scalable_ep(domain, fx->info, &other, NULL), -KFI_ENOSYS);
	KUNIT_EXPECT_EQ(test, kfi_cancel(&ep->fid, NULL), -KFI_ENOSYS);
}

static struct kunit_case cases[] = {
	FX_CASE(objects_know_their_class_and_context),
	FX_CASE(object_in_use_does_not_close),
	FX_CASE(info_may_go_once_it_was_used),
	FX_CASE(unknown_fabric_and_domain_do_not_open),
	KUNIT_CASE(what_is_no_object_does_not_close),
	FX_CASE(command_that_an_object_lacks_is_not_implemented),
	FX_CASE(datagram_calls_are_not_implemented),
	{}
};

FX_SUITE(kfi_api_objects, cases);
