/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The host.
 *
 * A disk has a path for each address. A connected path has a link: a domain, and a
 * queue with its own channel for each blk-mq hardware context. Small I/O is inline;
 * large I/O uses one of the queue's fast-registration MRs (FRWR).
 *
 * A link fails as a whole, and its successor has the next generation number. The
 * target may still be writing for the failed link, so the disk holds all requests
 * until the target has confirmed a fence on another.
 *
 * Only kfi's own locks nest inside a disk's or a queue's.
 */
#ifndef _KBLK_HOST_H
#define _KBLK_HOST_H

#include <linux/blk-mq.h>
#include <linux/srcu.h>
#include <kfi_compat/block.h>
#include <kfi_mr_pool.h>
#include "blk.h"

#define KBLK_MAX_INLINE		SZ_16K
#define KBLK_MAX_GATHER		(KBLK_MAX_INLINE / SZ_4K + 1)

/* How long attach and detach wait for a target that is not there, or with force for any. */
#define KBLK_TARGET_TIMEOUT	(8 * HZ)
/* How long I/O waits, whatever give_up says, for paths that the operator has had connect anew. */
#define KBLK_CHANGE_GRACE	(30 * HZ)

/* A command's id is a tag, and above it a count of that tag's uses. */
#define KBLK_TAG_MASK		0xffff
#define KBLK_ADMIN_ID		KBLK_TAG_MASK

struct kblk_host_settings {
	char name[KBLK_NAME_SIZE];
	char addresses[KBLK_LIST_SIZE];
	char provider[KFI_NAME_MAX];
	char near[KFI_AFFINITY_TEXT_MAX];
	char inline_size[16];
	u32 give_up;
	u32 queues;
	u32 poll_queues;
	u32 depth;
	u32 window;
	u32 keepalive_ms;
	u32 tls;
	u32 forwarded;
	u32 read_only;
	u32 tos;
	bool keep_trying;
	bool force;
	bool salvage;
	struct key *keyring;
	/* It may change while the disk is attached; see kblk_copy_key_name(). */
	char key[KFI_KEY_NAME_MAX];
};

/* The blk-mq PDU. */
struct kblk_request {
	struct list_head link;
	u64 flush_number;
	/* Why it cannot be sent. */
	blk_status_t refusal;
	bool fua;
	/* When it was given to its present queue. */
	unsigned long queued_at;
	/* Link failures while it was queued: how many, a mask of their paths, and the first. */
	unsigned int retries;
	unsigned int failed_paths;
	unsigned long first_failure;
};

/* What a queue has for each tag. */
struct kblk_slot {
	/* The request that was sent and awaits its reply, or NULL. */
	struct kblk_request *req;
	/* NULL unless the data moves by RDMA. */
	struct kfid_mr *mr;
	u32 id;
	/* Its data is being sent from the request's own pages. */
	bool sending;
	/* The reply has arrived, but the MR may still be valid, or the send unfinished. */
	bool answered;
	blk_status_t status;
	struct list_head link;
	struct kfi_channel_op op;
	struct kblk_queue *queue;
};

struct kblk_queue {
	struct kblk_link *link;
	struct kfi_channel *chan;
	struct kfi_mr_pool *mrs;
	bool connected;
	/* Its disconnect is deliberate, and does not fail the link. */
	bool closing;
	/* Slots that need a local invalidation. Only channel callbacks touch this. */
	struct list_head to_invalidate;
	/* Guards what follows, and serializes the building of messages. */
	spinlock_t lock;
	struct list_head unsent;
	struct kblk_admin_cmd *admin;
	struct kblk_slot *slots;
	struct bio_vec *bvecs;
	unsigned int in_flight;
	/* Those, and the unsent requests. */
	unsigned int load;
	u64 commands;
	unsigned long replied_at;
} ____cacheline_aligned_in_smp;

struct kblk_link {
	struct kblk_disk *disk;
	struct kblk_path *path;
	/* One of the route's candidates. */
	struct kfi_info *info;
	struct kfid_domain *domain;
	u64 generation;
	/* The settings that its queues have. */
	u32 keepalive_ms;
	u32 tos;
	/* The name of the key that its queues connect with, or empty. */
	char key[KFI_KEY_NAME_MAX];
	u32 mr_pages;
	/* The longest read and write that travel inside a message. */
	u32 inline_size[2];
	/* Segments that a send may take from a request. */
	u32 gather_limit;
	/* The latest that its queues have heard, under the disk's lock. */
	struct kblk_description target;
	bool admitted;
	/* The device has a cache, and replies may not say so. */
	bool write_cache;
	bool pads;
	/* Why it failed; set once, under the disk's lock. */
	int error;
	/* Either the first queue keeps a reserved port, or auth_queue briefly has one. */
	bool keeps_port;
	struct kblk_queue auth_queue;
	struct kblk_queue queues[];
};

