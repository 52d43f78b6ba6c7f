// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/bio.h>
#include "slices.h"

/* What the first bio has already passed of its own first segment. */
#define BIO_DONE 8

static void free_pages_of(void *arg)
{
	struct pages *pages = arg;

	for (size_t i = 0; i < pages->count && pages->bvec[i].bv_page; i++)
		__free_page(pages->bvec[i].bv_page);
}

/* As a split leaves them: both share one table, and meet in the middle of a segment. */
static struct bio *make_bios(struct fx *fx, const struct pages *pages)
{
	struct bio_vec *table = fx_zeroed(fx, (pages->count + 1) * sizeof(*table));
	struct bio *bios = fx_zeroed(fx, 2 * sizeof(*bios));
	size_t first_len = pages->len / 3;

	table[0] = (struct bio_vec){ ZERO_PAGE(0), BIO_DONE, 0 };
	memcpy(table + 1, pages->bvec, pages->count * sizeof(*table));
	for (int i = 0; i < 2; i++) {
		bios[i].bi_opf = REQ_OP_WRITE;
		bios[i].bi_io_vec = table;
		bios[i].bi_iter.bi_size = BIO_DONE + pages->len;
		bvec_iter_advance(table, &bios[i].bi_iter, BIO_DONE + i * first_len);
	}
	bios[0].bi_iter.bi_size = first_len;
	bios[0].bi_next = &bios[1];
	return bios;
}

struct pages *make_pages(struct fx *fx, size_t count, size_t offset, size_t len)
{
	struct pages *pages = fx_zeroed(fx, sizeof(*pages));

	pages->count = count;
	pages->len = count * len;
	pages->kvec = fx_zeroed(fx, count * sizeof(*pages->kvec));
	pages->bvec = fx_zeroed(fx, count * sizeof(*pages->bvec));
	pages->sgl = fx_zeroed(fx, count * sizeof(*pages->sgl));
	FX_OK(fx->test, kunit_add_action_or_reset(fx->test, free_pages_of, pages));
	sg_init_table(pages->sgl, count);
	for (size_t i = 0; i < count; i++) {
		struct page *page = alloc_page(GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(fx->test, page);
		pages->bvec[i] = (struct bio_vec){ page, len, offset };
		pages->kvec[i] = (struct kvec){ page_address(page) + offset, len };
		sg_set_page(&pages->sgl[i], page, len, offset);
		prandom_bytes_state(&fx->random, pages->kvec[i].iov_base, len);
	}
	pages->bio = make_bios(fx, pages);
	return pages;
}

struct kfi_slice slice_of(const struct pages *pages, enum kfi_iov_type type, size_t offset,
			  size_t len)
{
	const void *vectors[] = {
		[KFI_KVEC] = pages->kvec,
		[KFI_BVEC] = pages->bvec,
		[KFI_SGL] = pages->sgl,
		[KFI_BIO] = pages->bio,
	};

	return (struct kfi_slice){
		type, { vectors[type] }, type < KFI_SGL ? pages->count : 0, offset, len
	};
}

u8 *flatten_pages(struct fx *fx, const struct pages *pages)
{
	const struct fx_vector vector = { pages->count, pages->len, pages->kvec };

	return fx_flatten(fx, &vector);
}
