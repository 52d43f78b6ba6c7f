// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Whom a key serves, and that one key tells nothing about another. */

#include "rig.h"

#define SAMPLES 1024

struct access {
	const char *name;
	struct header header;
	enum ktcp_frame_type answer;
};

static const struct access accesses[] = {
	{ "write", { KTCP_WRITE, KTCP_F_ACK_NOW, .len = 1 }, KTCP_ACK },
	{ "write with data", { KTCP_WRITE, KTCP_F_ACK_NOW | KTCP_F_CQ_DATA, .len = 1 }, KTCP_ACK },
	{ "read", { KTCP_READ, .len = 1 }, KTCP_DATA },
	{ "revocation", { KTCP_SEND, KTCP_F_ACK_NOW | KTCP_F_INVALIDATE }, KTCP_ACK },
};

KUNIT_ARRAY_PARAM_DESC(access, accesses, name);

static struct kfid_mr *open_region(struct rig *rig, struct link *link)
{
	struct kfid_mr *mr = fx_io_region(rig->fx, link->end.domain, 2);

	rig_map(rig, mr, PLOT_PER_IO, FX_REMOTE);
	FX_OK(rig->test, kfi_mr_post_reg(link->end.ep, mr, KFI_MORE, NULL));
	FX_OK(rig->test, kfi_send(link->end.ep, NULL, 0, NULL, 0, NULL));
	peer_expect(rig->test, link->sock, KTCP_SEND);
	return mr;
}

static void try_access(struct rig *rig, struct link *link, const struct kfid_mr *mr)
{
	const struct access *row = rig->test->param_value;
	struct header header = row->header;

	header.key = mr->key;
	header.addr = mr->iova;
	FX_OK(rig->test, kfi_recv(link->end.ep, NULL, 0, NULL, 0, NULL));
	peer_send(rig->test, link->sock, frame_of(header), NULL);
	/* A refusal may come before the payload. */
	if (header.type == KTCP_WRITE)
		peer_try_write(link->sock, "!", 1);
}

static void expect_new_connection_refused(struct rig *rig, const struct kfid_mr *mr)
{
	u64 refused = rig_counter(rig, "refused_accesses");
	struct link other;

	link_dial(rig, &other, 0);
	try_access(rig, &other, mr);
	link_expect_refusal(rig, &other, KTCP_NO_ACCESS);
	KUNIT_EXPECT_EQ(rig->test, rig_counter(rig, "refused_accesses"), refused + 1);
	rig_expect_untouched(rig, 0);
}

static void per_io_key_serves_its_connection_alone(struct kunit *test)
{
	const struct access *row = test->param_value;
	struct rig *rig = rig_open(test);
	struct kfid_mr *mr = open_region(rig, &rig->bystander);

	expect_new_connection_refused(rig, mr);
	try_access(rig, &rig->bystander, mr);
	KUNIT_EXPECT_EQ(test, le32_to_cpu(peer_expect(test, rig->bystander.sock, row->answer).ack),
			1);
}

static void per_io_key_does_not_pass_to_the_next_connection(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfid_mr *mr = open_region(rig, &rig->bystander);

	link_close(rig, &rig->bystander);
	expect_new_connection_refused(rig, mr);
}

/* By chance, a bit is this far from changing half the time once in 10^15 runs. */
static void expect_each_bit_random(struct kunit *test, const u32 *keys)
{
	int bit, i, changes;

	for (bit = 0; bit < 32; bit++) {
		for (i = 1, changes = 0; i < SAMPLES; i++)
			changes += (keys[i] ^ keys[i - 1]) >> bit & 1;
		KUNIT_EXPECT_LT_MSG(test, abs(changes - SAMPLES / 2), SAMPLES / 8, "bit %d", bit);
	}
}

static void keys_of_one_region_are_random(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct kfid_mr *mr = fx_io_region(rig->fx, rig->fx->server.domain, 2);
	u32 *keys = fx_zeroed(rig->fx, SAMPLES * sizeof(*keys));
	int i;

	for (i = 0; i < SAMPLES; i++) {
		rig_map(rig, mr, PLOT_PER_IO, FX_REMOTE);
		keys[i] = mr->key;
		FX_OK(test, kfi_mr_unmap(mr));
	}
	expect_each_bit_random(test, keys);
}

/* So many that the domain's table grows twice. */
static void keys_of_many_regions_are_random_and_all_work(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct link *link = &rig->bystander;
	struct fx *fx = rig->fx;
	struct kfid_mr **regions = fx_zeroed(fx, SAMPLES * sizeof(*regions));
	u32 *keys = fx_zeroed(fx, SAMPLES * sizeof(*keys));
	u32 *written = fx_zeroed(fx, SAMPLES * sizeof(*written));
	int i;

	for (i = 0; i < SAMPLES; i++) {
		regions[i] = fx_region(fx, &link->end, &written[i], sizeof(*written),
				       KFI_REMOTE_WRITE);
		keys[i] = regions[i]->key;
	}
	expect_each_bit_random(test, keys);

	for (i = 0; i < SAMPLES; i++)
		peer_send(test, link->sock, FRAME(KTCP_WRITE, .len = sizeof(*keys), .seq = i,
						  .key = keys[i], .addr = regions[i]->iova),
			  &keys[i]);
	rig->bystander_messages = SAMPLES;
	rig_expect_bystander_works(rig);
	KUNIT_EXPECT_EQ(test, memcmp(written, keys, SAMPLES * sizeof(*keys)), 0);
}

static struct kunit_case key_cases[] = {
	KUNIT_CASE_PARAM(per_io_key_serves_its_connection_alone, access_gen_params),
	KUNIT_CASE_PARAM(per_io_key_does_not_pass_to_the_next_connection, access_gen_params),
	KUNIT_CASE(keys_of_one_region_are_random),
	KUNIT_CASE(keys_of_many_regions_are_random_and_all_work),
	{}
};

FX_SUITE(kfi_tcp_keys, key_cases);
