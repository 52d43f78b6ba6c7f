/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What an adapter would do, for providers that move bytes with the CPU: devices,
 * memory regions and receive queues. Part of the provider API.
 */
#ifndef _KFI_PROV_SOFT_H
#define _KFI_PROV_SOFT_H

#include <linux/spinlock.h>
#include <kfi_prov.h>
#include <kfi_prov_slots.h>

struct kfi_netdevs;

/**
 * kfi_netdevs_register() - keep a device registered for each network interface
 * @template: what all of them are like, but for name and namespace. It must last.
 *
 * The provider's device_of and link_up operations are then the two functions below.
 * Connections get %ENETDOWN when their interface loses its link.
 *
 * Context: Process context. May sleep.
 * Return: a handle, or an ERR_PTR().
 */
struct kfi_netdevs *kfi_netdevs_register(const struct kfi_device *template);

/**
 * kfi_netdevs_unregister() - undo kfi_netdevs_register(), and unregister the devices
 * @netdevs: its result
 *
 * Context: Process context. May sleep.
 */
void kfi_netdevs_unregister(struct kfi_netdevs *netdevs);

struct kfi_device *kfi_netdev_device_of(struct kfi_provider *provider, struct net *net,
					const struct sockaddr_storage *addr);
bool kfi_netdev_link_up(struct kfi_device *device);

/**
 * kfi_netdev_binding() - the interface that a socket must be bound to
 * @net: the socket's namespace
 * @local: its address
 * @peer: what it will connect to, or NULL
 *
 * Without that, a socket cannot use an address in a VRF, and of two ports in one subnet it
 * leaves by the routing table's choice, whichever has @local.
 *
 * Context: Process context.
 * Return: an index for sock_bindtoindex(); 0 for none.
 */
int kfi_netdev_binding(struct net *net, const struct sockaddr_storage *local,
		       const struct sockaddr_storage *peer);

/*
 * Domains and regions, of which a provider takes both or neither. Keys are 32 random
 * bits. A fast-registration MR is valid only for the endpoint that registered it.
 */
extern const struct kfi_domain_ops kfi_soft_domain_ops;
extern const struct kfi_mr_ops kfi_soft_mr_ops;

/**
 * struct kfi_soft_access - what is left of a peer's read or write; none of it is trusted
 * @key: the region's key
 * @addr: the next byte
 * @len: the bytes that are left
 */
struct kfi_soft_access {
	u64 key;
	u64 addr;
	u32 len;
};

/**
 * kfi_soft_mr_execute() - carry out a registration or an invalidation
 * @ep: the endpoint on which it was posted
 * @op: the operation, whose turn in the send queue has come
 *
 * Context: Process context. May sleep.
 */
void kfi_soft_mr_execute(struct kfi_ep *ep, const struct kfi_pending *op);

/**
 * kfi_soft_mr_invalidate_key() - carry out the peer's send with invalidate
 * @ep: the endpoint that it came to
 * @key: the key that it names
 *
 * Context: Process context. May sleep.
 * Return: false unless that was a fast-registration MR which is valid for @ep.
 */
bool kfi_soft_mr_invalidate_key(struct kfi_ep *ep, u64 key);

/**
 * kfi_soft_mr_allows() - check a peer's access, without making it
 * @ep: the endpoint that it came to
 * @access: the access. As on an adapter, one of no bytes needs no key.
 * @right: %KFI_REMOTE_READ or %KFI_REMOTE_WRITE
 *
 * Context: Process context. May sleep.
 * Return: whether the peer has @right to all of the bytes now.
 */
bool kfi_soft_mr_allows(struct kfi_ep *ep, const struct kfi_soft_access *access, u64 right);

/**
 * kfi_soft_mr_begin() - check a peer's access, and hold its region for one copy
 * @ep: the endpoint that it came to
 * @access: the access, of at least one byte
 * @right: %KFI_REMOTE_READ or %KFI_REMOTE_WRITE
 * @iter: set to its bytes
 *
 * An invalidation waits for kfi_soft_mr_end(), so never wait for the peer in between.
 *
 * Context: Process context. May sleep.
 * Return: the region, or NULL unless the peer has @right to all of the bytes.
 */
