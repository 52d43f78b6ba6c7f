// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a peer that breaks the protocol, or stalls, can and cannot do. */
#include "rogue.h"

#define ROOM		200
#define GUARD		64
#define SLOT		(ROOM + 2 * GUARD)
#define RECEIVES	3
/* The receives, the region and the sink of a read, each between guards. */
#define SLOTS		(RECEIVES + 2)
#define TRANSMITS	3
#define LONG_SEND	9000

struct scene {
	struct fx *fx;
	struct rig *rig;
	struct rogue *rogue;
	void *arena;
	void *source;
	struct script script;
};

static void *slot(struct scene *scene, int index)
{
	return scene->arena + index * SLOT + GUARD;
}

static struct scene *set_scene(struct kunit *test, size_t timeout_ms)
{
	struct scene *scene = fx_zeroed(test->priv, sizeof(*scene));
	struct fx *fx = test->priv;

	scene->fx = fx;
	scene->rig = rig_open(test);
	scene->rig->b.timeout_ms = timeout_ms;
	rig_join(scene->rig);
	scene->arena = memset(fx_zeroed(fx, SLOTS * SLOT), 0xa5, SLOTS * SLOT);
	scene->source = fx_random(fx, LONG_SEND);
	rig_region(fx, &scene->rig->b, slot(scene, RECEIVES), ROOM, FX_REMOTE, 1);
	scene->rogue = rogue_new(fx, &scene->rig->b);
	return scene;
}

/* The victim gets receives with tags 1 to 3, and requests with ids 0 to 2. */
static void begin_round(struct scene *scene)
{
	struct kfid_ep *ep = scene->rig->b.ep;
	struct rogue *rogue = scene->rogue;
	struct kunit *test = scene->fx->test;
	kfi_addr_t peer = rogue->handle;
	int i;

	FX_OK(test, rogue_connect(rogue));
	KUNIT_ASSERT_TRUE(test, rogue_sync(rogue));
	for (i = 0; i < RECEIVES; i++)
		FX_OK(test, kfi_trecv(ep, slot(scene, i), ROOM, NULL, peer, i + 1, 0,
				      FX_CTX(i)));
	FX_OK(test, kfi_send(ep, scene->source, 101, NULL, peer, FX_CTX(0)));
	FX_OK(test, kfi_send(ep, scene->source, LONG_SEND, NULL, peer, FX_CTX(1)));
	FX_OK(test, kfi_read(ep, slot(scene, RECEIVES + 1), ROOM, NULL, peer, 0, 0, FX_CTX(2)));
	rogue_await(rogue, RDM_READ, 1);
	scene->script.len = 0;
}

static void expect_each_once(struct scene *scene, struct kfid_cq *cq, int count)
{
	struct kunit *test = scene->fx->test;
	unsigned long seen = 0, index;
	struct fx_entry entry;

	while (seen != BIT(count) - 1) {
		entry = fx_next(scene->fx, cq);
		/* A write with CQ data has no receive. */
		if (entry.cq.flags & KFI_REMOTE_WRITE)
			continue;
		index = entry.cq.op_context - FX_CTX(0);
		KUNIT_ASSERT_LT(test, index, count);
		KUNIT_ASSERT_FALSE(test, __test_and_set_bit(index, &seen));
		KUNIT_ASSERT_LE(test, entry.cq.len, ROOM);
	}
}

static void end_round(struct scene *scene)
{
	struct kunit *test = scene->fx->test;
	struct site *b = &scene->rig->b;
	struct kfi_cq_ep_entry entry;
	int i;

	rogue_hang_up(scene->rogue);
	expect_each_once(scene, b->tx, TRANSMITS);
	KUNIT_ASSERT_TRUE(test, fx_eventually(rig_status(b).connections <= 1));
	for (i = 0; i < RECEIVES; i++)
		kfi_cancel(&b->ep->fid, FX_CTX(i));
	expect_each_once(scene, b->rx, RECEIVES);
	while (kfi_cq_read(b->rx, &entry, 1) == 1)
		KUNIT_ASSERT_TRUE(test, entry.flags & KFI_REMOTE_WRITE);
	KUNIT_ASSERT_TRUE(test, fx_cq_is_empty(b->tx) && fx_cq_is_empty(b->rx));

	for (i = 0; i < SLOTS; i++) {
		KUNIT_ASSERT_NULL(test, memchr_inv(slot(scene, i) - GUARD, 0xa5, GUARD));
		KUNIT_ASSERT_NULL(test, memchr_inv(slot(scene, i) + ROOM, 0xa5, GUARD));
	}
	KUNIT_ASSERT_FALSE(test, scene->rogue->saw_stale_bytes);
}

