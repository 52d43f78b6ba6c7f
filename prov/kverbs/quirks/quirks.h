/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that the provider knows of particular drivers. Each predicate, and the code that it
 * guards, can go once no supported kernel's driver does what its comment says.
 */
#ifndef _KVERBS_QUIRKS_H
#define _KVERBS_QUIRKS_H

#include <rdma/rdma_cm.h>

static inline bool kverbs_driver_is(const struct ib_device *ib,
				    enum rdma_driver_id driver)
{
	return ib->ops.driver_id == driver;
}

/* Adapters. */

/* mlx5, for one, advertises atomics and refuses them to kernel callers. */
static inline bool kverbs_atomics_work(const struct ib_device *ib)
{
	return ib->attrs.atomic_cap != IB_ATOMIC_NONE &&
	       kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/*
 * An iWARP adapter reports a source port that is already connected to the peer too
 * late to try another, or not at all. siw asks TCP, and RoCE connections need no port.
 */
static inline bool kverbs_can_share_ports(const struct ib_device *ib)
{
	return !rdma_protocol_iwarp(ib, rdma_start_port(ib)) ||
	       kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* hns has no IB_WR_LOCAL_INV, and sleeps in ib_map_mr_sg() too. */
static inline bool kverbs_cannot_invalidate(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_HNS);
}

/* rdmavt checks a local key against the address that ib_map_mr_sg() set. */
static inline bool kverbs_lkey_ignores_new_iova(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_HFI1) || kverbs_driver_is(ib, RDMA_DRIVER_QIB);
}

/* Both software devices. */

/*
 * rxe and siw complete requests until their QP is destroyed, and never say when they have
 * taken their last shared receive. It is safe to poll those completions afterwards.
 */
static inline bool kverbs_completes_until_destroyed(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE) || kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* rxe. */

/* rxe never completes the shared receive that a dying QP was filling. */
static inline bool kverbs_loses_shared_receives(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/* rxe's acknowledgements wait for a CPU. */
static inline bool kverbs_acknowledges_in_software(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/*
 * rxe reports some reads and atomics as successes without their data; see rxe_proof.c.
 * This can go when its completer gives every failure a status, and no longer takes
 * a plain acknowledgment for an atomic's response.
 */
static inline bool kverbs_reports_false_successes(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_RXE);
}

/* siw. */

/*
 * siw hands the pages of a large unsignalled WR to TCP without a copy, and
 * no later completion tells when TCP is done with them.
 */
static inline bool kverbs_keeps_unsignalled_pages(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw copies a message to the address in the SGE, which may be vmalloc's. */
static inline bool kverbs_receives_by_cpu_address(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/*
 * siw lets a peer invalidate a key whose registration is still queued, and then
 * carries the registration out.
 */
static inline bool kverbs_invalidates_unregistered_keys(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw disconnects if a send with invalidate has inline data. */
static inline bool kverbs_cannot_inline_send_with_inv(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw disconnects if a read is fenced. */
static inline bool kverbs_cannot_fence_reads(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw misses a message that arrives just after its MPA reply; see siw_socket.c. */
static inline bool kverbs_misses_first_message(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

/* siw may be told twice to stop listening, which adapters need not bear; see siw_socket.c. */
static inline bool kverbs_can_stop_listening_early(const struct ib_device *ib)
{
	return kverbs_driver_is(ib, RDMA_DRIVER_SIW);
}

void kverbs_siw_drain_listener(struct rdma_cm_id *id);
void kverbs_siw_read_socket(struct rdma_cm_id *id);
unsigned long kverbs_siw_abort_delay(unsigned long connecting_since);

#endif /* _KVERBS_QUIRKS_H */
