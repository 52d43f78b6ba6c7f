// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each form of buffer, in each of the four transfers. */
#include <linux/dma-mapping.h>
#include "fixture.h"

/* More pages than an endpoint has segments, and within every row's region. */
#define MANY_PAGES	15
#define MANY_BYTES	(MANY_PAGES * PAGE_SIZE)

enum transfer { DO_SEND, DO_RECV, DO_WRITE, DO_READ, TRANSFERS };

static struct fx *pair_with_segments(struct kunit *test, size_t tx, size_t rx)
{
	fx_hints(test)->tx_attr->iov_limit = tx;
	fx_hints(test)->rx_attr->iov_limit = rx;
	return fx_pair(test);
}

/* Through the call for the vector's own type. */
static ssize_t post_vector(struct kfid_ep *ep, enum transfer how, const struct kfi_msg *msg,
			   const struct kfid_mr *mr)
{
	size_t count = msg->iov_count;
	void **desc = msg->desc;

#define POST(call, ...) \
	(msg->type == KFI_KVEC ? call##v(ep, msg->msg_iov, desc, count, __VA_ARGS__) : \
	 msg->type == KFI_BVEC ? call##bv(ep, msg->msg_biov, desc, count, __VA_ARGS__) : \
	 call##sgl(ep, msg->msg_sgl, desc, count, __VA_ARGS__))

	switch (how) {
	case DO_SEND:
		return POST(kfi_send, 0, NULL);
	case DO_RECV:
		return POST(kfi_recv, 0, NULL);
	case DO_WRITE:
		return POST(kfi_write, 0, mr->iova, mr->key, NULL);
	default:
		return POST(kfi_read, 0, mr->iova, mr->key, NULL);
	}
}

static ssize_t post_msg(struct kfid_ep *ep, enum transfer how, const struct kfi_msg *msg,
			const struct kfid_mr *mr)
{
	const struct kfi_rma_iov range = { mr->iova, SIZE_MAX, mr->key };
	const struct kfi_msg_rma rma = {
		.type = msg->type,
		.msg_iov = msg->msg_iov,
		.desc = msg->desc,
		.iov_count = msg->iov_count,
		.rma_iov = &range,
		.rma_iov_count = 1,
	};

	if (how == DO_SEND || how == DO_RECV)
		return how == DO_SEND ? kfi_sendmsg(ep, msg, 0) : kfi_recvmsg(ep, msg, 0);
	return how == DO_WRITE ? kfi_writemsg(ep, &rma, 0) : kfi_readmsg(ep, &rma, 0);
}

typedef ssize_t (*post_fn)(struct kfid_ep *ep, enum transfer how, const struct kfi_msg *msg,
			   const struct kfid_mr *mr);

/* Moves bytes between the client's @msg and the server's flat buffer, which it returns. */
static void *move(struct fx *fx, post_fn post, enum transfer how, const struct kfi_msg *msg,
		  size_t len)
{
	static const u64 flags[] = { FX_SENT, FX_RECEIVED, FX_WRITTEN, FX_READ };
	struct fx_end *client = &fx->client, *server = &fx->server;
	void *far = fx_random(fx, len);
	struct kfid_mr *mr = fx_region(fx, server, far, len,
				       how >= DO_WRITE ? FX_REMOTE : KFI_SEND);

	if (how == DO_RECV)
		fx_let_server_send(fx);
	if (how == DO_SEND)
		FX_OK(fx->test, kfi_recv(server->ep, far, len, NULL, 0, NULL));
	KUNIT_ASSERT_EQ_MSG(fx->test, post(client->ep, how, msg, mr), 0, "transfer %d of type %d",
			    how, msg->type);
	if (how == DO_RECV) {
		FX_OK(fx->test, kfi_send(server->ep, far, len, NULL, 0, NULL));
		fx_expect(fx, server->tx_cq, NULL, FX_SENT, 0);
		fx_expect(fx, client->rx_cq, NULL, flags[how], len);
	} else {
		fx_expect(fx, client->tx_cq, NULL, flags[how], 0);
	}
	if (how == DO_SEND)
		fx_expect(fx, server->rx_cq, NULL, FX_RECEIVED, len);
	if (how == DO_WRITE)
		fx_exchange(fx, client, server);
	return far;
}

static void check_vector(struct fx *fx, post_fn post, enum transfer how, enum kfi_iov_type type,
			 struct fx_vector *vector)
{
	struct kfi_msg msg = fx_vector_msg(vector, type, NULL);
	void *far = move(fx, post, how, &msg, vector->len);

	if (type == KFI_SGL)
		fx_sync_vector(vector);
	KUNIT_EXPECT_EQ_MSG(fx->test, memcmp(far, fx_flatten(fx, vector), vector->len), 0,
			    "transfer %d of type %d", how, type);
}

static void check_flat(struct fx *fx, void *buf, size_t len, void *desc)
{
	struct kfi_msg *msg = fx_msg(fx, buf, len, NULL);

	msg->desc = &desc;
	for (enum transfer how = 0; how < TRANSFERS; how++) {
		void *far;

		/* See iwarp_refuses_to_register_a_receive(). */
		if (how == DO_RECV && fx_has(fx, FX_OFFLOADED_TCP) && is_vmalloc_addr(buf) &&
		    len > PAGE_SIZE)
			continue;
		far = move(fx, post_vector, how, msg, len);
		KUNIT_EXPECT_EQ_MSG(fx->test, memcmp(far, buf, len), 0, "transfer %d", how);
	}
}

/* Three, but erdma receives into one. */
static size_t some_segments(struct fx *fx, enum transfer how)
{
	return how == DO_RECV ? min_t(size_t, 3, fx->limits->rx_iov_limit) : 3;
}

static void check_forms(struct fx *fx, post_fn post, size_t offset, size_t len)
{
	for (enum transfer how = 0; how < TRANSFERS; how++)
		fx_for_each_type(type)
			check_vector(fx, post, how, type,
				     fx_vector(fx, fx->client.domain, some_segments(fx, how),
					       offset, len));
}

static void vector_calls_take_segments_with_gaps(struct kunit *test)
{
	check_forms(fx_pair(test), post_vector, 13, 1001);
}

static void message_calls_take_whole_pages(struct kunit *test)
{
	check_forms(fx_pair(test), post_msg, 0, PAGE_SIZE);
}

/* The guests force DMA through bounce buffers, which unmapping would copy back. */
static void unmapping_a_scatterlist_keeps_what_arrived(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct fx_vector *vector = fx_vector(fx, fx->client.domain, some_segments(fx, DO_RECV), 0,
					     PAGE_SIZE);
	struct kfi_msg msg = fx_vector_msg(vector, KFI_SGL, NULL);
	void *far = move(fx, post_vector, DO_RECV, &msg, vector->len);

	dma_unmap_sg(vector->device, vector->sgl, vector->count, DMA_BIDIRECTIONAL);
	vector->sgl_count = 0;
	KUNIT_EXPECT_EQ(test, memcmp(far, fx_flatten(fx, vector), vector->len), 0);
}

static void empty_segments_are_passed_over(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct fx_vector *vector = fx_vector(fx, fx->client.domain, 3, 0, 100);

	vector->kvec[0] = (struct kvec){};
	vector->kvec[2].iov_len = 0;
	vector->len = 100;
	for (enum transfer how = 0; how < TRANSFERS; how++)
		if (some_segments(fx, how) == vector->count)
			check_vector(fx, post_vector, how, KFI_KVEC, vector);
}

static void segment_limit_is_reached_and_not_passed(struct kunit *test)
{
	const struct fx_row *row = test->param_value;
	struct fx *fx = pair_with_segments(test, row->tx_iov_limit, row->rx_iov_limit);
	const struct kfid_mr nowhere = {};

	for (enum transfer how = 0; how < TRANSFERS; how++) {
		size_t limit = how == DO_RECV ? row->rx_iov_limit : row->tx_iov_limit;
		struct fx_vector *excess = fx_vector(fx, fx->client.domain, limit + 1, 1, 9);
		struct kfi_msg msg = fx_vector_msg(excess, KFI_BVEC, NULL);

		KUNIT_EXPECT_EQ(test, post_vector(fx->client.ep, how, &msg, &nowhere), -EINVAL);
		check_vector(fx, post_vector, how, KFI_BVEC,
			     fx_vector(fx, fx->client.domain, limit, 1, 9));
	}
}

static void vmalloc_buffer_is_one_segment(struct kunit *test)
{
	struct fx *fx = pair_with_segments(test, 1, 1);

	check_flat(fx, fx_random_vmalloc(fx, MANY_BYTES + 100) + 100, MANY_BYTES, NULL);
}

static void vmalloc_buffer_may_fill_a_region(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	size_t len = fx->limits->mr_pages * PAGE_SIZE;
	void *out = fx_random_vmalloc(fx, len), *in = fx_random_vmalloc(fx, len);

	if (fx_has(fx, FX_OFFLOADED_TCP)) {
		/* See iwarp_refuses_to_register_a_receive(). */
		struct kfid_mr *mr = fx_region(fx, &fx->server, in, len, KFI_REMOTE_WRITE);

		FX_OK(test, kfi_writemsg(fx->client.ep, fx_rma_msg(fx, out, len, mr, out), 0));
		fx_expect(fx, fx->client.tx_cq, out, FX_WRITTEN, 0);
		fx_exchange(fx, &fx->client, &fx->server);
	} else {
		FX_OK(test, kfi_recv(fx->server.ep, in, len, NULL, 0, in));
		FX_OK(test, kfi_send(fx->client.ep, out, len, NULL, 0, out));
		fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, len);
	}
	KUNIT_EXPECT_EQ(test, memcmp(in, out, len), 0);
}