static void add_next(struct script *script, u16 id, u32 offset, u32 end)
{
	struct rdm_next *next = script_add(script, RDM_NEXT, 0, id, offset, sizeof(*next));

	next->end = cpu_to_le32(end);
}

/* Each kind of frame that needs no MR on the rogue's side. */
static void write_valid_script(struct script *script)
{
	script_request(script, RDM_SEND, RDM_TAGGED | RDM_INLINE | RDM_DATA, 0, 33, 1);
	script_request(script, RDM_SEND, RDM_TAGGED, 1, 50, 2);
	script_add(script, RDM_BYTES, 0, 1, 20, 20);
	script_add(script, RDM_BYTES, 0, 1, 30, 30);
	script_request(script, RDM_READ, RDM_TAGGED | RDM_INLINE, 2, ROOM - 1, 3);
	script_request(script, RDM_WRITE, RDM_INLINE, 3, 9, 1)->addr = cpu_to_le64(ROOM - 9);
	script_request(script, RDM_SEND, RDM_TAGGED, 4, 5000, 77);
	script_add(script, RDM_WITHDRAW, 0, 4, 0, 0);
	add_next(script, 0, 0, 99);
	script_add(script, RDM_HOLD, 0, 1, 0, 0);
	add_next(script, 1, 4000, LONG_SEND);
	script_add(script, RDM_RESULT, 0, 2, ROOM, ROOM);
	script_add(script, RDM_DONE, 0, 2, RDM_OK, 0);
}

/* Returns false after the last. */
static bool write_bad_script(struct script *script, int which)
{
	struct rdm_request *request;
	struct rdm_chunk *chunk;

	switch (which) {
	case 0:
		return script_add(script, RDM_DONE + 1, 0, 0, 0, 0);
	case 1:
		return script_request(script, RDM_SEND, 0, RDM_WINDOW, 0, 0);
	case 2:
		return script_add(script, RDM_BYTES, 0, 0, U32_MAX, 8);
	case 3:
		script_request(script, RDM_SEND, RDM_TAGGED, 0, 5000, 77);
		return script_request(script, RDM_SEND, RDM_TAGGED, 0, 5000, 77);
	case 4:
		script_request(script, RDM_SEND, RDM_TAGGED, 0, ROOM + 8, 1);
		return script_add(script, RDM_BYTES, 0, 0, ROOM + 1, ROOM + 1);
	case 5:
		return script_add(script, RDM_RESULT, 0, 2, ROOM + 1, ROOM + 1);
	case 6:
		return script_add(script, RDM_RESULT, 0, 0, 8, 8);
	case 7:
		return script_add(script, RDM_DONE, 0, 2, RDM_OK, 0);
	case 8:
		add_next(script, 0, 0, 102);
		return true;
	case 9:
		script_add(script, RDM_DONE, 0, 0, RDM_OK, 0);
		return script_add(script, RDM_DONE, 0, 0, RDM_OK, 0);
	case 10:
		/* Well formed, but with a key that the rogue's device does not know. */
		request = script_request(script, RDM_SEND, RDM_TAGGED | RDM_KEYED, 0, 100, 1);
		chunk = (void *)(request + 1);
		*chunk = (struct rdm_chunk){ cpu_to_le64(0x7777), 0, cpu_to_le32(100) };
		return true;
	default:
		return false;
	}
}

