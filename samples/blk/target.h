/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The target.
 *
 * A port listens at one address, for any number of exports. An export has a domain
 * for each NIC that hosts come through; with isolation, for each session. A connection
 * has a few message buffers of its own. All its other memory follows demand.
 *
 * Callbacks only record events. Each connection's work does the rest, and alone
 * touches its commands, so they need no lock.
 *
 * Lock order: the list of ports or an export's backing_lock, a port, an export's setup_lock,
 * then one of an export's lock, its write order's and the reserve's, and last a connection's.
 */
#ifndef _KBLK_TARGET_H
#define _KBLK_TARGET_H

#include <linux/in6.h>
#include <linux/rbtree.h>
#include <kfi_compat/block.h>
#include <kfi_cm_ext.h>
#include "blk.h"

/* A connection's commands hold no more pages than this. */
#define KBLK_CONN_PAGES		(SZ_64M / PAGE_SIZE)
/* Its spare commands are sorted by the logarithm of their pages. */
#define KBLK_SIZE_CLASSES	(ilog2(KBLK_MAX_IO / PAGE_SIZE) + 1)
/* The largest blocks that the page allocator readily gives. */
#define KBLK_SEGMENT_SIZE	PAGE_ALIGN((size_t)SZ_32K)
#define KBLK_MAX_SEGMENTS	8
#define KBLK_MAX_SUBNETS	32

struct kblk_target_settings {
	char device[256];
	char listen[KBLK_LIST_SIZE];
	char allow[KBLK_LIST_SIZE];
	char evicted[KBLK_LIST_SIZE];
	char provider[KFI_NAME_MAX];
	char serial[KBLK_SERIAL_SIZE];
	/* What user space finds the device by, under whatever name. Only kept here. */
	char medium[KBLK_SERIAL_SIZE + 32];
	char boot_id[UUID_STRING_LEN + 1];
	u32 read_only;
	u32 isolate;
	u32 insecure;
	u32 authenticate;
	u32 tls;
	u32 max_connections;
	u32 max_memory;
	u32 window;
	u32 keepalive_ms;
	u32 tos;
	bool keep_trying;
	struct key *keyring;
};

struct kblk_port;

struct kblk_subnets {
	unsigned int count;
	struct kfi_prefix at[KBLK_MAX_SUBNETS];
};

/* What the backing device has completed, by enum kblk_op. */
struct kblk_io_counts {
	u64 commands[KBLK_OP_WRITE_ZEROES + 1];
	u64 bytes[KBLK_OP_WRITE_ZEROES + 1];
	u64 errors[KBLK_OP_WRITE_ZEROES + 1];
};

/*
 * What a command is checked against. A host hears of a change late, so these are the most
 * that were ever announced. The device fails what it no longer takes.
 */
struct kblk_bounds {
	u64 sectors;
	u32 block_size;
	u32 max_discard;
	u32 max_write_zeroes;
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
	/* Of its domains. */
	struct kfid_fabric *fabric;
	struct net *net;
	uuid_t boot_id;
	/* Under the lock of the list of ports. */
	struct list_head bindings;
	/* Each second, it looks at the backing device, and at ports that could not listen. */
	struct delayed_work monitor;

	/* Held while the device is opened, described or closed. No connection sees it closed. */
	struct mutex backing_lock;
	struct kfi_bdev backing;
	char backing_name[BDEVNAME_SIZE];
	/* As it was when the device was opened. */
	struct kblk_export_info first_info;
	struct kblk_bounds bounds;
	/* The device has had a cache at some time. */
	bool was_cached;
	/* Marks the sectors of a read's buffers. It never leaves the target. */
	u64 poison;
	/* Set until the device is opened anew. */
	bool medium_gone;
	/* The export is shutting down, and its last flush has completed, with this status. */
	bool closing;
	bool flushed;
	u8 flush_status;

	/* Held while a connection is accepted. Guards the next group, and the domains' counts. */
	struct mutex setup_lock;
	struct kfi_affinity near;
	struct kblk_subnets allowed;
	struct kblk_subnets evicted;
	/* Which sessions have come from which addresses; see target_evict.c. */
	struct list_head visits;
	struct list_head bans;
	struct list_head domains;
	/* What max_memory leaves, after the connections' own buffers. */
	struct kfi_budget budget;

