// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every call of "any context", where sleeping is forbidden. The debug kernel
 * complains of one that might sleep, or that takes a lock unsafely.
 */
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <kfi_tostr.h>
#include "fixture.h"

#define LEN	8
#define SENDS	6

struct scene {
	struct fx *fx;
	void (*enter)(struct scene *scene);
	void (*act)(struct scene *scene);
	struct tasklet_struct tasklet;
	struct irq_work irq_work;
	/* The first call that went wrong. KUnit's own checks may sleep. */
	const char *call;
	long result;

	struct fx_vector *vector;
	void *buf;
	struct kfi_msg *msg;
	struct kfi_msg_rma *rma;
	struct kfid_mr *target;
	struct kfid_mr *io;
	struct kfid_poll *poll;
	struct kfi_info *info;
};

static void check(struct scene *scene, long result, long wanted, const char *call)
{
	if (result != wanted && !scene->call) {
		scene->call = call;
		scene->result = result;
	}
}

#define CHECK(call, wanted) check(scene, call, wanted, #call)

static void act_in_tasklet(struct tasklet_struct *tasklet)
{
	struct scene *scene = container_of(tasklet, struct scene, tasklet);

	scene->act(scene);
}

static void enter_softirq(struct scene *scene)
{
	tasklet_setup(&scene->tasklet, act_in_tasklet);
	tasklet_schedule(&scene->tasklet);
	tasklet_kill(&scene->tasklet);
}

static void act_in_irq_work(struct irq_work *work)
{
	struct scene *scene = container_of(work, struct scene, irq_work);

	scene->act(scene);
}

/* Like a device's handler, this is a hard interrupt that PREEMPT_RT moves to a thread. */
static void enter_interrupt(struct scene *scene)
{
	scene->irq_work = IRQ_WORK_INIT(act_in_irq_work);
	irq_work_queue(&scene->irq_work);
	irq_work_sync(&scene->irq_work);
}

static void play(struct scene *scene, void (*act)(struct scene *scene))
{
	scene->act = act;
	scene->enter(scene);
	KUNIT_ASSERT_NULL_MSG(scene->fx->test, scene->call, "%s gave %ld", scene->call,
			      scene->result);
}

static void receive_and_send(struct scene *scene)
{
	struct kfid_ep *from = scene->fx->client.ep, *to = scene->fx->server.ep;
	const struct fx_vector *vector = scene->vector;

	CHECK(kfi_recv(to, scene->buf, LEN, NULL, 0, NULL), 0);
	CHECK(kfi_recvv(to, vector->kvec, NULL, 1, 0, NULL), 0);
	CHECK(kfi_recvbv(to, vector->bvec, NULL, 1, 0, NULL), 0);
	CHECK(kfi_recvsgl(to, vector->sgl, NULL, 1, 0, NULL), 0);
	CHECK(kfi_recvmsg(to, scene->msg, KFI_MORE), 0);
	CHECK(kfi_recvmsg(to, scene->msg, KFI_MORE), 0);
	kfi_submit(to);
	CHECK(kfi_inject(from, scene->buf, LEN, 0), 0);
	CHECK(kfi_send(from, scene->buf, LEN, NULL, 0, NULL), 0);
	CHECK(kfi_sendv(from, vector->kvec, NULL, 1, 0, NULL), 0);
	CHECK(kfi_sendbv(from, vector->bvec, NULL, 1, 0, NULL), 0);
	CHECK(kfi_sendsgl(from, vector->sgl, NULL, 1, 0, NULL), 0);
	CHECK(kfi_sendmsg(from, scene->msg, KFI_MORE), 0);
	kfi_submit(from);
}

static void write_and_read(struct scene *scene)
{
	u64 addr = scene->target->iova, key = kfi_mr_key(scene->target);
	const struct fx_vector *vector = scene->vector;
	struct kfid_ep *ep = scene->fx->client.ep;

	CHECK(kfi_inject_write(ep, scene->buf, LEN, 0, addr, key), 0);
	CHECK(kfi_write(ep, scene->buf, LEN, NULL, 0, addr, key, NULL), 0);
	CHECK(kfi_writev(ep, vector->kvec, NULL, 1, 0, addr, key, NULL), 0);
	CHECK(kfi_writebv(ep, vector->bvec, NULL, 1, 0, addr, key, NULL), 0);
	CHECK(kfi_writesgl(ep, vector->sgl, NULL, 1, 0, addr, key, NULL), 0);
	CHECK(kfi_writemsg(ep, scene->rma, 0), 0);
	CHECK(kfi_read(ep, scene->buf, LEN, NULL, 0, addr, key, NULL), 0);
	CHECK(kfi_readv(ep, vector->kvec, NULL, 1, 0, addr, key, NULL), 0);
	CHECK(kfi_readbv(ep, vector->bvec, NULL, 1, 0, addr, key, NULL), 0);
	CHECK(kfi_readsgl(ep, vector->sgl, NULL, 1, 0, addr, key, NULL), 0);
	CHECK(kfi_readmsg(ep, scene->rma, 0), 0);
}

