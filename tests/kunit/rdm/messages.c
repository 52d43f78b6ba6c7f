// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages of every size and form, and their completions. */
#include "rig.h"

static void every_size_arrives(struct kunit *test)
{
	static const size_t sizes[] = { 0, 1, 4096, EAGER, EAGER + 1, SPLIT, SPLIT + 1, LARGE };
	const size_t huge = FX_SCALED(SZ_1M, SZ_4M) + 4099;
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *out, *in;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(sizes); i++)
		rig_exchange(fx, a, a->peer, b, sizes[i]);
	/* More than one FRWR holds, and the way back. */
	out = fx_random_vmalloc(fx, huge + 3) + 3;
	in = fx_random_vmalloc(fx, huge + 1) + 1;
	FX_OK(test, kfi_recv(a->ep, in, huge, NULL, ANY, in));
	FX_OK(test, kfi_send(b->ep, out, huge, NULL, b->peer, out));
	fx_expect(fx, b->tx, out, FX_SENT, 0);
	fx_expect(fx, a->rx, in, FX_RECEIVED, huge);
	EXPECT_SAME(test, in, out, huge);
	KUNIT_EXPECT_EQ(test, rig_status(a).copies + rig_status(b).copies, 0);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void pass_vector(struct rig *rig, struct fx_vector *out, struct fx_vector *in,
			enum kfi_iov_type type)
{
	struct kfi_msg send = fx_vector_msg(out, type, out);
	struct kfi_msg recv = fx_vector_msg(in, type, in);
	struct fx *fx = rig->fx;

	send.addr = rig->a.peer;
	recv.addr = ANY;
	FX_OK(fx->test, kfi_recvmsg(rig->b.ep, &recv, 0));
	FX_OK(fx->test, kfi_sendmsg(rig->a.ep, &send, 0));
	fx_expect(fx, rig->a.tx, out, FX_SENT, 0);
	fx_expect(fx, rig->b.rx, in, FX_RECEIVED, out->len);
	EXPECT_SAME(fx->test, fx_flatten(fx, in), fx_flatten(fx, out), out->len);
}

static void tagged_calls_take_each_vector(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx_vector *in[3], *out[3];
	struct fx *fx = rig->fx;
	int i;

	for (i = 0; i < 3; i++) {
		out[i] = fx_vector(fx, a->domain, 2, 100, 300);
		in[i] = fx_vector(fx, b->domain, 3, 8, 200);
	}
	/* In the other order, so that only the tags can pair them. */
	FX_OK(test, kfi_trecvv(b->ep, in[2]->kvec, NULL, 3, ANY, 2, 0, in[2]));
	FX_OK(test, kfi_trecvsgl(b->ep, in[1]->sgl, NULL, in[1]->sgl_count, ANY, 1, 0, in[1]));
	FX_OK(test, kfi_trecvbv(b->ep, in[0]->bvec, NULL, 3, ANY, 0, 0, in[0]));
	FX_OK(test, kfi_tsendv(a->ep, out[0]->kvec, NULL, 2, a->peer, 0, out[0]));
	FX_OK(test, kfi_tsendbv(a->ep, out[1]->bvec, NULL, 2, a->peer, 1, out[1]));
	FX_OK(test, kfi_tsendsgl(a->ep, out[2]->sgl, NULL, out[2]->sgl_count, a->peer, 2, out[2]));
	for (i = 0; i < 3; i++) {
		fx_expect(fx, a->tx, out[i], TAG_SENT, 0);
		fx_expect(fx, b->rx, in[i], TAG_RECEIVED, 600);
		EXPECT_SAME(test, fx_flatten(fx, in[i]), fx_flatten(fx, out[i]), 600);
	}
}

static void most_segments_need_no_copy(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	struct kvec *many = fx_zeroed(fx, 257 * sizeof(*many));

	pass_vector(rig, fx_vector(fx, rig->a.domain, 256, 0, PAGE_SIZE),
		    fx_vector(fx, rig->b.domain, 256, 0, PAGE_SIZE), KFI_BVEC);
	KUNIT_EXPECT_EQ(test, rig_status(&rig->a).copies, 0);
	KUNIT_EXPECT_EQ(test, kfi_sendv(rig->a.ep, many, NULL, 257, rig->a.peer, NULL),
			-EINVAL);
	KUNIT_EXPECT_EQ(test, kfi_recvv(rig->b.ep, many, NULL, 257, ANY, NULL), -EINVAL);
}