struct kfi_mr *kfi_soft_mr_begin(struct kfi_ep *ep, const struct kfi_soft_access *access,
				 u64 right, struct iov_iter *iter);

/**
 * kfi_soft_mr_end() - undo kfi_soft_mr_begin()
 * @mr: its result
 * @access: moved on by @done
 * @done: the bytes that were copied
 *
 * Context: Process context.
 */
void kfi_soft_mr_end(struct kfi_mr *mr, struct kfi_soft_access *access, u32 done);

/**
 * struct kfi_soft_recv - a posted receive
 * @link: in one of its queue's lists, until it is taken
 * @op: the operation
 * @buf: its buffer, for kfi_buf_to_iov_iter()
 * @vector: the segments of that
 */
struct kfi_soft_recv {
	struct list_head link;
	struct kfi_pending op;
	struct kfi_buf buf;
	u64 vector[];
};

/* The receives of one endpoint, or of a shared context. Only the core looks inside. */
struct kfi_soft_rq {
	spinlock_t lock;		/* guards the rest, and each waiter */
	bool closed;
	struct kfi_slots slots;
	/* One of these two is always empty. */
	struct list_head posted;
	struct list_head waiters;
};

/**
 * struct kfi_soft_rx - where an endpoint takes its receives from
 * @ep: the endpoint
 * @wake: called in any context when @granted is set
 * @granted: a receive that was set aside for it, as it had found none
 */
struct kfi_soft_rx {
	struct kfi_ep *ep;
	void (*wake)(struct kfi_soft_rx *rx);
	struct kfi_soft_recv *granted;

	/* private: */
	struct list_head waiter_link;
	/* Its own, or that of its shared context. */
	struct kfi_soft_rq *rq;
	struct kfi_soft_rq own;
};

/* Shared receive contexts for endpoints that use a &struct kfi_soft_rx. */
extern const struct kfi_ep_ops kfi_soft_srx_ops;

/* Call each of these from the endpoint's operation of the same name. */
void kfi_soft_rx_init(struct kfi_soft_rx *rx, struct kfi_ep *ep,
		      void (*wake)(struct kfi_soft_rx *rx));
int kfi_soft_rx_enable(struct kfi_soft_rx *rx);
int kfi_soft_rx_receive(struct kfi_soft_rx *rx, const struct kfi_xfer *xfer);
void kfi_soft_rx_status(struct kfi_soft_rx *rx, struct kfi_ep_status *status);
void kfi_soft_rx_release(struct kfi_soft_rx *rx);

/**
 * kfi_soft_rx_take() - take the receive for an arriving message
 * @rx: the endpoint's
 *
 * Context: Interrupts enabled.
 * Return: the receive; or NULL, and the endpoint is woken once one is set aside for it.
 */
struct kfi_soft_recv *kfi_soft_rx_take(struct kfi_soft_rx *rx);

/**
 * kfi_soft_rx_complete() - free a taken receive, and call kfi_ep_complete()
 * @rx: the endpoint's
 * @recv: the receive
 * @result: its status
 *
 * Context: Interrupts enabled.
 */
void kfi_soft_rx_complete(struct kfi_soft_rx *rx, struct kfi_soft_recv *recv,
			  const struct kfi_result *result);

/**
 * kfi_soft_rx_leave() - give back what a stopping endpoint has not used
 * @rx: the endpoint's, which is not woken after this
 * @unfilled: a receive that it has taken and not completed, or NULL
 *
 * Context: Process context.
 */
void kfi_soft_rx_leave(struct kfi_soft_rx *rx, struct kfi_soft_recv *unfilled);

/**
 * kfi_soft_rx_flush() - close the endpoint's own queue, and cancel its receives
 * @rx: the endpoint's, after kfi_soft_rx_leave()
 *
 * Context: Process context.
 */
void kfi_soft_rx_flush(struct kfi_soft_rx *rx);

#endif /* _KFI_PROV_SOFT_H */