static void open_region(struct scene *scene)
{
	const struct kfi_mr_attr attr = fx_vector_attr(scene->vector, KFI_BVEC, FX_REMOTE);

	CHECK(kfi_mr_map(scene->io, &attr), 1);
	CHECK(kfi_mr_post_reg(scene->fx->server.ep, scene->io, 0, NULL), 0);
	CHECK(kfi_recvmsg(scene->fx->server.ep, scene->msg, 0), 0);
}

static void revoke_by_send(struct scene *scene)
{
	CHECK(kfi_sendmsg_inv(scene->fx->client.ep, scene->msg, scene->io->key, 0), 0);
}

static void revoke_and_check(struct scene *scene)
{
	CHECK(kfi_mr_invalidated(scene->io, scene->io->key + 1), false);
	CHECK(kfi_mr_post_inv(scene->fx->server.ep, scene->io, 0, NULL), 0);
}

static void unmap_region(struct scene *scene)
{
	CHECK(kfi_mr_unmap(scene->io), 0);
}

static void post_what_some_rows_have(struct scene *scene)
{
	u64 addr = scene->target->iova, key = scene->target->key, one = 1;
	struct fx *fx = scene->fx;
	int data = fx_has(fx, FX_CQ_DATA) ? 0 : -EOPNOTSUPP;
	int atomics = fx_has(fx, FX_ATOMICS) ? 0 : -EOPNOTSUPP;
	struct kfid_ep *ep = fx->client.ep;
	size_t count;

	for (int i = 0; i < 4; i++)
		CHECK(kfi_recvmsg(fx->server.ep, scene->msg, 0), 0);
	CHECK(kfi_senddata(ep, scene->buf, LEN, NULL, 1, 0, NULL), data);
	CHECK(kfi_injectdata(ep, scene->buf, LEN, 1, 0), data);
	CHECK(kfi_writedata(ep, scene->buf, LEN, NULL, 1, 0, addr, key, NULL), data);
	CHECK(kfi_inject_writedata(ep, scene->buf, LEN, 1, 0, addr, key), data);
	CHECK(kfi_atomicvalid(ep, KFI_UINT64, KFI_SUM, &count), atomics);
	CHECK(kfi_fetch_atomicvalid(ep, KFI_UINT64, KFI_SUM, &count), atomics);
	CHECK(kfi_compare_atomicvalid(ep, KFI_UINT64, KFI_CSWAP, &count), atomics);
	CHECK(kfi_atomic(ep, &one, 1, NULL, 0, addr, key, KFI_UINT64, KFI_SUM, NULL), atomics);
	CHECK(kfi_fetch_atomic(ep, &one, 1, NULL, scene->buf, NULL, 0, addr, key, KFI_UINT64,
			       KFI_SUM, NULL), atomics);
	CHECK(kfi_compare_atomic(ep, &one, 1, NULL, &one, NULL, scene->buf, NULL, 0, addr, key,
				 KFI_UINT64, KFI_CSWAP, NULL), atomics);
	if (fx->client.srx)
		CHECK(kfi_recvmsg(fx->client.srx, scene->msg, 0), 0);
}

static void shut_down(struct scene *scene)
{
	struct kfid_ep *ep = scene->fx->server.ep;

	CHECK(kfi_recvmsg(ep, scene->msg, 0), 0);
	CHECK(kfi_shutdown(ep, 0), 0);
	CHECK(kfi_shutdown_cause(ep), -ESHUTDOWN);
}