	/* Its commands that hold a part of the reserve, under the reserve's lock. */
	unsigned int reserved;

	struct kblk_order order;

	/* Guards the rest. */
	spinlock_t lock;
	struct kblk_description description;
	/* The connections that may still do I/O, the count of all, and the I/O of former ones. */
	struct list_head conns;
	unsigned int conn_count;
	struct kblk_io_counts past_io;
	wait_queue_head_t conn_gone;
};

/* A per-NIC domain. */
struct kblk_domain {
	struct list_head link;
	struct kfid_domain *domain;
	char nic[KFI_NAME_MAX];
	__le64 session;
	unsigned int users;
	/* The connections on each CPU, in the order of kfi_domain_cpu(). */
	unsigned int cpu_count;
	unsigned int cpu_users[];
};

/* A command in progress, and the pages for its data. */
struct kblk_io {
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
	struct kfi_channel_op op;
	/* The segments, and their bytes, that have an RDMA operation posted. */
	unsigned int posted;
	u32 posted_bytes;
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
	bool from_reserve;
	unsigned int pages;
	/* The blocks of pages that it has, and how many of them the command uses. */
	unsigned int blocks;
	unsigned int segments;
	struct bio_vec bvecs[];
};

/* A connection's memory for commands; see target_buffers.c. Only its work touches it. */
struct kblk_buffers {
	/* Of its commands, whether in progress or spare. */
	unsigned long pages;
	struct list_head spare[KBLK_SIZE_CLASSES];
	/* Sets @trim_due, and wakes the connection. */
	struct delayed_work trim_work;
	bool trim_armed;
	bool trim_due;
	/* It has asked for a part of the reserve, whose lock guards the next two. */
	bool waiting;
	struct list_head wait_link;
	struct kblk_io *granted;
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

/* A write that goes to the device from the message that brought it. */
struct kblk_in_place {
	/* NULL while there is none. */
	struct kblk_io *io;
	struct kfi_channel_msg *msg;
	struct bio_vec bvec;
};

struct kblk_conn {
	struct kblk_export *export;
	struct kblk_domain *dom;
	unsigned int cpu_index;
	int cpu;
	struct kfi_channel *chan;
	struct kblk_connect peer;
	struct sockaddr_storage source;
	/* Only compared. */
	const struct kblk_port *port;
	bool evicted;
	unsigned int max_segments;
	struct list_head link;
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
	/* A command has arrived, and waits for the memory of another. */
	bool starved;

