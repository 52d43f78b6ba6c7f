// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A connection on the target. Its work runs on one CPU: it parses commands,
 * submits bios and sends replies. After a disconnect it drops the commands that are not
 * on the backing device, waits for the rest, and only then lets a fence complete.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "target.h"

#define READ_DEPTH	16
/* Consecutive keep-alive periods without progress after which a peer is disconnected. */
#define MAX_STALLS	2

/* A worker of normal priority, as a busy tcp connection has, can run ours without a switch. */
static struct workqueue_struct *choose_workqueue(void)
{
	return in_task() && current_work() && task_nice(current) >= 0 ? kblk_busy_wq : kblk_io_wq;
}

static void schedule_conn(struct kblk_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	if (!conn->scheduled)
		queue_work_on(conn->cpu, choose_workqueue(), &conn->work);
	conn->scheduled = true;
}

void kblk_conn_wake(struct kblk_conn *conn)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&conn->lock, irq_flags);
	conn->wake_pending = true;
	schedule_conn(conn);
	spin_unlock_irqrestore(&conn->lock, irq_flags);
}

/* The disk or the network has finished a stage of @io. Any context. */
void kblk_conn_io_done(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;
	unsigned long irq_flags;

	spin_lock_irqsave(&conn->lock, irq_flags);
	list_add_tail(&io->link, &conn->done);
	schedule_conn(conn);
	spin_unlock_irqrestore(&conn->lock, irq_flags);
}

/*
 * Only the memory of @io is left to free. Unless that is wanted, this can wait until the
 * next command or the trim wakes the connection. Any context.
 */
void kblk_conn_io_spent(struct kblk_io *io)
{
	struct kblk_conn *conn = io->conn;
	unsigned long irq_flags;

	spin_lock_irqsave(&conn->lock, irq_flags);
	list_add_tail(&io->link, &conn->done);
	if (conn->starved || io->from_reserve)
		schedule_conn(conn);
	spin_unlock_irqrestore(&conn->lock, irq_flags);
}

void kblk_conn_cut_off(struct kblk_conn *conn, const char *why)
{
	conn->broken = true;
	kfi_channel_cut_off(conn->chan, why);
}

static bool kblk_conn_message(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	struct kblk_conn *conn = context;
	unsigned long irq_flags;

	spin_lock_irqsave(&conn->lock, irq_flags);
	list_add_tail(&msg->link, &conn->arrived);
	conn->wake_pending = true;
	schedule_conn(conn);
	spin_unlock_irqrestore(&conn->lock, irq_flags);
	return true;
}

static void kblk_conn_resume(struct kfi_channel *chan, void *context)
{
	kblk_conn_wake(context);
}

static void kblk_conn_disconnected(struct kfi_channel *chan, int cause, void *context)
{
	struct kblk_conn *conn = context;
	unsigned long irq_flags;

	spin_lock_irqsave(&conn->lock, irq_flags);
	conn->disconnected = true;
	conn->wake_pending = true;
	schedule_conn(conn);
	spin_unlock_irqrestore(&conn->lock, irq_flags);
}

static const struct kfi_channel_ops channel_ops = {
	.message = kblk_conn_message,
	.resume = kblk_conn_resume,
	.ended = kblk_conn_disconnected,
};

static void continue_ios(struct kblk_conn *conn)
{
	struct kblk_io *io, *next;
	LIST_HEAD(done);

	spin_lock_irq(&conn->lock);
	list_splice_init(&conn->done, &done);
	spin_unlock_irq(&conn->lock);
	list_for_each_entry_safe(io, next, &done, link)
		kblk_io_continue(io);
}

/* Disconnects the connections that the fence names, and answers once they are gone. */
static void process_fence(struct kblk_conn *conn)
{
	const struct kblk_fence *fence = kblk_io_data(conn->fence);
	struct kblk_export *export = conn->export;
	struct kblk_conn *old;
	bool clear = true;

	spin_lock(&export->lock);
	list_for_each_entry(old, &export->conns, link) {
		if (old->peer.session != conn->peer.session ||
		    le64_to_cpu(old->peer.generation) >
		    le64_to_cpu(fence->generation[old->peer.path]))
			continue;
		kfi_channel_shutdown(old->chan);
		clear = false;
	}
	spin_unlock(&export->lock);
	if (clear) {
		list_add_tail(&conn->fence->link, &conn->to_answer);
		WRITE_ONCE(conn->fence, NULL);
	}
}

/* Drops every command that has not been submitted to the backing device. */
static void kblk_conn_abort(struct kblk_conn *conn)
{
	struct kfi_channel_msg *msg, *next_msg;
	struct kblk_io *io, *next;

	conn->broken = true;
	kblk_reserve_stop_waiting(conn);
	list_for_each_entry_safe(msg, next_msg, &conn->messages, link)
		kfi_channel_release(msg);
	INIT_LIST_HEAD(&conn->messages);

	continue_ios(conn);
	kblk_drop_unsubmitted(conn);
	list_splice_init(&conn->to_fetch, &conn->to_answer);
	if (conn->fence)
		list_add(&conn->fence->link, &conn->to_answer);
	WRITE_ONCE(conn->fence, NULL);
	list_for_each_entry_safe(io, next, &conn->to_answer, link)
		kblk_io_put(io);
	INIT_LIST_HEAD(&conn->to_answer);
}

