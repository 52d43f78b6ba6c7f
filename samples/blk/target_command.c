// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Validates and starts commands. The rest of the target relies on these checks. */
#include "target.h"

/* Each of the checks returns NULL, or what is wrong. */
static const char *check_range(const struct kblk_export *export,
			       const struct kblk_command *command, u32 most)
{
	u64 sectors = READ_ONCE(export->bounds.sectors);
	u32 length = le32_to_cpu(command->length);
	u64 sector = le64_to_cpu(command->sector);

	if (command->op != KBLK_OP_READ && export->settings->read_only)
		return "a write to a read-only export";
	if (!length || length > most)
		return "a length out of range";
	if (sector > sectors || length >> SECTOR_SHIFT > sectors - sector)
		return "a range beyond the end of the disk";
	if (!IS_ALIGNED((sector << SECTOR_SHIFT) | length, export->bounds.block_size))
		return "a range that is not of whole blocks";
	return NULL;
}

static const char *check_form(const struct kblk_command *command, u8 flags,
			      u32 payload)
{
	if (command->flags & ~flags)
		return "a flag that the command does not take";
	if (le32_to_cpu(command->payload) != payload)
		return "a payload of the wrong length";
	return NULL;
}

static u32 payload_offset(const struct kblk_conn *conn, const struct kblk_command *command)
{
	return sizeof(*command) +
	       (conn->features & KBLK_FEATURE_PADDING ? le16_to_cpu(command->padding) : 0);
}

static const char *check_command(const struct kblk_conn *conn,
				 const struct kblk_command *command, size_t left)
{
	const struct kblk_export *export = conn->export;
	u32 inline_len;

	if (left < sizeof(*command) ||
	    (u64)payload_offset(conn, command) + le32_to_cpu(command->payload) > left)
		return "a command that is cut short";
	if (!IS_ALIGNED(payload_offset(conn, command), sizeof(u64)))
		return "padding that is not of whole words";
	if (command->op == KBLK_OP_HELLO ? conn->hello_done : !conn->hello_done)
		return "a hello that is missing or repeated";
	inline_len = command->flags & KBLK_KEYED ? 0 : le32_to_cpu(command->length);

	switch (command->op) {
	case KBLK_OP_HELLO:
		return check_form(command, 0, sizeof(struct kblk_hello));
	case KBLK_OP_FENCE:
		return conn->fence ? "a second fence" :
		       check_form(command, 0, sizeof(struct kblk_fence));
	case KBLK_OP_READ:
		if (inline_len > KBLK_MSG_SIZE - sizeof(struct kblk_reply))
			return "a read too long for a message";
		return check_form(command, KBLK_KEYED, 0) ?:
		       check_range(export, command, KBLK_MAX_IO);
	case KBLK_OP_WRITE:
		return check_form(command, KBLK_KEYED | KBLK_FUA, inline_len) ?:
		       check_range(export, command, KBLK_MAX_IO);
	case KBLK_OP_FLUSH:
		return check_form(command, 0, 0);
	case KBLK_OP_DISCARD:
		return check_form(command, 0, 0) ?:
		       check_range(export, command, READ_ONCE(export->bounds.max_discard));
	case KBLK_OP_WRITE_ZEROES:
		return check_form(command, KBLK_NO_UNMAP | KBLK_FUA, 0) ?:
		       check_range(export, command, READ_ONCE(export->bounds.max_write_zeroes));
	case KBLK_OP_PROBE:
		if (conn->features & KBLK_FEATURE_PROBE)
			return check_form(command, 0, KBLK_PROBE_SIZE);
		fallthrough;
	default:
		return "an unknown command";
	}
}

static void answer_hello(struct kblk_io *io, const struct kblk_hello *hello)
{
	struct kblk_conn *conn = io->conn;
	struct kblk_export *export = conn->export;
	struct kfi_channel_status status;

	kfi_channel_query(conn->chan, &status);
	if (status.msg_size < KBLK_MSG_SIZE) {
		kblk_conn_cut_off(conn, "a message size that is too small");
	} else if (memcmp(hello->name, export->name, sizeof(hello->name))) {
		/* A hash collision. The next command will disconnect the host. */
		io->status = KBLK_NO_EXPORT;
	} else {
		conn->features = le64_to_cpu(hello->features) & KBLK_FEATURES;
		kblk_describe(conn, kblk_io_data(io));
		io->reply_payload = conn->features & KBLK_FEATURE_PROPERTIES ?
				    sizeof(struct kblk_description) :
				    sizeof(struct kblk_export_info);
		WRITE_ONCE(conn->hello_done, true);
	}
	list_add_tail(&io->link, &conn->to_answer);
}

