// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a channel's send queue carries: buffers, pages, reads, writes and keys. */
#include <linux/bvec.h>
#include <linux/sizes.h>
#include "rig.h"

#define DEPTH 64

struct op {
	struct kfi_channel_op op;
	struct transfers *all;
	int err;
};

/* Allocated before the rig, so that it outlasts the channels. */
struct transfers {
	u8 *local;
	u8 *remote;
	struct op ops[DEPTH];
	u32 posted;
	u32 done;
	bool disorder;
};

static struct transfers *alloc_transfers(struct kunit *test, size_t size)
{
	struct transfers *all = kunit_kzalloc(test, sizeof(*all), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, all);
	all->local = kunit_kzalloc(test, size, GFP_KERNEL);
	all->remote = kunit_kzalloc(test, size, GFP_KERNEL);
	KUNIT_ASSERT_TRUE(test, all->local && all->remote);
	return all;
}

static void op_done(struct kfi_channel_op *channel_op, int err)
{
	struct op *op = container_of(channel_op, struct op, op);
	struct transfers *all = op->all;

	op->err = err;
	all->disorder |= op != &all->ops[all->done % DEPTH];
	WRITE_ONCE(all->done, all->done + 1);
}

static struct kfi_channel_op *next_op(struct transfers *all)
{
	struct op *op = &all->ops[all->posted % DEPTH];

	op->op.done = op_done;
	op->all = all;
	return &op->op;
}

static int count(struct transfers *all, int ret)
{
	all->posted += !ret;
	return ret;
}

static void await_success(struct kunit *test, struct transfers *all)
{
	int i;

	AWAIT(test, all->done == all->posted);
	KUNIT_EXPECT_FALSE(test, all->disorder);
	for (i = 0; i < DEPTH; i++)
		KUNIT_ASSERT_EQ(test, all->ops[i].err, 0);
}

static int rma(struct transfers *all, struct end *end, struct kfid_mr *mr, size_t len, bool read)
{
	const struct kfi_rma_iov remote = { mr->iova, len, mr->key };
	const struct kvec local = { all->local, len };
	const struct kfi_msg_rma msg = {
		.type = KFI_KVEC,
		.msg_iov = &local,
		.iov_count = 1,
		.rma_iov = &remote,
		.rma_iov_count = 1,
	};

	if (all->posted - READ_ONCE(all->done) == DEPTH)
		return -EAGAIN;
	return count(all, read ? kfi_channel_read(end->chan, &msg, 0, next_op(all)) :
				 kfi_channel_write(end->chan, &msg, 0, next_op(all)));
}

struct region {
	struct kfid_mr *mr;
	struct end *owner;
};

/* Its operations must have completed first. */
static void close_region(void *context)
{
	struct region *region = context;

	end_close(region->owner);
	kfi_close(&region->mr->fid);
}

/* Returns a fast-registration MR that is mapped, and not yet registered. */
static struct kfid_mr *map(struct rig *rig, struct end *owner, void *memory, size_t len)
{
	struct kunit *test = rig->test;
	struct region *region = kunit_kzalloc(test, sizeof(*region), GFP_KERNEL);
	const struct kvec iov = { memory, len };
	const struct kfi_mr_attr attr = {
		.type = KFI_KVEC,
		.mr_iov = &iov,
		.iov_count = 1,
		.access = KFI_REMOTE_READ | KFI_REMOTE_WRITE,
	};

	KUNIT_ASSERT_NOT_NULL(test, region);
	region->owner = owner;
	KUNIT_ASSERT_EQ(test, kfi_mr_alloc(rig->domain, len / PAGE_SIZE + 2, &region->mr, NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_region, region), 0);
	KUNIT_ASSERT_EQ(test, kfi_mr_map(region->mr, &attr), 1);
	return region->mr;
}

/* The message stands for one that carries the key. */
static struct kfid_mr *open_region(struct rig *rig, struct pair pair, void *memory, size_t len)
{
	struct kfid_mr *mr = map(rig, pair.server, memory, len);

