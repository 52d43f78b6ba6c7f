/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: credit accounting, for protocols that have a header of their own. */
#ifndef _KFI_CREDIT_H
#define _KFI_CREDIT_H

#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/types.h>

/**
 * DOC: Credit accounting
 *
 * Each side of a connection keeps one &struct kfi_credit, for both directions.
 * The calls only count: the protocol posts the buffers, carries the numbers and
 * does the locking. Calls that make or take a grant must come in the order in
 * which its messages travel.
 *
 * A sender may have as many messages in flight as the latest grant says. A
 * protocol restores them in one of two ways, which it does not mix:
 *
 * * By replies. The reply to a call restores the call, and the earlier messages
 *   that get no reply. It takes no credit: the caller posts a buffer for it.
 * * By updates, which count the messages that the receiver has finished with.
 *   Channels put one in every header.
 *
 * No-ops and their echoes take no credit either. Each side has at most one no-op
 * unanswered, so %KFI_CREDIT_CONTROL_BUFFERS hold them. Post such a buffer again
 * before sending anything more.
 */

/* Buffers to post beside the window: for the peer's no-op, and for an echo. */
#define KFI_CREDIT_CONTROL_BUFFERS	2
/* The greatest grant. */
#define KFI_CREDIT_GRANT_MAX		65535U

/**
 * enum kfi_credit_policy - what a reply does to the grant
 * @KFI_CREDIT_ONE_FOR_ONE: nothing; it stays as agreed while connecting
 * @KFI_CREDIT_REQUEST_GRANT: each call asks for a grant, and each reply sets it
 */
enum kfi_credit_policy {
	KFI_CREDIT_ONE_FOR_ONE,
	KFI_CREDIT_REQUEST_GRANT,
};

/**
 * struct kfi_credit_window - one direction, as one side knows it
 * @grant: the latest grant
 * @in_flight: messages that took a credit and have not been restored
 * @one_way: messages so far that get no reply; it wraps
 * @implied: of those, the ones that replies have restored
 */
struct kfi_credit_window {
	u32 grant;
	u32 in_flight;
	u32 one_way;
	u32 implied;
};

/**
 * struct kfi_credit - one side's accounts; read them, but do not write
 * @send: this side's messages
 * @recv: the peer's messages
 * @posted: empty buffers that are posted, beside those for control
 * @released: messages that the next update will restore
 * @covered: @send.one_way at the latest call or no-op
 * @policy: the same at both sides
 * @refused: a send was refused, and the sender has not been told to go on
 * @noop_sent: this side's no-op awaits its echo
 * @echo_owed: the peer's no-op does
 */
struct kfi_credit {
	struct kfi_credit_window send;
	struct kfi_credit_window recv;
	u32 posted;
	u32 released;
	u32 covered;
	enum kfi_credit_policy policy;
	bool refused;
	bool noop_sent;
	bool echo_owed;
};

/**
 * struct kfi_credit_ticket - what each side keeps of a call until its reply
 * @one_way: &kfi_credit_window.one_way when it was made
 * @credits: what it took: 1, or 0 for a no-op
 */
struct kfi_credit_ticket {
	u32 one_way;
	u32 credits;
};

/**
 * kfi_credit_init() - start with the grants that were agreed while connecting
 * @credit: the accounts
 * @policy: the policy
 * @send_grant: the peer's grant
 * @recv_grant: this side's, for which the buffers are posted
 *
 * Context: Any context.
 * Return: 0, or -EINVAL unless both are from 1 to %KFI_CREDIT_GRANT_MAX.
 */
static inline int kfi_credit_init(struct kfi_credit *credit,
				  enum kfi_credit_policy policy, u32 send_grant,
				  u32 recv_grant)
{
	if (!send_grant || send_grant > KFI_CREDIT_GRANT_MAX ||
	    !recv_grant || recv_grant > KFI_CREDIT_GRANT_MAX)
		return -EINVAL;
	*credit = (struct kfi_credit){
		.send.grant = send_grant,
		.recv.grant = recv_grant,
		.posted = recv_grant,
		.policy = policy,
	};
	return 0;
}

/**
 * kfi_credit_left() - the credits of one direction
 * @window: &kfi_credit.send or &kfi_credit.recv
 *
 * Context: Any context.
 * Return: the messages that its sender may send now.
 */
static inline u32 kfi_credit_left(const struct kfi_credit_window *window)
{
	return window->grant - min(window->grant, window->in_flight);
}

static inline void __kfi_credit_spend(struct kfi_credit_window *window,
				      struct kfi_credit_ticket *ticket)
{
	window->in_flight++;
	if (ticket)
		*ticket = (struct kfi_credit_ticket){ window->one_way, 1 };
	else
		window->one_way++;
}

/* None, if the reply to a later call has come first. */
static inline u32 __kfi_credit_implied(const struct kfi_credit_window *window,
				       const struct kfi_credit_ticket *ticket)
{
	u32 earlier = ticket->one_way - window->implied;

	return earlier <= window->one_way - window->implied ? earlier : 0;
}

