// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each of the model's checks fires, once, and the request fares as on an adapter. */
#include "rig.h"
#include "rules.h"

#define ALL_ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

static const struct ib_sge nothing;

static void expect_violations(struct kunit *test, unsigned int count)
{
	KUNIT_EXPECT_EQ(test, model_count_violations(), count);
}

static void expect_failure(struct rig *rig, struct rig_side *side, enum ib_wc_status status)
{
	KUNIT_EXPECT_EQ(rig->test, rig_poll(rig, side).status, status);
}

static void expect_refusal(struct rig *rig, const struct ib_send_wr *wr)
{
	KUNIT_EXPECT_EQ(rig->test, ib_post_send(rig->client.qp, wr, NULL), -EINVAL);
}

static void expect_send_to_fail(struct rig *rig, struct ib_sge sge)
{
	FX_OK(rig->test, rig_post(&rig->client, IB_WR_SEND, sge, NULL));
	expect_failure(rig, &rig->client, IB_WC_LOC_PROT_ERR);
}

static void expect_receive_to_fail(struct rig *rig, struct ib_sge sge)
{
	FX_OK(rig->test, rig_receive(&rig->server, sge));
	FX_OK(rig->test, rig_post(&rig->client, IB_WR_SEND, rig_map(rig, 8, DMA_TO_DEVICE, NULL),
				  NULL));
	expect_failure(rig, &rig->server, IB_WC_LOC_PROT_ERR);
}

static struct ib_sge any_memory(struct rig *rig)
{
	return rig_map(rig, 8, DMA_BIDIRECTIONAL, NULL);
}

static struct ib_reg_wr any_registration(struct rig *rig)
{
	return rig_registration(rig, rig->mrs[0], any_memory(rig), ALL_ACCESS);
}

static struct ib_sge any_region(struct rig *rig, int index, int access)
{
	return rig_register(rig, rig->mrs[index], any_memory(rig), access);
}

static void expect_read_to_fail(struct rig *rig, struct ib_sge sink, enum ib_wc_status status)
{
	struct ib_sge source = any_region(rig, 1, ALL_ACCESS);

	FX_OK(rig->test, rig_post(&rig->client, IB_WR_RDMA_READ, sink, &source));
	expect_failure(rig, &rig->client, status);
}

static struct rig *rig_on(struct kunit *test, const char *profile)
{
	fx_use_spare_model(test, profile);
	return rig_open(test);
}

static void segment_ends_with_its_mapping(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sge = any_memory(rig);

	sge.length++;
	model_expect_violation("dma");
	expect_send_to_fail(rig, sge);
	expect_violations(test, 1);
}

static void pointer_is_no_dma_address(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sge = any_memory(rig);

	sge.addr = (uintptr_t)rig;
	model_expect_violation("dma");
	expect_send_to_fail(rig, sge);
	expect_violations(test, 1);
}

static void send_needs_a_mapping_to_the_device(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("dma");
	expect_send_to_fail(rig, rig_map(rig, 8, DMA_FROM_DEVICE, NULL));
	expect_violations(test, 1);
}

static void receive_needs_a_mapping_from_the_device(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("dma");
	expect_receive_to_fail(rig, rig_map(rig, 8, DMA_TO_DEVICE, NULL));
	expect_violations(test, 1);
}

static void region_needs_a_mapping_too(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sge = rig_map(rig, 8, DMA_TO_DEVICE, NULL);

	model_expect_violation("dma");
	expect_receive_to_fail(rig, rig_register(rig, rig->mrs[0], sge, ALL_ACCESS));
	expect_violations(test, 1);
}

static void unmap_matches_a_map(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct ib_sge sge = any_memory(rig);

	model_expect_violation("unmap");
	ib_dma_unmap_single(rig->pd->device, sge.addr, 4, DMA_BIDIRECTIONAL);
	expect_violations(test, 1);
}

