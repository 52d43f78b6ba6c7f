// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Per-I/O regions. The server opens them here, and the client uses them. */
#include "fixture.h"

#define PAGES 4

static ssize_t map_vector(struct kfid_mr *mr, struct fx_vector *vector, enum kfi_iov_type type)
{
	struct kfi_mr_attr attr = fx_vector_attr(vector, type, FX_REMOTE);

	return kfi_mr_map(mr, &attr);
}

static ssize_t map_flat(struct kfid_mr *mr, void *buf, size_t len, u64 access)
{
	const struct kfi_mr_attr attr = {
		.type = KFI_KVEC,
		.mr_iov = &(struct kvec){ buf, len },
		.iov_count = 1,
		.access = access,
	};

	return kfi_mr_map(mr, &attr);
}

/* The message stands for the one that carries the key. */
static void advertise(struct fx *fx, struct kfid_mr *mr)
{
	fx_let_server_send(fx);
	FX_OK(fx->test, kfi_mr_post_reg(fx->server.ep, mr, KFI_MORE, NULL));
	fx_exchange(fx, &fx->server, &fx->client);
}

static struct kfid_mr *open_region(struct fx *fx, void *buf, size_t len, u64 access)
{
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);

	KUNIT_ASSERT_EQ(fx->test, map_flat(mr, buf, len, access), 1);
	advertise(fx, mr);
	return mr;
}

static void revoke(struct fx *fx, struct kfid_mr *mr)
{
	FX_OK(fx->test, kfi_mr_post_inv(fx->server.ep, mr, KFI_FENCE, mr));
	fx_expect(fx, fx->server.tx_cq, mr, KFI_INVALIDATE, 0);
}

static void region_goes_round_with_every_vector(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);

	fx_for_each_type(type) {
		struct fx_vector *pages = fx_vector(fx, fx->server.domain, PAGES, 0, PAGE_SIZE);
		size_t len = pages->len;
		void *out = fx_random(fx, len);

		KUNIT_ASSERT_EQ(test, map_vector(mr, pages, type),
				fx_vector_msg(pages, type, NULL).iov_count);
		advertise(fx, mr);
		FX_OK(test, kfi_writemsg(fx->client.ep, fx_rma_msg(fx, out, len, mr, out), 0));
		fx_expect(fx, fx->client.tx_cq, out, FX_WRITTEN, 0);
		fx_expect_readable(fx, mr, out, len);
		revoke(fx, mr);
		FX_OK(test, kfi_mr_unmap(mr));
		if (type == KFI_SGL)
			fx_sync_vector(pages);
		KUNIT_EXPECT_EQ(test, memcmp(fx_flatten(fx, pages), out, len), 0);
	}
}

static void keys_do_not_repeat_within_256_uses(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, 1);
	u64 *keys = fx_zeroed(fx, 256 * sizeof(*keys));

	for (int i = 0; i < 256; i++) {
		KUNIT_ASSERT_EQ(test, map_flat(mr, keys, 8, FX_REMOTE), 1);
		keys[i] = kfi_mr_key(mr);
		FX_OK(test, kfi_mr_unmap(mr));
		for (int j = 0; j < i; j++)
			KUNIT_ASSERT_NE(test, keys[i], keys[j]);
	}
}

static void revoked_region_is_unreachable(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = open_region(fx, fx_random(fx, 8), 8, FX_REMOTE);

	revoke(fx, mr);
	fx_expect_unreachable(fx, mr);
}

static void late_write_spares_the_next_buffer(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_zeroed(fx, 8), *late = fx_random(fx, 8);
	struct kfid_mr *mr = open_region(fx, buf, 8, FX_REMOTE), stale = *mr;

	revoke(fx, mr);
	FX_OK(test, kfi_mr_unmap(mr));
	KUNIT_ASSERT_EQ(test, map_flat(mr, buf, 8, FX_REMOTE), 1);
	advertise(fx, mr);
	FX_OK(test, kfi_writemsg(fx->client.ep, fx_rma_msg(fx, late, 8, &stale, late), 0));
	fx_expect_denied(fx, late, FX_WRITTEN);
	KUNIT_EXPECT_NULL(test, memchr_inv(buf, 0, 8));
}

static void mapping_gives_only_its_rights(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	fx_expect_unreachable(fx, open_region(fx, fx_random(fx, 8), 8, KFI_REMOTE_WRITE));
}

static void send_revocation(struct fx *fx, u64 key)
{
	struct kfi_msg *msg = fx_msg(fx, fx_random(fx, 8), 8, FX_CTX(2));

	FX_OK(fx->test, kfi_recv(fx->server.ep, fx_zeroed(fx, 8), 8, NULL, 0, FX_CTX(1)));
	FX_OK(fx->test, kfi_sendmsg_inv(fx->client.ep, msg, key, 0));
	fx_expect(fx, fx->client.tx_cq, FX_CTX(2), FX_SENT, 0);
}

