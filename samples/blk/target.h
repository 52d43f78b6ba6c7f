/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The target.
 *
 * A port listens at one address, for any number of exports. An export has a domain
 * for each NIC that hosts come through; with isolation, for each session. A domain has
 * a pool for each CPU, of message buffers and registered data buffers, which the
 * connections on that CPU share.
 *
 * Callbacks only record events. Each connection's work does the rest, and alone
 * touches its commands, so they need no lock.
 *
 * Lock order: the list of ports, a port, an export's setup_lock, then one of an
 * export's lock, its write order's and a pool's, and last a connection's.
 */
#ifndef _KBLK_TARGET_H
#define _KBLK_TARGET_H

#include <linux/in6.h>
#include <linux/rbtree.h>
#include <kfi_compat/block.h>
#include <kfi_cm_ext.h>
#include "blk.h"

/* Data buffers are as large as the page allocator readily gives. */
#define KBLK_BUFFER_SIZE	PAGE_ALIGN((size_t)SZ_32K)
#define KBLK_IO_BUFFERS		DIV_ROUND_UP(KBLK_MAX_IO, KBLK_BUFFER_SIZE)
#define KBLK_POOL_BUFFERS	(8 * KBLK_IO_BUFFERS)
/* One connection that stalls leaves half for the others. */
#define KBLK_CONN_BUFFERS	(KBLK_POOL_BUFFERS / 2)
#define KBLK_MAX_SEGMENTS	8
/* With less than 3, each lone command would be answered by a credit update first. */
#define KBLK_MIN_WINDOW		4U
#define KBLK_MAX_ALLOWED	32

struct kblk_target_settings {
	char device[256];
	char listen[KBLK_LIST_SIZE];
	char allow[KBLK_LIST_SIZE];
	char provider[KFI_NAME_MAX];
	char serial[KBLK_SERIAL_SIZE];
	char boot_id[UUID_STRING_LEN + 1];
	u32 read_only;
	u32 isolate;
	u32 insecure;
	u32 max_connections;
	u32 max_memory;
	u32 window;
	u32 keepalive_ms;
};

/* Links an export to a port. */
struct kblk_binding {
	struct list_head link;
	struct kblk_port *port;
	struct kblk_export *export;
};

/* Keeps the writes of different sessions in order; see target_order.c. */
struct kblk_order {
	spinlock_t lock;		/* guards the rest */
	/* The tracked writes, by sector and by number. */
	struct rb_root_cached ranges;
	struct list_head writes;
	/* The last number that a write was given. */
	u64 count;
	/* The session that wrote last. No other has written after number @handover. */
	__le64 writer;
	u64 handover;
	/* Connections that hold a lease, and how many more have yet to return one. */
	struct list_head leases;
	unsigned int recalled;
};

struct kblk_export {
	const struct kblk_target_settings *settings;
	char name[KBLK_NAME_SIZE];
	__le64 name_hash;
	struct kfi_bdev backing;
	struct kfi_affinity near;
	struct kblk_export_info info;
	/* Marks the sectors of a read's buffers. It never leaves the target. */
	u64 poison;
	/* Set for good: the medium has gone, or the export is shutting down. */
	bool medium_gone;
	bool closing;
	/* The flush at shutdown has completed, with this status. */
	bool flushed;
	u8 flush_status;
	unsigned int allowed_count;
	struct kfi_prefix allowed[KBLK_MAX_ALLOWED];
	struct kblk_binding bindings[KBLK_MAX_PATHS];

	/* Guards the next three, and the domains' pools and user counts. */
	struct mutex setup_lock;
	struct list_head domains;
	u64 memory;
	/* The data buffers of closed pools, kept for hosts that reconnect. */
	struct list_head idle_sets;
	struct delayed_work trim_work;

	struct kblk_order order;

	/* Guards the list of connections that may still do I/O, and the count of all. */
	spinlock_t lock;
	struct list_head conns;
	unsigned int conn_count;
	wait_queue_head_t conn_gone;
};

/* A per-CPU pool. */
struct kblk_pool {
	struct kblk_domain *dom;
	struct kfi_pool *msg_pool;
	struct kblk_buffer_set *buffer_set;
	unsigned int users;
	int cpu;
	/* Guards the rest, and the connections' wait_link. */
	spinlock_t lock;
	struct list_head free;
	unsigned int free_count;
	/* Connections that wait for buffers, which they get in this order. */
	struct list_head waiters;
};

/* A per-NIC domain. */
struct kblk_domain {
	struct list_head link;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	char nic[KFI_NAME_MAX];
	__le64 session;
	unsigned int users;
	unsigned int pool_count;
	struct kblk_pool pools[];
};

struct kblk_buffer {
	struct list_head link;
	void *data;
	struct kfid_mr *mr;
	struct kfi_channel_op op;
};

/* A command in progress. There is one for each buffer, used if that is its first. */
struct kblk_io {
	struct kblk_buffer buffer;
	struct list_head link;
	struct kblk_conn *conn;
	struct kblk_command command;
	enum {
		KBLK_IO_FETCHING,
		KBLK_IO_ON_DISK,
		KBLK_IO_REPLYING,
	} stage;
	u8 status;
	u32 reply_payload;
	__le32 flush_errors;
	/* Its buffers, and how many of them have an RDMA operation posted. */
	unsigned int count;
	unsigned int moved;
	struct kblk_buffer *buffers[KBLK_IO_BUFFERS];
	/* For a write; the order's lock guards what a tracked one has. */
	struct {
		enum {
			KBLK_UNORDERED,
			KBLK_LEASED,
			KBLK_TRACKED,
		} state;
		struct rb_node node;
		u64 subtree_last;
		struct list_head link;
		u64 number;
		/* Its connection must be confirmed up to this number. */
		u64 handover;
		/* Earlier writes of other sessions that it overlaps. */
		unsigned int blockers;
	} order;
	struct bio bio;
	struct bio_vec bvecs[KBLK_IO_BUFFERS];
};

