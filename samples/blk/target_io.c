// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The target's send queue: RDMA reads for large writes, RDMA writes for large reads, and
 * replies. The reply to a large I/O is a Send with Invalidate of the host's key.
 */
#include <kfi_domain.h>
#include "target.h"

/* A message that is being filled with replies. */
struct outgoing {
	struct kfi_channel_buf *buf;
	struct kfi_channel_send_attr send;
};

/* A failed operation fails the connection, so no reply is owed for it. */
static void kblk_fetch_done(struct kfi_channel_op *op, int err)
{
	struct kblk_io *io = container_of(op, struct kblk_io, op);

	if (err)
		io->status = KBLK_IO_ERROR;
	kblk_conn_io_done(io);
}

static void kblk_reply_done(struct kfi_channel_op *op, int err)
{
	kblk_conn_io_spent(container_of(op, struct kblk_io, op));
}

/*
 * Posts the remaining RDMA reads or writes. The last read may complete at once, but only
 * this work advances the command.
 */
static int kblk_post_rdma(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;
	struct kfi_rma_iov remote = { .key = le64_to_cpu(io->command.key) };
	struct kfi_msg_rma msg = { .type = KFI_BVEC, .rma_iov = &remote, .rma_iov_count = 1 };
	bool last;
	int ret;

	for (; io->posted < io->segments; io->posted += msg.iov_count) {
		msg.msg_biov = io->bvecs + io->posted;
		msg.iov_count = min(io->segments - io->posted, conn->max_segments);
		last = io->posted + msg.iov_count == io->segments;
		remote.addr = le64_to_cpu(io->command.addr) + io->posted_bytes;
		remote.len = 0;
		for (size_t i = 0; i < msg.iov_count; i++)
			remote.len += msg.msg_biov[i].bv_len;
		if (io->command.op == KBLK_OP_READ)
			ret = kfi_channel_write(conn->chan, &msg, KFI_MORE, NULL);
		else
			ret = kfi_channel_read(conn->chan, &msg, KFI_MORE, last ? &io->op : NULL);
		if (ret)
			return ret;
		io->posted_bytes += remote.len;
	}
	return 0;
}

static int kblk_post_replies(struct kblk_conn *conn, struct outgoing *out)
{
	int ret;

	out->send.flags |= KFI_MORE;
	ret = kfi_channel_post(conn->chan, out->buf, &out->send);
	*out = (struct outgoing){};
	return ret;
}

static void report_cache(const struct kblk_io *io, struct kblk_reply *reply)
{
	const struct kblk_export *export = io->conn->export;

	if (bdev_write_cache(export->backing.bdev))
		reply->flags = KBLK_CACHED;
	reply->flush_errors = io->command.op == KBLK_OP_FLUSH ? kblk_flush_errors(export) :
								 io->flush_errors;
}

static int append_reply(struct outgoing *out, struct kblk_io *io)
{
	size_t size = sizeof(struct kblk_reply) + io->reply_payload;
	struct kfi_channel_buf *buf;
	struct kblk_reply *reply;
	int ret;

	if (out->buf && size > out->buf->size - out->send.len) {
		ret = kblk_post_replies(io->conn, out);
		if (ret)
			return ret;
	}
	if (!out->buf) {
		buf = kfi_channel_get_buffer(io->conn->chan);
		if (IS_ERR(buf))
			return PTR_ERR(buf);
		out->buf = buf;
	}
	reply = out->buf->data + out->send.len;
	*reply = (struct kblk_reply){
		.status = io->status,
		.id = io->command.id,
		.payload = cpu_to_le32(io->reply_payload),
	};
	if (io->command.op >= KBLK_OP_WRITE && io->command.op <= KBLK_OP_WRITE_ZEROES &&
	    (io->conn->features & KBLK_FEATURE_CACHE_STATE))
		report_cache(io, reply);
	kblk_io_copy(io, reply + 1, io->reply_payload, READ);
	out->send.len += size;
	return 0;
}

