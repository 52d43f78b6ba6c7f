// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Frames from the peer, none of which is trusted. Each function returns what is
 * wrong with its frame, or NULL.
 */
#include "port.h"

static bool is_request(const struct rdm_frame *frame)
{
	return frame->type >= RDM_SEND && frame->type <= RDM_READ;
}

static bool has_payload(const struct rdm_frame *frame)
{
	return (frame->flags & RDM_INLINE) && frame->type != RDM_READ;
}

static u64 body_size(const struct rdm_frame *frame)
{
	u64 len = le32_to_cpu(frame->len);

	if (is_request(frame))
		return sizeof(struct rdm_request) + (has_payload(frame) ? len : 0) +
		       (frame->flags & RDM_KEYED ? sizeof(struct rdm_chunk) : 0);
	if (frame->type == RDM_BYTES || frame->type == RDM_RESULT)
		return len;
	if (frame->type == RDM_OFFER)
		return sizeof(struct rdm_chunk);
	return frame->type == RDM_NEXT ? sizeof(struct rdm_next) : 0;
}

static const char *parse_chunk(struct rdm_in *in, const struct rdm_chunk *chunk)
{
	u32 len = le32_to_cpu(chunk->len);

	if (!len || len > in->len - in->done)
		return "part of a wrong length";
	in->chunk.key = le64_to_cpu(chunk->key);
	in->chunk.addr = le64_to_cpu(chunk->addr);
	in->chunk.len = len;
	return NULL;
}

/* @tail is the frame that completes a split request, or NULL. */
static const char *parse_request(struct rdm_conn *conn, const struct rdm_frame *frame,
				 const struct rdm_frame *tail, u16 id, u32 len)
{
	const struct rdm_request *request = (const void *)(frame + 1);
	const char *fault = NULL;
	struct rdm_in in = {
		.id = id,
		.type = frame->type,
		.flags = frame->flags,
		.len = len,
		.key = le64_to_cpu(request->key),
		.addr = le64_to_cpu(request->addr),
		.data = le64_to_cpu(request->data),
		.payload = has_payload(frame) ? request + 1 : NULL,
		.tail = tail ? tail + 1 : NULL,
		.tail_len = tail ? le32_to_cpu(tail->len) : 0,
	};

	if (conn->slots[id].in || conn->slots[id].answer)
		return "id in use";
	if (len > RDM_MAX_LEN)
		return "request too long";
	if (((in.flags & RDM_INLINE) && (in.flags & RDM_KEYED)) ||
	    ((in.flags & RDM_DATA) && in.type == RDM_READ))
		return "flags that contradict each other";
	/* Untagged messages all share one tag. */
	if (in.type == RDM_SEND && !rdm_in_tagged(&in))
		in.key = 0;
	if (in.flags & RDM_KEYED)
		fault = parse_chunk(&in, (const void *)(request + 1));
	if (!fault)
		rdm_serve(conn, le32_to_cpu(request->context), &in);
	return fault;
}

static const char *parse_followup(struct rdm_in *in, const struct rdm_frame *frame, u32 len)
{
	const char *fault;

	/* It may have crossed with any answer. */
	if (frame->type == RDM_WITHDRAW) {
		if (in && in->state == RDM_IN_UNEXPECTED)
			rdm_in_refuse(in, RDM_WITHDRAWN);
		return NULL;
	}
	if (!in || in->state != RDM_IN_WAITING)
		return "data that nobody asked for";
	if (frame->type == RDM_OFFER) {
		fault = parse_chunk(in, (const void *)(frame + 1));
		if (!fault)
			rdm_in_queue_rdma(in);
		return fault;
	}
	if (in->type == RDM_READ || !len || len > in->want - in->done)
		return "bytes that do not fit";
	rdm_copy_to(in->buf, in->base + in->done, frame + 1, len);
	rdm_in_advance(in, len);
	return NULL;
}

static bool is_inline_read(const struct rdm_out *out)
{
	return out->by_copy && (out->op.flags & KFI_READ);
}

static const char *parse_next(struct rdm_out *out, const struct rdm_next *next, u32 offset)
{
	u32 end = le32_to_cpu(next->end);

	/* Each but the first must show progress, or no deadline would hold. */
	if (is_inline_read(out) || offset >= end || end > out->range.len ||
	    offset < out->offset + out->matched)
		return "asks for the wrong bytes";
	rdm_out_proceed(out, offset, end);
	return NULL;
}

static const char *parse_result(struct rdm_out *out, const void *bytes, u32 len)
{
	if (!is_inline_read(out) || !len || len > out->range.len - out->offset)
		return "result that does not fit";
	rdm_copy_to(&out->local.buf, out->base + out->offset, bytes, len);
	out->offset += len;
	rdm_out_progress(out);
	return NULL;
}