static struct fx_entry revoke_by_send(struct fx *fx, u64 key)
{
	send_revocation(fx, key);
	return fx_expect(fx, fx->server.rx_cq, FX_CTX(1), FX_RECEIVED | KFI_REMOTE_INVALIDATE, 8);
}

static void peer_revokes_a_key_with_its_send(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = open_region(fx, fx_random(fx, 8), 8, FX_REMOTE);
	struct fx_entry got = revoke_by_send(fx, mr->key);

	KUNIT_EXPECT_EQ(test, got.cq.key, mr->key);
	KUNIT_EXPECT_EQ(test, got.cq.data, 0);
	KUNIT_EXPECT_PTR_EQ(test, got.cq.ep, fx->server.ep);
	fx_expect_unreachable(fx, mr);
}

static void region_that_the_peer_revoked_is_used_again(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_random(fx, 8);
	struct kfid_mr *mr = open_region(fx, buf, 8, FX_REMOTE);
	u64 key = revoke_by_send(fx, mr->key).cq.key;

	KUNIT_EXPECT_FALSE(test, kfi_mr_invalidated(mr, key + 1));
	KUNIT_ASSERT_EQ(test, kfi_mr_invalidated(mr, key), fx_has(fx, FX_SURE_REVOKE));
	if (!fx_has(fx, FX_SURE_REVOKE))
		revoke(fx, mr);
	FX_OK(test, kfi_mr_unmap(mr));
	KUNIT_ASSERT_EQ(test, map_flat(mr, buf, 8, FX_REMOTE), 1);
	advertise(fx, mr);
	fx_expect_readable(fx, mr, buf, 8);
}

static void other_formats_do_not_show_a_revocation(struct kunit *test)
{
	const struct kfi_cq_attr attr = { .format = KFI_CQ_FORMAT_DATA };
	struct fx *fx = fx_open(test);
	struct kfi_cq_data_entry entry;

	fx->server.rx_cq = fx_cq(fx, fx->server.domain, &attr, NULL, NULL);
	fx_connect(fx, &fx->client, &fx->server);
	send_revocation(fx, open_region(fx, fx_random(fx, 8), 8, FX_REMOTE)->key);
	KUNIT_ASSERT_EQ(test, kfi_cq_sread(fx->server.rx_cq, &entry, 1, NULL, FX_TIMEOUT_MS), 1);
	KUNIT_EXPECT_EQ(test, entry.flags, FX_RECEIVED);
	KUNIT_EXPECT_EQ(test, entry.data, 0);
}

static void mapping_stops_at_a_gap(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);
	u8 *buf = fx_random(fx, 400);
	const struct kvec iov[] = { { buf, 100 }, { buf + 100, 100 }, { buf + 300, 100 } };
	const struct kfi_mr_attr attr = {
		.type = KFI_KVEC, .mr_iov = iov, .iov_count = 3, .access = FX_REMOTE,
	};
	struct kfid_mr past;

	KUNIT_ASSERT_EQ(test, kfi_mr_map(mr, &attr), 2);
	advertise(fx, mr);
	fx_expect_readable(fx, mr, buf, 200);
	past = (struct kfid_mr){ .iova = mr->iova + 200, .key = mr->key };
	fx_expect_unreachable(fx, &past);
}

static void mapping_stops_when_the_region_is_full(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);
	struct fx_vector *pages = fx_vector(fx, fx->server.domain, PAGES + 1, 0, PAGE_SIZE);
	void *buf = fx_random_vmalloc(fx, (PAGES + 1) * PAGE_SIZE);

	fx_for_each_type(type) {
		/* An IOMMU makes one segment of the pages, and segments are taken whole. */
		bool merged = type == KFI_SGL && pages->sgl_count == 1;

		KUNIT_ASSERT_EQ(test, map_vector(mr, pages, type), merged ? -EMSGSIZE : PAGES);
		if (!merged)
			FX_OK(test, kfi_mr_unmap(mr));
	}
	KUNIT_EXPECT_EQ(test, map_flat(mr, buf + 1, PAGES * PAGE_SIZE, FX_REMOTE), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, map_flat(mr, buf, PAGES * PAGE_SIZE, FX_REMOTE), 1);
}

static void steps_out_of_turn_are_refused(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, 1);
	struct kfid_ep *ep = fx->server.ep;
	void *buf = fx_zeroed(fx, 8);

	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_reg(ep, mr, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_ASSERT_EQ(test, map_flat(mr, buf, 8, FX_REMOTE), 1);
	KUNIT_EXPECT_EQ(test, map_flat(mr, buf, 8, FX_REMOTE), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_inv(ep, mr, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_FALSE(test, kfi_mr_invalidated(mr, mr->key));
	advertise(fx, mr);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_reg(ep, mr, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), -EBUSY);
	revoke(fx, mr);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_reg(ep, mr, 0, NULL), -KFI_EOPBADSTATE);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), 0);
}

