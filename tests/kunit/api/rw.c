// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads and writes of more segments than a post, or the whole send queue, takes. */
#include <kfi_chain.h>
#include "slices.h"

#define QUEUE		4
#define SEGMENTS	FX_SCALED(70, 256)
#define SEGMENT_LEN	200
#define LEN		(SEGMENTS * SEGMENT_LEN)

struct scene {
	struct fx *fx;
	struct pages *local;
	u8 *remote;
	struct kfid_mr *mr;
	struct kfi_rw *rw;
};

static struct scene set_scene(struct kunit *test)
{
	struct scene scene;

	fx_hints(test)->tx_attr->size = QUEUE;
	scene.fx = fx_pair(test);
	scene.local = make_pages(scene.fx, SEGMENTS, 40, SEGMENT_LEN);
	scene.remote = fx_random(scene.fx, LEN);
	scene.mr = fx_region(scene.fx, &scene.fx->server, scene.remote, LEN, FX_REMOTE);
	scene.rw = fx_zeroed(scene.fx, sizeof(*scene.rw));
	return scene;
}

static struct kfi_rw *aim(const struct scene *scene, enum kfi_iov_type type, size_t offset,
			  size_t len)
{
	*scene->rw = (struct kfi_rw){
		.local = slice_of(scene->local, type, offset, len),
		.addr = scene->mr->iova + offset,
		.key = scene->mr->key,
		.context = scene->rw,
	};
	return scene->rw;
}

static void read_fills_its_slice_alone(struct kunit *test)
{
	struct scene scene = set_scene(test);
	struct fx *fx = scene.fx;

	for_each_slice_type(type) {
		size_t offset = fx_below(fx, LEN / 8), len = LEN - LEN / 4 + fx_below(fx, LEN / 8);
		u8 *wanted;

		scene.local = make_pages(fx, SEGMENTS, 40, SEGMENT_LEN);
		wanted = flatten_pages(fx, scene.local);
		memcpy(wanted + offset, scene.remote + offset, len);
		FX_OK(test, kfi_rw_read(fx->client.ep, aim(&scene, type, offset, len), 0));
		fx_expect(fx, fx->client.tx_cq, scene.rw, FX_READ, 0);
		KUNIT_EXPECT_EQ(test, memcmp(flatten_pages(fx, scene.local), wanted, LEN), 0);
	}
	FX_OK(test, kfi_rw_read(fx->client.ep, aim(&scene, KFI_SGL, 0, 0), 0));
	fx_expect(fx, fx->client.tx_cq, scene.rw, FX_READ, 0);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(fx->client.tx_cq));
}

/* The peer is still sending the first response when the empty read reaches it. */
static void empty_read_completes_behind_a_long_one(struct kunit *test)
{
	struct scene scene = set_scene(test);
	struct fx *fx = scene.fx;
	size_t len = min_t(size_t, SZ_512K, fx->limits->mr_pages * PAGE_SIZE);
	void *sink = fx_random_vmalloc(fx, len);
	struct kfid_mr *source = fx_region(fx, &fx->server, fx_random_vmalloc(fx, len), len,
					   KFI_REMOTE_READ);

	for (int i = 0; i < 4; i++) {
		FX_OK(test, kfi_readmsg(fx->client.ep, fx_rma_msg(fx, sink, len, source, sink),
					KFI_COMPLETION | KFI_MORE));
		FX_OK(test, kfi_rw_read(fx->client.ep, aim(&scene, KFI_BVEC, 0, 0), 0));
		fx_expect(fx, fx->client.tx_cq, sink, FX_READ, 0);
		fx_expect(fx, fx->client.tx_cq, scene.rw, FX_READ, 0);
	}
}