/**
 * kfi_credit_send() - take the credit for a message
 * @credit: the accounts
 * @ticket: filled in for a call; NULL for a message that gets no reply
 *
 * Context: Any context.
 * Return: 0, or -EAGAIN until kfi_credit_resume() says to go on.
 */
static inline int kfi_credit_send(struct kfi_credit *credit,
				  struct kfi_credit_ticket *ticket)
{
	if (!kfi_credit_left(&credit->send)) {
		credit->refused = true;
		return -EAGAIN;
	}
	__kfi_credit_spend(&credit->send, ticket);
	if (ticket)
		credit->covered = credit->send.one_way;
	return 0;
}

/**
 * kfi_credit_resume() - ask, after a reply or update, whether to wake the sender
 * @credit: the accounts
 *
 * Context: Any context.
 * Return: true, once, when a send was refused and there are credits again.
 */
static inline bool kfi_credit_resume(struct kfi_credit *credit)
{
	if (!credit->refused || !kfi_credit_left(&credit->send))
		return false;
	credit->refused = false;
	return true;
}

/**
 * kfi_credit_receive() - count a message that takes a credit
 * @credit: the accounts
 * @ticket: filled in for a call; NULL for a message that gets no reply
 *
 * Context: Any context.
 * Return: 0, or -EOVERFLOW if the peer had no credit.
 */
static inline int kfi_credit_receive(struct kfi_credit *credit,
				     struct kfi_credit_ticket *ticket)
{
	if (!kfi_credit_left(&credit->recv))
		return -EOVERFLOW;
	__kfi_credit_spend(&credit->recv, ticket);
	credit->posted--;
	return 0;
}

/**
 * kfi_credit_posted() - count buffers that later grants may draw on
 * @credit: the accounts
 * @count: how many were posted, new or used
 *
 * Context: Any context.
 */
static inline void kfi_credit_posted(struct kfi_credit *credit, u32 count)
{
	credit->posted += count;
}

/*
 * The grant nearest to @wanted that revokes no credit and promises no buffer
 * that is not posted.
 */
static inline u32 __kfi_credit_grant(const struct kfi_credit *credit,
				     u32 restored, u32 wanted)
{
	u32 least = credit->recv.grant - restored;
	u32 most = credit->recv.in_flight - restored + credit->posted;

	return clamp(clamp(wanted, 1U, KFI_CREDIT_GRANT_MAX), least, most);
}

/**
 * kfi_credit_reply() - make the grant for a reply, or for the echo of a no-op
 * @credit: the accounts
 * @ticket: of that call or no-op
 * @asked: the grant that the caller asked for, or less to shrink its window.
 *	Ignored under %KFI_CREDIT_ONE_FOR_ONE.
 *
 * Context: Any context.
 * Return: the grant, never 0. Or -EAGAIN, and nothing has changed, if the reply
 * has to wait until a buffer is posted: under %KFI_CREDIT_ONE_FOR_ONE one for
 * each credit that it restores, otherwise only if the peer would have none.
 */
static inline int kfi_credit_reply(struct kfi_credit *credit,
				   const struct kfi_credit_ticket *ticket,
				   u32 asked)
{
	bool fixed = credit->policy == KFI_CREDIT_ONE_FOR_ONE;
	struct kfi_credit_window *recv = &credit->recv;
	u32 implied = __kfi_credit_implied(recv, ticket);
	u32 restored = implied + ticket->credits;
	u32 grant = __kfi_credit_grant(credit, restored,
				       fixed ? recv->grant : asked);

	if (!grant || (fixed && grant != recv->grant))
		return -EAGAIN;
	recv->implied += implied;
	recv->in_flight -= restored;
	recv->grant = grant;
	return grant;
}

/**
 * kfi_credit_take_reply() - count a reply, or the echo of a no-op
 * @credit: the accounts
 * @ticket: of that call or no-op; calls may be answered in any order
 * @grant: from the reply. Ignored under %KFI_CREDIT_ONE_FOR_ONE.
 *
 * Context: Any context.
 * Return: 0, or -EPROTO, and nothing has changed, for a reply to no call or a
 * grant of 0 with nothing in flight.
 */
static inline int kfi_credit_take_reply(struct kfi_credit *credit,
					const struct kfi_credit_ticket *ticket,
					u32 grant)
{
	struct kfi_credit_window *send = &credit->send;
	u32 calls = send->in_flight - (send->one_way - send->implied);
	u32 implied = __kfi_credit_implied(send, ticket);
	u32 in_flight = send->in_flight - implied - ticket->credits;

	if (credit->policy == KFI_CREDIT_ONE_FOR_ONE)
		grant = send->grant;
	if (ticket->credits > calls || (!grant && !in_flight))
		return -EPROTO;
	send->implied += implied;
	send->in_flight = in_flight;
	send->grant = min(grant, KFI_CREDIT_GRANT_MAX);
	return 0;
}

