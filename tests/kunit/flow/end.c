// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/slab.h>
#include "end.h"

static void expect(struct end *end, bool kept, const char *fault)
{
	if (!kept && !end->fault)
		end->fault = fault;
}

static size_t length_of(const struct end *end, u32 number)
{
	return end->fills ? end->msg_size :
			    sizeof(number) + number * 37 % (end->msg_size - sizeof(number) + 1);
}

static size_t compose(struct end *end, void *data)
{
	u32 number = end->sent++;
	size_t len = length_of(end, number);

	memset(data, number, len);
	memcpy(data, &number, sizeof(number));
	return len;
}

static bool is_next(const struct end *end, const struct kfi_channel_msg *msg)
{
	u32 number = end->received;

	return IS_ALIGNED((uintptr_t)msg->data, 16) && msg->len == length_of(end, number) &&
	       !memcmp(msg->data, &number, sizeof(number)) &&
	       !memchr_inv(msg->data + sizeof(number), (u8)number, msg->len - sizeof(number));
}

/* After -EAGAIN only the resume callback sends, so that a lost one shows. */
static void pump(struct end *end)
{
	struct kfi_channel_send_attr send = { .flags = KFI_MORE };
	struct kfi_channel_buf *buf;
	int ret = 0;

	while (!ret && !end->refused && end->sent != end->goal) {
		buf = kfi_channel_get_buffer(end->chan);
		ret = PTR_ERR_OR_ZERO(buf);
		if (!ret) {
			send.len = compose(end, buf->data);
			ret = kfi_channel_post(end->chan, buf, &send);
			expect(end, ret != -EAGAIN, "a post had to wait");
		}
		end->refused = ret == -EAGAIN;
	}
	expect(end, !ret || ret == -EAGAIN || ret == -ENOTCONN, "a send failed");
}

static void on_connected(struct kfi_channel *chan, void *context)
{
	struct end *end = context;

	spin_lock(&end->lock);
	expect(end, !end->connected && !end->cause, "connected twice, or after the end");
	end->connected = true;
	end->msg_size = end_status(end).msg_size;
	spin_unlock(&end->lock);
}

static bool on_message(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	struct end *end = context;
	bool keeps;

	spin_lock(&end->lock);
	expect(end, end->connected && !end->cause, "a message outside the connection");
	expect(end, end->trusts || is_next(end, msg), "a message was lost or garbled");
	end->invalidated_key = msg->invalidated ? msg->key : 0;
	keeps = end->keeps;
	if (keeps)
		list_add_tail(&msg->link, &end->kept);
	if (end->replies) {
		end->goal++;
		pump(end);
	}
	if (end->hangs_up)
		kfi_channel_shutdown(chan);
	end->received++;
	spin_unlock(&end->lock);
	return keeps;
}

static void on_resume(struct kfi_channel *chan, void *context)
{
	struct end *end = context;

	spin_lock(&end->lock);
	expect(end, !end->cause, "resumed after the end");
	end->refused = false;
	pump(end);
	end->resumes++;
	spin_unlock(&end->lock);
}

static void on_ended(struct kfi_channel *chan, int cause, void *context)
{
	struct end *end = context;

	spin_lock(&end->lock);
	expect(end, !end->cause, "ended twice");
	expect(end, cause < 0 && cause == kfi_channel_cause(chan), "ended without its cause");
	end->cause = cause;
	spin_unlock(&end->lock);
}

static const struct kfi_channel_ops ops = {
	.connected = on_connected,
	.message = on_message,
	.resume = on_resume,
	.ended = on_ended,
};

struct end *end_alloc(struct kfi_channel_attr *attr)
{
	struct end *end = kzalloc(sizeof(*end), GFP_KERNEL);

	if (!end)
		return NULL;
	spin_lock_init(&end->lock);
	INIT_LIST_HEAD(&end->kept);
	attr->ops = &ops;
	attr->context = end;
	return end;
}

void end_close(struct end *end)
{
	if (!end->chan)
		return;
	end_keep(end, false);
	kfi_channel_close(end->chan);
	end->chan = NULL;
	expect(end, end->cause, "closed without the ended callback");
}

void end_send(struct end *end, u32 count)
{
	spin_lock_bh(&end->lock);
	end->goal += count;
	pump(end);
	kfi_channel_flush(end->chan);
	spin_unlock_bh(&end->lock);
}

void end_stop(struct end *end)
{
	spin_lock_bh(&end->lock);
	end->goal = end->sent;
	spin_unlock_bh(&end->lock);
}

size_t end_compose(struct end *end, void *data)
{
	size_t len;

	spin_lock_bh(&end->lock);
	end->goal++;
	len = compose(end, data);
	spin_unlock_bh(&end->lock);
	return len;
}

void end_keep(struct end *end, bool keeps)
{
	struct kfi_channel_msg *msg, *next;
	LIST_HEAD(kept);

	spin_lock_bh(&end->lock);
	end->keeps = keeps;
	list_splice_init(&end->kept, &kept);
	spin_unlock_bh(&end->lock);
	list_for_each_entry_safe(msg, next, &kept, link)
		kfi_channel_release(msg);
}

struct kfi_channel_status end_status(struct end *end)
{
	struct kfi_channel_status status;

	kfi_channel_query(end->chan, &status);
	return status;
}
