// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Regions on a device whose DMA bounces, as every device's does in these guests
 * (swiotlb=force). The test plays the adapter, and writes to the bounce buffers.
 */
#include <linux/dma-direct.h>
#include "fixture.h"
#include "mr.h"
#include "payload.h"

#define LEN 256

struct adapter {
	struct ib_device ib;
	struct ib_pd pd;
	struct kverbs_domain domain;
	u8 *memory;
	struct kvec iov;
	struct kfi_buf buf;
};

static struct adapter *bouncing_adapter(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, "kfi_bounce");
	struct adapter *adapter = fx_zeroed(test->priv, sizeof(*adapter));

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	FX_OK(test, dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(64)));
	adapter->ib.dma_device = dev;
	adapter->ib.dev.init_name = "bounce0";
	adapter->pd.device = &adapter->ib;
	adapter->domain.pd = &adapter->pd;
	mutex_init(&adapter->domain.lock);
	INIT_LIST_HEAD(&adapter->domain.mrs);

	adapter->memory = fx_zeroed(test->priv, LEN);
	adapter->iov = (struct kvec){ adapter->memory, LEN };
	adapter->buf = (struct kfi_buf){
		.type = KFI_KVEC, .kvec = &adapter->iov, .count = 1, .len = LEN,
	};
	return adapter;
}

static struct kfi_mr *try_region(struct adapter *adapter, u64 access)
{
	const struct kfi_mr_plan plan = {
		.buf = &adapter->buf, .access = access, .entries = 1, .pages = 1,
	};

	return kverbs_mr_ops.reg(&adapter->domain.base, &plan);
}

static void write_by_dma(struct kunit *test, struct adapter *adapter, u64 addr, size_t len)
{
	void *target = phys_to_virt(dma_to_phys(adapter->ib.dma_device, addr));

	KUNIT_EXPECT_PTR_NE_MSG(test, target, (void *)adapter->memory, "DMA does not bounce");
	memset(target, 'd', len);
}

static void long_lived_region_is_refused_to_peers(struct kunit *test)
{
	struct adapter *adapter = bouncing_adapter(test);

	KUNIT_EXPECT_EQ(test, PTR_ERR(try_region(adapter, KFI_REMOTE_READ)), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, PTR_ERR(try_region(adapter, KFI_REMOTE_WRITE)), -EOPNOTSUPP);
}

static void long_lived_region_is_allowed_without_bouncing(struct kunit *test)
{
	struct adapter *adapter = bouncing_adapter(test);
	struct kfi_mr *mr;

	adapter->ib.dma_device = kfi_domain_dma_device(fx_open(test)->client.domain);
	mr = try_region(adapter, FX_REMOTE);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	kverbs_mr_ops.free(mr);
}

static void closing_a_region_keeps_what_the_cpu_wrote(struct kunit *test)
{
	struct adapter *adapter = bouncing_adapter(test);
	struct kfi_mr *mr = try_region(adapter, KFI_RECV);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	memset(adapter->memory, 'c', LEN);
	kverbs_mr_ops.free(mr);
	KUNIT_EXPECT_NULL(test, memchr_inv(adapter->memory, 'c', LEN));
}

static void unmapping_a_per_io_region_gives_what_the_peer_wrote(struct kunit *test)
{
	struct adapter *adapter = bouncing_adapter(test);
	struct kfi_mr *mr = kverbs_mr_ops.alloc(&adapter->domain.base, 1);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	mr->access = KFI_REMOTE_WRITE;
	KUNIT_ASSERT_EQ(test, kverbs_mr_ops.map(mr, &adapter->buf), 1);
	write_by_dma(test, adapter, sg_dma_address(to_kverbs_mr(mr)->region.sgl), LEN);
	kverbs_mr_ops.unmap(mr);
	KUNIT_EXPECT_NULL(test, memchr_inv(adapter->memory, 'd', LEN));
	kverbs_mr_ops.free(mr);
}

/* Ends a receive into a region with @result, after the device wrote @len bytes. */
static void check_receive(struct kunit *test, const struct kfi_result *result, size_t len)
{
	struct adapter *adapter = bouncing_adapter(test);
	struct kfi_mr *mr = try_region(adapter, KFI_RECV);
	struct kverbs_payload payload;
	void *desc = mr;
	struct ib_sge sge;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	adapter->buf.desc = &desc;
	memset(adapter->memory, 'c', LEN);
	FX_OK(test, kverbs_payload_map(&payload, &adapter->pd, &sge, 1, &adapter->buf,
				       DMA_FROM_DEVICE));
	KUNIT_EXPECT_TRUE(test, payload.synced);
	write_by_dma(test, adapter, sge.addr, len);
	kverbs_payload_unmap(&payload, &adapter->pd, &sge, kverbs_bytes_received(result));
	KUNIT_EXPECT_NULL(test, memchr_inv(adapter->memory, 'd', len));
	KUNIT_EXPECT_NULL(test, memchr_inv(adapter->memory + len, 'c', LEN - len));
	kverbs_mr_ops.free(mr);
}

static void receive_changes_no_byte_past_the_message(struct kunit *test)
{
	check_receive(test, &(struct kfi_result){ .len = 16 }, 16);
}

static void write_with_cq_data_leaves_the_receive_buffer_alone(struct kunit *test)
{
	check_receive(test, &(struct kfi_result){ .len = 16, .flags = KFI_REMOTE_WRITE }, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(long_lived_region_is_refused_to_peers),
	FX_CASE_WITHOUT(long_lived_region_is_allowed_without_bouncing, rdma),
	KUNIT_CASE(closing_a_region_keeps_what_the_cpu_wrote),
	KUNIT_CASE(unmapping_a_per_io_region_gives_what_the_peer_wrote),
	KUNIT_CASE(receive_changes_no_byte_past_the_message),
	KUNIT_CASE(write_with_cq_data_leaves_the_receive_buffer_alone),
	{}
};

FX_SUITE(kfi_kverbs_bounce, cases);
