// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Long-lived regions: what they cover, and who reaches them when. */
#include "fixture.h"

static int try_region(struct fx *fx, const void *buf, size_t len, u64 access, u64 offset,
		      u64 flags, struct kfid_mr **mr)
{
	int ret = kfi_mr_reg(fx->server.domain, buf, len, access, offset, 7, flags, mr, FX_CTX(1));

	if (!ret)
		fx_keep(fx, &(*mr)->fid);
	return ret;
}

static struct kfid_mr *registered(struct fx *fx, const void *buf, size_t len)
{
	struct kfid_mr *mr;

	FX_OK(fx->test, try_region(fx, buf, len, FX_REMOTE, 0, 0, &mr));
	return mr;
}

static void region_takes_every_vector(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_domain *domain = fx->server.domain;
	struct fx_vector *pages = fx_vector(fx, domain, 5, 0, PAGE_SIZE);
	struct kfi_mr_attr attr = fx_vector_attr(pages, KFI_BVEC, FX_REMOTE);
	struct kfid_mr *mr[4];

	FX_OK(test, kfi_mr_regv(domain, pages->kvec, 5, FX_REMOTE, 0, 0, 0, &mr[0], NULL));
	FX_OK(test, kfi_mr_regbv(domain, pages->bvec, 5, FX_REMOTE, 0, 0, 0, &mr[1], NULL));
	FX_OK(test, kfi_mr_regsgl(domain, pages->sgl, pages->sgl_count, FX_REMOTE, 0, 0, 0, &mr[2],
				  NULL));
	FX_OK(test, kfi_mr_regattr(domain, &attr, 0, &mr[3]));
	for (int i = 0; i < ARRAY_SIZE(mr); i++)
		fx_keep(fx, &mr[i]->fid);
	for (int i = 0; i < ARRAY_SIZE(mr); i++) {
		fx_enable_region(fx, &fx->server, mr[i]);
		fx_expect_readable(fx, mr[i], fx_flatten(fx, pages), pages->len);
	}
}

static void offset_leaves_bytes_out(struct kunit *test)
{
	const size_t len = 3 * PAGE_SIZE, offset = PAGE_SIZE + 77;
	struct fx *fx = fx_pair(test);
	void *buf = fx_random_vmalloc(fx, len);
	struct kfid_mr *mr, past;

	FX_OK(test, try_region(fx, buf, len, FX_REMOTE, offset, 0, &mr));
	fx_enable_region(fx, &fx->server, mr);
	fx_expect_readable(fx, mr, buf + offset, len - offset);
	past = (struct kfid_mr){ .iova = mr->iova + len - offset, .key = mr->key };
	fx_expect_unreachable(fx, &past);
}

static void region_holds_the_stated_pages(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	size_t pages = fx->limits->mr_pages;
	struct bio_vec *biov = fx_zeroed(fx, (pages + 1) * sizeof(*biov));
	struct fx_vector *two = fx_vector(fx, fx->server.domain, 2, 0, PAGE_SIZE);
	struct kfid_mr *mr, last;

	for (int i = 0; i <= pages; i++)
		biov[i] = two->bvec[i == pages - 1];
	KUNIT_ASSERT_EQ(test, kfi_mr_regbv(fx->server.domain, biov, pages + 1, FX_REMOTE, 0, 0, 0,
					   &mr, NULL), -E2BIG);
	FX_OK(test, kfi_mr_regbv(fx->server.domain, biov, pages, FX_REMOTE, 0, 0, 0, &mr, NULL));
	fx_keep(fx, &mr->fid);
	fx_enable_region(fx, &fx->server, mr);
	last = (struct kfid_mr){ .iova = mr->iova + (pages - 1) * PAGE_SIZE, .key = mr->key };
	fx_expect_readable(fx, &last, two->kvec[1].iov_base, PAGE_SIZE);
}

