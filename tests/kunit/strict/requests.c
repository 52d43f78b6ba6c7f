// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each wrong request is refused and reported, and its right twin moves data. */

#include <linux/vmalloc.h>
#include "rig.h"

#define TEXT		"strictly"
#define TEXT_SIZE	sizeof(TEXT)
#define SINK		PAGE_SIZE	/* where in the rig's bytes the text is to arrive */
#define WRITABLE	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE)

static int post(struct rig *rig, struct ib_send_wr *wr)
{
	return kverbs_post_send(rig->sender.qp, rig->ledger, wr);
}

static void expect_refused(struct rig *rig, struct ib_send_wr *wr, const char *report)
{
	KUNIT_EXPECT_EQ_MSG(rig->test, -EINVAL, post(rig, wr), "%s", report);
	EXPECT_REPORT(rig->test, report);
}

static void expect_done(struct rig *rig, struct ib_send_wr *wr)
{
	wr->send_flags |= IB_SEND_SIGNALED;
	KUNIT_ASSERT_EQ(rig->test, 0, post(rig, wr));
	KUNIT_EXPECT_EQ(rig->test, wr->wr_id, rig_poll(rig, &rig->sender).wr_id);
	EXPECT_NO_REPORT(rig->test);
}

static struct ib_sge map_text(struct rig *rig, enum dma_data_direction dir)
{
	memcpy(rig->bytes, TEXT, TEXT_SIZE);
	return rig_map(rig, 0, TEXT_SIZE, dir);
}

static void post_receives(struct rig *rig, int count)
{
	struct ib_sge sge = rig_map(rig, SINK, TEXT_SIZE, DMA_FROM_DEVICE);
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	while (count--)
		KUNIT_ASSERT_EQ(rig->test, 0, kverbs_post_recv(rig->receiver.qp, &wr, NULL));
}

static void expect_text_sent(struct rig *rig, struct ib_send_wr *wr, const char *sink)
{
	expect_done(rig, wr);
	KUNIT_EXPECT_EQ(rig->test, TEXT_SIZE, rig_poll(rig, &rig->receiver).byte_len);
	KUNIT_EXPECT_STREQ(rig->test, TEXT, sink);
}

/* Points @mr at @sge, and returns the request that registers it. */
static struct ib_reg_wr registration(struct rig *rig, struct ib_mr *mr, struct ib_sge sge,
				     enum dma_data_direction dir, int access)
{
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = mr, .access = access };
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = sge.addr;
	sg_dma_len(&sg) = sge.length;
	KUNIT_ASSERT_EQ(rig->test, 1, kverbs_map_mr_sg(mr, &sg, 1, dir));
	reg.key = mr->rkey;
	return reg;
}

/* Opens the text to the sender, and returns a read of it into @sink. */
static struct ib_rdma_wr read_of_text(struct rig *rig, struct ib_sge *sink)
{
	struct ib_reg_wr reg = registration(rig, rig->mrs[0], map_text(rig, DMA_TO_DEVICE),
					    DMA_TO_DEVICE, IB_ACCESS_REMOTE_READ);

	expect_done(rig, &reg.wr);
	return (struct ib_rdma_wr) {
		.wr = { .opcode = IB_WR_RDMA_READ, .sg_list = sink, .num_sge = 1 },
		.remote_addr = reg.mr->iova,
		.rkey = reg.key,
	};
}

/* Posts the registration of a sink, and returns the segment that names it. */
static struct ib_sge keyed_sink(struct rig *rig, int access)
{
	struct ib_sge sge = rig_map(rig, SINK, TEXT_SIZE, DMA_FROM_DEVICE);
	struct ib_reg_wr reg = registration(rig, rig->mrs[1], sge, DMA_FROM_DEVICE, access);

	/* A region's addresses need be no DMA addresses. */
	reg.mr->iova = PAGE_SIZE;
	KUNIT_ASSERT_EQ(rig->test, 0, post(rig, &reg.wr));
	return (struct ib_sge) { .addr = PAGE_SIZE, .length = TEXT_SIZE, .lkey = reg.key };
}

