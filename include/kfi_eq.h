/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queues, completion queues, counters, wait sets and poll sets. */
#ifndef _KFI_EQ_H
#define _KFI_EQ_H

#include <kfabric.h>

/**
 * DOC: Queues and handlers
 *
 * A queue keeps its entries in order, errors among them. When an error is next,
 * ordinary reads give -KFI_EAVAIL until it has been taken. Members of an entry
 * that do not apply are zero. Several threads may read one queue.
 *
 * A handler starts armed and fires once. A read that empties the queue, or
 * finds it empty, arms it again. It runs with bottom halves disabled, never
 * overlaps itself, and never runs inside a post. It may read queues, post
 * operations and call kfi_shutdown(), but not sleep or close.
 *
 * A completion's flags are exact: %KFI_MSG or %KFI_TAGGED with %KFI_SEND or
 * %KFI_RECV, or %KFI_RMA or %KFI_ATOMIC with %KFI_READ or %KFI_WRITE. A receive
 * adds %KFI_REMOTE_CQ_DATA and %KFI_MULTI_RECV where they apply. The target of
 * a write with data sees %KFI_RMA, %KFI_REMOTE_WRITE and %KFI_REMOTE_CQ_DATA.
 * %KFI_MULTI_RECV alone releases a multi-receive buffer, and has no message.
 */

/* Events. Extensions start at 0x100. */
enum {
	KFI_NOTIFY,		/* the consumer's own, from kfi_eq_write() */
	KFI_CONNREQ,		/* a peer asks a listener for a connection */
	KFI_CONNECTED,
	KFI_SHUTDOWN,		/* disconnected, and the queues are drained */
	KFI_MR_COMPLETE,
	KFI_AV_COMPLETE,
};

enum kfi_wait_obj {
	KFI_WAIT_NONE,
	KFI_WAIT_UNSPEC,
	KFI_WAIT_SET,
	KFI_WAIT_QUEUE,
};

enum kfi_cq_format {
	KFI_CQ_FORMAT_UNSPEC,	/* the same as the next */
	KFI_CQ_FORMAT_CONTEXT,	/* struct kfi_cq_entry */
	KFI_CQ_FORMAT_MSG,	/* struct kfi_cq_msg_entry */
	KFI_CQ_FORMAT_DATA,	/* struct kfi_cq_data_entry */
	KFI_CQ_FORMAT_TAGGED,	/* struct kfi_cq_tagged_entry */
	KFI_CQ_FORMAT_EP,	/* extension: struct kfi_cq_ep_entry */
};

enum kfi_cq_wait_cond {
	KFI_CQ_COND_NONE,
	KFI_CQ_COND_THRESHOLD,
};

enum kfi_cntr_events {
	KFI_CNTR_EVENTS_COMP,
};

/**
 * struct kfid_eq - a queue of connection and control events
 * @fid: the object
 */
struct kfid_eq {
	struct kfid fid;
};

/**
 * struct kfid_cq - a completion queue
 * @fid: the object
 */
struct kfid_cq {
	struct kfid fid;
};

/**
 * struct kfid_cntr - a count of successful operations, and one of failed ones
 * @fid: the object
 */
struct kfid_cntr {
	struct kfid fid;
};

/**
 * struct kfid_wait - one wait queue for many queues and counters
 * @fid: the object
 * @kfid: another name for it
 */
struct kfid_wait {
	union {
		struct kfid fid;
		struct kfid kfid;
	};
};

/**
 * struct kfid_poll - tells which of many queues and counters are ready
 * @fid: the object
 */
struct kfid_poll {
	struct kfid fid;
};

/* A handler's context is that of the call that opened its queue. */
typedef void (*kfi_comp_handler)(struct kfid_cq *cq, void *context);
typedef void (*kfi_event_handler)(struct kfid_eq *eq, void *context);

/**
 * struct kfi_eq_attr - how to open an event queue
 * @size: the least number of events that it must hold; 0 for the default
 * @flags: any of %KFI_AFFINITY and %KFI_WRITE
 * @wait_obj: %KFI_WAIT_SET to join @wait_set; blocking calls work with any
 *	value
 * @signaling_vector: with %KFI_AFFINITY, the CPU that runs the handler
 * @wait_set: a wait set of the same fabric
 */