/*
 * A host that does not track the cache sends no flush if the export info showed none.
 * The device may get one later, so its writes must go through.
 */
static bool must_write_through(const struct kblk_conn *conn, u8 op)
{
	return !(conn->features & KBLK_FEATURE_CACHE_STATE) &&
	       (op == KBLK_OP_WRITE || op == KBLK_OP_WRITE_ZEROES) &&
	       !(le32_to_cpu(conn->export->first_info.flags) & KBLK_WRITE_CACHE);
}

static void kblk_io_start(struct kblk_io *io, const struct kblk_command *command, void *payload)
{
	struct kblk_conn *conn = io->conn;

	io->command = *command;
	if (unlikely(command->op == KBLK_OP_HELLO)) {
		answer_hello(io, payload);
		return;
	}
	if (unlikely(must_write_through(conn, command->op)))
		io->command.flags |= KBLK_FUA;
	if (io != conn->in_place.io)
		kblk_io_copy(io, payload, le32_to_cpu(command->payload), WRITE);
	if (unlikely(command->op == KBLK_OP_FENCE)) {
		WRITE_ONCE(conn->fence, io);
	} else if (unlikely(command->op == KBLK_OP_PROBE)) {
		io->reply_payload = KBLK_PROBE_SIZE;
		list_add_tail(&io->link, &conn->to_answer);
	} else if (command->op == KBLK_OP_WRITE && (command->flags & KBLK_KEYED)) {
		list_add_tail(&io->link, &conn->to_fetch);
	} else {
		kblk_io_queue(io);
	}
}

/* The bytes that a command brings, or that its reply takes. */
static u32 data_size(const struct kblk_command *command)
{
	if (command->op == KBLK_OP_READ || command->op == KBLK_OP_WRITE)
		return le32_to_cpu(command->length);
	return command->op == KBLK_OP_HELLO ? sizeof(struct kblk_description) :
					      le32_to_cpu(command->payload);
}

/*
 * A write's data is copied unless the device can take it as it lies. The message then costs
 * the host a credit until the write is done, so only one is kept, and never the last credit.
 */
static bool may_write_in_place(const struct kblk_conn *conn, const struct kblk_command *command,
			       const void *payload)
{
	struct block_device *bdev = conn->export->backing.bdev;

	if (command->op != KBLK_OP_WRITE || !command->payload || conn->in_place.io ||
	    conn->export->settings->window < KBLK_MIN_WINDOW)
		return false;
	/* Some drivers cannot take a block that crosses a page, whatever their alignment. */
	return !((uintptr_t)payload &
		 (bdev_dma_alignment(bdev) | (bdev_logical_block_size(bdev) - 1)));
}

static void keep_in_place(struct kblk_io *io, struct kfi_channel_msg *msg, void *payload, u32 len)
{
	io->conn->in_place = (struct kblk_in_place){
		.io = io,
		.msg = msg,
		.bvec = { virt_to_page(payload), len, offset_in_page(payload) },
	};
}

/* Returns false if the rest of the message has to wait. */
static bool parse_message(struct kblk_conn *conn, struct kfi_channel_msg *msg)
{
	struct kblk_command *command;
	const char *fault;
	struct kblk_io *io;
	bool in_place;
	void *payload;
	u32 len;

	while (conn->parsed < msg->len && !conn->broken) {
		command = msg->data + conn->parsed;
		fault = check_command(conn, command, msg->len - conn->parsed);
		if (unlikely(fault)) {
			kblk_conn_cut_off(conn, fault);
			break;
		}
		payload = (void *)command + payload_offset(conn, command);
		len = le32_to_cpu(command->payload);
		in_place = payload + len == msg->data + msg->len &&
			   may_write_in_place(conn, command, payload);
		io = kblk_io_get(conn, in_place ? 0 : data_size(command));
		if (!io)
			break;
		if (in_place)
			keep_in_place(io, msg, payload, len);
		conn->parsed = payload + len - msg->data;
		kblk_io_start(io, command, payload);
	}
	return conn->parsed == msg->len;
}

void kblk_parse_commands(struct kblk_conn *conn)
{
	struct kfi_channel_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &conn->messages, link) {
		if (!parse_message(conn, msg))
			return;
		conn->parsed = 0;
		list_del(&msg->link);
		if (msg != conn->in_place.msg)
			kfi_channel_release(msg);
	}
}