static void gaps_are_for_local_regions_only(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_domain *domain = fx->server.domain;
	struct kfi_mr_attr attr = fx_vector_attr(fx_vector(fx, domain, 2, 8, 100), KFI_KVEC,
						 KFI_REMOTE_READ);
	struct kfid_mr *mr;

	KUNIT_ASSERT_EQ(test, kfi_mr_regattr(domain, &attr, 0, &mr), -EINVAL);
	attr.access = KFI_SEND;
	FX_OK(test, kfi_mr_regattr(domain, &attr, 0, &mr));
	fx_keep(fx, &mr->fid);
	KUNIT_EXPECT_EQ(test, kfi_mr_key(mr), KFI_KEY_NOTAVAIL);
}

static void empty_region_gives_access_to_nothing(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_zeroed(fx, 8);
	struct kfid_mr *mr;

	FX_OK(test, kfi_mr_reg(fx->server.domain, buf, 0, FX_REMOTE, 0, 0, 0, &mr, NULL));
	fx_keep(fx, &mr->fid);
	fx_enable_region(fx, &fx->server, mr);
	FX_OK(test, kfi_write(fx->client.ep, NULL, 0, NULL, 0, mr->iova, mr->key, NULL));
	fx_expect(fx, fx->client.tx_cq, NULL, FX_WRITTEN, 0);
	fx_exchange(fx, &fx->client, &fx->server);
	fx_expect_unreachable(fx, mr);
}

static void bad_regions_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	void *buf = fx_zeroed(fx, 8);
	struct kfid_mr *mr;

	KUNIT_EXPECT_EQ(test, try_region(fx, buf, 8, 0, 0, 0, &mr), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_region(fx, buf, 8, KFI_SEND, 9, 0, &mr), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_region(fx, buf, 0, KFI_SEND, 1, 0, &mr), -EINVAL);
	KUNIT_EXPECT_EQ(test, try_region(fx, NULL, 8, KFI_SEND, 0, 0, &mr), -EFAULT);
	KUNIT_EXPECT_EQ(test, try_region(fx, buf, 8, KFI_SEND, 0, KFI_MORE, &mr), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, try_region(fx, buf, 8, KFI_MORE, 0, 0, &mr), -KFI_EBADFLAGS);
}

static void provider_picks_keys_and_hides_addresses(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	void *buf = fx_zeroed(fx, 8);
	struct kfid_mr *one = registered(fx, buf, 8), *other = registered(fx, buf, 8);

	KUNIT_EXPECT_NE(test, kfi_mr_key(one), kfi_mr_key(other));
	KUNIT_EXPECT_LE(test, kfi_mr_key(one), U32_MAX);
	KUNIT_EXPECT_EQ(test, one->iova, BIT_ULL(32) + offset_in_page(buf));
}

static void region_is_unreachable_until_enabled(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = registered(fx, fx_random(fx, 8), 8);

	FX_OK(test, kfi_mr_bind(mr, &fx->server.ep->fid, 0));
	fx_expect_unreachable(fx, mr);
}

static void closed_region_is_unreachable(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_random(fx, 8);
	struct kfid_mr *mr = fx_region(fx, &fx->server, buf, 8, FX_REMOTE), was = *mr;

	fx_expect_readable(fx, mr, buf, 8);
	FX_OK(test, fx_close(fx, &mr->fid));
	fx_expect_unreachable(fx, &was);
}

static void region_serves_every_endpoint_of_its_domain(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_random(fx, 100);
	struct kfid_mr *mr = fx_region(fx, &fx->server, buf, 100, FX_REMOTE);

	fx_reconnect(fx);
	fx_expect_readable(fx, mr, buf, 100);
}

static void region_serves_no_other_domain(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	/* The client asks the server's domain for a region of its own. */
	fx_expect_unreachable(fx, fx_region(fx, &fx->client, fx_random(fx, 8), 8, FX_REMOTE));
}