struct kfi_eq_attr {
	size_t size;
	u64 flags;
	enum kfi_wait_obj wait_obj;
	int signaling_vector;
	struct kfid_wait *wait_set;
};

/**
 * struct kfi_cq_attr - how to open a completion queue
 * @size: entries that it holds; 0 for 1024. A post reserves its entry, so the
 *	queue never overflows.
 * @flags: %KFI_AFFINITY; or %KFI_POLLED, for a queue without a handler; or 0
 * @format: the structure that reads fill in
 * @wait_obj: %KFI_WAIT_SET to join @wait_set; blocking calls work with any
 *	value
 * @signaling_vector: with %KFI_AFFINITY, the CPU that runs the handler
 * @wait_cond: what the condition of kfi_cq_sread() means
 * @wait_set: a wait set of the same fabric
 */
struct kfi_cq_attr {
	size_t size;
	u64 flags;
	enum kfi_cq_format format;
	enum kfi_wait_obj wait_obj;
	int signaling_vector;
	enum kfi_cq_wait_cond wait_cond;
	struct kfid_wait *wait_set;
};

/**
 * struct kfi_cntr_attr - how to open a counter
 * @events: what it counts
 * @wait_obj: %KFI_WAIT_SET to join @wait_set; blocking calls work with any
 *	value
 * @wait_set: a wait set of the same fabric
 * @flags: 0
 */
struct kfi_cntr_attr {
	enum kfi_cntr_events events;
	enum kfi_wait_obj wait_obj;
	struct kfid_wait *wait_set;
	u64 flags;
};

/**
 * struct kfi_wait_attr - how to open a wait set
 * @wait_obj: anything but %KFI_WAIT_SET
 * @flags: 0
 */
struct kfi_wait_attr {
	enum kfi_wait_obj wait_obj;
	u64 flags;
};

/**
 * struct kfi_poll_attr - how to open a poll set
 * @flags: 0
 */
struct kfi_poll_attr {
	u64 flags;
};

/**
 * struct kfi_eq_entry - an event that is not about a connection
 * @fid: the object that it concerns
 * @context: that object's context
 * @data: depends on the event
 */
struct kfi_eq_entry {
	kfid_t fid;
	void *context;
	u64 data;
};

/**
 * struct kfi_eq_err_entry - a failure, from kfi_eq_readerr()
 * @fid: the object that it concerns
 * @context: that object's context
 * @data: 0
 * @err: a positive error number
 * @prov_errno: the provider's own code
 * @err_data: further data, such as a rejecting peer's, or NULL. It lasts until
 *	the queue's next read.
 * @err_data_size: its length
 */
struct kfi_eq_err_entry {
	kfid_t fid;
	void *context;
	u64 data;
	int err;
	int prov_errno;
	void *err_data;
	size_t err_data_size;
};

/**
 * struct kfi_eq_cm_entry - a connection event
 * @fid: the listener for %KFI_CONNREQ, otherwise the endpoint
 * @info: for %KFI_CONNREQ, the info to make the endpoint of; the reader frees
 *	it
 * @data: the peer's connection data, perhaps padded with zeroes
 */
struct kfi_eq_cm_entry {
	kfid_t fid;
	struct kfi_info *info;
	u8 data[];
};

/**
 * struct kfi_cq_entry - an entry of a %KFI_CQ_FORMAT_CONTEXT queue
 * @op_context: the context given with the operation
 */
struct kfi_cq_entry {
	void *op_context;
};

/**
 * struct kfi_cq_msg_entry - an entry of a %KFI_CQ_FORMAT_MSG queue
 * @op_context: the context given with the operation
 * @flags: what kind of operation completed
 * @len: bytes received; 0 for a transmit
 */
struct kfi_cq_msg_entry {
	void *op_context;
	u64 flags;
	size_t len;
};

/**
 * struct kfi_cq_data_entry - an entry of a %KFI_CQ_FORMAT_DATA queue
 * @op_context: the context given with the operation
 * @flags: what kind of operation completed
 * @len: bytes received; 0 for a transmit
 * @buf: where the message is, for a multi-receive buffer only
 * @data: the peer's data, with %KFI_REMOTE_CQ_DATA
 */
