// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each kind of frame that is refused, as the first on a connection. */

#include "rig.h"

enum region { NO_REGION, WRITABLE, READABLE };

struct refusal {
	const char *name;
	enum ktcp_reason reason;
	/* Its key and address count from those of @region. */
	struct header header;
	enum region region;
};

static const struct refusal refusals[] = {
	{ "type 0", KTCP_MALFORMED, { 0 } },
	{ "type past the last", KTCP_MALFORMED, { KTCP_REFUSE + 1 } },
	{ "unknown flag", KTCP_MALFORMED, { KTCP_SEND, 0x08 } },
	{ "data and revocation", KTCP_MALFORMED,
	  { KTCP_SEND, KTCP_F_CQ_DATA | KTCP_F_INVALIDATE } },
	{ "write that revokes", KTCP_MALFORMED, { KTCP_WRITE, KTCP_F_INVALIDATE } },
	{ "read with data", KTCP_MALFORMED, { KTCP_READ, KTCP_F_CQ_DATA } },
	{ "send with a reason", KTCP_MALFORMED, { KTCP_SEND, .reason = 1 } },
	{ "length past the limit", KTCP_MALFORMED, { KTCP_SEND, .len = KTCP_MAX_LEN + 1 } },
	{ "acknowledgment with a length", KTCP_MALFORMED, { KTCP_ACK, .len = 1 } },
	{ "request from the future", KTCP_MALFORMED, { KTCP_SEND, .seq = 1 } },
	{ "request from the past", KTCP_MALFORMED, { KTCP_SEND, .seq = U32_MAX } },
	{ "acknowledgment of nothing sent", KTCP_MALFORMED, { KTCP_ACK, .ack = 1 } },
	{ "acknowledgment that goes back", KTCP_MALFORMED, { KTCP_ACK, .ack = U32_MAX } },
	{ "answer without a read", KTCP_MALFORMED, { KTCP_DATA, .len = 1 } },
	{ "nothing to resume", KTCP_MALFORMED, { KTCP_RESUME } },
	{ "message a byte too long", KTCP_TOO_LONG, { KTCP_SEND, .len = PLOT_SIZE + 1 } },
	{ "longest message", KTCP_TOO_LONG, { KTCP_SEND, .len = KTCP_MAX_LEN } },
	{ "unknown key", KTCP_NO_ACCESS, { KTCP_WRITE, .len = 1 } },
	{ "stale key", KTCP_NO_ACCESS, { KTCP_WRITE, .len = 1, .key = 1 }, WRITABLE },
	{ "wide key", KTCP_NO_ACCESS, { KTCP_WRITE, .len = 1, .key = BIT_ULL(32) }, WRITABLE },
	{ "write before", KTCP_NO_ACCESS, { KTCP_WRITE, .len = 2, .addr = -1 }, WRITABLE },
	{ "write beyond", KTCP_NO_ACCESS, { KTCP_WRITE, .len = PLOT_SIZE, .addr = 1 }, WRITABLE },
	{ "longest write", KTCP_NO_ACCESS, { KTCP_WRITE, .len = KTCP_MAX_LEN }, WRITABLE },
	{ "write without the right", KTCP_NO_ACCESS, { KTCP_WRITE, .len = 1 }, READABLE },
	{ "read beyond", KTCP_NO_ACCESS, { KTCP_READ, .len = 1, .addr = PLOT_SIZE }, READABLE },
	{ "longest read", KTCP_NO_ACCESS, { KTCP_READ, .len = KTCP_MAX_LEN }, READABLE },
	{ "read without the right", KTCP_NO_ACCESS, { KTCP_READ, .len = 1 }, WRITABLE },
	{ "revoking a lasting key", KTCP_NO_ACCESS, { KTCP_SEND, KTCP_F_INVALIDATE }, WRITABLE },
};

KUNIT_ARRAY_PARAM_DESC(refusal, refusals, name);