static void send_needs_a_mapping_to_the_device(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sges[2] = { map_text(rig, DMA_FROM_DEVICE) };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = 1 };
	struct ib_sge right;

	post_receives(rig, 1);
	expect_refused(rig, &wr, "not mapped to the device");
	right = map_text(rig, DMA_TO_DEVICE);
	sges[0].length++;
	expect_refused(rig, &wr, "not mapped to the device");
	sges[0] = right;
	sges[0].addr = (uintptr_t)rig->bytes;
	expect_refused(rig, &wr, "not mapped to the device");

	/* An empty segment needs no mapping. */
	sges[0] = right;
	sges[1].lkey = right.lkey;
	wr.num_sge = 2;
	expect_text_sent(rig, &wr, rig->bytes + SINK);
	KUNIT_EXPECT_MEMEQ(test, &right, &sges[0], sizeof(right));
}

static void inline_send_needs_a_cpu_address(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sge = map_text(rig, DMA_TO_DEVICE);
	struct ib_rdma_wr rdma = {
		.wr = { .send_flags = IB_SEND_INLINE, .sg_list = &sge, .num_sge = 1 },
	};

	post_receives(rig, 1);
	rdma.wr.opcode = IB_WR_SEND;
	expect_refused(rig, &rdma.wr, "inline send from a DMA address");
	sge.addr = (uintptr_t)rig->bytes;
	rdma.wr.opcode = IB_WR_BIND_MW;
	expect_refused(rig, &rdma.wr, "does not work for kernel callers");
	rdma.wr.opcode = IB_WR_RDMA_READ;
	rdma.wr.num_sge = 0;
	expect_refused(rig, &rdma.wr, "inline flag");
	rdma.wr.opcode = IB_WR_SEND;
	rdma.wr.num_sge = 1;
	expect_text_sent(rig, &rdma.wr, rig->bytes + SINK);
}

static void receive_needs_a_mapping_from_the_device(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge out = map_text(rig, DMA_TO_DEVICE);
	struct ib_sge in = rig_map(rig, SINK, TEXT_SIZE, DMA_FROM_DEVICE);
	struct ib_recv_wr wrong = { .sg_list = &out, .num_sge = 1 };
	struct ib_recv_wr right = { .sg_list = &in, .num_sge = 1, .next = &wrong };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &out, .num_sge = 1 };
	const struct ib_recv_wr *bad = NULL;

	KUNIT_EXPECT_EQ(test, -EINVAL, kverbs_post_recv(rig->receiver.qp, &right, &bad));
	EXPECT_REPORT(test, "not mapped from the device");
	KUNIT_EXPECT_PTR_EQ(test, bad, &wrong);
	expect_text_sent(rig, &wr, rig->bytes + SINK);
}

static void shared_receive_needs_one_too(struct kunit *test)
{
	struct ib_srq_init_attr attr = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct rig *rig = rig_open(test);
	struct ib_sge out = map_text(rig, DMA_TO_DEVICE);
	struct ib_sge in = rig_map(rig, SINK, TEXT_SIZE, DMA_FROM_DEVICE);
	struct ib_recv_wr wr = { .sg_list = &out, .num_sge = 1 };
	struct ib_srq *srq = ib_create_srq(rig->pd, &attr);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, srq);
	KUNIT_EXPECT_EQ(test, -EINVAL, kverbs_post_srq_recv(srq, &wr, NULL));
	EXPECT_REPORT(test, "not mapped from the device");
	wr.sg_list = &in;
	KUNIT_EXPECT_EQ(test, 0, kverbs_post_srq_recv(srq, &wr, NULL));
	ib_destroy_srq(srq);
}

KUNIT_DEFINE_ACTION_WRAPPER(vfree_action, vfree, const void *);