static void gaps_work_and_copies_are_counted(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct kfid_domain *a = rig->a.domain, *b = rig->b.domain;
	struct fx *fx = rig->fx;

	/* Eager ones go with their request, and a receiver's gaps cost nothing. */
	fx_for_each_type(type) {
		pass_vector(rig, fx_vector(fx, a, 7, 5, 100), fx_vector(fx, b, 10, 9, 70), type);
		pass_vector(rig, fx_vector(fx, a, 5, 0, PAGE_SIZE),
			    fx_vector(fx, b, 21, 100, PAGE_SIZE / 4 - 23), type);
	}
	KUNIT_EXPECT_EQ(test, rig_status(&rig->a).copies, 0);

	fx_for_each_type(type)
		pass_vector(rig, fx_vector(fx, a, 40, 3, 1001), fx_vector(fx, b, 20, 7, 2002),
			    type);
	KUNIT_EXPECT_EQ(test, rig_status(&rig->a).copies, 3);
	KUNIT_EXPECT_EQ(test, rig_status(&rig->a).copied_bytes, 3 * 40040);
}

static void long_runs_between_gaps_need_no_copy(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct fx *fx = rig->fx;
	void *out = fx_random(fx, SZ_64K), *in = fx_zeroed(fx, SZ_64K);
	const struct kvec iov[] = {
		{ out + 1, 20000 }, { out + 30001, 30000 }, { out + 25000, 0 }, { out + 7, 9000 },
	};

	FX_OK(test, kfi_recv(rig->b.ep, in, SZ_64K, NULL, ANY, in));
	FX_OK(test, kfi_sendv(rig->a.ep, iov, NULL, ARRAY_SIZE(iov), rig->a.peer, out));
	fx_expect(fx, rig->a.tx, out, FX_SENT, 0);
	fx_expect(fx, rig->b.rx, in, FX_RECEIVED, 59000);
	EXPECT_SAME(test, in, out + 1, 20000);
	EXPECT_SAME(test, in + 20000, out + 30001, 30000);
	EXPECT_SAME(test, in + 50000, out + 7, 9000);
	KUNIT_EXPECT_EQ(test, rig_status(&rig->a).copies, 0);
}

static void short_receive_fails_alone(struct kunit *test)
{
	static const size_t sizes[][2] = { { 100, 60 }, { LARGE, 9000 }, { LARGE, 0 } };
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *in, *out = fx_random(fx, LARGE);
	struct kfi_cq_err_entry entry;
	size_t i, len, room;

	for (i = 0; i < ARRAY_SIZE(sizes); i++) {
		len = sizes[i][0];
		room = sizes[i][1];
		in = fx_zeroed(fx, room + 64);
		FX_OK(test, kfi_trecv(b->ep, in, room, NULL, ANY, 5, 0, in));
		FX_OK(test, kfi_tsend(a->ep, out, len, NULL, a->peer, 5, out));
		fx_expect(fx, a->tx, out, TAG_SENT, 0);
		entry = rig_next(fx, b->rx);
		KUNIT_EXPECT_EQ(test, entry.err, EMSGSIZE);
		KUNIT_EXPECT_EQ(test, entry.flags, TAG_RECEIVED);
		KUNIT_EXPECT_EQ(test, entry.len, room);
		KUNIT_EXPECT_EQ(test, entry.olen, len - room);
		KUNIT_EXPECT_EQ(test, entry.tag, 5);
		EXPECT_SAME(test, in, out, room);
		EXPECT_ZERO(test, in + room, 64);
	}
	rig_exchange(fx, a, a->peer, b, 1);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void truncated_delivery_fails_at_the_sender(struct kunit *test)
{
	static const size_t sizes[][2] = {
		{ 100, 99 }, { 100, 100 }, { LARGE, 9000 }, { LARGE, 0 },
	};
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *in = fx_zeroed(fx, LARGE), *out = fx_random(fx, LARGE);
	struct kfi_msg *msg;
	int i, err;

	/* Each size meets a posted receive, and then waits for one. */
	for (i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		const size_t len = sizes[i / 2][0], room = sizes[i / 2][1];

		msg = fx_msg(fx, out, len, out);
		msg->addr = a->peer;
		if (!(i & 1))
			FX_OK(test, kfi_recv(b->ep, in, room, NULL, ANY, in));
		FX_OK(test, kfi_sendmsg(a->ep, msg, KFI_DELIVERY_COMPLETE));
		if (i & 1) {
			KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).early_messages));
			FX_OK(test, kfi_recv(b->ep, in, room, NULL, ANY, in));
		}
		err = room < len ? EMSGSIZE : 0;
		fx_expect_error(fx, a->tx, out, FX_SENT, err);
		KUNIT_EXPECT_EQ(test, rig_next(fx, b->rx).err, err);
	}
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void cq_data_has_64_bits(struct kunit *test)
{
	static const u64 values[] = { 0, 0xfedcba9876543210 };
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	void *buf = fx_zeroed(fx, 2 * LARGE);
	struct fx_entry entry;
	size_t i, len;

	for (i = 0; i < 4; i++) {
		len = i & 2 ? LARGE : 0;
		FX_OK(test, kfi_recv(b->ep, buf, LARGE, NULL, ANY, NULL));
		FX_OK(test, kfi_senddata(a->ep, buf + LARGE, len, NULL, values[i & 1], a->peer,
					 NULL));
		fx_expect(fx, a->tx, NULL, FX_SENT, 0);
		entry = fx_expect(fx, b->rx, NULL, FX_RECEIVED | KFI_REMOTE_CQ_DATA, len);
		KUNIT_EXPECT_EQ(test, entry.cq.data, values[i & 1]);
		KUNIT_EXPECT_NULL(test, entry.cq.buf);
	}
}