/* Where no sync is needed, the DMA API does not get as far as the tracepoint. */
static void sync_matches_a_mapping(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct ib_sge sge = rig_map(rig, 8, DMA_TO_DEVICE, NULL);

	model_expect_violation("sync");
	ib_dma_sync_single_for_cpu(rig->pd->device, sge.addr, sge.length, DMA_FROM_DEVICE);
	expect_violations(test, 1);
}

static void mapping_has_bytes(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	model_expect_violation("empty-mapping");
	rig_map(rig, 0, DMA_TO_DEVICE, NULL);
	expect_violations(test, 1);
}

static void mapping_ends_before_its_device(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct device *device;

	fx_use_spare_device(test);
	device = kfi_domain_dma_device(fx_open(test)->client.domain);
	FX_OK(test, dma_mapping_error(device, dma_map_single(device, fx, 8, DMA_TO_DEVICE)));
	FX_OK(test, fx_close(fx, &fx->client.domain->fid));
	model_expect_violation("mapping-leak");
	fx_remove_spare_device(fx);
	expect_violations(test, 1);
}

static void key_is_the_regions_own(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	wr.key = rig->mrs[1]->rkey;
	model_expect_violation("key-index");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void page_size_is_the_devices(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	wr.mr->page_size = SZ_64K;
	model_expect_violation("page-size");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void address_keeps_its_offset_in_the_page(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	wr.mr->iova += 8;
	model_expect_violation("iova");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void region_ends_with_its_pages(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	wr.mr->length = SZ_4K + 1;
	model_expect_violation("region-length");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void remote_write_needs_local_write(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	wr.access = IB_ACCESS_REMOTE_WRITE;
	model_expect_violation("region-access");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void valid_region_is_not_registered_again(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	any_region(rig, 0, ALL_ACCESS);
	model_expect_violation("registration");
	FX_OK(test, ib_post_send(rig->client.qp, &wr.wr, NULL));
	expect_failure(rig, &rig->client, IB_WC_MW_BIND_ERR);
	expect_violations(test, 1);
}

static void invalidation_needs_the_whole_key(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	const struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV,
		.ex.invalidate_rkey = any_region(rig, 0, ALL_ACCESS).lkey + 1,
	};

	model_expect_violation("invalidation");
	FX_OK(test, ib_post_send(rig->client.qp, &wr, NULL));
	expect_failure(rig, &rig->client, IB_WC_LOC_QP_OP_ERR);
	expect_violations(test, 1);
}

static void local_key_is_registered(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_reg_wr wr = any_registration(rig);

	model_expect_violation("local-key");
	expect_send_to_fail(rig, (struct ib_sge){ wr.mr->iova, 8, wr.key });
	expect_violations(test, 1);
}

static void receive_needs_local_write(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("local-key");
	expect_receive_to_fail(rig, any_region(rig, 0, 0));
	expect_violations(test, 1);
}

static void iwarp_sink_needs_a_key(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("local-key");
	expect_read_to_fail(rig, any_memory(rig), IB_WC_LOC_PROT_ERR);
	expect_violations(test, 1);
}

static void iwarp_sink_needs_remote_write(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("local-key");
	expect_read_to_fail(rig, any_region(rig, 0, IB_ACCESS_LOCAL_WRITE), IB_WC_LOC_PROT_ERR);
	expect_violations(test, 1);
}

static void iwarp_sink_is_one_segment(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sges[2] = {};
	struct ib_rdma_wr wr = rig_request(IB_WR_RDMA_READ, sges, NULL);

	wr.wr.num_sge = ARRAY_SIZE(sges);
	model_expect_violation("segments");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void iwarp_server_does_not_send_first(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("iwarp-first");
	FX_OK(test, rig_post(&rig->server, IB_WR_SEND, nothing, NULL));
	expect_failure(rig, &rig->server, IB_WC_LOC_QP_OP_ERR);
	expect_violations(test, 1);
}

static void send_has_only_the_queues_segments(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sges[RIG_SEGMENTS + 1] = {};

	model_expect_violation("segments");
	expect_refusal(rig, &(struct ib_send_wr){
		.opcode = IB_WR_SEND, .sg_list = sges, .num_sge = ARRAY_SIZE(sges),
	});
	expect_violations(test, 1);
}

static void receive_has_only_the_queues_segments(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sges[RIG_SEGMENTS + 1] = {};
	const struct ib_recv_wr wr = { .sg_list = sges, .num_sge = ARRAY_SIZE(sges) };

	model_expect_violation("segments");
	KUNIT_EXPECT_EQ(test, ib_post_recv(rig->client.qp, &wr, NULL), -EINVAL);
	expect_violations(test, 1);
}

static void inline_data_fits_the_queue(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sge = { (uintptr_t)rig, RIG_INLINE + 1 };
	struct ib_rdma_wr wr = rig_request(IB_WR_SEND, &sge, NULL);

	wr.wr.send_flags |= IB_SEND_INLINE;
	model_expect_violation("inline");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void read_is_not_inline(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sge = { (uintptr_t)rig, 8 };
	struct ib_rdma_wr wr = rig_request(IB_WR_RDMA_READ, &sge, NULL);

	wr.wr.send_flags |= IB_SEND_INLINE;
	model_expect_violation("inline");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void inline_data_is_at_a_pointer(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sge = any_memory(rig);
	struct ib_rdma_wr wr = rig_request(IB_WR_SEND, &sge, NULL);

	wr.wr.send_flags |= IB_SEND_INLINE;
	model_expect_violation("inline-address");
	expect_refusal(rig, &wr.wr);
	expect_violations(test, 1);
}

static void invalidating_a_sink_needs_a_fence(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_sge sink = any_region(rig, 0, ALL_ACCESS);
	struct ib_sge source = any_region(rig, 1, ALL_ACCESS);
	struct ib_send_wr wr = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = sink.lkey };

	FX_OK(test, rig_post(&rig->client, IB_WR_RDMA_READ, sink, &source));
	model_expect_violation("fence");
	expect_refusal(rig, &wr);
	wr.send_flags = IB_SEND_FENCE;
	FX_OK(test, ib_post_send(rig->client.qp, &wr, NULL));
	FX_OK(test, rig_poll(rig, &rig->client).status);
	expect_violations(test, 1);
}

static void opcode_is_one_of_the_devices(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	model_expect_violation("opcode");
	expect_refusal(rig, &(struct ib_send_wr){ .opcode = IB_WR_ATOMIC_FETCH_AND_ADD });
	expect_violations(test, 1);
}

static void send_waits_for_the_connection(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	rig_create_qp(rig, &rig->listener);
	model_expect_violation("qp-state");
	KUNIT_EXPECT_EQ(test, rig_post(&rig->listener, IB_WR_SEND, nothing, NULL), -EINVAL);
	expect_violations(test, 1);
}

static void read_needs_a_depth(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	rig->read_depth = 0;
	rig_connect(rig);
	model_expect_violation("read-depth");
	FX_OK(test, rig_post(&rig->client, IB_WR_RDMA_READ, nothing, NULL));
	expect_failure(rig, &rig->client, IB_WC_LOC_QP_OP_ERR);
	expect_violations(test, 1);
}

static void send_slot_is_freed_by_polling_alone(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	for (int i = 0; i < RIG_SLOTS; i++) {
		FX_OK(test, rig_receive(&rig->server, nothing));
		FX_OK(test, rig_post(&rig->client, IB_WR_SEND, nothing, NULL));
		FX_OK(test, rig_poll(rig, &rig->server).status);
	}
	model_expect_violation("sq-overrun");
	KUNIT_EXPECT_EQ(test, rig_post(&rig->client, IB_WR_RDMA_WRITE, nothing, NULL), -ENOMEM);
	rig_poll(rig, &rig->client);
	FX_OK(test, rig_post(&rig->client, IB_WR_RDMA_WRITE, nothing, NULL));
	expect_violations(test, 1);
}

static void receive_queue_has_its_size(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	for (int i = 0; i < RIG_SLOTS; i++)
		FX_OK(test, rig_receive(&rig->server, nothing));
	model_expect_violation("rq-overrun");
	KUNIT_EXPECT_EQ(test, rig_receive(&rig->server, nothing), -ENOMEM);
	expect_violations(test, 1);
}

static void completion_queue_has_its_size(struct kunit *test)
{
	struct rig *rig = rig_open(test);

	rig->cq_size = 1;
	rig_connect(rig);
	FX_OK(test, rig_receive(&rig->server, nothing));
	model_expect_violation("cq-overrun");
	FX_OK(test, rig_post(&rig->client, IB_WR_RDMA_WRITE, nothing, NULL));
	FX_OK(test, rig_post(&rig->client, IB_WR_SEND, nothing, NULL));
	rig_poll(rig, &rig->server);
	expect_violations(test, 1);
}

static void completion_is_not_polled_after_its_qp(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_on(test, "qedr"));
	struct ib_wc wc;

	FX_OK(test, rig_receive(&rig->server, nothing));
	FX_OK(test, rig_post(&rig->client, IB_WR_SEND, nothing, NULL));
	rig_poll(rig, &rig->server);
	rdma_destroy_qp(rig->client.id);
	rig->client.qp = NULL;
	model_expect_violation("stale-completion");
	KUNIT_EXPECT_EQ(test, ib_poll_cq(rig->client.cq, 1, &wc), 0);
	expect_violations(test, 1);
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(segment_ends_with_its_mapping, adapter),
	FX_CASE_WITH(pointer_is_no_dma_address, adapter),
	FX_CASE_WITH(send_needs_a_mapping_to_the_device, adapter),
	FX_CASE_WITH(receive_needs_a_mapping_from_the_device, adapter),
	FX_CASE_WITH(region_needs_a_mapping_too, adapter),
	FX_CASE_WITHOUT(unmap_matches_a_map, bounces),
	FX_CASE_WITH(sync_matches_a_mapping, bounces),
	FX_CASE_WITHOUT(mapping_has_bytes, bounces),
	FX_CASE_WITH(mapping_ends_before_its_device, adapter),
	FX_CASE_WITH(key_is_the_regions_own, adapter),
	FX_CASE_WITH(page_size_is_the_devices, adapter),
	FX_CASE_WITH(address_keeps_its_offset_in_the_page, adapter),
	FX_CASE_WITH(region_ends_with_its_pages, adapter),
	FX_CASE_WITH(remote_write_needs_local_write, adapter),
	FX_CASE_WITH(valid_region_is_not_registered_again, adapter),
	FX_CASE_WITH(invalidation_needs_the_whole_key, adapter),
	FX_CASE_WITH(local_key_is_registered, adapter),
	FX_CASE_WITH(receive_needs_local_write, adapter),
	FX_CASE_WITH(iwarp_sink_needs_a_key, iwarp),
	FX_CASE_WITH(iwarp_sink_needs_remote_write, iwarp),
	FX_CASE_WITH(iwarp_sink_is_one_segment, iwarp),
	FX_CASE_WITH(iwarp_server_does_not_send_first, iwarp),
	FX_CASE_WITH(send_has_only_the_queues_segments, adapter),
	FX_CASE_WITH(receive_has_only_the_queues_segments, adapter),
	FX_CASE_WITH(inline_data_fits_the_queue, adapter),
	FX_CASE_WITH(read_is_not_inline, adapter),
	FX_CASE_WITH(inline_data_is_at_a_pointer, adapter),
	FX_CASE_WITH(invalidating_a_sink_needs_a_fence, adapter),
	FX_CASE_WITH(opcode_is_one_of_the_devices, adapter),
	FX_CASE_WITH(send_waits_for_the_connection, adapter),
	FX_CASE_WITH(read_needs_a_depth, adapter),
	FX_CASE_WITH(send_slot_is_freed_by_polling_alone, adapter),
	FX_CASE_WITH(receive_queue_has_its_size, adapter),
	FX_CASE_WITH(completion_queue_has_its_size, adapter),
	FX_CASE_WITH(completion_is_not_polled_after_its_qp, adapter),
	{}
};

FX_SUITE(kfi_model_rules, cases);
