// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The bad target, for a host with one queue of depth 1. It answers small reads
 * with zeros and leaves the buffer of a large one alone, but for the next few
 * after "FAULT COUNT" is written to its parameter "fault".
 */
#include "rogue.h"
#include <linux/slab.h>

#define POISON		'P'
#define POISON_SIZE	512

enum fault {
	NONE,
	/* Replies that the host must cut off. */
	UNKNOWN_TAG,
	OLD_ID,
	REPEATED,
	SHORT_DATA,
	LONG_DATA,
	CUT_SHORT,
	UNASKED,
	MUTATED,
	SILENT,
	/* Poison for a large read: with its key, or that of the read before. */
	RIGHT_KEY,
	STALE_KEY,
	/* Silence, and then poison on that connection when the next has the read. */
	LATE_WRITE,
	/* This one is for a hello. */
	NONSENSE,
};

static const char *const fault_names[] = {
	"none", "unknown-tag", "old-id", "repeated", "short-data", "long-data", "cut-short",
	"unasked", "mutated", "silent", "right-key", "stale-key", "late-write", "nonsense",
};

static struct kfi_channel_listener *listener;
static void *poison;
/* Guards what follows. */
static DEFINE_SPINLOCK(lock);
static struct kfi_channel *current_chan, *previous_chan;
static struct kblk_command last_keyed;
static bool write_is_late;
static enum fault armed;
static unsigned int armed_count;

static int set_fault(const char *value, const struct kernel_param *param)
{
	unsigned int count;
	char name[16];
	int fault;

	if (sscanf(value, "%15s %u", name, &count) != 2)
		return -EINVAL;
	fault = match_string(fault_names, ARRAY_SIZE(fault_names), name);
	if (fault < 0)
		return fault;
	spin_lock_bh(&lock);
	armed = fault;
	armed_count = count;
	spin_unlock_bh(&lock);
	return 0;
}

static int get_fault(char *page, const struct kernel_param *param)
{
	return sprintf(page, "%s %u\n", fault_names[armed], READ_ONCE(armed_count));
}

module_param_call(fault, set_fault, get_fault, NULL, 0644);

static enum fault take_fault(u8 op)
{
	if (!armed_count || op != (armed == NONSENSE ? KBLK_OP_HELLO : KBLK_OP_READ))
		return NONE;
	armed_count--;
	return armed;
}

static void write_poison(struct kfi_channel *chan, const struct kblk_command *command)
{
	const struct kvec iov = { poison, POISON_SIZE };
	const struct kfi_rma_iov remote = {
		.addr = le64_to_cpu(command->addr),
		.len = POISON_SIZE,
		.key = le64_to_cpu(command->key),
	};
	const struct kfi_msg_rma msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.iov_count = 1,
		.rma_iov = &remote,
		.rma_iov_count = 1,
	};

	kfi_channel_write(chan, &msg, 0, NULL);
}

static void abuse_keys(struct kfi_channel *chan, const struct kblk_command *command,
		       enum fault fault)
{
	if (write_is_late)
		write_poison(previous_chan, &last_keyed);
	if (fault == RIGHT_KEY || fault == STALE_KEY)
		write_poison(chan, fault == RIGHT_KEY ? command : &last_keyed);
	write_is_late = fault == LATE_WRITE;
	last_keyed = *command;
}

/* Returns the length of the message. */
static size_t build_reply(struct kblk_reply *reply, const struct kblk_command *command,
			  enum fault fault)
{
	const struct kblk_export_info info = {
		.sectors = cpu_to_le64(SZ_32K),
		.block_size = cpu_to_le32(fault == NONSENSE ? 768 : 512),
		.physical_block_size = cpu_to_le32(512),
		.max_io = cpu_to_le32(KBLK_MAX_IO),
	};
	u32 payload = 0;
	size_t len;

	if (command->op == KBLK_OP_HELLO)
		payload = sizeof(info);
	else if (command->op == KBLK_OP_READ && !(command->flags & KBLK_KEYED))
		payload = le32_to_cpu(command->length);
	payload += fault == LONG_DATA ? 512 : fault == SHORT_DATA ? -512 : 0;
	len = sizeof(*reply) + payload;
	memset(reply, 0, len + sizeof(*reply));
	reply->id = command->id;
	reply->payload = cpu_to_le32(payload);
	if (command->op == KBLK_OP_HELLO)
		memcpy(reply + 1, &info, sizeof(info));

	switch (fault) {
	case UNKNOWN_TAG:
		le32_add_cpu(&reply->id, 0x7000);
		return len;
	case OLD_ID:
		le32_add_cpu(&reply->id, -0x10000);
		return len;
	case UNASKED:
		reply->id = cpu_to_le32(0xffff);
		return len;
	case REPEATED:
		memcpy((void *)reply + len, reply, len);
		return 2 * len;
	case CUT_SHORT:
		return len - 1;
	case MUTATED:
		return rogue_mutate(reply, sizeof(*reply), len);
	default:
		return len;
	}
}

static bool rogue_target_recv(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	const struct kblk_command *command = msg->data;
	struct kfi_channel_send_attr send = {};
	struct kfi_channel_buf *buf;
	enum fault fault;

	spin_lock(&lock);
	fault = take_fault(command->op);
	if (command->flags & KBLK_KEYED)
		abuse_keys(chan, command, fault);
	buf = fault == SILENT || fault == LATE_WRITE ? NULL : kfi_channel_get_buffer(chan);
	if (!IS_ERR_OR_NULL(buf)) {
		send.len = build_reply(buf->data, command, fault);
		kfi_channel_post(chan, buf, &send);
	}
	spin_unlock(&lock);
	return false;
}

static void rogue_target_connreq(struct kfi_channel_request *req, void *context)
{
	static const struct kfi_channel_ops ops = { .message = rogue_target_recv };
	const struct kfi_channel_attr attr = {
		.ops = &ops,
		.msg_size = KBLK_MSG_SIZE,
		.window = 4,
		.send_buffers = 8,
		.data = &kblk_versions,
		.data_len = sizeof(kblk_versions),
	};
	struct kfi_channel *oldest = previous_chan;

	spin_lock_bh(&lock);
	previous_chan = current_chan;
	current_chan = NULL;
	spin_unlock_bh(&lock);
	kfi_channel_close(oldest);
	kfi_channel_accept(req, rogue_domain, &attr, &current_chan);
}

int rogue_target_start(void)
{
	poison = kmalloc(POISON_SIZE, GFP_KERNEL);
	if (!poison)
		return -ENOMEM;
	memset(poison, POISON, POISON_SIZE);
	return kfi_channel_listen(rogue_route.fabric, rogue_route.candidates, rogue_target_connreq,
				  NULL, &listener);
}

void rogue_target_stop(void)
{
	kfi_channel_unlisten(listener);
	kfi_channel_close(current_chan);
	kfi_channel_close(previous_chan);
	kfree(poison);
}