static const char *parse_done(struct rdm_out *out, u32 status)
{
	static const int errors[RDM_STATUSES] = {
		[RDM_REFUSED] = EREMOTEIO,
		[RDM_TOO_LONG] = EMSGSIZE,
		[RDM_WITHDRAWN] = ETIMEDOUT,
		[RDM_NO_MEMORY] = ENOBUFS,
		[RDM_CLOSING] = ECONNRESET,
	};

	if (status >= RDM_STATUSES)
		return "unknown status";
	if (status == RDM_OK && is_inline_read(out) && out->offset != out->range.len)
		return "read done before its result";
	if (status == RDM_OK)
		out->conn->progress_at = jiffies;
	rdm_out_answered(out, errors[status], 0);
	return NULL;
}

static const char *parse_answer(struct rdm_out *out, const struct rdm_frame *frame, u32 len)
{
	if (!out || (out->state != RDM_OUT_WAITING && out->state != RDM_OUT_WITHDRAWING))
		return "answer to no request";
	switch (frame->type) {
	case RDM_HOLD:
		rdm_frwr_invalidate(out);
		return NULL;
	case RDM_NEXT:
		return parse_next(out, (const void *)(frame + 1), len);
	case RDM_RESULT:
		return parse_result(out, frame + 1, len);
	default:
		return parse_done(out, len);
	}
}

static const char *parse_frame(struct rdm_conn *conn, const struct rdm_frame *frame,
			       const struct rdm_frame *tail)
{
	u32 len = le32_to_cpu(frame->len);
	u16 id = le16_to_cpu(frame->id);

	if (frame->type < RDM_SEND || frame->type > (conn->can_close ? RDM_KEEP : RDM_DONE) ||
	    (frame->flags & ~(is_request(frame) ? RDM_ALL_FLAGS : 0)))
		return "unknown type or flag";
	if (id >= conn->window)
		return "id beyond the window";
	if (is_request(frame))
		return parse_request(conn, frame, tail, id, len);
	if (frame->type <= RDM_WITHDRAW)
		return parse_followup(conn->slots[id].in, frame, len);
	if (frame->type <= RDM_DONE)
		return parse_answer(conn->slots[id].out, frame, len);
	if (frame->type == RDM_KEEP)
		return rdm_close_declined(conn) ? NULL : "keeps what nobody closes";
	rdm_close_asked(conn);
	return NULL;
}

/* For a frame that passes the end of @msg, which has @left bytes from the frame's start. */
static const char *keep_split(struct rdm_conn *conn, struct kfi_channel_msg *msg,
			      const struct rdm_frame *frame, size_t left)
{
	if (!conn->can_split || conn->split_msg || !is_request(frame) || !has_payload(frame) ||
	    left < sizeof(*frame) + sizeof(struct rdm_request))
		return "frame longer than its message";
	conn->split_msg = msg;
	conn->split_frame = frame;
	return NULL;
}

static const char *parse_tail(struct rdm_conn *conn, const struct rdm_frame *tail)
{
	const struct rdm_frame *frame = conn->split_frame;
	const void *payload = (const struct rdm_request *)(frame + 1) + 1;
	struct kfi_channel_msg *msg = conn->split_msg;
	size_t head_len = msg->data + msg->len - payload;
	const char *fault = "split request without its tail";

	conn->split_msg = NULL;
	if (tail->type == RDM_BYTES && !tail->flags && tail->id == frame->id &&
	    head_len + le32_to_cpu(tail->len) == le32_to_cpu(frame->len))
		fault = parse_frame(conn, frame, tail);
	kfi_channel_release(msg);
	return fault;
}

/* Keeps @msg, as @conn->split_msg, if it ends in a split request. */
const char *rdm_parse(struct rdm_conn *conn, struct kfi_channel_msg *msg)
{
	const struct rdm_frame *frame;
	const void *data = msg->data;
	size_t size, left = msg->len;
	const char *fault = NULL;

	lockdep_assert_held(&conn->lane->lock);
	if (left != rdm_padded(left))
		return "message not padded";
	for (; left && !fault && !conn->err; data += size, left -= size) {
		frame = data;
		if (body_size(frame) > left - sizeof(*frame))
			return keep_split(conn, msg, frame, left);
		size = sizeof(*frame) + rdm_padded(body_size(frame));
		fault = conn->split_msg ? parse_tail(conn, frame) : parse_frame(conn, frame, NULL);
	}
	return fault;
}
