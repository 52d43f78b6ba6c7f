// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fills a connection's messages with all the frames that are ready. */
#include "port.h"

/* Less room than this is not worth splitting a request for. */
#define MIN_HEAD	1024
#define MAX_TAIL	(RDM_MSG_SIZE - sizeof(struct rdm_frame))

struct packet {
	void *next;
	size_t left;
};

/* A later answer for @id replaces one that is not yet sent. */
void rdm_answer(struct rdm_conn *conn, u16 id, enum rdm_frame_type type, enum rdm_status status)
{
	struct rdm_slot *slot = &conn->slots[id];

	if (!slot->answer)
		conn->answers[conn->answers_head++ % RDM_WINDOW] = id;
	slot->answer = type;
	slot->status = status;
	rdm_conn_schedule(conn);
}

static bool frame_fits(const struct packet *packet, size_t body)
{
	return sizeof(struct rdm_frame) + rdm_padded(body) <= packet->left;
}

/* Returns the frame's body, all @body bytes of which the caller must write. */
static void *put_frame(struct packet *packet, u8 type, u8 flags, u16 id, u32 len, size_t body)
{
	size_t size = sizeof(struct rdm_frame) + rdm_padded(body);
	struct rdm_frame *frame = packet->next;

	packet->next += size;
	packet->left -= size;
	/* The buffer holds old messages, perhaps of other peers. */
	((u64 *)packet->next)[-1] = 0;
	*frame = (struct rdm_frame){ type, flags, cpu_to_le16(id), cpu_to_le32(len) };
	return frame + 1;
}

static void put_answers(struct rdm_conn *conn, struct packet *packet)
{
	struct rdm_slot *slot;
	struct rdm_next *next;
	u16 id;

	while (conn->answers_tail != conn->answers_head && frame_fits(packet, sizeof(*next))) {
		id = conn->answers[conn->answers_tail++ % RDM_WINDOW];
		slot = &conn->slots[id];
		if (slot->answer == RDM_NEXT) {
			next = put_frame(packet, RDM_NEXT, 0, id, slot->in->done, sizeof(*next));
			*next = (struct rdm_next){ cpu_to_le32(slot->in->want) };
		} else {
			put_frame(packet, slot->answer, 0, id, slot->status, 0);
		}
		slot->answer = 0;
	}
}

static void describe_chunk(struct rdm_chunk *chunk, const struct rdm_out *out)
{
	*chunk = (struct rdm_chunk){
		.key = cpu_to_le64(out->frwr->mr->key),
		.addr = cpu_to_le64(out->frwr->mr->iova),
		.len = cpu_to_le32(out->frwr->len),
	};
}

static void put_control(struct rdm_conn *conn, struct packet *packet)
{
	struct rdm_out *out;

	while (!list_empty(&conn->control) && frame_fits(packet, sizeof(struct rdm_chunk))) {
		out = list_first_entry(&conn->control, struct rdm_out, link);
		if (out->state == RDM_OUT_OFFERING)
			describe_chunk(put_frame(packet, RDM_OFFER, 0, out->id, 0,
						 sizeof(struct rdm_chunk)), out);
		else
			put_frame(packet, RDM_WITHDRAW, 0, out->id, 0, 0);
		rdm_out_wait(out);
	}
}

/* The answer first: the peer is to resume before it weighs this side's wish to close. */
static void put_closing(struct rdm_conn *conn, struct packet *packet)
{
	if (conn->keep && frame_fits(packet, 0)) {
		put_frame(packet, RDM_KEEP, 0, 0, 0, 0);
		conn->keep = false;
	}
	if (conn->close_state == RDM_CLOSE_QUEUED && frame_fits(packet, 0)) {
		put_frame(packet, RDM_CLOSE, 0, 0, 0, 0);
		conn->close_state = RDM_CLOSE_SENT;
	}
}

static u8 request_type(const struct rdm_out *out)
{
	if (!(out->op.flags & KFI_RMA))
		return RDM_SEND;
	return out->op.flags & KFI_READ ? RDM_READ : RDM_WRITE;
}

static u8 request_flags(const struct rdm_out *out)
{
	bool last = out->base + out->range.len == out->local.buf.len;
	u64 flags = out->op.flags;

	return (flags & KFI_TAGGED ? RDM_TAGGED : 0) |
	       (last && (flags & KFI_REMOTE_CQ_DATA) ? RDM_DATA : 0) |
	       (flags & KFI_DELIVERY_COMPLETE ? RDM_DELIVERY : 0);
}

/*
 * For a transfer that would be a rendezvous on a connection that cannot split. Alone, it saves a
 * round trip by going in two messages. Among others, that is hidden and the copies cost more.
 */
static bool is_worth_splitting(const struct rdm_conn *conn, const struct rdm_out *out)
{
	size_t len = out->local.buf.len;

	return len <= READ_ONCE(rdm_eager_limit) && (len <= SZ_8K || !conn->out_count);
}

/*
 * Returns how many bytes of an eager payload of @len go with its request: all, or else as many as
 * fill the message, if the next can take the tail. The caller checks that they fit.
 */
static size_t head_len(const struct rdm_conn *conn, const struct packet *packet, size_t len)
{
	size_t head;

	if (!conn->can_split || !frame_fits(packet, sizeof(struct rdm_request) + MIN_HEAD))
		return len;
	head = packet->left - sizeof(struct rdm_frame) - sizeof(struct rdm_request);
	return head < len && len - head <= MAX_TAIL ? head : len;
}