	KUNIT_ASSERT_EQ(rig->test, kfi_channel_post_reg(pair.server->chan, &mr, 1), 0);
	rig_exchange(rig, pair, 1);
	return mr;
}

static struct kfi_channel_buf *get_buffer(struct kunit *test, struct end *end)
{
	struct kfi_channel_buf *buf;

	AWAIT(test, (buf = kfi_channel_get_buffer(end->chan)) != ERR_PTR(-EAGAIN));
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf);
	return buf;
}

static void refused_posts_lose_nothing(struct kunit *test)
{
	static const struct bio_vec page;
	static const struct {
		int err;
		struct kfi_channel_send_attr send;
	} rows[] = {
		{ -EMSGSIZE, { .len = 49 } },
		{ -EMSGSIZE, { .len = SIZE_MAX } },
		{ -KFI_EBADFLAGS, { .flags = KFI_INJECT } },
		{ -EINVAL, { .bvec = &page, .bvec_count = 1 } },
		/* Only the provider refuses this, after the header was made. */
		{ -EINVAL, { .flags = KFI_REMOTE_INVALIDATE, .key = U64_MAX } },
	};
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(1), small(1));
	struct kfi_channel *chan = pair.client->chan;
	int i;

	KUNIT_EXPECT_EQ(test, kfi_channel_send(chan, rows, 49, 0), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, kfi_channel_send(chan, rows, 1, KFI_FENCE), -KFI_EBADFLAGS);
	for (i = 0; i < ARRAY_SIZE(rows); i++) {
		KUNIT_EXPECT_EQ_MSG(test, rows[i].err,
				    kfi_channel_post(chan, get_buffer(test, pair.client),
						     &rows[i].send), "row %d", i);
		KUNIT_EXPECT_EQ(test, end_status(pair.client).send_credits, 1);
	}
	rig_exchange(rig, pair, 4);
}

static void copies_of_any_length_arrive(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(2), small(2));
	struct kfi_channel_msg *empty, *full;
	u8 data[48];

	memset(data, 0x5a, sizeof(data));
	pair.server->trusts = true;
	end_keep(pair.server, true);
	KUNIT_EXPECT_EQ(test, kfi_channel_send(pair.client->chan, NULL, 0, KFI_MORE), 0);
	KUNIT_EXPECT_EQ(test, kfi_channel_send(pair.client->chan, data, sizeof(data), 0), 0);
	memset(data, 0, sizeof(data));
	AWAIT(test, pair.server->received == 2);

	empty = list_first_entry(&pair.server->kept, struct kfi_channel_msg, link);
	full = list_next_entry(empty, link);
	KUNIT_EXPECT_EQ(test, empty->len, 0);
	KUNIT_EXPECT_EQ(test, full->len, sizeof(data));
	KUNIT_EXPECT_NULL(test, memchr_inv(full->data, 0x5a, sizeof(data)));
}

static void buffer_that_is_put_back_resumes_the_sender(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(1), small(1));
	struct kfi_channel_buf *buf = get_buffer(test, pair.client);

	end_send(pair.client, 1);
	KUNIT_EXPECT_TRUE(test, pair.client->refused);
	kfi_channel_put_buffer(pair.client->chan, buf);
	AWAIT(test, pair.server->received == 1);
	/* Closing takes this one back. */
	get_buffer(test, pair.server);
}

static struct bio_vec bvec_of(void *start, u32 len)
{
	return (struct bio_vec){
		.bv_page = virt_to_page(start), .bv_len = len, .bv_offset = offset_in_page(start),
	};
}