static int kblk_send_reply(struct outgoing *out, struct kblk_io *io)
{
	bool keyed = io->command.flags & KBLK_KEYED;
	bool rdma_write = keyed && io->command.op == KBLK_OP_READ && !io->status;
	int ret = rdma_write ? kblk_post_rdma(io) : 0;

	if (ret)
		return ret;
	ret = append_reply(out, io);
	if (ret)
		return ret;
	/* A message invalidates one key, so this reply is its last. */
	if (keyed) {
		out->send.flags = KFI_REMOTE_INVALIDATE;
		/* Unless a command may be waiting for this one's memory. */
		if (!io->from_reserve && list_empty(&io->conn->messages))
			out->send.flags |= KFI_DELAYED_ACK;
		out->send.key = le64_to_cpu(io->command.key);
		io->stage = KBLK_IO_REPLYING;
		io->op.done = kblk_reply_done;
		kblk_buffers_trim_later(&io->conn->buffers);
		out->send.op = rdma_write ? &io->op : NULL;
		ret = kblk_post_replies(io->conn, out);
	}
	if (!ret && !rdma_write)
		kblk_io_put(io);
	return ret;
}

static int kblk_fetch_data(struct outgoing *out, struct kblk_io *io)
{
	io->stage = KBLK_IO_FETCHING;
	io->op.done = kblk_fetch_done;
	return kblk_post_rdma(io);
}

/* A command that fails @step stays first on its list. */
static int kblk_drain_list(struct list_head *list, struct outgoing *out,
			   int (*step)(struct outgoing *out, struct kblk_io *io))
{
	struct kblk_io *io;
	int ret;

	while ((io = list_first_entry_or_null(list, struct kblk_io, link))) {
		list_del(&io->link);
		ret = step(out, io);
		if (ret) {
			list_add(&io->link, list);
			/* The channel calls back when it has free slots. */
			return ret == -EAGAIN ? 0 : ret;
		}
	}
	return 0;
}

/* Sends all that is ready, in as few messages as will hold it, with one doorbell. */
void kblk_transmit(struct kblk_conn *conn)
{
	struct outgoing out = {};
	int ret, err;

	if (conn->broken || (list_empty(&conn->to_answer) && list_empty(&conn->to_fetch)))
		return;
	ret = kblk_drain_list(&conn->to_answer, &out, kblk_send_reply);
	if (out.buf) {
		err = kblk_post_replies(conn, &out);
		if (err)
			ret = err;
	}
	if (!ret)
		ret = kblk_drain_list(&conn->to_fetch, &out, kblk_fetch_data);
	kfi_channel_push(conn->chan);

	if (ret == -ENOTCONN)
		conn->broken = true;
	else if (ret)
		kblk_conn_cut_off(conn, "a transfer that the device refused");
}

/* Fills in what the host is told, and notes that it has been. */
void kblk_describe(struct kblk_conn *conn, struct kblk_description *description)
{
	struct kblk_export *export = conn->export;

	spin_lock(&export->lock);
	*description = export->description;
	spin_unlock(&export->lock);
	/* A host that follows no change would refuse a disk that offers less than it did. */
	if (!(conn->features & KBLK_FEATURE_PROPERTIES)) {
		description->info = export->first_info;
		description->info.sectors = cpu_to_le64(READ_ONCE(export->bounds.sectors));
	}
	description->info.features = cpu_to_le64(conn->features);
	if (conn->features & KBLK_FEATURE_CACHE_STATE)
		description->info.flush_errors = kblk_flush_errors(export);
	conn->revision = description->props.revision;
}

void kblk_announce_change(struct kblk_conn *conn)
{
	__le64 told = conn->revision;
	struct {
		struct kblk_reply reply;
		struct kblk_description description;
	} change = {
		.reply.id = cpu_to_le32(KBLK_CHANGE_ID),
		.reply.payload = cpu_to_le32(sizeof(change.description)),
	};

	kblk_describe(conn, &change.description);
	/* After -EAGAIN the channel calls back. */
	if ((conn->features & KBLK_FEATURE_PROPERTIES) &&
	    kfi_channel_send(conn->chan, &change, sizeof(change), 0) == -EAGAIN)
		conn->revision = told;
}

/* The host disconnects when it has read it. */
void kblk_say_goodbye(struct kblk_conn *conn)
{
	const struct kblk_reply goodbye = {
		.status = conn->export->flush_status,
		.id = cpu_to_le32(KBLK_GOODBYE_ID),
		.flush_errors = kblk_flush_errors(conn->export),
	};

	/* After -EAGAIN the channel calls back. */
	conn->said_goodbye = kfi_channel_send(conn->chan, &goodbye, sizeof(goodbye), 0) != -EAGAIN;
}
