/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A peer that speaks the wire format by hand, on a channel of its own. */
#ifndef _RDM_ROGUE_H
#define _RDM_ROGUE_H

#include <kfi_channel.h>
#include "rig.h"
#include "wire.h"

/* The id of the request with which rogue_sync() gets an answer. */
#define ROGUE_SYNC_ID (RDM_WINDOW - 1)

struct script {
	size_t len;
	u8 bytes[1024] __aligned(8);
};

struct rogue {
	struct fx *fx;
	struct kfi_info *info;
	struct kfid_domain *domain;
	struct kfi_channel *chan;
	/* What the next connect says. */
	struct rdm_hello hello;
	/* It connects from a port that any user could bind. */
	bool unprivileged;
	/* If it is set, it connects with the key there that is named "key". */
	struct key *keyring;
	/* What its victim calls it. */
	kfi_addr_t handle;
	wait_queue_head_t news;
	/* Frames that it has had, by type, and answers to rogue_sync(). */
	atomic_t seen[RDM_KEEP + 1];
	atomic_t syncs;
	/* Its requests that were answered with RDM_OK. */
	atomic_t successes;
	/* A frame had padding that was not zero. */
	bool saw_stale_bytes;
	bool ended;
};

struct rogue *rogue_new(struct fx *fx, struct site *victim);
/* Closes the last channel. Returns as kfi_channel_wait_connected(). */
int rogue_connect(struct rogue *rogue);
void rogue_hang_up(struct rogue *rogue);
void rogue_send(struct rogue *rogue, const struct script *script);
/* Returns true once the victim has read all so far, or false if it cut off. */
bool rogue_sync(struct rogue *rogue);
void rogue_await(struct rogue *rogue, enum rdm_frame_type type, int count);

/* Adds a frame, and returns its zeroed body. */
void *script_add(struct script *script, u8 type, u8 flags, u16 id, u32 len, size_t body);
struct rdm_request *script_request(struct script *script, u8 type, u8 flags, u16 id,
				   u32 len, u64 key);

#endif /* _RDM_ROGUE_H */
