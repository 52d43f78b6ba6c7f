/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Part of the provider API: reliable datagrams, layered on the connected
 * endpoints of a base provider.
 *
 * The core gives each device of the base a twin, of the same name, that belongs
 * to the layered provider. A twin is never gone: its domains go on when the base
 * device returns. Endpoints have the same &struct kfi_ep_ops as connected ones,
 * with these differences:
 *
 * - @enable and @stop run in the consumer's call, and without &kfi_ep.mutex, so
 *   they may open and close objects of the base.
 * - An operation may end within a post. kfi_rdm_notify_later() then follows.
 * - A failed operation does not end its endpoint.
 */
#ifndef _KFI_PROV_RDM_H
#define _KFI_PROV_RDM_H

#include <kfi_prov.h>
#include <kfi_rdm.h>

/* Transmit or receive contexts of one endpoint. */
#define KFI_RDM_MAX_CONTEXTS	256
/* Remote ranges of one read or write. */
#define KFI_RDM_MAX_RANGES	256
/* The bounds of the options. */
#define KFI_RDM_MIN_TIMEOUT_MS	100
#define KFI_RDM_MAX_PEERS	65536

/* An entry that no post reserved; see kfi_rdm_reserve(). */
#define KFI_OP_EXTRA		BIT_ULL(55)

struct kfi_av;

/**
 * struct kfi_rdm_spare - room in a completion queue, outside its own budget
 * @room: entries that are neither promised nor unread
 * @size: all of them
 */
struct kfi_rdm_spare {
	atomic_t room;
	u32 size;
};

/**
 * struct kfi_rdm_ep - an endpoint, plain or scalable, or a context of one
 * @base: the class tells which. A scalable endpoint has no capabilities there.
 * @caps: the endpoint's capabilities
 * @index: of a context, its number
 * @tx_contexts: of an endpoint, the transmit contexts that it may have
 * @rx_contexts: the same for receive contexts
 * @rx_ctx_bits: the top bits of a peer's handle that name a receive context
 * @auth: a digest of the auth_key, or 0 without one
 * @buffered_recv: bytes that may be kept for messages without a receive
 * @min_multi_recv: %KFI_OPT_MIN_MULTI_RECV
 * @timeout_ms: %KFI_OPT_RDM_TIMEOUT; the provider sets the default
 * @max_peers: %KFI_OPT_RDM_MAX_PEERS; likewise
 * @av: the bound address vector
 * @av_link: in its list of enabled endpoints
 * @tx_spare: for the failures of transmits that report no success
 * @rx_spare: the same for receives, and for kfi_rdm_reserve()
 * @tx_open: the transmit contexts that are open
 * @rx_open: the receive contexts that are open
 */
struct kfi_rdm_ep {
	struct kfi_ep base;
	u64 caps;
	u32 index;
	u32 tx_contexts;
	u32 rx_contexts;
	u32 rx_ctx_bits;
	u64 auth;
	size_t buffered_recv;
	size_t min_multi_recv;
	size_t timeout_ms;
	size_t max_peers;
	struct kfi_av *av;
	struct list_head av_link;
	struct kfi_rdm_spare tx_spare;
	struct kfi_rdm_spare rx_spare;
	DECLARE_BITMAP(tx_open, KFI_RDM_MAX_CONTEXTS);
	DECLARE_BITMAP(rx_open, KFI_RDM_MAX_CONTEXTS);
};

/**
 * struct kfi_rdm_ops - what a layered provider adds to its other operations
 * @twin_alloc: Return a twin for @base, filled in up to its release function,
 *	or NULL. May sleep.
 * @ep_alloc: Return an endpoint with its ops and defaults set, or NULL. May
 *	sleep.
 * @peer_add: Have an enabled endpoint know @addr as @handle. Several handles
 *	may have one address. May sleep. Return 0 or an errno.
 * @peer_remove: Undo @peer_add. May sleep.
 * @cancel: As kfi_cancel(). Any context.
 * @query: As kfi_rdm_query(). Any context.
 * @mr_enable: Open a region to peers under its key. May sleep. Return 0,
 *	-KFI_ENOKEY or -ENOMEM.
 */
struct kfi_rdm_ops {
	struct kfi_device *(*twin_alloc)(struct kfi_provider *provider,
					 const struct kfi_device *base);
	struct kfi_rdm_ep *(*ep_alloc)(void);
	int (*peer_add)(struct kfi_rdm_ep *ep, u32 handle,
			const struct sockaddr_storage *addr);
	void (*peer_remove)(struct kfi_rdm_ep *ep, u32 handle);
	int (*cancel)(struct kfi_rdm_ep *ep, void *context);
	void (*query)(struct kfi_rdm_ep *ep, struct kfi_rdm_status *status);
	int (*mr_enable)(struct kfi_mr *mr);
};

/**
 * kfi_rdm_reserve() - reserve a receive entry that no post stands for
 * @ep: an enabled endpoint or receive context
 *
 * For all but the last message of a multi-receive buffer, and for a peer's
 * write with CQ data. End it with %KFI_OP_EXTRA in place of %KFI_OP_REPORT, or
 * give it back with kfi_rdm_unreserve().
 *
 * Context: Any context.
 * Return: false until the consumer has read more entries.
 */
static inline bool kfi_rdm_reserve(struct kfi_rdm_ep *ep)
{
	return atomic_dec_if_positive(&ep->rx_spare.room) >= 0;
}

/**
 * kfi_rdm_unreserve() - undo kfi_rdm_reserve()
 * @ep: the same endpoint
 *
 * Context: Any context.
 */
static inline void kfi_rdm_unreserve(struct kfi_rdm_ep *ep)
{
	atomic_inc(&ep->rx_spare.room);
}

/**
 * kfi_rdm_release_buffer() - complete a multi-receive buffer without a message
 * @ep: its endpoint
 * @op: the copy made when it was posted
 *
 * In place of kfi_ep_complete(). The entry has %KFI_MULTI_RECV as its only
 * flag, and is not counted.
 *
 * Context: Any context.
 */
void kfi_rdm_release_buffer(struct kfi_rdm_ep *ep, const struct kfi_pending *op);

/**
 * kfi_rdm_notify_later() - as kfi_ep_notify(), but handlers run on a worker
 * @ep: the endpoint that has new completions
 *
 * Context: Any context.
 */
void kfi_rdm_notify_later(struct kfi_rdm_ep *ep);

#endif /* _KFI_PROV_RDM_H */