static void frame_ends_its_connection_alone(struct kunit *test)
{
	const struct refusal *row = test->param_value;
	struct rig *rig = rig_open(test);
	struct kfid_mr *mr = row->region == WRITABLE ? rig->writable : rig->readable;
	u64 accesses = rig_counter(rig, "refused_accesses");
	u64 frames = rig_counter(rig, "bad_frames");
	struct header header = row->header;
	struct {
		struct ktcp_frame frame;
		u8 payload[PLOT_SIZE];
	} bytes = {};
	struct link link;

	if (row->region) {
		header.key ^= mr->key;
		header.addr += mr->iova;
	}
	bytes.frame = frame_of(header);
	link_dial(rig, &link, 0);
	FX_OK(test, kfi_recv(link.end.ep, rig_plot(rig, PLOT_RECEIVES), PLOT_SIZE, NULL, 0, NULL));
	/* No more than the frame: the next one must not be what is refused. */
	KUNIT_ASSERT_TRUE(test, peer_try_write(link.sock, &bytes, sizeof(bytes.frame) +
					       (header.type == KTCP_WRITE ?
						min(header.len, PLOT_SIZE) : 0)));

	link_expect_refusal(rig, &link, row->reason);
	KUNIT_EXPECT_EQ(test, link_next(rig, &link).err,
			row->reason == KTCP_TOO_LONG ? EMSGSIZE : ECANCELED);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, "bad_frames") - frames,
			row->reason == KTCP_MALFORMED);
	KUNIT_EXPECT_EQ(test, rig_counter(rig, "refused_accesses") - accesses,
			row->reason == KTCP_NO_ACCESS);
	rig_expect_untouched(rig, 0);
	rig_expect_bystander_works(rig);
}

static void reads_beyond_the_agreed_depth_are_malformed(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct ktcp_frame reads[3];
	struct link link;
	int i;

	KUNIT_ASSERT_EQ(test, hello_of(KTCP_REQUEST).read_depth_out + 1, ARRAY_SIZE(reads));
	for (i = 0; i < ARRAY_SIZE(reads); i++)
		reads[i] = FRAME(KTCP_READ, .seq = i);
	link_dial(rig, &link, 0);
	KUNIT_ASSERT_TRUE(test, peer_try_write(link.sock, reads, sizeof(reads)));
	peer_expect(test, link.sock, KTCP_DATA);
	peer_expect(test, link.sock, KTCP_DATA);
	link_expect_refusal(rig, &link, KTCP_MALFORMED);
}

static void answer_longer_than_its_read_is_malformed(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct link link;

	link_dial(rig, &link, 0);
	FX_OK(test, kfi_read(link.end.ep, rig_plot(rig, PLOT_READ_SINK), PLOT_SIZE, NULL, 0, 0, 0,
			     NULL));
	peer_expect(test, link.sock, KTCP_READ);
	peer_send(test, link.sock, FRAME(KTCP_DATA, .len = PLOT_SIZE + 1, .ack = 1), NULL);
	link_expect_refusal(rig, &link, KTCP_MALFORMED);
}

static void urgent_data_is_malformed(struct kunit *test)
{
	struct msghdr msg = { .msg_flags = MSG_OOB };
	struct rig *rig = rig_open(test);
	struct kvec iov = { "!", 1 };
	struct link link;

	link_dial(rig, &link, 0);
	KUNIT_ASSERT_EQ(test, 1, kernel_sendmsg(link.sock, &msg, &iov, 1, 1));
	link_expect_refusal(rig, &link, KTCP_MALFORMED);
}

static struct kunit_case frame_cases[] = {
	KUNIT_CASE_PARAM(frame_ends_its_connection_alone, refusal_gen_params),
	KUNIT_CASE(reads_beyond_the_agreed_depth_are_malformed),
	KUNIT_CASE(answer_longer_than_its_read_is_malformed),
	KUNIT_CASE(urgent_data_is_malformed),
	{}
};

FX_SUITE(kfi_tcp_frames, frame_cases);