struct kfi_cq_data_entry {
	void *op_context;
	u64 flags;
	size_t len;
	void *buf;
	u64 data;
};

/**
 * struct kfi_cq_tagged_entry - an entry of a %KFI_CQ_FORMAT_TAGGED queue
 * @op_context: the context given with the operation
 * @flags: what kind of operation completed
 * @len: bytes received; 0 for a transmit
 * @buf: where the message is, for a multi-receive buffer only
 * @data: the peer's data, with %KFI_REMOTE_CQ_DATA
 * @tag: the message's tag
 */
struct kfi_cq_tagged_entry {
	void *op_context;
	u64 flags;
	size_t len;
	void *buf;
	u64 data;
	u64 tag;
};

/**
 * struct kfi_cq_err_entry - a failed operation, from kfi_cq_readerr()
 * @op_context: the context given with the operation
 * @flags: what kind of operation completed
 * @len: bytes received; 0 for a transmit
 * @buf: where the message is, for a multi-receive buffer only
 * @data: the peer's data, with %KFI_REMOTE_CQ_DATA
 * @tag: the message's tag
 * @olen: bytes of a message that did not fit, where that is known
 * @err: a positive error number
 * @prov_errno: the provider's own code
 * @err_data: NULL
 * @err_data_size: 0
 */
struct kfi_cq_err_entry {
	void *op_context;
	u64 flags;
	size_t len;
	void *buf;
	u64 data;
	u64 tag;
	size_t olen;
	int err;
	int prov_errno;
	void *err_data;
	size_t err_data_size;
};

/**
 * kfi_eq_open() - open an event queue
 * @fabric: an open fabric
 * @attr: its attributes, or NULL for the defaults
 * @eq: set to the queue
 * @handler: called when an event arrives, or NULL
 * @context: stored in its fid, and passed to @handler
 *
 * Context: Process context. May sleep.
 * Return: 0, -KFI_EBADFLAGS, -EINVAL or -ENOMEM.
 */
int kfi_eq_open(struct kfid_fabric *fabric, const struct kfi_eq_attr *attr,
		struct kfid_eq **eq, kfi_event_handler handler, void *context);

/**
 * kfi_eq_read() - take the next event
 * @eq: an event queue
 * @event: set to the kind of event
 * @buf: takes its entry
 * @len: the size of @buf
 * @flags: %KFI_PEEK to leave the event in the queue, or 0
 *
 * Connection data, which may be padded, is truncated to fit @buf.
 *
 * Context: Any context.
 * Return: the entry's length; -EAGAIN if there is none, -KFI_EAVAIL if an error
 * is next, or -KFI_ETOOSMALL, which leaves the event in the queue.
 */
ssize_t kfi_eq_read(struct kfid_eq *eq, u32 *event, void *buf, size_t len,
		    u64 flags);

/**
 * kfi_eq_sread() - wait for an event and take it
 * @eq: an event queue
 * @event: set to the kind of event
 * @buf: takes its entry
 * @len: the size of @buf
 * @timeout: milliseconds; negative for no limit
 * @flags: %KFI_PEEK to leave the event in the queue, or 0
 *
 * Context: Process context. May sleep.
 * Return: as kfi_eq_read(), with -EAGAIN after @timeout; -EINTR on a signal.
 */
ssize_t kfi_eq_sread(struct kfid_eq *eq, u32 *event, void *buf, size_t len,
		     int timeout, u64 flags);

/**
 * kfi_eq_readerr() - take the error that is next in an event queue
 * @eq: an event queue
 * @entry: filled in; it need not be initialised
 * @flags: %KFI_PEEK to leave the event in the queue, or 0
 *
 * Context: Any context.
 * Return: the size of @entry, or -EAGAIN if no error is next.
 */
ssize_t kfi_eq_readerr(struct kfid_eq *eq, struct kfi_eq_err_entry *entry,
		       u64 flags);