static void pages_follow_the_buffer(struct kunit *test)
{
	struct transfers *all = alloc_transfers(test, SZ_8K);
	struct kfi_channel_attr attr = small(1);
	struct kfi_channel_send_attr send = { .len = 100, .bvec_count = 2, .op = next_op(all) };
	struct rig *rig = rig_open(test);
	struct kfi_channel_buf *buf;
	struct bio_vec bvec[2];
	struct pair pair;

	attr.msg_size = SZ_8K;
	attr.iov_limit = 3;
	pair = rig_pair(rig, attr, attr);
	pair.client->fills = true;
	pair.server->fills = true;
	rig_exchange(rig, pair, 1);

	buf = get_buffer(test, pair.client);
	end_compose(pair.client, all->local);
	memset(buf->data, 0xee, buf->size);
	memcpy(buf->data, all->local, send.len);
	bvec[0] = bvec_of(all->local + send.len, SZ_4K - send.len);
	bvec[1] = bvec_of(all->local + SZ_4K, SZ_4K);
	send.bvec = bvec;
	KUNIT_ASSERT_EQ(test, count(all, kfi_channel_post(pair.client->chan, buf, &send)), 0);
	await_success(test, all);
	AWAIT(test, pair.server->received == 2);
}

static void delayed_ack_comes_from_a_silent_peer_too(struct kunit *test)
{
	struct transfers *all = alloc_transfers(test, SZ_4K);
	struct kfi_channel_send_attr send = { .flags = KFI_DELAYED_ACK, .op = next_op(all) };
	struct kfi_channel_attr attr = small(16);
	struct rig *rig = rig_open(test);
	struct kfi_channel_buf *buf;
	struct pair pair;

	attr.keepalive_ms = NEVER_MS;
	pair = rig_pair(rig, attr, attr);
	rig_expect_idle(rig, pair);
	buf = get_buffer(test, pair.client);
	send.len = end_compose(pair.client, buf->data);
	KUNIT_ASSERT_EQ(test, count(all, kfi_channel_post(pair.client->chan, buf, &send)), 0);
	await_success(test, all);
}

static void region_is_written_read_and_revoked(struct kunit *test)
{
	struct transfers *all = alloc_transfers(test, SZ_4K);
	struct kfi_channel_send_attr send = { .flags = KFI_REMOTE_INVALIDATE };
	struct kfi_channel_attr reader = small(1);
	struct rig *rig = rig_open(test);
	struct kfi_channel_buf *buf;
	struct kfid_mr *mr;
	struct pair pair;

	reader.read_depth = 1;
	pair = rig_pair(rig, reader, small(1));
	mr = open_region(rig, pair, all->remote, SZ_4K);
	KUNIT_EXPECT_EQ(test, rma(all, pair.server, mr, SZ_4K, true), -EOPNOTSUPP);

	memset(all->local, 0x5a, SZ_4K);
	KUNIT_ASSERT_EQ(test, rma(all, pair.client, mr, SZ_4K, false), 0);
	rig_exchange(rig, pair, 1);
	await_success(test, all);
	memset(all->local, 0, SZ_4K);
	KUNIT_ASSERT_EQ(test, rma(all, pair.client, mr, SZ_4K, true), 0);
	await_success(test, all);
	KUNIT_EXPECT_NULL(test, memchr_inv(all->local, 0x5a, SZ_4K));

	buf = get_buffer(test, pair.client);
	send.len = end_compose(pair.client, buf->data);
	send.key = mr->key;
	KUNIT_ASSERT_EQ(test, kfi_channel_post(pair.client->chan, buf, &send), 0);
	AWAIT(test, end_has_all(pair.server, pair.client));
	KUNIT_EXPECT_EQ(test, pair.server->invalidated_key, send.key);
	if (!kfi_mr_invalidated(mr, send.key))
		KUNIT_ASSERT_EQ(test, 0,
				count(all, kfi_channel_post_inv(pair.server->chan, mr, 0,
								next_op(all))));
	await_success(test, all);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), 0);
}