static void inject_frees_its_buffer(struct kunit *test)
{
	struct site *a, *b;
	void *out, *copy, *in;
	struct rig *rig;
	struct fx *fx;

	rig_hints(test)->tx_attr->inject_size = 1024;
	rig = rig_pair(test);
	fx = rig->fx;
	a = &rig->a;
	b = &rig->b;
	copy = fx_random(fx, 1025);
	out = memcpy(fx_zeroed(fx, 1025), copy, 1025);
	in = fx_zeroed(fx, 2048);

	/* There is no connection yet to send them on. */
	KUNIT_EXPECT_EQ(test, kfi_inject(a->ep, out, 1025, a->peer), -EMSGSIZE);
	FX_OK(test, kfi_inject(a->ep, out, 1024, a->peer));
	FX_OK(test, kfi_tinjectdata(a->ep, out, 64, 77, a->peer, 9));
	memset(out, 0, 1025);
	FX_OK(test, kfi_recv(b->ep, in, 1024, NULL, ANY, NULL));
	fx_expect(fx, b->rx, NULL, FX_RECEIVED, 1024);
	FX_OK(test, kfi_trecv(b->ep, in + 1024, 1024, NULL, ANY, 9, 0, NULL));
	KUNIT_EXPECT_EQ(test, fx_expect(fx, b->rx, NULL, TAG_RECEIVED | KFI_REMOTE_CQ_DATA,
					64).cq.data, 77);
	EXPECT_SAME(test, in, copy, 1024);
	EXPECT_SAME(test, in + 1024, copy, 64);
	/* They left no entry ahead of this one's. */
	rig_exchange(fx, a, a->peer, b, 1);
}

static void selective_completion_shows_errors(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	size_t i, size = fx->info->tx_attr->size;

	a->cq_flags = KFI_SELECTIVE_COMPLETION;
	a->cntr = fx_cntr(fx, a->domain, NULL, NULL);
	rig_join(rig);
	FX_OK(test, kfi_recv(a->ep, NULL, 0, NULL, ANY, NULL));
	FX_OK(test, kfi_send(b->ep, NULL, 0, NULL, b->peer, NULL));
	FX_OK(test, kfi_send(a->ep, NULL, 0, NULL, a->peer, NULL));
	FX_OK(test, kfi_cntr_wait(a->cntr, 2, FX_TIMEOUT_MS));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(a->tx) && fx_cq_is_empty(a->rx));

	/* The endpoint outlives failures, so unread ones must hold posts back. */
	for (i = 0; i < size; i++)
		FX_OK(test, kfi_inject_write(a->ep, NULL, 0, a->peer, 0, 1));
	KUNIT_ASSERT_TRUE(test, fx_eventually(kfi_cntr_readerr(a->cntr) == size));
	KUNIT_EXPECT_EQ(test, kfi_inject_write(a->ep, NULL, 0, a->peer, 0, 1), -EAGAIN);
	for (i = 0; i < size; i++)
		fx_expect_error(fx, a->tx, NULL, FX_WRITTEN, EREMOTEIO);
	FX_OK(test, kfi_inject_write(a->ep, NULL, 0, a->peer, 0, 1));
}

