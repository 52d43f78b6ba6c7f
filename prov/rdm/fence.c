// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Which fenced transmits must fail because an earlier one to their peer did.
 *
 * A consumer posts a write and then a fenced send that announces it, without
 * waiting in between. The write may fail before or after that second post, and
 * the consumer cannot tell which. So a failure breaks every fence that is posted
 * until the consumer has read its error entry. Up to then the failed transmit
 * keeps its slot in the send queue, and its reference to the peer.
 */
#include "port.h"

static void break_posted_fences(struct rdm_peer *peer)
{
	peer->fence_limit = peer->posted;
}

/* For a transmit that gets its error entry before its queue's lock is dropped. */
void rdm_fence_note_failure(struct rdm_out *out)
{
	out->state = RDM_OUT_FAILED;
	list_move_tail(&out->link, &out->ep->tx.failed);
	WRITE_ONCE(out->ep->tx.failed_count, out->ep->tx.failed_count + 1);
	atomic_inc(&rdm_peer_hold(out->peer)->unread_failures);
	break_posted_fences(out->peer);
}

static void release_oldest_failure(struct rdm_ep *ep)
{
	struct rdm_out *out = list_first_entry(&ep->tx.failed, struct rdm_out, link);

	atomic_dec(&out->peer->unread_failures);
	rdm_peer_put(ep->port, out->peer);
	out->state = RDM_OUT_FREE;
	list_del(&out->link);
	kfi_slots_put(&ep->tx.slots, &out->link);
	WRITE_ONCE(ep->tx.failed_count, ep->tx.failed_count - 1);
	ep->tx.failures_released++;
}

/* Call with a lane locked. */
void rdm_failures_release_read(struct rdm_ep *ep)
{
	spin_lock(&ep->tx.lock);
	while (!list_empty(&ep->tx.failed) &&
	       ep->tx.failures_released != READ_ONCE(ep->base.tx.errors_read))
		release_oldest_failure(ep);
	spin_unlock(&ep->tx.lock);
}

/* For an endpoint that closes. */
void rdm_failures_release_all(struct rdm_ep *ep)
{
	lockdep_assert_held(&ep->port->lock);
	while (!list_empty(&ep->tx.failed))
		release_oldest_failure(ep);
}

/* For a fenced transmit that has just been queued. */
void rdm_fence_post(struct rdm_out *out)
{
	struct rdm_peer *peer = out->peer;
	struct rdm_ep *ep;

	if (likely(!atomic_read(&peer->unread_failures)))
		return;
	list_for_each_entry(ep, &out->ep->port->transmitters, tx.port_link)
		rdm_failures_release_read(ep);
	if (atomic_read(&peer->unread_failures))
		break_posted_fences(peer);
}