static void enabling_needs_a_connected_endpoint_of_the_domain(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_mr *mr = registered(fx, fx_zeroed(fx, 8), 8);
	struct kfid *own = &fx_endpoint(fx, &fx->server, fx->info)->fid;
	struct kfid *foreign = &fx_endpoint(fx, &fx->client, fx->info)->fid;

	KUNIT_EXPECT_EQ(test, kfi_mr_enable(mr), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_mr_bind(mr, foreign, 0), -KFI_EDOMAIN);
	KUNIT_EXPECT_EQ(test, kfi_mr_bind(mr, own, KFI_RECV), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_mr_bind(mr, &fx->fabric->fid, 0), -EINVAL);
	FX_OK(test, kfi_mr_bind(mr, own, 0));
	KUNIT_EXPECT_EQ(test, kfi_mr_bind(mr, own, 0), -EINVAL);
	KUNIT_ASSERT_EQ(test, fx_close(fx, own), -EBUSY);
	KUNIT_EXPECT_EQ(test, kfi_control(&mr->fid, KFI_ENABLE, NULL), -ENOTCONN);

	fx_connect(fx, &fx->client, &fx->server);
	fx_enable_region(fx, &fx->server, mr);
}

static void accept_now(struct fx *fx)
{
	KUNIT_EXPECT_EQ(fx->test, kfi_accept(fx->server.ep, NULL, 0), 0);
}

static void enabling_waits_for_the_connection(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	void *buf = fx_random(fx, 8);
	struct kfid_mr *mr;

	fx_endpoint(fx, &fx->server, fx_request(fx, &fx->client, NULL, 0)->info);
	fx_later(fx, accept_now);
	mr = fx_region(fx, &fx->client, buf, 8, FX_REMOTE);
	fx_expect_event(fx, fx->server.eq, &fx->server.ep->fid, KFI_CONNECTED);
	fx_expect_event(fx, fx->client.eq, &fx->client.ep->fid, KFI_CONNECTED);
	fx_let_server_send(fx);
	swap(fx->client, fx->server);
	fx_expect_readable(fx, mr, buf, 8);
}

static void enabling_gives_an_event_on_request(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_eq *eq = fx_eq(fx, NULL, NULL, NULL);
	struct kfid_mr *mr = registered(fx, fx_zeroed(fx, 8), 8);
	struct kfi_eq_entry entry;
	u32 type;

	KUNIT_EXPECT_EQ(test, kfi_domain_bind(fx->server.domain, &eq->fid, KFI_MORE),
			-KFI_EBADFLAGS);
	FX_OK(test, kfi_domain_bind(fx->server.domain, &eq->fid, KFI_REG_MR));
	fx_enable_region(fx, &fx->server, mr);
	KUNIT_ASSERT_EQ(test, kfi_eq_sread(eq, &type, &entry, sizeof(entry), FX_TIMEOUT_MS, 0),
			sizeof(entry));
	KUNIT_EXPECT_EQ(test, type, KFI_MR_COMPLETE);
	KUNIT_EXPECT_PTR_EQ(test, entry.fid, &mr->fid);
	KUNIT_EXPECT_PTR_EQ(test, entry.context, FX_CTX(1));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->server.tx_cq));
}

static struct kunit_case cases[] = {
	FX_CASE_WITHOUT(region_takes_every_vector, bounces),
	FX_CASE_WITHOUT(offset_leaves_bytes_out, bounces),
	FX_CASE_WITHOUT(region_holds_the_stated_pages, bounces),
	FX_CASE(gaps_are_for_local_regions_only),
	FX_CASE(empty_region_gives_access_to_nothing),
	FX_CASE(bad_regions_are_refused),
	FX_CASE_WITHOUT(provider_picks_keys_and_hides_addresses, bounces),
	FX_CASE_WITHOUT(region_is_unreachable_until_enabled, bounces),
	FX_CASE(closed_region_is_unreachable),
	FX_CASE(region_serves_every_endpoint_of_its_domain),
	FX_CASE(region_serves_no_other_domain),
	FX_CASE_WITHOUT(enabling_needs_a_connected_endpoint_of_the_domain, bounces),
	FX_CASE(enabling_waits_for_the_connection),
	FX_CASE_WITHOUT(enabling_gives_an_event_on_request, bounces),
	{}
};

FX_SUITE(kfi_api_mr, cases);