static kfi_addr_t source_of_next(struct fx *fx, struct site *from, struct site *to)
{
	struct kfi_cq_ep_entry entry;
	kfi_addr_t source;

	FX_OK(fx->test, kfi_recv(to->ep, NULL, 0, NULL, ANY, NULL));
	FX_OK(fx->test, kfi_inject(from->ep, NULL, 0, from->peer));
	KUNIT_ASSERT_EQ(fx->test, kfi_cq_sreadfrom(to->rx, &entry, 1, &source, NULL,
						   FX_TIMEOUT_MS), 1);
	return source;
}

static void source_follows_the_vector(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	kfi_addr_t second = rig_insert(b, &a->addr);
	struct fx *fx = rig->fx;

	KUNIT_EXPECT_NE(test, second, b->peer);
	KUNIT_EXPECT_EQ(test, source_of_next(fx, a, b), b->peer);
	/* A receive names the peer, and not the handle. */
	FX_OK(test, kfi_trecv(b->ep, NULL, 0, NULL, b->peer, 1, 0, NULL));
	FX_OK(test, kfi_av_remove(b->av, &b->peer, 1, 0));
	FX_OK(test, kfi_tinject(a->ep, NULL, 0, a->peer, 1));
	fx_expect(fx, b->rx, NULL, TAG_RECEIVED, 0);
	KUNIT_EXPECT_EQ(test, source_of_next(fx, a, b), second);
	rig_exchange(fx, b, second, a, 1);
	KUNIT_EXPECT_EQ(test, kfi_inject(b->ep, NULL, 0, b->peer), -EINVAL);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);

	/* That releases the connection, so the next message may need another. */
	FX_OK(test, kfi_av_remove(b->av, &second, 1, 0));
	KUNIT_EXPECT_EQ(test, source_of_next(fx, a, b), KFI_ADDR_NOTAVAIL);
}

static void endpoint_reaches_itself(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a;

	rig_site(rig->fx, a);
	a->peer = rig_insert(a, &a->addr);
	rig_exchange(rig->fx, a, a->peer, a, 10);
	rig_exchange(rig->fx, a, a->peer, a, LARGE);
}

static void ipv6_works(struct kunit *test)
{
	struct rig *rig;
	kfi_addr_t other;

	rig_hints(test)->addr_format = KFI_SOCKADDR_IN6;
	rig = rig_pair(test);
	KUNIT_EXPECT_EQ(test, rig->a.addr.ss_family, AF_INET6);
	KUNIT_EXPECT_EQ(test, source_of_next(rig->fx, &rig->a, &rig->b), rig->b.peer);
	rig_exchange(rig->fx, &rig->b, rig->b.peer, &rig->a, LARGE);
	KUNIT_ASSERT_EQ(test, kfi_av_insertsvc(rig->a.av, rig->fx->row->addr, "9", &other, 0,
					       NULL), 1);
	KUNIT_EXPECT_EQ(test, kfi_inject(rig->a.ep, NULL, 0, other), -EAFNOSUPPORT);
}