static void only_siw_receives_at_a_vmalloc_address(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge out = map_text(rig, DMA_TO_DEVICE), in[2] = { out, out };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &out, .num_sge = 1 };
	struct ib_recv_wr recv = { .sg_list = in, .num_sge = 2 };
	char *sink = vzalloc(TEXT_SIZE);

	KUNIT_ASSERT_NOT_NULL(test, sink);
	KUNIT_ASSERT_EQ(test, 0, kunit_add_action_or_reset(test, vfree_action, sink));
	in[0].addr = (uintptr_t)sink;
	in[1].length = 0;
	KUNIT_EXPECT_EQ(test, -EINVAL, kverbs_post_recv(rig->receiver.qp, &recv, NULL));
	EXPECT_REPORT(test, "not mapped");

	recv.num_sge = 1;
	KUNIT_ASSERT_EQ(test, rig->iwarp ? 0 : -EINVAL,
			kverbs_post_recv(rig->receiver.qp, &recv, NULL));
	EXPECT_REPORT(test, rig->iwarp ? NULL : "not mapped");
	if (rig->iwarp)
		expect_text_sent(rig, &wr, sink);
}

static void places_are_freed_by_polling_alone(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sge = map_text(rig, DMA_TO_DEVICE);
	struct ib_send_wr quiet = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct ib_send_wr signalled = quiet;
	int lap, i;

	/* Every request has the same id, and each lap frees all places but the last. */
	signalled.send_flags = IB_SEND_SIGNALED;
	post_receives(rig, 3 * RIG_SLOTS);
	KUNIT_ASSERT_EQ(test, 0, post(rig, &quiet));
	rig_poll(rig, &rig->receiver);
	for (lap = 0; lap < 3; lap++) {
		for (i = 1; i < RIG_SLOTS; i++) {
			KUNIT_ASSERT_EQ(test, 0,
					post(rig, i == RIG_SLOTS - 2 ? &signalled : &quiet));
			rig_poll(rig, &rig->receiver);
		}
		expect_refused(rig, &quiet, "send queue overrun");
		rig_poll(rig, &rig->sender);
	}
}

static void registration_and_invalidation_take_places(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_reg_wr reg = registration(rig, rig->mrs[0], map_text(rig, DMA_TO_DEVICE),
					    DMA_TO_DEVICE, IB_ACCESS_REMOTE_READ);
	struct ib_send_wr inv = { .opcode = IB_WR_LOCAL_INV, .ex.invalidate_rkey = reg.key };
	int i;

	reg.wr.next = &inv;
	for (i = 0; i < RIG_SLOTS / 2; i++) {
		inv.wr_id = i;
		inv.send_flags = i == RIG_SLOTS / 2 - 1 ? IB_SEND_SIGNALED : 0;
		KUNIT_ASSERT_EQ(test, 0, post(rig, &reg.wr));
	}
	expect_refused(rig, &reg.wr, "send queue overrun");
	rig_poll(rig, &rig->sender);
	reg.wr.next = NULL;
	expect_done(rig, &reg.wr);
}

static void overtaken_completion_frees_nothing_more(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sge = map_text(rig, DMA_TO_DEVICE);
	struct ib_send_wr wr = {
		.opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED, .sg_list = &sge, .num_sge = 1,
	};

	post_receives(rig, RIG_SLOTS + 2);
	for (wr.wr_id = 0; wr.wr_id < RIG_SLOTS + 2; wr.wr_id++) {
		KUNIT_ASSERT_EQ(test, 0, post(rig, &wr));
		rig_poll(rig, &rig->receiver);
		if (wr.wr_id == 1)
			kverbs_send_reaped(rig->ledger, &(struct ib_wc) { .wr_id = 1 });
	}
	kverbs_send_reaped(rig->ledger, &(struct ib_wc) { .wr_id = 0 });
	expect_refused(rig, &wr, "send queue overrun");
}

static void request_that_the_device_refuses_takes_no_place(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sges[8] = { map_text(rig, DMA_TO_DEVICE) };
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = 8 };
	int i;

	for (i = 0; i < RIG_SLOTS; i++)
		KUNIT_EXPECT_EQ(test, -EINVAL, post(rig, &wr));
	post_receives(rig, 1);
	wr.num_sge = 1;
	expect_text_sent(rig, &wr, rig->bytes + SINK);
}