/**
 * kfi_eq_write() - add an event of the consumer's own
 * @eq: an event queue
 * @event: its kind, usually %KFI_NOTIFY
 * @buf: its entry, which is copied
 * @len: the length of that
 * @flags: 0
 *
 * Context: Any context.
 * Return: @len; -EAGAIN if the queue is full, -EMSGSIZE above 4096 bytes,
 * -KFI_EBADFLAGS, -EINVAL or -ENOMEM.
 */
ssize_t kfi_eq_write(struct kfid_eq *eq, u32 event, const void *buf, size_t len,
		     u64 flags);

/**
 * kfi_eq_strerror() - describe the provider's code in an error entry
 * @eq: an event queue
 * @prov_errno: from the entry
 * @err_data: from the entry
 * @buf: takes a copy of the text; may be NULL
 * @len: the size of @buf
 *
 * Context: Any context.
 * Return: the text, never NULL.
 */
const char *kfi_eq_strerror(struct kfid_eq *eq, int prov_errno,
			    const void *err_data, char *buf, size_t len);

/**
 * kfi_cq_read() - take completions, up to the next error
 * @cq: a completion queue
 * @buf: takes entries of the queue's format
 * @count: how many fit
 *
 * If a %KFI_POLLED queue is empty, this polls the devices of its endpoints. After their next
 * interrupt they raise none until 20 ms after the last such call. If they have nothing, it
 * lets the workers of software devices run. So a bare loop around it makes progress.
 *
 * Context: Any context. For a %KFI_POLLED queue, process context; it may sleep, and may
 * run the handlers of those endpoints' other queues.
 * Return: how many were taken; -EAGAIN if there is none, or -KFI_EAVAIL if an
 * error is next.
 */
ssize_t kfi_cq_read(struct kfid_cq *cq, void *buf, size_t count);

/**
 * kfi_cq_readfrom() - take completions and learn their senders
 * @cq: a completion queue
 * @buf: takes entries of the queue's format
 * @count: how many fit
 * @src_addr: takes each entry's sender, or %KFI_ADDR_NOTAVAIL
 *
 * Context: Any context.
 * Return: as kfi_cq_read().
 */
ssize_t kfi_cq_readfrom(struct kfid_cq *cq, void *buf, size_t count,
			kfi_addr_t *src_addr);

/**
 * kfi_cq_sread() - wait for completions and take them
 * @cq: a completion queue
 * @buf: takes entries of the queue's format
 * @count: how many fit
 * @cond: with %KFI_CQ_COND_THRESHOLD, the number of entries to wait for, cast
 *	to a pointer; otherwise ignored
 * @timeout: milliseconds; negative for no limit
 *
 * Context: Process context. May sleep.
 * Return: as kfi_cq_read(), with -EAGAIN after @timeout or kfi_cq_signal();
 * -EINTR on a signal.
 */
ssize_t kfi_cq_sread(struct kfid_cq *cq, void *buf, size_t count,
		     const void *cond, int timeout);

/**
 * kfi_cq_sreadfrom() - wait for completions, and learn their senders
 * @cq: a completion queue
 * @buf: takes entries of the queue's format
 * @count: how many fit
 * @src_addr: takes each entry's sender, or %KFI_ADDR_NOTAVAIL
 * @cond: with %KFI_CQ_COND_THRESHOLD, the number of entries to wait for, cast
 *	to a pointer; otherwise ignored
 * @timeout: milliseconds; negative for no limit
 *
 * Context: Process context. May sleep.
 * Return: as kfi_cq_sread().
 */
ssize_t kfi_cq_sreadfrom(struct kfid_cq *cq, void *buf, size_t count,
			 kfi_addr_t *src_addr, const void *cond, int timeout);

/**
 * kfi_cq_readerr() - take the error that is next in a completion queue
 * @cq: a completion queue
 * @entry: filled in; it need not be initialised
 * @flags: 0
 *
 * Context: Any context.
 * Return: 1, or -EAGAIN if no error is next.
 */
ssize_t kfi_cq_readerr(struct kfid_cq *cq, struct kfi_cq_err_entry *entry,
		       u64 flags);