struct kblk_path {
	struct kblk_disk *disk;
	/* The work owns these while the path is active. */
	struct delayed_work work;
	struct kblk_route route;
	struct kblk_link *link;
	u64 generation;
	unsigned long backoff;
	unsigned long admitted_at;
	/* Links in a row that were lost with stalled requests. */
	unsigned int stalls;
	/* The disk's lock guards the rest. This is false for a free slot. */
	bool active;
	/* Somebody waits for its first attempt, and if that fails it makes no other. */
	bool on_trial;
	int trial_error;
	/* It connects, but has not carried I/O. */
	bool faulty;
	struct kblk_link __rcu *live;
	/* It has a link that was live and is not yet closed. */
	bool admitted;
	u64 failed_generation;
	u64 connects;
	char nic[KFI_NAME_MAX];
	char error[KBLK_ERROR_SIZE];
};

/* Which acknowledged writes may be only in the target's cache; see host_cache.c. */
struct kblk_cache {
	/* A write that completes after flush n was sent is safe once n + 1 is done. */
	u64 flushes_sent;
	u64 flushes_done;
	u64 flush_needed;
	/* The target's flush_errors from before those writes, and whether theirs differ. */
	__le32 flush_errors;
	bool suspect;
	/* The target's present instance has said goodbye, after a flush. */
	bool flushed_by_target;
	bool lost;
};

struct kblk_disk {
	/* The gendisk's parent in sysfs. It keeps this structure, and the index, for as long. */
	struct device dev;
	const struct kblk_host_settings *settings;
	struct net *net;
	struct kfi_affinity near;
	bool over_tcp;
	struct blk_mq_tag_set tags;
	/* Keeps the paths' live links from being closed. Sending on TCP sleeps. */
	struct srcu_struct srcu;
	int index;
	/* The first path at the attach, which names the disk in by-path. */
	struct sockaddr_storage first_address;
	/* The gendisk's work owns these; see host_gendisk.c. */
	struct delayed_work gendisk_work;
	struct gendisk *gendisk;
	struct kfi_disk_limits limits;
	int add_error;
	bool added;
	bool read_only;
	bool was_writable;
	/* The block layer may drop flushes, so every write is sent with FUA. */
	bool write_through;
	u64 session;
	/* Negative for what suits each device. */
	int inline_size;
	unsigned int poll_queues;
	/* The slots of @paths that have ever been used. */
	unsigned int path_count;
	/* Round-robin counter for choosing among equally loaded paths. */
	unsigned int __percpu *next_path;
	struct delayed_work give_up_work;
	/* Times out a detach that the target keeps waiting. */
	struct delayed_work stop_work;
	wait_queue_head_t wait;
	atomic_t failed_writes;
	/* No more opens; set under the gendisk's open_mutex. */
	bool detaching;
	/* A detach's flush, which may outlast an attempt that gives up. */
	struct bio flush;
	bool flushing;

	/* Guards what follows. The data path reads some of it without. */
	spinlock_t lock;
	struct kblk_description target;
	u64 sectors;
	u32 max_discard;
	u32 max_write_zeroes;
	u32 max_io;
	/* From the end of the attach to the start of the detach. */
	bool wants_gendisk;
	/* The block layer has been given the limits. */
	bool limits_fixed;
	bool serving;
	bool gave_up;
	bool evicted;
	bool stopping;
	unsigned long paused_at;
	unsigned long grace_until;
	struct list_head held;
	u64 fences_wanted;
	u64 fences_done;
	struct kblk_cache cache;
	struct kblk_path paths[KBLK_MAX_PATHS];
};

#define kblk_for_each_path(path, disk) \
	for (unsigned int __i = 0; kblk_path_at(disk, __i, &(path)); __i++)

static inline bool kblk_path_at(struct kblk_disk *disk, unsigned int i,
				struct kblk_path **path)
{
	*path = disk->paths + i;
	return i < READ_ONCE(disk->path_count);
}

static inline bool kblk_path_is_stopping(const struct kblk_path *path)
{
	return !READ_ONCE(path->active) || READ_ONCE(path->disk->stopping);
}

static inline struct kblk_link *kblk_live_link(struct kblk_path *path)
{
	return srcu_dereference_check(path->live, &path->disk->srcu,
				      lockdep_is_held(&path->disk->lock));
}

static inline bool kblk_kept_power(const struct kblk_export_info *was,
				   const struct kblk_export_info *now)
{
	return uuid_equal(&was->boot_id, &now->boot_id) && was->diskseq == now->diskseq;
}

/* host_config.c */
void kblk_copy_key_name(const struct kblk_host_settings *settings, char name[KFI_KEY_NAME_MAX]);