static void use_queues(struct scene *scene)
{
	struct fx_end *end = &scene->fx->server;
	struct kfi_eq_err_entry event_error;
	struct kfi_cq_err_entry error;
	struct kfi_cq_ep_entry entry;
	kfi_addr_t from;
	char text[32];
	void *ready;
	u32 type;

	CHECK(kfi_poll(scene->poll, &ready, 1), 1);
	while (kfi_cq_read(end->rx_cq, &entry, 1) == 1)
		;
	CHECK(kfi_cq_readfrom(end->rx_cq, &entry, 1, &from), -KFI_EAVAIL);
	CHECK(kfi_cq_readerr(end->rx_cq, &error, 0), 1);
	CHECK(kfi_cq_strerror(end->rx_cq, error.prov_errno, NULL, text, 2) == text, true);
	CHECK(kfi_cq_signal(end->rx_cq), 0);
	CHECK(kfi_eq_write(end->eq, KFI_NOTIFY, "x", 1, 0), 1);
	CHECK(kfi_eq_readerr(end->eq, &event_error, 0), -EAGAIN);
	CHECK(kfi_eq_read(end->eq, &type, text, sizeof(text), 0), 1);
	CHECK(kfi_eq_strerror(end->eq, 0, NULL, text, 2) == text, true);
	CHECK(kfi_cntr_set(end->cntr, 1) | kfi_cntr_add(end->cntr, 1), 0);
	CHECK(kfi_cntr_seterr(end->cntr, 1) | kfi_cntr_adderr(end->cntr, 1), 0);
	CHECK(kfi_cntr_read(end->cntr) + kfi_cntr_readerr(end->cntr), 4);
	CHECK(*kfi_tostr(text, sizeof(text), KFI_TYPE_FLAGS, KFI_MSG), 'K');
	CHECK(*kfi_info_tostr(text, sizeof(text), scene->info), 'k');
	kfi_freeinfo(scene->info);
}

static struct scene *set_scene(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct scene *scene = fx_zeroed(fx, sizeof(*scene));

	if (fx_has(fx, FX_SRX))
		fx->client.srx = fx_srx(fx, fx->client.domain, 4);
	fx->server.cntr = fx_cntr(fx, fx->server.domain, NULL, NULL);
	fx->server.cntr_flags = KFI_RECV;
	fx_connect(fx, &fx->client, &fx->server);
	scene->fx = fx;
	scene->buf = fx_zeroed(fx, LEN);
	scene->vector = fx_vector(fx, fx->client.domain, 1, 0, LEN);
	scene->target = fx_region(fx, &fx->server, fx_zeroed(fx, LEN), LEN, FX_REMOTE);
	scene->io = fx_io_region(fx, fx->server.domain, 1);
	scene->msg = fx_msg(fx, scene->buf, LEN, NULL);
	scene->rma = fx_rma_msg(fx, scene->buf, LEN, scene->target, NULL);
	FX_OK(test, kfi_poll_open(fx->server.domain, NULL, &scene->poll));
	fx_keep(fx, &scene->poll->fid);
	FX_OK(test, kfi_poll_add(scene->poll, &fx->server.rx_cq->fid, 0));
	return scene;
}

static void expect_successes(struct fx *fx, struct kfid_cq *cq, int count)
{
	while (count--)
		KUNIT_ASSERT_EQ(fx->test, fx_next(fx, cq).err, 0);
}

static void make_every_call(struct kunit *test, void (*enter)(struct scene *scene))
{
	struct scene *scene = set_scene(test);
	struct fx *fx = scene->fx;

	scene->enter = enter;
	play(scene, receive_and_send);
	expect_successes(fx, fx->server.rx_cq, SENDS);
	expect_successes(fx, fx->client.tx_cq, SENDS - 1);
	play(scene, write_and_read);
	expect_successes(fx, fx->client.tx_cq, 10);

	play(scene, open_region);
	fx_exchange(fx, &fx->server, &fx->client);
	play(scene, revoke_by_send);
	expect_successes(fx, fx->server.rx_cq, 1);
	play(scene, revoke_and_check);
	expect_successes(fx, fx->server.tx_cq, 1);
	play(scene, unmap_region);

	play(scene, post_what_some_rows_have);
	expect_successes(fx, fx->client.tx_cq,
			 1 + 2 * fx_has(fx, FX_CQ_DATA) + 3 * fx_has(fx, FX_ATOMICS));
	play(scene, shut_down);
	fx_expect_ended(fx, &fx->server);
	scene->info = kfi_dupinfo(fx->info);
	play(scene, use_queues);
}

static void every_call_works_in_softirq(struct kunit *test)
{
	make_every_call(test, enter_softirq);
}

static void every_call_works_in_an_interrupt(struct kunit *test)
{
	make_every_call(test, enter_interrupt);
}

static struct kunit_case cases[] = {
	FX_CASE(every_call_works_in_softirq),
	FX_CASE(every_call_works_in_an_interrupt),
	{}
};

FX_SUITE(kfi_api_contexts, cases);
