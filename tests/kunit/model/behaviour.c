// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The model takes the liberties that the specification gives an adapter. */
#include "rig.h"

#define ALL_ACCESS (IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

/* Returns what a read gets of a byte that the write behind it sets to 1. */
static u8 read_before_a_write(struct rig *rig, int write_flags)
{
	u8 *in, *out;
	struct ib_sge one = rig_map(rig, 1, DMA_TO_DEVICE, &out);
	struct ib_sge sink = rig_register(rig, rig->mrs[0], rig_map(rig, 1, DMA_FROM_DEVICE, &in),
					  ALL_ACCESS);
	struct ib_sge far = rig_register(rig, rig->mrs[1], rig_map(rig, 1, DMA_BIDIRECTIONAL, NULL),
					 ALL_ACCESS);
	struct ib_rdma_wr read = rig_request(IB_WR_RDMA_READ, &sink, &far);
	struct ib_rdma_wr write = rig_request(IB_WR_RDMA_WRITE, &one, &far);

	*out = 1;
	read.wr.next = &write.wr;
	write.wr.send_flags |= write_flags;
	FX_OK(rig->test, ib_post_send(rig->client.qp, &read.wr, NULL));
	KUNIT_EXPECT_EQ(rig->test, rig_poll(rig, &rig->client).opcode, IB_WC_RDMA_READ);
	KUNIT_EXPECT_EQ(rig->test, rig_poll(rig, &rig->client).opcode, IB_WC_RDMA_WRITE);
	return *in;
}

static void write_overtakes_a_read(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, read_before_a_write(rig_connect(rig_open(test)), 0), 1);
}

static void fenced_write_does_not(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, read_before_a_write(rig_connect(rig_open(test)), IB_SEND_FENCE), 0);
}

static void failed_completion_holds_garbage(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));
	struct ib_wc wc;

	FX_OK(test, rig_receive(&rig->server, (struct ib_sge){}));
	FX_OK(test, fx_shell("echo 1 >/sys/kernel/debug/rdma_model/model0/flush"));
	wc = rig_poll(rig, &rig->server);
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_PTR_EQ(test, wc.qp, rig->server.qp);
	KUNIT_EXPECT_TRUE(test, wc.opcode != IB_WC_RECV && wc.byte_len);
}

static void first_vector_interrupts_the_second_cpu(struct kunit *test)
{
	struct rig *rig = rig_connect(rig_open(test));

	FX_OK(test, ib_req_notify_cq(rig->client.cq, IB_CQ_NEXT_COMP));
	FX_OK(test, rig_post(&rig->client, IB_WR_RDMA_WRITE, (struct ib_sge){}, NULL));
	/* Pairs with the release in the rig's handler. */
	KUNIT_ASSERT_TRUE(test, fx_eventually(smp_load_acquire(&rig->client.interrupt_cpu) >= 0));
	KUNIT_EXPECT_EQ(test, rig->client.interrupt_cpu, 1);
	KUNIT_EXPECT_TRUE(test, rig->client.in_hardirq);
}

static struct kunit_case cases[] = {
	FX_CASE_WITHOUT(write_overtakes_a_read, bounces),
	FX_CASE_WITHOUT(fenced_write_does_not, bounces),
	FX_CASE_WITH(failed_completion_holds_garbage, adapter),
	FX_CASE_WITH(first_vector_interrupts_the_second_cpu, adapter),
	{}
};

FX_SUITE(kfi_model_behaviour, cases);