/* host_attach.c */
struct kblk_disk *kblk_attach(const struct kblk_host_settings *settings, char *why);
int kblk_quiesce(struct kblk_disk *disk, char *why);
int kblk_detach(struct kblk_disk *disk, char *why);

/* host_identity.c */
extern struct class kblk_class;
struct kblk_disk *kblk_disk_alloc(void);
int kblk_identity_add(struct kblk_disk *disk);

/* host_gendisk.c */
void kblk_gendisk_init(struct kblk_disk *disk);
void kblk_gendisk_update(struct kblk_disk *disk);
void kblk_gendisk_want(struct kblk_disk *disk, bool wanted);
bool kblk_gendisk_is_added(struct kblk_disk *disk);
void kblk_gendisk_remove(struct kblk_disk *disk);
void kblk_gendisk_put(struct kblk_disk *disk);

/* host_disk.c */
int kblk_alloc_tags(struct kblk_disk *disk);
void kblk_resubmit(struct kblk_disk *disk, struct list_head *requests);
void kblk_fail_requests(struct list_head *requests);
void kblk_complete(struct kblk_request *req, blk_status_t status, struct io_comp_batch *batch);

/* host_cache.c */
bool kblk_cache_is_dirty(struct kblk_disk *disk);
void kblk_cache_number_flush(struct kblk_disk *disk, struct kblk_request *req);
blk_status_t kblk_cache_handle_reply(struct kblk_link *link, struct kblk_request *req,
				     const struct kblk_reply *reply);
void kblk_cache_handle_goodbye(struct kblk_link *link, const struct kblk_reply *goodbye);
void kblk_cache_handle_info(struct kblk_disk *disk, const struct kblk_export_info *now);

/* host_state.c */
void kblk_state_init(struct kblk_disk *disk);
void kblk_state_stop(struct kblk_disk *disk);
bool kblk_has_live_link(struct kblk_disk *disk);
bool kblk_is_reachable(struct kblk_disk *disk);
void kblk_state_evict(struct kblk_disk *disk);
void kblk_give_up_changed(void *disk);
const char *kblk_link_describe(struct kblk_link *link, const struct kblk_description *target);
int kblk_link_admit(struct kblk_link *link, char *why);
void kblk_link_fail(struct kblk_link *link, int cause);
u64 kblk_fence_wanted(struct kblk_disk *disk, struct kblk_fence *fence);
void kblk_fence_done(struct kblk_disk *disk, u64 number);

/* host_paths.c */
int kblk_set_paths(void *disk, const char *list, char *why);
void kblk_stop_paths(struct kblk_disk *disk);
void kblk_free_paths(struct kblk_disk *disk);
void kblk_link_settings_changed(void *disk);

/* host_path.c */
void kblk_path_init(struct kblk_path *path, struct kblk_disk *disk);
void kblk_path_wake(struct kblk_path *path);
void kblk_path_stop(struct kblk_path *path);

/* host_link.c */
/* What kblk_link_open() gives for a link that loses large messages, and for an evicted host. */
#define KBLK_EFAULTY	EMSGSIZE
#define KBLK_EEVICTED	EKEYREVOKED
int kblk_link_open(struct kblk_path *path, struct kfi_info *info, char *why);
bool kblk_link_close(struct kblk_path *path);

/* host_queue.c */
extern const struct kfi_channel_ops kblk_queue_ops;
void kblk_queue_init(struct kblk_queue *queue, struct kblk_link *link);
int kblk_queue_wait_connected(struct kblk_queue *queue);
int kblk_queue_alloc(struct kblk_queue *queue);
void kblk_queue_close(struct kblk_queue *queue, struct list_head *unfinished);
bool kblk_queue_is_stuck(struct kblk_queue *queue, unsigned long age);

/* An admin command (hello, probe or fence). A queue has at most one outstanding. */
struct kblk_admin_cmd {
	u8 op;
	/* NULL for zeros. */
	const void *payload;
	u32 payload_len;
	/* NULL to ignore it. */
	void *answer;
	u32 answer_len;
	/* The answer may lack so many bytes at its end. */
	u32 optional_len;
	bool sent;
	bool answered;
	u8 status;
};

int kblk_queue_exec_admin(struct kblk_queue *queue, struct kblk_admin_cmd *admin, long timeout);

/* host_send.c */
void kblk_queue_add(struct kblk_queue *queue, struct kblk_request *req);
void kblk_queue_send(struct kblk_queue *queue, bool may_sleep);
void kblk_copy_data(struct request *rq, void *data);

/* host_receive.c */
bool kblk_queue_receive(struct kfi_channel *chan, struct kfi_channel_msg *msg,
			void *context);
void kblk_slot_op_done(struct kfi_channel_op *op, int err);
void kblk_queue_invalidate(struct kblk_queue *queue);

#endif /* _KBLK_HOST_H */