static void delivery_and_fence_wait(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct kfi_msg_tagged msg = { .addr = a->peer, .tag = 1, .context = FX_CTX(1) };
	struct fx *fx = rig->fx;

	FX_OK(test, kfi_tsendmsg(a->ep, &msg, KFI_DELIVERY_COMPLETE | KFI_MORE));
	rig_exchange(fx, a, a->peer, b, 1);
	msg.tag = 2;
	msg.context = FX_CTX(2);
	FX_OK(test, kfi_trecv(b->ep, NULL, 0, NULL, ANY, 2, 0, FX_CTX(2)));
	FX_OK(test, kfi_tsendmsg(a->ep, &msg, KFI_FENCE));
	/* Whatever a had sent would be ahead of its answer to this. */
	FX_OK(test, kfi_tsend(b->ep, NULL, 0, NULL, b->peer, 3, NULL));
	fx_expect(fx, b->tx, NULL, TAG_SENT, 0);
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(a->tx) && fx_cq_is_empty(b->rx));

	FX_OK(test, kfi_trecv(b->ep, NULL, 0, NULL, ANY, 1, 0, FX_CTX(1)));
	fx_expect(fx, b->rx, FX_CTX(1), TAG_RECEIVED, 0);
	fx_expect(fx, b->rx, FX_CTX(2), TAG_RECEIVED, 0);
	fx_expect(fx, a->tx, FX_CTX(1), TAG_SENT, 0);
	fx_expect(fx, a->tx, FX_CTX(2), TAG_SENT, 0);
}

struct echo {
	struct site *site;
	/* The task that is in a post. */
	struct task_struct *posting;
	bool ran_in_post;
};

static void echo_back(struct kfid_cq *cq, void *context)
{
	struct echo *echo = context;
	struct site *site = echo->site;
	struct kfi_cq_ep_entry entry;

	echo->ran_in_post |= !in_serving_softirq() && READ_ONCE(echo->posting) == current;
	while (kfi_cq_read(cq, &entry, 1) == 1) {
		WARN_ON(kfi_recv(site->ep, NULL, 0, NULL, ANY, NULL));
		WARN_ON(kfi_injectdata(site->ep, NULL, 0, entry.data + 1, site->peer));
	}
}

static void handler_posts_but_never_runs_in_a_post(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	struct echo *echo = fx_zeroed(fx, sizeof(*echo));
	unsigned long irq_flags;
	ssize_t ret;
	u64 i;

	echo->site = b;
	b->rx = fx_cq(fx, b->domain, NULL, echo_back, echo);
	rig_join(rig);
	FX_OK(test, kfi_senddata(a->ep, NULL, 0, NULL, 0, a->peer, NULL));
	fx_expect(fx, a->tx, NULL, FX_SENT, 0);

	/* This receive completes within its post. */
	local_irq_save(irq_flags);
	WRITE_ONCE(echo->posting, current);
	ret = kfi_recv(b->ep, NULL, 0, NULL, ANY, NULL);
	WRITE_ONCE(echo->posting, NULL);
	local_irq_restore(irq_flags);
	FX_OK(test, ret);

	for (i = 1; i < FX_SCALED(8, 400); i += 2) {
		FX_OK(test, kfi_recv(a->ep, NULL, 0, NULL, ANY, NULL));
		KUNIT_ASSERT_EQ(test, rig_next(fx, a->rx).data, i);
		FX_OK(test, kfi_injectdata(a->ep, NULL, 0, i + 1, a->peer));
	}
	FX_OK(test, kfi_recv(a->ep, NULL, 0, NULL, ANY, NULL));
	KUNIT_EXPECT_EQ(test, rig_next(fx, a->rx).data, i);
	KUNIT_EXPECT_FALSE(test, echo->ran_in_post);
}

static struct kunit_case cases[] = {
	FX_CASE(every_size_arrives),
	FX_CASE(tagged_calls_take_each_vector),
	FX_CASE(most_segments_need_no_copy),
	FX_CASE(gaps_work_and_copies_are_counted),
	FX_CASE(long_runs_between_gaps_need_no_copy),
	FX_CASE(short_receive_fails_alone),
	FX_CASE(truncated_delivery_fails_at_the_sender),
	FX_CASE(cq_data_has_64_bits),
	FX_CASE(inject_frees_its_buffer),
	FX_CASE(selective_completion_shows_errors),
	FX_CASE(source_follows_the_vector),
	FX_CASE(endpoint_reaches_itself),
	FX_CASE(ipv6_works),
	FX_CASE(delivery_and_fence_wait),
	FX_CASE(handler_posts_but_never_runs_in_a_post),
	{}
};

FX_SUITE(kfi_rdm_messages, cases);
