// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Submits commands to the backing device, and completes them. */
#include "target.h"

#define SECTOR_WORDS	(SECTOR_SIZE / sizeof(u64))

/*
 * A device may report success and leave a read's buffer as an earlier command left
 * it. Clearing every buffer would cost as much as a copy. So the last word of each
 * sector is poisoned, and only sectors that still hold the poison are cleared.
 */
static void poison_buffers(struct kblk_io *io)
{
	u64 poison = io->conn->export->poison, *sector, *end;
	unsigned int i;

	for (i = 0; i < io->segments; i++) {
		sector = page_address(io->bvecs[i].bv_page);
		end = (void *)sector + io->bvecs[i].bv_len;
		for (; sector < end; sector += SECTOR_WORDS)
			sector[SECTOR_WORDS - 1] = poison;
	}
}

static void clear_unfilled(struct kblk_io *io)
{
	u64 poison = io->conn->export->poison, *sector, *end, *run;
	unsigned int i;

	for (i = 0; i < io->segments; i++) {
		sector = page_address(io->bvecs[i].bv_page);
		end = (void *)sector + io->bvecs[i].bv_len;
		for (; sector < end; sector += SECTOR_WORDS) {
			if (likely(sector[SECTOR_WORDS - 1] != poison))
				continue;
			for (run = sector; sector < end; sector += SECTOR_WORDS)
				if (sector[SECTOR_WORDS - 1] != poison)
					break;
			memset(run, 0, (sector - run) * sizeof(*run));
		}
	}
}

static blk_opf_t bio_opf(const struct kblk_command *command)
{
	switch (command->op) {
	case KBLK_OP_READ:
		return REQ_OP_READ;
	case KBLK_OP_WRITE:
		/* Marked like direct I/O, which writeback throttling exempts. */
		return REQ_OP_WRITE | REQ_SYNC | REQ_IDLE |
		       (command->flags & KBLK_FUA ? REQ_FUA : 0);
	case KBLK_OP_DISCARD:
		return REQ_OP_DISCARD;
	case KBLK_OP_WRITE_ZEROES:
		return REQ_OP_WRITE_ZEROES | (command->flags & KBLK_NO_UNMAP ? REQ_NOUNMAP : 0);
	default:
		return REQ_OP_WRITE | REQ_PREFLUSH;
	}
}

static void kblk_bio_end_io(struct bio *bio)
{
	struct kblk_io *io = container_of(bio, struct kblk_io, bio);

	/* At once, before another connection can answer a later flush. */
	if (unlikely(bio->bi_status))
		kblk_note_error(io->conn->export, bio_opf(&io->command));
	kblk_conn_io_done(io);
}

static void kblk_submit_io(struct kblk_io *io)
{
	const struct kblk_command *command = &io->command;
	struct kblk_in_place *in_place = &io->conn->in_place;
	struct bio_vec *bvecs = io == in_place->io ? &in_place->bvec : io->bvecs;
	unsigned int segments = io == in_place->io ? 1 : io->segments;
	struct bio *bio = &io->bio;

	if (command->op == KBLK_OP_READ)
		poison_buffers(io);
	else
		io->flush_errors = kblk_flush_errors(io->conn->export);
	bio_init(bio, io->conn->export->backing.bdev, segments ? bvecs : NULL, segments,
		 bio_opf(command));
	bio->bi_vcnt = segments;
	bio->bi_end_io = kblk_bio_end_io;
	if (command->op != KBLK_OP_FLUSH) {
		bio->bi_iter.bi_sector = le64_to_cpu(command->sector);
		bio->bi_iter.bi_size = le32_to_cpu(command->length);
		/* The block layer would only warn, and write. */
		if (command->op != KBLK_OP_READ && unlikely(bdev_read_only(bio->bi_bdev))) {
			bio->bi_status = BLK_STS_IOERR;
			kblk_conn_io_done(io);
			return;
		}
	}
	submit_bio(bio);
}

/* Puts a command that has all its data in line for the device. */
void kblk_io_queue(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;
	u8 op = io->command.op;

	io->stage = KBLK_IO_ON_DISK;
	WRITE_ONCE(conn->commands_on_disk, conn->commands_on_disk + 1);
	if (op == KBLK_OP_READ || op == KBLK_OP_FLUSH || kblk_order_begin(io))
		list_add_tail(&io->link, &conn->to_submit);
}

/* If the device makes it wait, it leaves the rest until finished commands are answered. */
void kblk_submit(struct kblk_conn *conn)
{
	unsigned long deadline = jiffies + 1;
	struct blk_plug plug;
	struct kblk_io *io;

	if (list_empty(&conn->to_submit))
		return;
	WRITE_ONCE(conn->submitting, true);
	blk_start_plug(&plug);
	do {
		io = list_first_entry(&conn->to_submit, struct kblk_io, link);
		list_del(&io->link);
		kblk_submit_io(io);
	} while (!list_empty(&conn->to_submit) && time_is_after_eq_jiffies(deadline));
	blk_finish_plug(&plug);
	WRITE_ONCE(conn->submitting, false);
}

static void leave_disk(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;

	WRITE_ONCE(conn->commands_on_disk, conn->commands_on_disk - 1);
	kblk_order_complete(io);
	if (io == conn->in_place.io) {
		kfi_channel_release(conn->in_place.msg);
		conn->in_place = (struct kblk_in_place){};
	}
}

static void count_io(struct kblk_io *io)
{
	struct kblk_io_counts *counts = &io->conn->io_counts;
	u8 op = io->command.op;

	WRITE_ONCE(counts->commands[op], counts->commands[op] + 1);
	if (unlikely(io->status))
		WRITE_ONCE(counts->errors[op], counts->errors[op] + 1);
	else if (op != KBLK_OP_FLUSH)
		WRITE_ONCE(counts->bytes[op], counts->bytes[op] + le32_to_cpu(io->command.length));
}

static void finish_bio(struct kblk_io *io)
{
	struct kblk_command *command = &io->command;

	io->status = kblk_status_to_wire(io->bio.bi_status);
	bio_uninit(&io->bio);
	count_io(io);
	leave_disk(io);
	if (command->op == KBLK_OP_READ && !io->status) {
		clear_unfilled(io);
		if (!(command->flags & KBLK_KEYED))
			io->reply_payload = le32_to_cpu(command->length);
	} else if (command->op == KBLK_OP_WRITE_ZEROES && (command->flags & KBLK_FUA) &&
		   !io->status) {
		/* The block layer takes FUA on plain writes only. */
		command->op = KBLK_OP_FLUSH;
		kblk_io_queue(io);
		return;
	}
	list_add_tail(&io->link, &io->conn->to_answer);
}

/* Advances a command from the stage that has just completed. */
void kblk_io_continue(struct kblk_io *io)
{
	if (io->stage == KBLK_IO_ON_DISK)
		finish_bio(io);
	else if (io->stage == KBLK_IO_FETCHING && !io->status && !io->conn->broken)
		kblk_io_queue(io);
	else
		kblk_io_put(io);
}

void kblk_drop_unsubmitted(struct kblk_conn *conn)
{
	struct kblk_io *io, *next;

	list_splice_init(&conn->writer.waiting, &conn->to_submit);
	list_for_each_entry_safe(io, next, &conn->to_submit, link) {
		leave_disk(io);
		kblk_io_put(io);
	}
	INIT_LIST_HEAD(&conn->to_submit);
}
