// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What kfi maps for DMA, whether that is direct, translated or bounced. */
#include <linux/dma-mapping.h>
#include "fixture.h"

#define GUARD 0xa5

/* The client overwrites the server's @iov through a per-I/O region, having read it. */
static void check_region(struct fx *fx, struct kfid_mr *mr, const struct kvec *iov, size_t count)
{
	const struct fx_vector vector = { count, iov_length((void *)iov, count), (void *)iov };
	const struct kfi_mr_attr attr = fx_vector_attr(&vector, KFI_KVEC, FX_REMOTE);
	void *before = fx_flatten(fx, &vector), *out = fx_random(fx, vector.len);
	struct kunit *test = fx->test;

	KUNIT_ASSERT_EQ(test, kfi_mr_map(mr, &attr), count);
	FX_OK(test, kfi_mr_post_reg(fx->server.ep, mr, 0, NULL));
	fx_exchange(fx, &fx->client, &fx->server);
	fx_exchange(fx, &fx->server, &fx->client);
	fx_expect_readable(fx, mr, before, vector.len);
	FX_OK(test, kfi_writemsg(fx->client.ep, fx_rma_msg(fx, out, vector.len, mr, out), 0));
	fx_expect(fx, fx->client.tx_cq, out, FX_WRITTEN, 0);
	fx_exchange(fx, &fx->client, &fx->server);
	FX_OK(test, kfi_mr_post_inv(fx->server.ep, mr, 0, mr));
	fx_expect(fx, fx->server.tx_cq, mr, KFI_INVALIDATE, 0);
	FX_OK(test, kfi_mr_unmap(mr));
	KUNIT_EXPECT_EQ(test, memcmp(fx_flatten(fx, &vector), out, vector.len), 0);
}

static void contiguous_megabyte_is_moved(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	const size_t len = min_t(size_t, SZ_1M, fx->limits->mr_pages * PAGE_SIZE);

	check_region(fx, fx_io_region(fx, fx->server.domain, len / PAGE_SIZE),
		     &(struct kvec){ fx_random(fx, len), len }, 1);
}

/* As direct I/O gives them: only the first begins, and only the last ends, inside a page. */
static void region_takes_any_first_and_last_page(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, 8);

	for (int round = 0; round < 40; round++) {
		size_t count = 1 + fx_below(fx, 4), len = (1 + fx_below(fx, 2)) * PAGE_SIZE;
		size_t head = fx_below(fx, 2) * fx_below(fx, PAGE_SIZE / 2);
		size_t tail = fx_below(fx, 2) * fx_below(fx, PAGE_SIZE / 2) * (len / PAGE_SIZE);
		struct kvec iov[4], *last = &iov[count - 1];

		for (int i = 0; i < count; i++)
			iov[i] = (struct kvec){ memset(fx_zeroed(fx, len), GUARD, len), len };
		iov[0].iov_base += head;
		iov[0].iov_len -= head;
		last->iov_len -= tail;
		check_region(fx, mr, iov, count);
		KUNIT_EXPECT_NULL(test, memchr_inv(iov[0].iov_base - head, GUARD, head));
		KUNIT_EXPECT_NULL(test, memchr_inv(last->iov_base + last->iov_len, GUARD, tail));
	}
}

static void region_is_mapped_with_one_call(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, 16);
	const struct kfi_mr_attr attr = {
		.type = KFI_KVEC,
		.mr_iov = &(struct kvec){ fx_random_vmalloc(fx, 16 * PAGE_SIZE), 16 * PAGE_SIZE },
		.iov_count = 1,
		.access = FX_REMOTE,
	};
	u64 calls = U64_MAX;

	/* ib_cm may still be answering for an earlier case, and it maps too. */
	for (int i = 0; i < 10; i++) {
		u64 before = fx_counter(fx, fx->server.domain, "dma_map_calls");

		KUNIT_ASSERT_EQ(test, kfi_mr_map(mr, &attr), 1);
		calls = min(calls, fx_counter(fx, fx->server.domain, "dma_map_calls") - before);
		FX_OK(test, kfi_mr_unmap(mr));
	}
	/* hfi1 takes CPU addresses, so nothing is mapped for it. */
	KUNIT_EXPECT_EQ(test, calls, strcmp(fx->row->profile, "hfi1") ? 1 : 0);
}