static void send_does_not_overtake_a_write(struct kunit *test)
{
	struct scene scene = set_scene(test);
	struct fx *fx = scene.fx;
	void *word = fx_zeroed(fx, 8);
	void *desc = kfi_mr_desc(fx_region(fx, &fx->client, word, 8, KFI_SEND));
	ssize_t ret;

	for_each_slice_type(type) {
		scene.local = make_pages(fx, SEGMENTS, 40, SEGMENT_LEN);
		FX_OK(test, kfi_recv(fx->server.ep, fx_zeroed(fx, 8), 8, NULL, 0, NULL));
		FX_OK(test, kfi_rw_write(fx->client.ep, aim(&scene, type, 0, LEN), KFI_MORE));
		while ((ret = kfi_send(fx->client.ep, word, 8, desc, 0, word)) == -EAGAIN)
			FX_OK(test, kfi_wait_transmit(fx->client.ep, FX_TIMEOUT_MS));
		FX_OK(test, ret);
		fx_expect(fx, fx->server.rx_cq, NULL, FX_RECEIVED, 8);
		KUNIT_EXPECT_EQ(test, memcmp(scene.remote, flatten_pages(fx, scene.local), LEN), 0);
		fx_expect(fx, fx->client.tx_cq, scene.rw, FX_WRITTEN, 0);
		fx_expect(fx, fx->client.tx_cq, word, FX_SENT, 0);
	}
}

static void expect_one_error(struct scene *scene)
{
	struct fx *fx = scene->fx;
	struct fx_entry entry;

	fx_expect_ended(fx, &fx->client);
	KUNIT_ASSERT_FALSE(fx->test, fx_cq_is_empty(fx->client.tx_cq));
	entry = fx_next(fx, fx->client.tx_cq);
	KUNIT_EXPECT_PTR_EQ(fx->test, entry.cq.op_context, (void *)scene->rw);
	KUNIT_EXPECT_NE(fx->test, entry.err, 0);
	KUNIT_EXPECT_TRUE(fx->test, fx_cq_is_empty(fx->client.tx_cq));
}

static void access_that_the_peer_refuses_gives_one_error(struct kunit *test)
{
	struct scene scene = set_scene(test);

	aim(&scene, KFI_BVEC, 0, LEN)->addr += LEN / 2;
	FX_OK(test, kfi_rw_read(scene.fx->client.ep, scene.rw, 0));
	expect_one_error(&scene);
}

static void vector_that_ends_too_soon_fails_the_connection(struct kunit *test)
{
	struct scene scene = set_scene(test);
	struct kfid_ep *ep = scene.fx->client.ep;

	KUNIT_EXPECT_EQ(test, kfi_rw_write(ep, aim(&scene, KFI_SGL, LEN - 1, 2), 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_rw_read(ep, scene.rw, KFI_INJECT), -KFI_EBADFLAGS);
	FX_OK(test, kfi_rw_write(ep, aim(&scene, KFI_SGL, 0, LEN + 1), 0));
	expect_one_error(&scene);
	KUNIT_EXPECT_EQ(test, kfi_shutdown_cause(ep), -EINVAL);
}

/* A send that finds no receive holds the queue up. */
static void shutdown_cancels_what_is_not_posted(struct kunit *test)
{
	struct scene scene = set_scene(test);
	struct fx *fx = scene.fx;

	FX_OK(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL));
	FX_OK(test, kfi_rw_write(fx->client.ep, aim(&scene, KFI_BIO, 0, LEN), 0));
	KUNIT_EXPECT_EQ(test, kfi_send(fx->client.ep, NULL, 0, NULL, 0, NULL), -EAGAIN);
	kfi_drain(fx->client.ep);
	KUNIT_EXPECT_EQ(test, kfi_wait_transmit(fx->client.ep, 0), 0);
	fx_expect_error(fx, fx->client.tx_cq, NULL, FX_SENT, ECANCELED);
	expect_one_error(&scene);
}

static struct kunit_case cases[] = {
	FX_CASE(read_fills_its_slice_alone),
	FX_CASE(empty_read_completes_behind_a_long_one),
	FX_CASE(send_does_not_overtake_a_write),
	FX_CASE(access_that_the_peer_refuses_gives_one_error),
	FX_CASE(vector_that_ends_too_soon_fails_the_connection),
	FX_CASE_WITH(shutdown_cancels_what_is_not_posted, retries),
	{}
};

FX_SUITE(kfi_api_rw, cases);