static bool may_serve(struct kblk_export *export)
{
	return !READ_ONCE(export->closing) && kblk_medium_is_present(export);
}

/* No command is started or answered any more. The host sends them again. */
static void kblk_conn_quiesce(struct kblk_conn *conn)
{
	struct kblk_export *export = conn->export;
	bool flushed;

	kblk_reserve_stop_waiting(conn);
	kblk_drop_unsubmitted(conn);
	/* Pairs with flush_and_say_goodbye(). */
	flushed = smp_load_acquire(&export->flushed);
	if (!flushed && READ_ONCE(export->closing))
		return;
	if (!flushed || !(conn->features & KBLK_FEATURE_CACHE_STATE))
		kfi_channel_shutdown(conn->chan);
	else if (!conn->said_goodbye)
		kblk_say_goodbye(conn);
}

static void kblk_conn_process(struct kblk_conn *conn)
{
	continue_ios(conn);
	if (likely(may_serve(conn->export))) {
		kblk_parse_commands(conn);
		kblk_order_advance(conn);
		kblk_submit(conn);
		/* A fast device has finished by now. */
		continue_ios(conn);
		kblk_order_advance(conn);
	}
	/* Check again: what has just completed may have come from another medium. */
	if (unlikely(!may_serve(conn->export))) {
		kblk_conn_quiesce(conn);
		return;
	}
	if (unlikely(conn->fence))
		process_fence(conn);
	kblk_transmit(conn);
	if (unlikely(conn->revision != READ_ONCE(conn->export->description.props.revision)))
		kblk_announce_change(conn);
}

static void kblk_conn_work(struct work_struct *work)
{
	struct kblk_conn *conn = container_of(work, struct kblk_conn, work);
	unsigned int noio = memalloc_noio_save();
	bool disconnected;

	spin_lock_irq(&conn->lock);
	list_splice_tail_init(&conn->arrived, &conn->messages);
	conn->wake_pending = false;
	disconnected = conn->disconnected;
	spin_unlock_irq(&conn->lock);

	if (unlikely(READ_ONCE(conn->buffers.trim_due)))
		kblk_buffers_trim(conn);
	if (unlikely(disconnected))
		kblk_conn_abort(conn);
	else
		kblk_conn_process(conn);
	memalloc_noio_restore(noio);

	/* It stays marked as scheduled, so this was its last run. */
	if (unlikely(disconnected) && !conn->commands) {
		kblk_buffers_trim(conn);
		kblk_order_leave(conn);
		queue_work(kblk_target_wq, &conn->free_work);
		return;
	}
	spin_lock_irq(&conn->lock);
	conn->scheduled = false;
	conn->starved = !list_empty(&conn->messages);
	if (conn->wake_pending || !list_empty(&conn->done) || !list_empty(&conn->to_submit))
		schedule_conn(conn);
	spin_unlock_irq(&conn->lock);
}

static void arm_watchdog(struct kblk_conn *conn)
{
	queue_delayed_work(kblk_target_wq, &conn->watchdog,
			   msecs_to_jiffies(READ_ONCE(conn->export->settings->keepalive_ms)));
}

/* Keep-alive finds a dead peer. This finds a live one that makes no progress. */
static void kblk_conn_watchdog(struct work_struct *work)
{
	struct kblk_conn *conn = container_of(to_delayed_work(work),
					      struct kblk_conn, watchdog);
	unsigned int local = READ_ONCE(conn->commands_on_disk) + !!READ_ONCE(conn->fence);
	unsigned long finished = READ_ONCE(conn->finished);
	/* Commands that are done are the work's to finish, not the peer's. */
	bool work_is_due = !list_empty(&conn->done);
	bool waits_for_peer = !READ_ONCE(conn->hello_done) ||
			      (READ_ONCE(conn->commands) > local && !work_is_due);
	u64 ping = READ_ONCE(conn->writer.ping_count);
	bool stalled = (waits_for_peer && finished == conn->finished_before) ||
		      (ping && ping == conn->ping_before);

	/* Then it is the target that keeps the peer waiting. */
	if (READ_ONCE(conn->submitting) || !may_serve(conn->export)) {
		stalled = false;
		work_is_due = true;
	}
	if (work_is_due)
		kblk_conn_wake(conn);
	conn->stalls = stalled ? conn->stalls + 1 : 0;
	conn->finished_before = finished;
	conn->ping_before = ping;
	if (conn->stalls == MAX_STALLS)
		kfi_channel_cut_off(conn->chan, "a peer that makes no progress");
	else
		arm_watchdog(conn);
}

static void add_io_counts(struct kblk_io_counts *sum, const struct kblk_io_counts *part)
{
	for (int op = KBLK_OP_READ; op <= KBLK_OP_WRITE_ZEROES; op++) {
		sum->commands[op] += READ_ONCE(part->commands[op]);
		sum->bytes[op] += READ_ONCE(part->bytes[op]);
		sum->errors[op] += READ_ONCE(part->errors[op]);
	}
}