	/* Only the work writes these. The watchdog reads some. */
	struct list_head messages;
	size_t parsed;
	struct list_head to_fetch;
	struct list_head to_submit;
	struct list_head to_answer;
	struct kblk_io *fence;
	struct kblk_in_place in_place;
	struct kblk_writer writer;
	struct kblk_buffers buffers;
	unsigned int commands;
	/* Of those, the ones that the backing device has, or that wait for it. */
	unsigned int commands_on_disk;
	unsigned long finished;
	struct kblk_io_counts io_counts;
	/* Of the description that the host was last sent. */
	__le64 revision;
	/* A device whose queue is full makes the work sleep. */
	bool submitting;
	bool hello_done;
	/* The KBLK_FEATURE_ flags that the host has agreed to. */
	u8 features;
	bool said_goodbye;
	bool broken;
};

/* target_export.c */
struct kblk_export *kblk_export(const char *name,
				const struct kblk_target_settings *settings, char *why);
int kblk_unexport(struct kblk_export *export, char *why);
void kblk_wake_all(struct kblk_export *export);

/* target_backing.c */
int kblk_backing_open(struct kblk_export *export, const char *device, char *why);
void kblk_backing_close(struct kblk_export *export);
void kblk_backing_follow(struct kblk_export *export);
int kblk_set_device(void *export, const char *device, char *why);
bool kblk_medium_is_present(struct kblk_export *export);
void kblk_note_error(struct kblk_export *export, blk_opf_t opf);
__le32 kblk_flush_errors(const struct kblk_export *export);
int kblk_backing_flush(struct kblk_export *export);

/* target_allow.c */
bool kblk_is_same_host(const struct sockaddr_storage *a, const struct sockaddr_storage *b);
int kblk_add_subnet(struct kblk_subnets *subnets, char *word, char *why);
struct kblk_subnets *kblk_parse_subnets(const char *text, char *why);
int kblk_parse_access(struct kblk_export *export, char *why);
int kblk_set_allowed(void *export, const char *list, char *why);
int kblk_check_access(struct kblk_export *export, const struct kfi_channel_request *req);
bool kblk_is_privileged(struct kblk_export *export, const struct kfi_channel_request *req);

/* target_evict.c */
int kblk_note_visit(struct kblk_export *export, const struct kfi_channel_request *req);
void kblk_forget_visits(struct kblk_export *export);
bool kblk_is_evicted(struct kblk_export *export, const struct kfi_channel_request *req);
int kblk_set_evicted(struct kblk_export *export, char list[KBLK_LIST_SIZE], char *why);
int kblk_await_evicted(struct kblk_export *export, char *why);

/* target_port.c */
int kblk_set_listen(void *export, const char *list, char *why);
void kblk_unbind_all(struct kblk_export *export);
void kblk_retry_listening(struct kblk_export *export);
bool kblk_is_listening(struct kblk_export *export);
int kblk_print_listeners(struct kblk_export *export, char *page);

/* target_reserve.c */
int kblk_reserve_open(void);
void kblk_reserve_close(void);
struct kblk_io *kblk_reserve_take(struct kblk_conn *conn);
void kblk_reserve_return(struct kblk_export *export, struct kblk_io *io);
void kblk_reserve_stop_waiting(struct kblk_conn *conn);

/* target_buffers.c */
extern struct kfi_budget kblk_budget;
struct kblk_io *kblk_io_alloc(unsigned int pages, gfp_t gfp);
void kblk_io_free(struct kblk_io *io);
void kblk_buffers_init(struct kblk_conn *conn);
void kblk_buffers_trim(struct kblk_conn *conn);
void kblk_buffers_trim_later(struct kblk_buffers *buffers);
struct kblk_io *kblk_io_get(struct kblk_conn *conn, u32 bytes);
void kblk_io_put(struct kblk_io *io);

/* target_domain.c */
int kblk_domain_join(struct kblk_conn *conn, struct kfi_info *info);
void kblk_domain_leave(struct kblk_conn *conn);

/* target_conn.c */
int kblk_conn_accept(struct kblk_export *export, const struct kblk_port *port,
		     struct kfi_channel_request *req);
void kblk_count_io(struct kblk_export *export, struct kblk_io_counts *sum);
void kblk_conn_wake(struct kblk_conn *conn);
void kblk_conn_io_done(struct kblk_io *io);
void kblk_conn_io_spent(struct kblk_io *io);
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
void kblk_describe(struct kblk_conn *conn, struct kblk_description *description);
void kblk_announce_change(struct kblk_conn *conn);
void kblk_say_goodbye(struct kblk_conn *conn);

static inline bool kblk_subnets_contain(const struct kblk_subnets *subnets,
					const struct sockaddr_storage *addr)
{
	return kfi_prefixes_contain(subnets->at, subnets->count, addr);
}

/* The start of a command's data, of which at least a page is contiguous. */
static inline void *kblk_io_data(const struct kblk_io *io)
{
	return page_address(io->bvecs->bv_page);
}

/* Copies the data of a command: from a message if @direction is WRITE, or else to one. */
static inline void kblk_io_copy(struct kblk_io *io, void *data, u32 len, int direction)
{
	struct bvec_iter iter = { .bi_size = len };
	struct bio_vec bvec;

	for_each_bvec(bvec, io->bvecs, iter, iter) {
		if (direction == WRITE)
			memcpy_to_bvec(&bvec, data);
		else
			memcpy_from_bvec(data, &bvec);
		data += bvec.bv_len;
	}
}

#endif /* _KBLK_TARGET_H */