static void bad_arguments_are_refused(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_domain *domain = fx->server.domain;
	struct kfid_mr *mr = fx_io_region(fx, domain, fx->limits->mr_pages), *none;
	void *buf = fx_zeroed(fx, 8);
	struct kfid_mr *lasting = fx_region(fx, &fx->server, buf, 8, FX_REMOTE);

	KUNIT_EXPECT_EQ(test, kfi_mr_alloc(domain, 0, &none, NULL), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_mr_alloc(domain, fx->limits->mr_pages + 1, &none, NULL), -E2BIG);
	KUNIT_EXPECT_EQ(test, map_flat(mr, buf, 8, KFI_SEND), -EINVAL);
	KUNIT_EXPECT_EQ(test, map_flat(mr, buf, 0, FX_REMOTE), -EINVAL);
	KUNIT_EXPECT_EQ(test, map_flat(mr, NULL, 8, FX_REMOTE), -EFAULT);
	KUNIT_EXPECT_EQ(test, map_flat(lasting, buf, 8, FX_REMOTE), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_inv(fx->server.ep, lasting, 0, NULL), -EINVAL);
	KUNIT_ASSERT_EQ(test, map_flat(mr, buf, 8, FX_REMOTE), 1);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_reg(fx->client.ep, mr, 0, NULL), -KFI_EDOMAIN);
	KUNIT_EXPECT_EQ(test, kfi_mr_post_reg(fx->server.ep, mr, KFI_INJECT, NULL), -KFI_EBADFLAGS);
	KUNIT_EXPECT_EQ(test, kfi_sendmsg_inv(fx->client.ep, fx_msg(fx, NULL, 0, NULL), mr->key,
					      KFI_REMOTE_CQ_DATA), -KFI_EBADFLAGS);
}

static void failed_registration_is_reported(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, 1);
	struct kfi_msg *msg = fx_msg(fx, NULL, 0, NULL);
	struct kfid_ep *ep = fx->server.ep;

	KUNIT_ASSERT_EQ(test, map_flat(mr, fx_zeroed(fx, 8), 8, FX_REMOTE), 1);
	/* With no receive at the peer, nothing passes the fence. */
	FX_OK(test, kfi_sendmsg(ep, msg, KFI_MORE));
	FX_OK(test, kfi_sendmsg(ep, msg, KFI_MORE | KFI_FENCE));
	FX_OK(test, kfi_mr_post_reg(ep, mr, KFI_MORE, mr));
	FX_OK(test, kfi_shutdown(ep, 0));
	fx_expect_error(fx, fx->server.tx_cq, NULL, FX_SENT, ECANCELED);
	fx_expect_error(fx, fx->server.tx_cq, NULL, FX_SENT, ECANCELED);
	fx_expect_error(fx, fx->server.tx_cq, mr, KFI_REGISTER, ECANCELED);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), -EBUSY);
	KUNIT_EXPECT_EQ(test, kfi_mr_reset(mr), 0);
}

static void reset_revokes_without_a_connection(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_random(fx, 8);
	struct kfid_mr *mr = open_region(fx, buf, 8, FX_REMOTE), stale = *mr;

	fx_reconnect(fx);
	FX_OK(test, kfi_mr_reset(mr));
	KUNIT_ASSERT_EQ(test, map_flat(mr, buf, 8, FX_REMOTE), 1);
	advertise(fx, mr);
	fx_expect_readable(fx, mr, buf, 8);
	fx_expect_unreachable(fx, &stale);
}

static struct kunit_case cases[] = {
	FX_CASE(region_goes_round_with_every_vector),
	FX_CASE(keys_do_not_repeat_within_256_uses),
	FX_CASE(revoked_region_is_unreachable),
	FX_CASE(late_write_spares_the_next_buffer),
	FX_CASE(mapping_gives_only_its_rights),
	FX_CASE(peer_revokes_a_key_with_its_send),
	FX_CASE(region_that_the_peer_revoked_is_used_again),
	FX_CASE(other_formats_do_not_show_a_revocation),
	FX_CASE(mapping_stops_at_a_gap),
	FX_CASE(mapping_stops_when_the_region_is_full),
	FX_CASE(steps_out_of_turn_are_refused),
	FX_CASE(bad_arguments_are_refused),
	FX_CASE(failed_registration_is_reported),
	FX_CASE(reset_revokes_without_a_connection),
	{}
};

FX_SUITE(kfi_api_storage, cases);