static void inject_takes_a_scatterlist_that_an_iommu_merges(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct fx_vector *vector = fx_vector(fx, fx->client.domain, 2, 0, 8);
	u8 *in = fx_zeroed(fx, vector->len);
	struct kfi_msg msg;

	dma_unmap_sg(vector->device, vector->sgl, vector->count, DMA_BIDIRECTIONAL);
	vector->sgl->offset = PAGE_SIZE - 8;
	vector->kvec->iov_base = memset(sg_virt(vector->sgl), 1, 8);
	vector->sgl_count = dma_map_sg(vector->device, vector->sgl, vector->count,
				       DMA_BIDIRECTIONAL);
	msg = fx_vector_msg(vector, KFI_SGL, NULL);

	FX_OK(test, kfi_recv(fx->server.ep, in, vector->len, NULL, 0, in));
	FX_OK(test, kfi_sendmsg(fx->client.ep, &msg, KFI_INJECT));
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, vector->len);
	KUNIT_EXPECT_MEMEQ(test, in, fx_flatten(fx, vector), vector->len);
}

static void long_lived_region_is_refused_to_peers(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_mr *mr;

	KUNIT_EXPECT_TRUE(test, fx->limits->bounces);
	for (size_t len = 8; len <= 16 * PAGE_SIZE; len *= 8) {
		void *buf = fx_random_vmalloc(fx, len + 1) + 1;
		int ret = kfi_mr_reg(fx->server.domain, buf, len, FX_REMOTE, 0, 0, 0, &mr, NULL);

		if (!ret)
			fx_keep(fx, &mr->fid);
		KUNIT_EXPECT_EQ(test, ret, -EOPNOTSUPP);
	}
}

/* A region's bounce buffer is older than its memory, wherever the device did not write. */
static void local_region_keeps_what_the_cpu_wrote(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	u8 *in = fx_zeroed(fx, 512);
	struct kfid_mr *mr = fx_region(fx, &fx->server, in, 512, KFI_RECV);

	memset(in, GUARD, 512);
	FX_OK(test, kfi_recv(fx->server.ep, in, 256, kfi_mr_desc(mr), 0, in));
	FX_OK(test, kfi_inject(fx->client.ep, "message", 8, 0));
	fx_expect(fx, fx->server.rx_cq, in, FX_RECEIVED, 8);
	FX_OK(test, fx_close(fx, &mr->fid));
	KUNIT_EXPECT_STREQ(test, (char *)in, "message");
	KUNIT_EXPECT_NULL(test, memchr_inv(in + 8, GUARD, 512 - 8));
}

static void write_with_cq_data_leaves_the_receive_buffer_alone(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	u8 *in = fx_zeroed(fx, 256);
	struct kfid_mr *mr = fx_region(fx, &fx->server, in, 256, KFI_RECV);
	struct kfid_mr *target = fx_region(fx, &fx->server, fx_zeroed(fx, 8), 8, FX_REMOTE);

	memset(in, GUARD, 256);
	FX_OK(test, kfi_recv(fx->server.ep, in, 256, kfi_mr_desc(mr), 0, in));
	FX_OK(test, kfi_inject_writedata(fx->client.ep, "message", 8, 1, 0, target->iova,
					 target->key));
	KUNIT_EXPECT_EQ(test, fx_next(fx, fx->server.rx_cq).cq.len, 8);
	KUNIT_EXPECT_NULL(test, memchr_inv(in, GUARD, 256));
}

static void remove_device(struct fx *fx)
{
	KUNIT_EXPECT_EQ(fx->test, fx_unbind_spare_model(), 0);
}

/* The model warns of a mapping that outlives it. */
static void removal_waits_for_the_consumers_mappings(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct fx_vector *vector;

	fx_use_spare_device(test);
	fx_open(test);
	vector = fx_vector(fx, fx->client.domain, 1, 0, 8);
	fx_listen(fx);
	fx_later(fx, remove_device);
	KUNIT_ASSERT_TRUE(test, fx_eventually(!fx_serves(fx->row, fx->row->addr)));
	msleep(500);
	dma_unmap_sg(vector->device, vector->sgl, vector->count, DMA_BIDIRECTIONAL);
	vector->sgl_count = 0;
	FX_OK(test, fx_close(fx, &fx->client.domain->fid));
	flush_delayed_work(&fx->later);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(contiguous_megabyte_is_moved, adapter),
	FX_CASE_WITH(region_takes_any_first_and_last_page, adapter),
	FX_CASE_WITH(region_is_mapped_with_one_call, adapter),
	FX_CASE_WITH(inject_takes_a_scatterlist_that_an_iommu_merges, adapter),
	FX_CASE_WITH(long_lived_region_is_refused_to_peers, bounces),
	FX_CASE_WITH(local_region_keeps_what_the_cpu_wrote, adapter),
	FX_CASE_WITH(write_with_cq_data_leaves_the_receive_buffer_alone, cq_data),
	FX_CASE_WITH(removal_waits_for_the_consumers_mappings, adapter),
	{}
};

FX_SUITE(kfi_model_mappings, cases);