/**
 * kfi_cq_signal() - make a blocking read return
 * @cq: a completion queue
 *
 * Context: Any context.
 * Return: 0.
 */
int kfi_cq_signal(struct kfid_cq *cq);

/**
 * kfi_cq_strerror() - describe the provider's code in an error entry
 * @cq: a completion queue
 * @prov_errno: from the entry
 * @err_data: from the entry
 * @buf: takes a copy of the text; may be NULL
 * @len: the size of @buf
 *
 * Context: Any context.
 * Return: the text, never NULL.
 */
const char *kfi_cq_strerror(struct kfid_cq *cq, int prov_errno,
			    const void *err_data, char *buf, size_t len);

/**
 * kfi_cntr_read() - read the count of successes
 * @cntr: a counter
 *
 * Context: Any context.
 * Return: the count.
 */
u64 kfi_cntr_read(struct kfid_cntr *cntr);

/**
 * kfi_cntr_readerr() - read the count of failures
 * @cntr: a counter
 *
 * Context: Any context.
 * Return: the count.
 */
u64 kfi_cntr_readerr(struct kfid_cntr *cntr);

/**
 * kfi_cntr_add() - raise the count of successes
 * @cntr: a counter
 * @value: by how much
 *
 * Context: Any context.
 * Return: 0.
 */
int kfi_cntr_add(struct kfid_cntr *cntr, u64 value);

/**
 * kfi_cntr_adderr() - raise the count of failures
 * @cntr: a counter
 * @value: by how much
 *
 * Context: Any context.
 * Return: 0.
 */
int kfi_cntr_adderr(struct kfid_cntr *cntr, u64 value);

/**
 * kfi_cntr_set() - set the count of successes
 * @cntr: a counter
 * @value: the new count
 *
 * Context: Any context.
 * Return: 0.
 */
int kfi_cntr_set(struct kfid_cntr *cntr, u64 value);

/**
 * kfi_cntr_seterr() - set the count of failures
 * @cntr: a counter
 * @value: the new count
 *
 * Context: Any context.
 * Return: 0.
 */
int kfi_cntr_seterr(struct kfid_cntr *cntr, u64 value);

/**
 * kfi_cntr_wait() - wait until the count of successes reaches a threshold
 * @cntr: a counter
 * @threshold: the count to wait for
 * @timeout: milliseconds; negative for no limit
 *
 * Context: Process context. May sleep.
 * Return: 0; -KFI_EAVAIL if the count of failures rises meanwhile, -ETIMEDOUT,
 * or -EINTR on a signal.
 */
int kfi_cntr_wait(struct kfid_cntr *cntr, u64 threshold, int timeout);

/**
 * kfi_wait() - wait until a member of a wait set is ready
 * @waitset: a wait set
 * @timeout: milliseconds; negative for no limit
 *
 * Context: Process context. May sleep.
 * Return: 0, -ETIMEDOUT, or -EINTR on a signal.
 */
int kfi_wait(struct kfid_wait *waitset, int timeout);

/**
 * kfi_poll() - list the members of a poll set that are ready
 * @pollset: a poll set
 * @context: takes the context of each one's fid
 * @count: how many fit
 *
 * A queue is ready while it holds an entry, and a counter when it has changed
 * since it was last read, waited for or listed.
 *
 * Context: Any context.
 * Return: how many were listed, which may be 0.
 */
int kfi_poll(struct kfid_poll *pollset, void **context, int count);

/**
 * kfi_poll_add() - add a queue or counter to a poll set
 * @pollset: a poll set
 * @fid: the member, which cannot be closed until it is taken out
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: 0, -EEXIST, -KFI_EBADFLAGS, -EINVAL or -ENOMEM.
 */
int kfi_poll_add(struct kfid_poll *pollset, struct kfid *fid, u64 flags);

/**
 * kfi_poll_del() - take a queue or counter out of a poll set
 * @pollset: a poll set
 * @fid: the member
 * @flags: 0
 *
 * Context: Process context. May sleep.
 * Return: 0, or -ENOENT if it is no member.
 */
int kfi_poll_del(struct kfid_poll *pollset, struct kfid *fid, u64 flags);

#endif /* _KFI_EQ_H */