/* A pool's data buffers, on one NUMA node. */
struct kblk_buffer_set {
	struct list_head link;
	int node;
	struct kblk_io *ios;
};

/* A connection's write ordering state. Only its work touches it, unless noted. */
struct kblk_writer {
	/* Tracked writes that may not go to the device yet. */
	struct list_head waiting;
	bool leased;
	unsigned int leased_writes;
	/* The order's lock guards these two. */
	struct list_head lease_link;
	bool recalled;
	/* The host had the connection open when the order's count was this. */
	u64 confirmed;
	/* The count when the present ping was sent, or 0; and whether it is back. */
	u64 ping_count;
	bool echoed;
	struct kfi_channel_op ping;
};

struct kblk_conn {
	struct kblk_export *export;
	struct kblk_pool *pool;
	struct kfi_channel *chan;
	struct kblk_connect peer;
	struct sockaddr_storage source;
	unsigned int segments;
	struct list_head link;
	struct list_head wait_link;
	struct work_struct work;
	struct work_struct free_work;
	struct delayed_work watchdog;
	unsigned int stalls;
	unsigned long finished_before;
	u64 ping_before;

	/* Guards what callbacks leave for the work, up to the next blank line. */
	spinlock_t lock;
	struct list_head arrived;
	struct list_head done;
	bool wake_pending;
	bool disconnected;
	bool scheduled;

	/* Only the work writes these. The watchdog reads some. */
	struct list_head messages;
	size_t parsed;
	struct list_head to_fetch;
	struct list_head to_submit;
	struct list_head to_answer;
	struct kblk_io *fence;
	struct kblk_writer writer;
	unsigned int buffers;
	/* Of those, the ones that the backing device has, or that wait for it. */
	unsigned int buffers_on_disk;
	unsigned long finished;
	/* A device whose queue is full makes the work sleep. */
	bool submitting;
	bool hello_done;
	/* The host has agreed to KBLK_FEATURE_CACHE_STATE. */
	bool tracks_cache;
	bool said_goodbye;
	bool broken;
};

/* target_export.c */
struct kblk_export *kblk_export(const char *name,
				const struct kblk_target_settings *settings, char *why);
int kblk_unexport(struct kblk_export *export, char *why);

/* target_backing.c */
int kblk_backing_open(struct kblk_export *export, char *why);
bool kblk_medium_is_present(struct kblk_export *export);
void kblk_note_error(struct kblk_export *export, blk_opf_t opf);
__le32 kblk_flush_errors(const struct kblk_export *export);
int kblk_backing_flush(struct kblk_export *export);

/* target_allow.c */
int kblk_parse_allowed(struct kblk_export *export, char *why);
bool kblk_export_allows(const struct kblk_export *export,
			const struct sockaddr_storage *peer);
bool kblk_is_privileged(struct kblk_export *export, const struct kfi_channel_request *req);

/* target_port.c */
int kblk_bind(struct kblk_binding *binding, const struct sockaddr_storage *addr,
	      char *why);
void kblk_unbind(struct kblk_binding *binding);
void kblk_port_put(struct kblk_port *port);

/* target_buffers.c */
void kblk_buffer_sets_init(struct kblk_export *export);
void kblk_buffer_sets_free(struct kblk_export *export);
struct kblk_buffer_set *kblk_buffer_set_get(struct kblk_export *export, int node);
void kblk_buffer_set_put(struct kblk_export *export, struct kblk_buffer_set *set);

/* target_pool.c */
struct kblk_pool *kblk_pool_get(struct kblk_export *export, struct kfid_fabric *fabric,
				struct kfi_info *info, __le64 session);
void kblk_pool_put(struct kblk_export *export, struct kblk_pool *pool);
struct kblk_io *kblk_io_get(struct kblk_conn *conn, unsigned int count);
void kblk_io_put(struct kblk_io *io);
void kblk_pool_stop_waiting(struct kblk_conn *conn);

/* target_conn.c */
int kblk_conn_accept(struct kblk_export *export, struct kfid_fabric *fabric,
		     struct kfi_channel_request *req);
void kblk_conn_wake(struct kblk_conn *conn);
void kblk_conn_io_done(struct kblk_io *io);
void kblk_conn_cut_off(struct kblk_conn *conn, const char *why);

/* target_command.c */
void kblk_parse_commands(struct kblk_conn *conn);

/* target_order.c */
void kblk_order_init(struct kblk_order *order);
void kblk_order_join(struct kblk_conn *conn);
void kblk_order_leave(struct kblk_conn *conn);
bool kblk_order_begin(struct kblk_io *io);
void kblk_order_complete(struct kblk_io *io);
void kblk_order_advance(struct kblk_conn *conn);

/* target_bio.c */
void kblk_io_queue(struct kblk_io *io);
void kblk_submit(struct kblk_conn *conn);
void kblk_io_continue(struct kblk_io *io);
void kblk_drop_unsubmitted(struct kblk_conn *conn);

/* target_io.c */
void kblk_transmit(struct kblk_conn *conn);
void kblk_say_goodbye(struct kblk_conn *conn);

static inline u32 kblk_bytes_in_buffer(const struct kblk_io *io, unsigned int i)
{
	return min_t(u32, le32_to_cpu(io->command.length) - i * KBLK_BUFFER_SIZE,
		     KBLK_BUFFER_SIZE);
}

#endif /* _KBLK_TARGET_H */
