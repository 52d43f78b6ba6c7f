/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A channel's consumer. It sends numbered messages, and checks those that it gets. */
#ifndef _FLOW_TEST_END_H
#define _FLOW_TEST_END_H

#include <linux/spinlock.h>
#include <kfi_channel.h>

#define ENDLESS (U32_MAX / 2)

struct end {
	struct list_head link;
	struct kfi_channel *chan;
	/* Its messages are all of the greatest length. */
	bool fills;
	/* Its peer is no struct end, so the messages that it gets may hold anything. */
	bool trusts;
	/* It answers each message with one, or with a shutdown. */
	bool replies;
	bool hangs_up;

	spinlock_t lock;		/* guards what follows */
	u32 msg_size;
	u32 goal;
	u32 sent;
	u32 received;
	u32 resumes;
	bool keeps;
	struct list_head kept;
	bool connected;
	/* Its latest send gave -EAGAIN. */
	bool refused;
	/* Of the ended callback. */
	int cause;
	/* The key that the latest message invalidated, or 0. */
	u64 invalidated_key;
	/* The first promise that the channel broke. */
	const char *fault;
};

/* Sets the callbacks in @attr. */
struct end *end_alloc(struct kfi_channel_attr *attr);
void end_close(struct end *end);

/* Sends @count more messages, as credits allow. */
void end_send(struct end *end, u32 count);
/* Sends none beyond those that it has sent. */
void end_stop(struct end *end);
/* Makes the next message in @data for the caller to send, and returns its length. */
size_t end_compose(struct end *end, void *data);

/* Releases the messages that it has kept, and says whether to keep later ones. */
void end_keep(struct end *end, bool keeps);

struct kfi_channel_status end_status(struct end *end);

/* Also true once it can get no more. */
static inline bool end_has_all(const struct end *end, const struct end *sender)
{
	return end->received == sender->goal || end->cause;
}

#endif /* _FLOW_TEST_END_H */
