// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The data path: prebuilt chains, one doorbell and one signal for each round. */
#include "raw.h"

/* The server's: messages of this round, answers owed, and answers on their way. */
static u32 received, unanswered, answering;

int raw_post_round(struct perf_run *run)
{
	int ret = 0;

	if (run->work.op == PERF_SEND)
		ret = ib_post_recv(raw_client.qp, raw_client.receives, NULL);
	return ret ?: ib_post_send(raw_client.qp, &raw_client.sends->wr, NULL);
}

static bool failed(const struct ib_wc *wc)
{
	if (unlikely(wc->status))
		perf_fail(&raw_run, -EIO);
	return wc->status;
}

static void round_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	if (!failed(wc))
		perf_progress(&raw_run, 1, 0);
}

static void round_answered(struct ib_cq *cq, struct ib_wc *wc)
{
	if (!failed(wc))
		perf_progress(&raw_run, 0, 1);
}

static void answer(void)
{
	for (; unanswered && answering < raw_run.work.depth; unanswered--) {
		answering++;
		if (ib_post_send(raw_server.qp, &raw_server.sends->wr, NULL))
			perf_fail(&raw_run, -EIO);
	}
}

static void answer_completed(struct ib_cq *cq, struct ib_wc *wc)
{
	if (failed(wc))
		return;
	answering--;
	answer();
}

static void message_received(struct ib_cq *cq, struct ib_wc *wc)
{
	if (failed(wc) || ++received < raw_run.work.batch)
		return;
	received = 0;
	if (ib_post_recv(raw_server.qp, raw_server.receives, NULL))
		perf_fail(&raw_run, -EIO);
	unanswered++;
	answer();
}

static int chain_sends(struct raw_end *end, u32 count, struct ib_rdma_wr model)
{
	u32 i;

	end->sends = kvcalloc(count, sizeof(*end->sends), GFP_KERNEL);
	if (!end->sends)
		return -ENOMEM;
	model.wr.wr_cqe = &end->sent;
	model.wr.sg_list = &end->sge;
	for (i = 0; i < count; i++) {
		end->sends[i] = model;
		if (i)
			end->sends[i - 1].wr.next = &end->sends[i].wr;
	}
	end->sends[count - 1].wr.send_flags = IB_SEND_SIGNALED;
	return 0;
}

static int chain_receives(struct raw_end *end, u32 count, int num_sge)
{
	u32 i;

	end->receives = kvcalloc(count, sizeof(*end->receives), GFP_KERNEL);
	if (!end->receives)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		end->receives[i] = (struct ib_recv_wr){
			.next = i + 1 < count ? &end->receives[i + 1] : NULL,
			.wr_cqe = &end->received,
			.sg_list = &end->sge,
			.num_sge = num_sge,
		};
	return 0;
}

int raw_prepare_client(const struct ib_mr *target)
{
	static const enum ib_wr_opcode opcodes[] = {
		[PERF_SEND] = IB_WR_SEND,
		[PERF_WRITE] = IB_WR_RDMA_WRITE,
		[PERF_READ] = IB_WR_RDMA_READ,
	};
	const struct ib_rdma_wr model = {
		.wr = { .opcode = opcodes[raw_run.work.op], .num_sge = 1 },
		.remote_addr = target->iova,
		.rkey = target->rkey,
	};

	raw_client.sent.done = round_completed;
	raw_client.received.done = round_answered;
	return chain_sends(&raw_client, raw_run.work.batch, model) ?:
	       chain_receives(&raw_client, 1, 0);
}

int raw_prepare_server(void)
{
	const struct ib_rdma_wr empty = { .wr.opcode = IB_WR_SEND };
	const struct perf_workload *work = &raw_run.work;
	u32 rounds = work->op == PERF_SEND ? perf_rounds(work) : 0;
	int ret;

	raw_server.sent.done = answer_completed;
	raw_server.received.done = message_received;
	ret = chain_sends(&raw_server, 1, empty) ?:
	      chain_receives(&raw_server, work->batch, 1);
	while (!ret && rounds--)
		ret = ib_post_recv(raw_server.qp, raw_server.receives, NULL);
	return ret;
}
