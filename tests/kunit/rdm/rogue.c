// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rogue.h"

void *script_add(struct script *script, u8 type, u8 flags, u16 id, u32 len, size_t body)
{
	struct rdm_frame *frame = (void *)script->bytes + script->len;

	*frame = (struct rdm_frame){ type, flags, cpu_to_le16(id), cpu_to_le32(len) };
	script->len += sizeof(*frame) + rdm_padded(body);
	return memset(frame + 1, 0, rdm_padded(body));
}

static size_t request_size(u8 type, u8 flags, u32 len)
{
	return sizeof(struct rdm_request) +
	       (flags & RDM_KEYED ? sizeof(struct rdm_chunk) : 0) +
	       ((flags & RDM_INLINE) && type != RDM_READ ? len : 0);
}

struct rdm_request *script_request(struct script *script, u8 type, u8 flags, u16 id,
				   u32 len, u64 key)
{
	struct rdm_request *request = script_add(script, type, flags, id, len,
						 request_size(type, flags, len));

	request->key = cpu_to_le64(key);
	return request;
}

static size_t body_size(const struct rdm_frame *frame)
{
	switch (frame->type) {
	case RDM_SEND ... RDM_READ:
		return request_size(frame->type, frame->flags, le32_to_cpu(frame->len));
	case RDM_BYTES:
	case RDM_RESULT:
		return le32_to_cpu(frame->len);
	case RDM_OFFER:
		return sizeof(struct rdm_chunk);
	default:
		return frame->type == RDM_NEXT ? sizeof(struct rdm_next) : 0;
	}
}

static bool message(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	const struct rdm_frame *frame = msg->data;
	struct rogue *rogue = context;
	size_t size;

	for (; (void *)frame < msg->data + msg->len;
	     frame = (void *)(frame + 1) + rdm_padded(size)) {
		size = body_size(frame);
		if (memchr_inv((void *)(frame + 1) + size, 0, rdm_padded(size) - size))
			rogue->saw_stale_bytes = true;
		atomic_inc(&rogue->seen[frame->type]);
		if (frame->type == RDM_DONE && le16_to_cpu(frame->id) == ROGUE_SYNC_ID)
			atomic_inc(&rogue->syncs);
		if (frame->type == RDM_DONE && le32_to_cpu(frame->len) == RDM_OK)
			atomic_inc(&rogue->successes);
	}
	wake_up(&rogue->news);
	return false;
}

static void ended(struct kfi_channel *chan, int cause, void *context)
{
	struct rogue *rogue = context;

	WRITE_ONCE(rogue->ended, true);
	wake_up(&rogue->news);
}

static const struct kfi_channel_ops ops = { .message = message, .ended = ended };

void rogue_hang_up(struct rogue *rogue)
{
	kfi_channel_close(rogue->chan);
	rogue->chan = NULL;
}

/* Not among the fixture's objects, which close before the channel does. */
static void destroy(void *arg)
{
	struct rogue *rogue = arg;

	rogue_hang_up(rogue);
	if (rogue->domain)
		kfi_close(&rogue->domain->fid);
	kfi_close(&rogue->info->fabric_attr->fabric->fid);
}

struct rogue *rogue_new(struct fx *fx, struct site *victim)
{
	struct kfi_fabric_attr fabric = { .prov_name = (char *)fx->row->provider };
	const struct kfi_info hints = {
		.dest_addr = &victim->addr,
		.dest_addrlen = sizeof(victim->addr),
		.fabric_attr = &fabric,
	};
	struct rogue *rogue = fx_zeroed(fx, sizeof(*rogue));
	struct kunit *test = fx->test;
	struct kfi_fabric_attr *found;

	FX_OK(test, kfi_getinfo(0, NULL, NULL, 0, &hints, &rogue->info));
	found = fx_keep_info(fx, rogue->info)->fabric_attr;
	FX_OK(test, kfi_fabric(found, &found->fabric, NULL));
	FX_OK(test, kunit_add_action_or_reset(test, destroy, rogue));
	FX_OK(test, kfi_domain(found->fabric, rogue->info, &rogue->domain, NULL));
	KUNIT_ASSERT_EQ(test, kfi_av_insertsvc(victim->av, fx->row->addr, "9", &rogue->handle,
					       0, NULL), 1);
	rogue->fx = fx;
	rogue->hello = (struct rdm_hello){
		.magic = cpu_to_le32(RDM_MAGIC),
		.version = RDM_VERSION,
		.oldest_version = RDM_VERSION,
		.port = cpu_to_le16(9),
		.window = cpu_to_le16(RDM_WINDOW),
	};
	init_waitqueue_head(&rogue->news);
	return rogue;
}

int rogue_connect(struct rogue *rogue)
{
	const struct kfi_channel_attr attr = {
		.ops = &ops,
		.context = rogue,
		.msg_size = RDM_MSG_SIZE,
		.window = 4,
		.send_buffers = 4,
		.keepalive_ms = LONG_TIMEOUT_MS,
		.reserved_port = !rogue->unprivileged,
		.key = rogue->keyring ? "key" : NULL,
		.keyring = rogue->keyring,
		.data = &rogue->hello,
		.data_len = sizeof(rogue->hello),
	};

	rogue_hang_up(rogue);
	rogue->ended = false;
	memset(rogue->seen, 0, sizeof(rogue->seen));
	le32_add_cpu(&rogue->hello.serial, 1);
	FX_OK(rogue->fx->test, kfi_channel_connect(rogue->domain, rogue->info, &attr,
						   &rogue->chan));
	return kfi_channel_wait_connected(rogue->chan);
}

void rogue_send(struct rogue *rogue, const struct script *script)
{
	KUNIT_ASSERT_TRUE(rogue->fx->test,
			  fx_eventually(kfi_channel_send(rogue->chan, script->bytes,
							 script->len, 0) != -EAGAIN));
}

static bool reaches(struct rogue *rogue, atomic_t *counter, int count)
{
	long left = wait_event_timeout(rogue->news, atomic_read(counter) >= count ||
				       READ_ONCE(rogue->ended),
				       msecs_to_jiffies(FX_TIMEOUT_MS));

	KUNIT_ASSERT_GT(rogue->fx->test, left, 0);
	return atomic_read(counter) >= count;
}

bool rogue_sync(struct rogue *rogue)
{
	struct script *script = fx_zeroed(rogue->fx, sizeof(*script));
	int before = atomic_read(&rogue->syncs);

	script_request(script, RDM_SEND, 0, ROGUE_SYNC_ID, 0, 0)->context = cpu_to_le32(1);
	rogue_send(rogue, script);
	return reaches(rogue, &rogue->syncs, before + 1);
}

void rogue_await(struct rogue *rogue, enum rdm_frame_type type, int count)
{
	KUNIT_ASSERT_TRUE(rogue->fx->test, reaches(rogue, &rogue->seen[type], count));
}