void kblk_count_io(struct kblk_export *export, struct kblk_io_counts *sum)
{
	struct kblk_conn *conn;

	spin_lock(&export->lock);
	*sum = export->past_io;
	list_for_each_entry(conn, &export->conns, link)
		add_io_counts(sum, &conn->io_counts);
	spin_unlock(&export->lock);
}

static void kblk_conn_free_work(struct work_struct *work)
{
	struct kblk_conn *conn = container_of(work, struct kblk_conn, free_work);
	struct kblk_export *export = conn->export;
	struct kblk_conn *other;

	spin_lock(&export->lock);
	list_del(&conn->link);
	add_io_counts(&export->past_io, &conn->io_counts);
	/* One of them may be waiting to confirm a fence. */
	list_for_each_entry(other, &export->conns, link)
		if (other->peer.session == conn->peer.session)
			kblk_conn_wake(other);
	spin_unlock(&export->lock);

	cancel_delayed_work_sync(&conn->watchdog);
	cancel_delayed_work_sync(&conn->buffers.trim_work);
	kfi_channel_close(conn->chan);
	mutex_lock(&export->setup_lock);
	kblk_domain_leave(conn);
	mutex_unlock(&export->setup_lock);
	kfree(conn);

	spin_lock(&export->lock);
	WRITE_ONCE(export->conn_count, export->conn_count - 1);
	wake_up(&export->conn_gone);
	spin_unlock(&export->lock);
}

static struct kblk_conn *new_conn(struct kblk_export *export,
				  const struct kfi_channel_request *req)
{
	struct kblk_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	if (!conn)
		return NULL;
	conn->export = export;
	conn->peer = *(const struct kblk_connect *)req->data;
	conn->source = *req->peer;
	kblk_buffers_init(conn);
	kblk_order_join(conn);
	spin_lock_init(&conn->lock);
	INIT_LIST_HEAD(&conn->arrived);
	INIT_LIST_HEAD(&conn->done);
	INIT_LIST_HEAD(&conn->messages);
	INIT_LIST_HEAD(&conn->to_fetch);
	INIT_LIST_HEAD(&conn->to_submit);
	INIT_LIST_HEAD(&conn->to_answer);
	INIT_WORK(&conn->work, kblk_conn_work);
	INIT_WORK(&conn->free_work, kblk_conn_free_work);
	INIT_DELAYED_WORK(&conn->watchdog, kblk_conn_watchdog);
	/* It must not run before a fence can find it. */
	conn->scheduled = true;
	return conn;
}

static int open_channel(struct kblk_conn *conn, struct kfi_channel_request *req)
{
	const struct kblk_target_settings *settings = conn->export->settings;
	struct kfid_domain *domain = conn->dom->domain;
	const struct kfi_limits *limits = kfi_domain_limits(domain);
	const struct kfi_channel_attr attr = {
		.ops = &channel_ops,
		.context = conn,
		.msg_size = KBLK_MSG_SIZE,
		.budget = &conn->export->budget,
		.window = settings->window,
		.min_window = min(settings->window, KBLK_MIN_WINDOW),
		.send_buffers = KBLK_SEND_BUFFERS,
		.tx_depth = KBLK_TX_DEPTH,
		.iov_limit = min_t(size_t, limits->tx_iov_limit, KBLK_MAX_SEGMENTS),
		.read_depth = READ_DEPTH,
		.local_region_pages = KBLK_MAX_SEGMENTS * KBLK_SEGMENT_SIZE / PAGE_SIZE,
		.keepalive_ms = READ_ONCE(settings->keepalive_ms),
		.flags = KFI_AFFINITY,
		.cpu = conn->cpu,
		.data = &kblk_versions,
		.data_len = sizeof(kblk_versions),
	};

	conn->max_segments = attr.iov_limit;
	req->info->tx_attr->tclass = kblk_tclass(READ_ONCE(settings->tos));
	return kfi_channel_accept(req, domain, &attr, &conn->chan);
}

int kblk_conn_accept(struct kblk_export *export, const struct kblk_port *port,
		     struct kfi_channel_request *req)
{
	struct kblk_conn *conn;
	int ret;

	lockdep_assert_held(&export->setup_lock);
	if (READ_ONCE(export->conn_count) >= export->settings->max_connections)
		return -EUSERS;
	conn = new_conn(export, req);
	if (!conn)
		return -ENOMEM;
	conn->port = port;
	ret = kblk_domain_join(conn, req->info);
	if (ret)
		goto free;
	ret = open_channel(conn, req);
	if (ret)
		goto leave_domain;

	spin_lock(&export->lock);
	list_add_tail(&conn->link, &export->conns);
	WRITE_ONCE(export->conn_count, export->conn_count + 1);
	spin_unlock(&export->lock);
	arm_watchdog(conn);
	queue_work_on(conn->cpu, kblk_io_wq, &conn->work);
	return 0;

leave_domain:
	kblk_domain_leave(conn);
free:
	kfree(conn);
	return ret;
}