static void registration_waits_for_a_place(struct kunit *test)
{
	struct transfers *all = alloc_transfers(test, SZ_4K);
	struct kfi_channel_attr attr = small(2);
	struct rig *rig = rig_open(test);
	struct kfi_channel_buf *buf;
	struct kfi_channel *chan;
	struct kfid_mr *mr;
	struct pair pair;

	attr.tx_depth = 2;
	pair = rig_pair(rig, attr, attr);
	chan = pair.client->chan;
	mr = map(rig, pair.client, all->local, SZ_4K);
	KUNIT_EXPECT_EQ(test, kfi_channel_post_reg(chan, &mr, 2), -E2BIG);

	get_buffer(test, pair.client);
	buf = get_buffer(test, pair.client);
	KUNIT_ASSERT_EQ(test, kfi_channel_post_reg(chan, &mr, 1), -EAGAIN);
	kfi_channel_put_buffer(chan, buf);
	AWAIT(test, pair.client->resumes);
	KUNIT_ASSERT_EQ(test, kfi_channel_post_reg(chan, &mr, 1), 0);

	/* The registration is unsignalled, yet its slot must come back. */
	AWAIT(test, count(all, kfi_channel_post_inv(chan, mr, 0, next_op(all))) != -EAGAIN);
	await_success(test, all);
	KUNIT_EXPECT_EQ(test, kfi_mr_unmap(mr), 0);
}

static void large_writes_pass_a_flood_at_the_smallest_window(struct kunit *test)
{
	struct transfers *all = alloc_transfers(test, SZ_128K);
	struct kfi_channel_attr attr = small(1);
	struct rig *rig = rig_open(test);
	struct kfid_mr *mr;
	struct pair pair;
	int ret;

	attr.tx_depth = DEPTH;
	pair = rig_pair(rig, attr, attr);
	mr = open_region(rig, pair, all->remote, SZ_128K);
	memset(all->local, 0x5a, SZ_128K);
	end_send(pair.client, ENDLESS);
	end_send(pair.server, ENDLESS);
	AWAIT(test, pair.client->received > 10 && pair.server->received > 10);

	while (all->posted < SCALED(DEPTH + 4, 8 * DEPTH)) {
		AWAIT(test, (ret = rma(all, pair.client, mr, SZ_128K, false)) != -EAGAIN);
		KUNIT_ASSERT_EQ(test, ret, 0);
	}
	await_success(test, all);
	end_stop(pair.client);
	end_stop(pair.server);
	rig_exchange(rig, pair, 10);
	KUNIT_EXPECT_NULL(test, memchr_inv(all->remote, 0x5a, SZ_128K));
	KUNIT_EXPECT_EQ(test, rig_rnr_events(rig), 0);
}

static void operations_end_before_the_channel(struct kunit *test)
{
	struct transfers *all = alloc_transfers(test, SZ_16K);
	struct rig *rig = rig_open(test);
	struct pair pair = rig_pair(rig, small(1), small(1));
	struct kfid_mr *mr = open_region(rig, pair, all->remote, SZ_16K);

	while (all->posted < 16)
		KUNIT_ASSERT_EQ(test, rma(all, pair.client, mr, SZ_16K, false), 0);
	kfi_channel_shutdown(pair.client->chan);
	KUNIT_EXPECT_EQ(test, rma(all, pair.client, mr, SZ_16K, false), -ENOTCONN);
	AWAIT(test, pair.client->cause);
	KUNIT_EXPECT_EQ(test, all->done, 16);
	KUNIT_EXPECT_FALSE(test, all->disorder);
}

static struct kunit_case cases[] = {
	TRANSPORT_CASE(refused_posts_lose_nothing),
	TRANSPORT_CASE(copies_of_any_length_arrive),
	TRANSPORT_CASE(buffer_that_is_put_back_resumes_the_sender),
	TRANSPORT_CASE(pages_follow_the_buffer),
	TRANSPORT_CASE(delayed_ack_comes_from_a_silent_peer_too),
	TRANSPORT_CASE(region_is_written_read_and_revoked),
	TRANSPORT_CASE(registration_waits_for_a_place),
	TRANSPORT_CASE(large_writes_pass_a_flood_at_the_smallest_window),
	TRANSPORT_CASE(operations_end_before_the_channel),
	{}
};

static struct kunit_suite suite = { .name = "flow_transfer", .test_cases = cases };
kunit_test_suite(suite);