static void broken_frames_cut_the_peer_off(struct kunit *test)
{
	struct scene *scene = set_scene(test, 0);
	struct site *a = &scene->rig->a, *b = &scene->rig->b;
	struct script *script = &scene->script;
	int which;

	rig_exchange(scene->fx, a, a->peer, b, 1);
	begin_round(scene);
	write_valid_script(script);
	rogue_send(scene->rogue, script);
	KUNIT_EXPECT_TRUE(test, rogue_sync(scene->rogue));
	rogue_await(scene->rogue, RDM_OFFER, 1);
	rogue_await(scene->rogue, RDM_BYTES, 1);
	rogue_await(scene->rogue, RDM_RESULT, 1);
	end_round(scene);

	for (which = 0; write_bad_script(script, which); which++) {
		begin_round(scene);
		write_bad_script(script, which);
		rogue_send(scene->rogue, script);
		KUNIT_EXPECT_TRUE_MSG(test, fx_eventually(READ_ONCE(scene->rogue->ended)),
				      "script %d", which);
		end_round(scene);
		script->len = 0;
	}
	rig_exchange(scene->fx, a, a->peer, b, LARGE);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void mutate(struct fx *fx, struct script *script)
{
	static const u32 edges[] = { 0, 1, ROOM, ROOM + 1, LONG_SEND, SZ_1G, S32_MAX, U32_MAX };
	u32 at = fx_below(fx, script->len);
	u8 *word = &script->bytes[round_down(at, 4)];

	/* Most bytes are payload or unused, so prefer those that say something. */
	while (!memchr_inv(word, 0, 4) && fx_below(fx, 8)) {
		at = fx_below(fx, script->len);
		word = &script->bytes[round_down(at, 4)];
	}
	switch (fx_below(fx, 8)) {
	case 0:
		script->len = at + 1;
		break;
	case 1 ... 2:
		*(__le32 *)word = cpu_to_le32(edges[fx_below(fx, ARRAY_SIZE(edges))]);
		break;
	case 3 ... 4:
		script->bytes[at] = fx_below(fx, RDM_DONE + 2);
		break;
	default:
		script->bytes[at] ^= BIT(fx_below(fx, 8));
	}
}

static void mutated_frames_harm_nobody_else(struct kunit *test)
{
	struct scene *scene = set_scene(test, 0);
	struct site *a = &scene->rig->a, *b = &scene->rig->b;
	int round, i, cut = 0, rounds = FX_SCALED(12, 200);
	struct fx *fx = scene->fx;

	/* Each row tries other mutations. */
	prandom_seed_state(&fx->random, fx->row->protocol);
	FX_OK(test, kfi_tsend(a->ep, NULL, 0, NULL, a->peer, 0, NULL));
	fx_expect(fx, a->tx, NULL, TAG_SENT, 0);
	for (round = 0; round < rounds; round++) {
		begin_round(scene);
		write_valid_script(&scene->script);
		for (i = fx_below(fx, 2); i >= 0; i--)
			mutate(fx, &scene->script);
		rogue_send(scene->rogue, &scene->script);
		cut += !rogue_sync(scene->rogue);
		end_round(scene);

		/* Its unexpected messages would otherwise meet the next round's receives. */
		while (rig_status(b).early_messages > 1) {
			FX_OK(test, kfi_trecv(b->ep, NULL, 0, NULL, scene->rogue->handle, 0,
					      U64_MAX, NULL));
			FX_OK(test, kfi_recv(b->ep, NULL, 0, NULL, scene->rogue->handle, NULL));
			while (!kfi_cancel(&b->ep->fid, NULL))
				;
			fx_next(fx, b->rx);
			fx_next(fx, b->rx);
		}
	}
	kunit_info(test, "%d of %d rounds were cut off\n", cut, rounds);
	KUNIT_EXPECT_TRUE(test, cut > 0 && cut < rounds);
	rig_exchange(fx, a, a->peer, b, LARGE);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static void bad_hellos_are_refused(struct kunit *test)
{
	struct scene *scene = set_scene(test, 0);
	struct rogue *rogue = scene->rogue;
	const struct rdm_hello good = rogue->hello;

	rogue->hello.magic = 0;
	KUNIT_EXPECT_EQ(test, rogue_connect(rogue), -EPROTO);
	rogue->hello = good;
	rogue->hello.window = 0;
	KUNIT_EXPECT_EQ(test, rogue_connect(rogue), -EPROTO);
	rogue->hello = good;
	rogue->hello.version = RDM_VERSION + 1;
	rogue->hello.oldest_version = RDM_VERSION + 1;
	KUNIT_EXPECT_EQ(test, rogue_connect(rogue), -EPROTONOSUPPORT);

	/* A later version that still speaks this one. */
	rogue->hello.oldest_version = RDM_VERSION;
	FX_OK(test, rogue_connect(rogue));
	KUNIT_EXPECT_TRUE(test, rogue_sync(rogue));
}

/* A machine that crashes does not disconnect, so its old connection seems alive. */
static void newer_request_replaces_a_connection(struct kunit *test)
{
	struct scene *scene = set_scene(test, 0);
	struct site *b = &scene->rig->b;
	struct rogue *old = scene->rogue, *new = rogue_new(scene->fx, b);

	old->hello.serial = cpu_to_le32(5);
	FX_OK(test, rogue_connect(old));
	FX_OK(test, kfi_send(b->ep, NULL, 0, NULL, old->handle, NULL));
	rogue_await(old, RDM_SEND, 1);

	/* The same instance, from before: the loser of a crossing, delayed. */
	KUNIT_EXPECT_EQ(test, rogue_connect(new), -EBUSY);
	KUNIT_EXPECT_TRUE(test, rogue_sync(old));

	new->hello.instance = cpu_to_le64(1);
	FX_OK(test, rogue_connect(new));
	fx_expect_error(scene->fx, b->tx, NULL, FX_SENT, ECONNRESET);
	KUNIT_EXPECT_TRUE(test, rogue_sync(new));
	KUNIT_EXPECT_FALSE(test, rogue_sync(old));
	KUNIT_EXPECT_EQ(test, rig_status(b).connections, 1);
}

static void stalling_peer_is_cut_off(struct kunit *test)
{
	struct scene *scene = set_scene(test, SHORT_TIMEOUT_MS);
	struct rogue *rogue = scene->rogue;
	struct site *b = &scene->rig->b;
	struct fx *fx = scene->fx;

	/* It keeps the channel alive, but answers nothing. */
	FX_OK(test, rogue_connect(rogue));
	FX_OK(test, kfi_send(b->ep, scene->source, LONG_SEND, NULL, rogue->handle, NULL));
	fx_expect_error(fx, b->tx, NULL, FX_SENT, ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, atomic_read(&rogue->seen[RDM_WITHDRAW]), 1);

	/* It takes a receive, and never sends the bytes. */
	FX_OK(test, rogue_connect(rogue));
	FX_OK(test, kfi_recv(b->ep, slot(scene, 0), ROOM, NULL, ANY, NULL));
	script_request(&scene->script, RDM_SEND, 0, 0, ROOM, 0);
	rogue_send(rogue, &scene->script);
	rogue_await(rogue, RDM_NEXT, 1);
	KUNIT_EXPECT_EQ(test, kfi_cancel(&b->ep->fid, NULL), -ENOENT);
	fx_expect_error(fx, b->rx, NULL, FX_RECEIVED, ETIMEDOUT);
}

static void backlog_outlasts_the_deadline(struct kunit *test)
{
	struct scene *scene = set_scene(test, SHORT_TIMEOUT_MS);
	struct script *script = &scene->script;
	struct rogue *rogue = scene->rogue;
	struct site *b = &scene->rig->b;
	struct fx *fx = scene->fx;
	int i;

	FX_OK(test, rogue_connect(rogue));
	FX_OK(test, kfi_send(b->ep, scene->source, LONG_SEND, NULL, rogue->handle, FX_CTX(0)));
	/* Others complete while that one awaits its turn. */
	script_add(script, RDM_DONE, 0, 1, RDM_OK, 0);
	for (i = 1; i <= 5; i++) {
		FX_OK(test, kfi_send(b->ep, NULL, 0, NULL, rogue->handle, FX_CTX(i)));
		rogue_await(rogue, RDM_SEND, i + 1);
		rogue_send(rogue, script);
		fx_expect(fx, b->tx, FX_CTX(i), FX_SENT, 0);
		msleep(SHORT_TIMEOUT_MS / 4);
	}
	script->len = 0;
	script_add(script, RDM_DONE, 0, 0, RDM_OK, 0);
	rogue_send(rogue, script);
	fx_expect(fx, b->tx, FX_CTX(0), FX_SENT, 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rogue->seen[RDM_WITHDRAW]), 0);
}

static void close_does_not_wait_for_a_stalling_peer(struct kunit *test)
{
	struct scene *scene = set_scene(test, 0);
	void *target = slot(scene, 0);
	struct rogue *rogue = scene->rogue;
	struct site *b = &scene->rig->b;
	struct fx *fx = scene->fx;
	struct kfid_mr *mr = rig_region(fx, b, target, ROOM, FX_REMOTE, 2);
	unsigned long start = jiffies;

	FX_OK(test, rogue_connect(rogue));
	script_request(&scene->script, RDM_WRITE, RDM_DATA, 0, ROOM, 2);
	rogue_send(rogue, &scene->script);
	rogue_await(rogue, RDM_NEXT, 1);
	FX_OK(test, fx_close(fx, &mr->fid));
	KUNIT_EXPECT_FALSE(test, rogue_sync(rogue));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(b->rx));

	begin_round(scene);
	script_request(&scene->script, RDM_SEND, RDM_TAGGED, 0, ROOM, 1);
	rogue_send(rogue, &scene->script);
	rogue_await(rogue, RDM_NEXT, 1);
	FX_OK(test, fx_close(fx, &b->ep->fid));
	KUNIT_EXPECT_TRUE(test, fx_cq_is_empty(b->tx) && fx_cq_is_empty(b->rx));
	KUNIT_EXPECT_LT(test, jiffies_to_msecs(jiffies - start), LONG_TIMEOUT_MS / 2);
}

static struct kunit_case cases[] = {
	FX_CASE(broken_frames_cut_the_peer_off),
	FX_CASE(mutated_frames_harm_nobody_else),
	FX_CASE(bad_hellos_are_refused),
	FX_CASE(newer_request_replaces_a_connection),
	FX_CASE_WITHOUT(stalling_peer_is_cut_off, rdma),
	FX_CASE_WITHOUT(backlog_outlasts_the_deadline, rdma),
	FX_CASE(close_does_not_wait_for_a_stalling_peer),
	{}
};

FX_SUITE(kfi_rdm_parser, cases);
