// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fast-registration MRs of slices, with smaller pages, and with gaps. */
#include "slices.h"

#define PAGES 4

static struct kfid_mr *alloc_mr(struct fx *fx, const struct kfi_fast_mr_attr *attr)
{
	struct kfid_mr *mr;

	FX_OK(fx->test, kfi_mr_alloc_attr(fx->server.domain, attr, &mr, NULL));
	fx_keep(fx, &mr->fid);
	return mr;
}

/* Returns how many bytes @mr took, once the client has read them. */
static size_t map_and_read(struct fx *fx, struct kfid_mr *mr, const struct kfi_slice *slice,
			   const u8 *wanted)
{
	ssize_t taken = kfi_mr_map_slice(mr, slice, KFI_REMOTE_READ);

	KUNIT_ASSERT_GT(fx->test, taken, 0);
	fx_let_server_send(fx);
	FX_OK(fx->test, kfi_mr_post_reg(fx->server.ep, mr, KFI_MORE, NULL));
	fx_exchange(fx, &fx->server, &fx->client);
	fx_expect_readable(fx, mr, wanted + slice->offset, taken);
	FX_OK(fx->test, kfi_mr_post_inv(fx->server.ep, mr, 0, mr));
	fx_expect(fx, fx->server.tx_cq, mr, KFI_INVALIDATE, 0);
	FX_OK(fx->test, kfi_mr_unmap(mr));
	return taken;
}

static void slice_starts_and_ends_anywhere(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);
	struct pages *pages = make_pages(fx, 2 * PAGES, 0, PAGE_SIZE);
	u8 *flat = flatten_pages(fx, pages);

	for (int round = 0; round < FX_SCALED(8, 40); round++) {
		size_t offset = fx_below(fx, pages->len);
		size_t len = 1 + fx_below(fx, pages->len - offset);
		struct kfi_slice slice = slice_of(pages, KFI_KVEC + round % 4, offset, len);

		KUNIT_EXPECT_EQ(test, map_and_read(fx, mr, &slice, flat),
				min(len, PAGES * PAGE_SIZE - offset_in_page(offset)));
	}
}

static void full_region_ends_inside_a_segment(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	struct kvec iov = { fx_random(fx, 4 * PAGE_SIZE), 4 * PAGE_SIZE };
	struct kfi_slice slice = { KFI_KVEC, { &iov }, 1, 9, iov.iov_len - 9 };
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, 2), past;

	KUNIT_EXPECT_EQ(test, map_and_read(fx, mr, &slice, iov.iov_base), 2 * PAGE_SIZE - 9);
	slice.len = 7;
	KUNIT_ASSERT_EQ(test, kfi_mr_map_slice(mr, &slice, KFI_REMOTE_READ), 7);
	FX_OK(test, kfi_mr_post_reg(fx->server.ep, mr, KFI_MORE, NULL));
	fx_exchange(fx, &fx->server, &fx->client);
	past = (struct kfid_mr){ .iova = mr->iova + 7, .key = mr->key };
	fx_expect_unreachable(fx, &past);
}

static void segments_meet_on_the_smallest_pages(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	size_t size = fx->limits->mr_page_size;
	struct kfi_fast_mr_attr attr = { PAGES, size };
	struct pages *pages = make_pages(fx, PAGES + 1, PAGE_SIZE - size, size);
	struct kfi_slice slice = slice_of(pages, KFI_BVEC, 0, pages->len);
	u8 *flat = flatten_pages(fx, pages);
	struct kfid_mr *mr;

	KUNIT_EXPECT_EQ(test, map_and_read(fx, alloc_mr(fx, &attr), &slice, flat), PAGES * size);
	KUNIT_EXPECT_EQ(test, map_and_read(fx, fx_io_region(fx, fx->server.domain, PAGES), &slice,
					   flat), size < PAGE_SIZE ? size : PAGES * size);
	attr.page_size = size / 2;
	KUNIT_EXPECT_EQ(test, kfi_mr_alloc_attr(fx->server.domain, &attr, &mr, NULL), -EOPNOTSUPP);
	attr.page_size = 2 * PAGE_SIZE;
	KUNIT_EXPECT_EQ(test, kfi_mr_alloc_attr(fx->server.domain, &attr, &mr, NULL), -EOPNOTSUPP);
	attr.page_size = size + 1;
	KUNIT_EXPECT_EQ(test, kfi_mr_alloc_attr(fx->server.domain, &attr, &mr, NULL), -EINVAL);
}

static void gaps_work_where_the_limits_say(struct kunit *test)
{
	struct fx *fx = fx_pair(test);
	const struct kfi_fast_mr_attr attr = { PAGES, .gaps = true };
	struct pages *pages = make_pages(fx, PAGES + 1, 11, 100);
	struct kfi_slice slice = slice_of(pages, KFI_SGL, 30, pages->len - 30);
	u8 *flat = flatten_pages(fx, pages);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);

	KUNIT_EXPECT_EQ(test, map_and_read(fx, mr, &slice, flat), 70);
	KUNIT_EXPECT_TRUE(test, fx->limits->mr_gaps || fx_has(fx, FX_RDMA));
	if (fx->limits->mr_gaps)
		KUNIT_EXPECT_EQ(test, map_and_read(fx, alloc_mr(fx, &attr), &slice, flat),
				PAGES * 100 - 30);
	else
		KUNIT_EXPECT_EQ(test, kfi_mr_alloc_attr(fx->server.domain, &attr, &mr, NULL),
				-EOPNOTSUPP);
}

static void bad_slices_are_refused(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct kfid_mr *mr = fx_io_region(fx, fx->server.domain, PAGES);
	struct pages *pages = make_pages(fx, 2, 0, PAGE_SIZE);
	struct kfi_slice slice;

	for_each_slice_type(type) {
		slice = slice_of(pages, type, 0, 0);
		KUNIT_EXPECT_EQ(test, kfi_mr_map_slice(mr, &slice, FX_REMOTE), -EINVAL);
		slice = slice_of(pages, type, pages->len, 1);
		KUNIT_EXPECT_EQ(test, kfi_mr_map_slice(mr, &slice, FX_REMOTE), -EINVAL);
		slice = slice_of(pages, type, 1, pages->len);
		KUNIT_EXPECT_EQ(test, kfi_mr_map_slice(mr, &slice, FX_REMOTE), -EINVAL);
	}
	slice.len = 1;
	KUNIT_EXPECT_EQ(test, kfi_mr_map_slice(mr, &slice, KFI_SEND), -EINVAL);
	KUNIT_ASSERT_EQ(test, kfi_mr_map_slice(mr, &slice, FX_REMOTE), 1);
	KUNIT_EXPECT_EQ(test, kfi_mr_map_slice(mr, &slice, FX_REMOTE), -KFI_EOPBADSTATE);
}

static struct kunit_case cases[] = {
	FX_CASE(slice_starts_and_ends_anywhere),
	FX_CASE(full_region_ends_inside_a_segment),
	FX_CASE(segments_meet_on_the_smallest_pages),
	FX_CASE(gaps_work_where_the_limits_say),
	FX_CASE(bad_slices_are_refused),
	{}
};

FX_SUITE(kfi_api_mr_shapes, cases);