/**
 * kfi_credit_noop_due() - ask whether a protocol with replies must send a no-op
 * @credit: the accounts
 *
 * Ask after each send, reply and echo.
 *
 * Context: Any context.
 * Return: true if messages that no reply will restore have used up as many
 * credits as are left, and a no-op can be sent.
 */
static inline bool kfi_credit_noop_due(const struct kfi_credit *credit)
{
	u32 run = credit->send.one_way - credit->covered;

	return !credit->noop_sent && run && run >= kfi_credit_left(&credit->send);
}

/**
 * kfi_credit_send_noop() - count a no-op, which the peer must echo
 * @credit: the accounts
 * @ticket: filled in; NULL in a protocol with updates
 *
 * Context: Any context.
 * Return: 0, or -EAGAIN until the previous one has been echoed.
 */
static inline int kfi_credit_send_noop(struct kfi_credit *credit,
				       struct kfi_credit_ticket *ticket)
{
	if (credit->noop_sent)
		return -EAGAIN;
	credit->noop_sent = true;
	credit->covered = credit->send.one_way;
	if (ticket)
		*ticket = (struct kfi_credit_ticket){ credit->send.one_way, 0 };
	return 0;
}

/**
 * kfi_credit_receive_noop() - count the peer's no-op
 * @credit: the accounts
 * @ticket: filled in; NULL in a protocol with updates
 *
 * Context: Any context.
 * Return: 0, or -EOVERFLOW if its previous one has not been echoed.
 */
static inline int kfi_credit_receive_noop(struct kfi_credit *credit,
					  struct kfi_credit_ticket *ticket)
{
	if (credit->echo_owed)
		return -EOVERFLOW;
	credit->echo_owed = true;
	if (ticket)
		*ticket = (struct kfi_credit_ticket){ credit->recv.one_way, 0 };
	return 0;
}

/**
 * kfi_credit_send_echo() - count an echo, alone or as part of another message
 * @credit: the accounts
 *
 * Context: Any context.
 * Return: whether one was owed. If not, send none.
 */
static inline bool kfi_credit_send_echo(struct kfi_credit *credit)
{
	bool owed = credit->echo_owed;

	credit->echo_owed = false;
	return owed;
}

/**
 * kfi_credit_receive_echo() - count the echo of this side's no-op
 * @credit: the accounts
 *
 * Context: Any context.
 * Return: 0, or -EPROTO if there was no such no-op.
 */
static inline int kfi_credit_receive_echo(struct kfi_credit *credit)
{
	if (!credit->noop_sent)
		return -EPROTO;
	credit->noop_sent = false;
	return 0;
}

/**
 * kfi_credit_release() - finish with a message, in a protocol with updates
 * @credit: the accounts
 *
 * The window shrinks by one unless kfi_credit_posted() is called as well. Never
 * let it shrink to nothing.
 *
 * Context: Any context.
 */
static inline void kfi_credit_release(struct kfi_credit *credit)
{
	credit->released++;
}

/**
 * kfi_credit_update_due() - ask whether an update needs a no-op to carry it
 * @credit: the accounts
 *
 * Context: Any context.
 * Return: true if an update would at least double the peer's credits, and a
 * no-op can be sent.
 */
static inline bool kfi_credit_update_due(const struct kfi_credit *credit)
{
	u32 unreleased = credit->recv.in_flight - credit->released;
	u32 offer = min(credit->posted, KFI_CREDIT_GRANT_MAX - unreleased);

	return offer >= 2 * kfi_credit_left(&credit->recv) && offer &&
	       !credit->noop_sent;
}

/**
 * kfi_credit_update() - make an update, which grants every posted buffer
 * @credit: the accounts
 * @restored: set to the messages that it restores
 *
 * Context: Any context.
 * Return: the grant.
 */
static inline u32 kfi_credit_update(struct kfi_credit *credit, u32 *restored)
{
	*restored = credit->released;
	credit->recv.grant = __kfi_credit_grant(credit, *restored,
						KFI_CREDIT_GRANT_MAX);
	credit->recv.in_flight -= *restored;
	credit->released = 0;
	return credit->recv.grant;
}

/**
 * kfi_credit_take_update() - count the peer's update
 * @credit: the accounts
 * @restored: the messages that it restores
 * @grant: its grant
 *
 * Context: Any context.
 * Return: 0, or -EPROTO, and nothing has changed, if it restores what was not
 * sent, revokes a credit, or grants 0 or more than %KFI_CREDIT_GRANT_MAX.
 */
static inline int kfi_credit_take_update(struct kfi_credit *credit, u32 restored,
					 u32 grant)
{
	struct kfi_credit_window *send = &credit->send;

	if (restored > send->in_flight || !grant ||
	    grant > KFI_CREDIT_GRANT_MAX || grant + restored < send->grant)
		return -EPROTO;
	send->in_flight -= restored;
	send->grant = grant;
	return 0;
}

#endif /* _KFI_CREDIT_H */