static bool put_request(struct rdm_conn *conn, struct packet *packet, struct rdm_out *out)
{
	u8 type = request_type(out), flags = request_flags(out);
	size_t len = out->range.len, extra = 0;
	struct rdm_request *request;

	if (!out->by_copy && conn->can_split)
		out->by_copy = is_worth_splitting(conn, out);
	if (out->by_copy && type == RDM_READ) {
		flags |= RDM_INLINE;
	} else if (out->by_copy && len <= (conn->can_split ? RDM_EAGER_MAX : RDM_UNSPLIT_MAX)) {
		flags |= RDM_INLINE;
		extra = head_len(conn, packet, len);
	}
	if (!frame_fits(packet, sizeof(*request) + max(extra, sizeof(struct rdm_chunk))))
		return false;
	rdm_out_begin(conn, out);
	/* If no FRWR is free now, the target asks for the chunk when it has a match. */
	if (!out->by_copy && len && !rdm_frwr_register(conn, out)) {
		flags |= RDM_KEYED;
		extra = sizeof(struct rdm_chunk);
	}

	request = put_frame(packet, type, flags, out->id, len, sizeof(*request) + extra);
	*request = (struct rdm_request){
		.context = cpu_to_le32(out->context),
		.key = cpu_to_le64(out->range.key),
		.addr = cpu_to_le64(out->range.addr),
		.data = cpu_to_le64(flags & RDM_DATA ? out->data : 0),
	};
	if (flags & RDM_KEYED) {
		describe_chunk((void *)(request + 1), out);
	} else if (extra) {
		rdm_copy_from(&out->local.buf, out->base, request + 1, extra);
		if (extra < len)
			rdm_out_split(out, extra);
	}
	return true;
}

static void put_requests(struct rdm_conn *conn, struct packet *packet)
{
	struct rdm_out *out;

	while ((out = rdm_out_next(conn)) && put_request(conn, packet, out))
		;
}

/* Returns how many of the @left bytes at @offset it has put. */
static u32 put_bytes(struct packet *packet, u8 type, u16 id,
		     const struct kfi_buf *buf, size_t offset, u32 left)
{
	u32 len = min_t(size_t, left, packet->left - sizeof(struct rdm_frame));

	rdm_copy_from(buf, offset, put_frame(packet, type, 0, id, len, len), len);
	return len;
}

static void put_tail(struct rdm_conn *conn, struct packet *packet)
{
	struct rdm_out *out = list_first_entry(&conn->out_streams, struct rdm_out, link);

	put_bytes(packet, RDM_BYTES, out->id, &out->local.buf, out->base + out->offset,
		  out->end - out->offset);
	rdm_out_tail_sent(out);
}

static void put_streams(struct rdm_conn *conn, struct packet *packet)
{
	struct rdm_out *out;
	struct rdm_in *in;

	while (!list_empty(&conn->in_streams) && frame_fits(packet, 1)) {
		in = list_first_entry(&conn->in_streams, struct rdm_in, link);
		rdm_in_advance(in, put_bytes(packet, RDM_RESULT, in->id, in->buf,
					     in->base + in->done,
					     in->want - in->done));
	}
	while (!list_empty(&conn->out_streams) && frame_fits(packet, 1)) {
		out = list_first_entry(&conn->out_streams, struct rdm_out, link);
		out->offset += put_bytes(packet, RDM_BYTES, out->id, &out->local.buf,
					 out->base + out->offset,
					 out->end - out->offset);
		rdm_out_progress(out);
		if (out->offset == out->end)
			rdm_out_wait(out);
	}
}

static size_t fill_message(struct rdm_conn *conn, struct kfi_channel_buf *buf)
{
	struct packet packet = { buf->data, buf->size };
	bool tail = conn->owes_tail;

	/* A tail may leave no room, so its message does not count as the streams' turn. */
	if (tail)
		put_tail(conn, &packet);
	else
		conn->streams_first = !conn->streams_first;
	put_answers(conn, &packet);
	put_control(conn, &packet);
	put_closing(conn, &packet);
	if (tail || conn->streams_first)
		put_streams(conn, &packet);
	put_requests(conn, &packet);
	put_streams(conn, &packet);
	/* An inline read may just have completed. */
	put_answers(conn, &packet);
	return buf->size - packet.left;
}

static bool has_frames(struct rdm_conn *conn)
{
	return !conn->err &&
	       (conn->answers_tail != conn->answers_head ||
		!list_empty(&conn->control) || !list_empty(&conn->in_streams) ||
		!list_empty(&conn->out_streams) || conn->keep ||
		conn->close_state == RDM_CLOSE_QUEUED || rdm_out_next(conn));
}

/* Posts what it can. A callback schedules the connection again for the rest. */
void rdm_conn_post(struct rdm_conn *conn)
{
	bool rdma = conn->frwr_count || !list_empty(&conn->to_register) ||
		    !list_empty(&conn->rdma_queue);
	struct kfi_channel_send_attr send = {};
	struct kfi_channel_buf *buf;
	bool more;
	int ret;

	lockdep_assert_held(&conn->lane->lock);
	if (rdma)
		rdm_frwrs_post(conn);
	for (more = has_frames(conn); more;) {
		buf = kfi_channel_get_buffer(conn->chan);
		if (IS_ERR(buf))
			break;
		send.len = fill_message(conn, buf);
		more = has_frames(conn);
		send.flags = more ? KFI_MORE : 0;
		ret = kfi_channel_post(conn->chan, buf, &send);
		if (unlikely(ret)) {
			rdm_conn_post_failed(conn, ret);
			return;
		}
	}
	/* Last, so that an answer does not queue behind the next transfer. */
	if (rdma && !conn->err) {
		rdm_rdmas_post(conn);
		kfi_channel_flush(conn->chan);
	}
}