static void expect_too_large(struct fx *fx, size_t len)
{
	struct kfi_msg *msg = fx_msg(fx, fx_random_vmalloc(fx, len), len, NULL);
	const struct kfid_mr nowhere = {};

	for (enum transfer how = 0; how < TRANSFERS; how++)
		KUNIT_EXPECT_EQ_MSG(fx->test, post_vector(fx->client.ep, how, msg, &nowhere),
				    -EMSGSIZE, "transfer %d", how);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void vmalloc_buffer_beyond_a_region_is_refused(struct kunit *test)
{
	struct fx *fx = fx_pair(test);

	expect_too_large(fx, fx->limits->mr_pages * PAGE_SIZE + 1);
}

static void vmalloc_buffer_needs_a_local_region(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_setopt(fx, fx_endpoint(fx, &fx->client, fx->info), KFI_OPT_LOCAL_REGIONS, 0);
	fx_connect(fx, &fx->client, &fx->server);
	expect_too_large(fx, 32 * PAGE_SIZE);
}

static void registering_a_receive_needs_a_connection(struct kunit *test)
{
	struct fx *fx = test->priv;
	void *buf = fx_random_vmalloc(fx, MANY_BYTES);

	fx_hints(test)->rx_attr->iov_limit = 1;
	fx_open(test);
	FX_OK(test, kfi_enable(fx_endpoint(fx, &fx->client, fx->info)));
	KUNIT_EXPECT_EQ(test, kfi_recv(fx->client.ep, buf, MANY_BYTES, NULL, 0, NULL), -EMSGSIZE);
}

/* A message could come before the registration has taken effect. */
static void iwarp_refuses_to_register_a_receive(struct kunit *test)
{
	const struct fx_row *row = test->param_value;
	size_t count = min_t(size_t, 2, row->rx_iov_limit);
	struct fx *fx = pair_with_segments(test, 1, count);
	const struct kvec iov[] = {
		{ fx_random_vmalloc(fx, MANY_BYTES), MANY_BYTES },
		{ fx_random_vmalloc(fx, MANY_BYTES), MANY_BYTES },
	};

	KUNIT_EXPECT_EQ(test, kfi_recvv(fx->server.ep, iov, NULL, count, 0, NULL), -EMSGSIZE);
	fx_exchange(fx, &fx->client, &fx->server);
}

static void local_regions_run_out_and_come_back(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfi_msg *msg = fx_msg(fx, fx_random_vmalloc(fx, MANY_BYTES), MANY_BYTES, NULL);

	fx_hints(test)->tx_attr->iov_limit = 1;
	fx_open(test);
	fx_setopt(fx, fx_endpoint(fx, &fx->client, fx->info), KFI_OPT_LOCAL_REGIONS, 1);
	fx_connect(fx, &fx->client, &fx->server);
	for (int i = 0; i < 2; i++) {
		FX_OK(test, kfi_recv(fx->server.ep, fx_zeroed(fx, MANY_BYTES), MANY_BYTES, NULL, 0,
				     NULL));
		FX_OK(test, kfi_sendmsg(fx->client.ep, msg, KFI_MORE));
		KUNIT_ASSERT_EQ(test, kfi_sendmsg(fx->client.ep, msg, 0), -EAGAIN);
		fx_expect(fx, fx->client.tx_cq, NULL, FX_SENT, 0);
		fx_expect(fx, fx->server.rx_cq, NULL, FX_RECEIVED, MANY_BYTES);
	}
}

static void vector_may_go_once_it_is_posted(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *out = fx_random(fx, 100), *in = fx_zeroed(fx, 100);
	struct kvec iov = { in, 100 };
	struct kfi_msg msg = { .type = KFI_KVEC, .msg_iov = &iov, .iov_count = 1 };

	FX_OK(test, kfi_recvmsg(fx->server.ep, &msg, KFI_MORE));
	iov.iov_base = out;
	FX_OK(test, kfi_sendmsg(fx->client.ep, &msg, KFI_MORE));
	memzero_explicit(&iov, sizeof(iov));
	memzero_explicit(&msg, sizeof(msg));
	kfi_submit(fx->server.ep);
	kfi_submit(fx->client.ep);
	fx_expect(fx, fx->server.rx_cq, NULL, FX_RECEIVED, 100);
	KUNIT_EXPECT_MEMEQ(test, in, out, 100);
}

static void check_descriptor(struct fx *fx, void *buf, u64 access)
{
	void *desc = kfi_mr_desc(fx_region(fx, &fx->client, buf, MANY_BYTES, access));

	check_flat(fx, buf + PAGE_SIZE + 10, 100, desc);
	check_flat(fx, buf + 10, MANY_BYTES - 20, desc);
}

static void descriptor_of_a_local_region_works(struct kunit *test)
{
	struct fx *fx = pair_with_segments(test, 1, 1);
	const u64 access = KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE;

	check_descriptor(fx, fx_random(fx, MANY_BYTES), access);
	check_descriptor(fx, fx_random_vmalloc(fx, MANY_BYTES + 50) + 50, access);
}

static void descriptor_of_a_remote_region_works(struct kunit *test)
{
	struct fx *fx = pair_with_segments(test, 1, 1);

	check_descriptor(fx, fx_random_vmalloc(fx, MANY_BYTES + 50) + 50, FX_REMOTE);
}

static void descriptor_that_does_not_fit_is_ignored(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	void *buf = fx_random(fx, 200);

	check_flat(fx, buf, 200, kfi_mr_desc(fx_region(fx, &fx->client, buf, 100, KFI_RECV)));
	check_flat(fx, buf, 200, kfi_mr_desc(fx_region(fx, &fx->client, buf, 200, KFI_SEND)));
	check_flat(fx, buf, 200, kfi_mr_desc(fx_region(fx, &fx->server, buf, 200, KFI_RECV)));
}

static struct kunit_case cases[] = {
	FX_CASE(vector_calls_take_segments_with_gaps),
	FX_CASE(message_calls_take_whole_pages),
	FX_CASE(unmapping_a_scatterlist_keeps_what_arrived),
	FX_CASE(empty_segments_are_passed_over),
	FX_CASE(segment_limit_is_reached_and_not_passed),
	FX_CASE(vmalloc_buffer_is_one_segment),
	FX_CASE_WITH(vmalloc_buffer_may_fill_a_region, rdma),
	FX_CASE_WITH(vmalloc_buffer_beyond_a_region_is_refused, rdma),
	FX_CASE_WITH(vmalloc_buffer_needs_a_local_region, rdma),
	FX_CASE_WITH(registering_a_receive_needs_a_connection, rdma),
	FX_CASE_WITH(iwarp_refuses_to_register_a_receive, iwarp),
	FX_CASE_WITH(local_regions_run_out_and_come_back, rdma),
	FX_CASE(vector_may_go_once_it_is_posted),
	FX_CASE(descriptor_of_a_local_region_works),
	FX_CASE_WITHOUT(descriptor_of_a_remote_region_works, bounces),
	FX_CASE(descriptor_that_does_not_fit_is_ignored),
	{}
};

FX_SUITE(kfi_api_buffers, cases);