static void only_iwarp_needs_a_key_to_read(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sinks[2] = { rig_map(rig, SINK, TEXT_SIZE, DMA_TO_DEVICE) };
	struct ib_rdma_wr read = read_of_text(rig, sinks);

	expect_refused(rig, &read.wr, rig->iwarp ? "without a key" : "not mapped from the device");
	if (rig->iwarp) {
		sinks[0] = keyed_sink(rig, WRITABLE);
		read.wr.num_sge = 2;
		expect_refused(rig, &read.wr, "iWARP read into 2 segments");
		read.wr.num_sge = 1;
	} else {
		sinks[0] = rig_map(rig, SINK, TEXT_SIZE, DMA_FROM_DEVICE);
	}
	expect_done(rig, &read.wr);
	KUNIT_EXPECT_STREQ(test, TEXT, (char *)rig->bytes + SINK);
}

static void only_iwarp_needs_remote_write_to_read(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sink;
	struct ib_rdma_wr read = read_of_text(rig, &sink);

	sink = keyed_sink(rig, IB_ACCESS_LOCAL_WRITE);
	if (rig->iwarp)
		expect_refused(rig, &read.wr, "without remote write access");
	else
		expect_done(rig, &read.wr);
}

static void invalidating_a_sink_needs_a_fence(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_sge sink;
	struct ib_rdma_wr read = read_of_text(rig, &sink);
	struct ib_send_wr inv = { .opcode = IB_WR_LOCAL_INV };

	sink = keyed_sink(rig, WRITABLE);
	inv.ex.invalidate_rkey = sink.lkey;
	KUNIT_ASSERT_EQ(test, 0, post(rig, &read.wr));
	expect_refused(rig, &inv, "without a fence");
	inv.send_flags = IB_SEND_FENCE;
	expect_done(rig, &inv);
	KUNIT_EXPECT_STREQ(test, TEXT, (char *)rig->bytes + SINK);
}

static void remote_write_needs_local_write(struct kunit *test)
{
	struct rig *rig = rig_connect(test);
	struct ib_reg_wr reg = registration(rig, rig->mrs[0], map_text(rig, DMA_FROM_DEVICE),
					    DMA_FROM_DEVICE, IB_ACCESS_REMOTE_WRITE);

	expect_refused(rig, &reg.wr, "no local write access");
	reg.access = WRITABLE;
	expect_done(rig, &reg.wr);
}

static struct kunit_case request_cases[] = {
	KUNIT_CASE_PARAM(send_needs_a_mapping_to_the_device, rig_devices),
	KUNIT_CASE_PARAM(inline_send_needs_a_cpu_address, rig_devices),
	KUNIT_CASE_PARAM(receive_needs_a_mapping_from_the_device, rig_devices),
	KUNIT_CASE_PARAM(shared_receive_needs_one_too, rig_devices),
	KUNIT_CASE_PARAM(only_siw_receives_at_a_vmalloc_address, rig_devices),
	KUNIT_CASE_PARAM(places_are_freed_by_polling_alone, rig_devices),
	KUNIT_CASE_PARAM(registration_and_invalidation_take_places, rig_devices),
	KUNIT_CASE_PARAM(overtaken_completion_frees_nothing_more, rig_devices),
	KUNIT_CASE_PARAM(request_that_the_device_refuses_takes_no_place, rig_devices),
	KUNIT_CASE_PARAM(only_iwarp_needs_a_key_to_read, rig_devices),
	KUNIT_CASE_PARAM(only_iwarp_needs_remote_write_to_read, rig_devices),
	KUNIT_CASE_PARAM(invalidating_a_sink_needs_a_fence, rig_devices),
	KUNIT_CASE_PARAM(remote_write_needs_local_write, rig_devices),
	{}
};

static struct kunit_suite request_suite = {
	.name = "kfi_strict_requests",
	.test_cases = request_cases,
};

kunit_test_suite(request_suite);
