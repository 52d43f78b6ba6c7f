/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Credits restored by replies, as include/kfi_credit.h counts them, in both
 * directions at once. Calls are answered in any order.
 *
 * Side 0 has up to MOST buffers for its peer's messages, and side 1 up to OTHER,
 * which is no greater. With ONE_FOR_ONE that is the grant. Otherwise each reply
 * grants any number that it may, and buffers come and go.
 *
 * The C code's counts of one-way messages run on, and wrap. These are relative
 * to the messages that have been restored, so that there are few states.
 *
 * Defining WITHOUT_RULE takes that rule out.
 */

#if MOST > 2
#error "protocol() answers two calls and a no-op"
#endif

mtype = { CALL, ONE_WAY, REPLY };

/* A call is named by its slot. A no-op is a call that takes no credit. */
#define NOOP		2
#define SLOTS		3

typedef Window {
	byte grant, in_flight, one_way;
	bit open[SLOTS];
	byte ticket[SLOTS]
};

typedef Side {
	Window send, recv;
	byte posted, uncovered;

	/* Buffers: really in the queue, and used by a message. */
	byte queued, used
};

Side sides[2];
/* By receiver: type, slot, grant. */
chan wire[2] = [2 * MOST + 3] of { mtype, byte, byte };

hidden mtype type;
hidden byte slot, grant, implied, i;

#define E		sides[e]
#define LEFT(w)		(w.grant > w.in_flight -> w.grant - w.in_flight : 0)
#define CAN_SEND(i)	(sides[i].send.grant > sides[i].send.in_flight)
#define LIMIT		(e == 0 -> MOST : OTHER)
#define COST(s)		(s != NOOP)

#ifdef WITHOUT_IMPLIED_RESTORE
#define IMPLIED(w, s)	0
#else
#define IMPLIED(w, s)	w.ticket[s]
#endif

#define RESTORED(s)	(IMPLIED(E.recv, s) + COST(s))
/* The least grant that revokes nothing, and the most that buffers stand for. */
#define KEPT(s)		(E.recv.grant - RESTORED(s))
#ifdef WITHOUT_POSTING_FIRST
#define BACKED(s)	(E.recv.in_flight - RESTORED(s) + E.posted + E.used)
#else
#define BACKED(s)	(E.recv.in_flight - RESTORED(s) + E.posted)
#endif

#if defined(ONE_FOR_ONE)
#define MAY_GRANT(s, n)	(n == E.recv.grant && n <= BACKED(s))
#elif defined(WITHOUT_NONZERO_GRANT)
#define MAY_GRANT(s, n)	(n >= KEPT(s) && n <= BACKED(s))
#elif defined(WITHOUT_IRREVOCABLE_CREDITS)
#define MAY_GRANT(s, n)	(n > 0 && n <= BACKED(s))
#else
#define MAY_GRANT(s, n)	(n > 0 && n >= KEPT(s) && n <= BACKED(s))
#endif

#if defined(WITHOUT_NOOPS)
#define NOOP_DUE	false
#elif defined(WITHOUT_RUN)
#define NOOP_DUE	(!E.send.open[NOOP] && LEFT(E.send) <= 1)
#else
#define NOOP_DUE	(!E.send.open[NOOP] && E.uncovered > 0 && E.uncovered >= LEFT(E.send))
#endif

#ifdef WITHOUT_CONTROL_BUFFERS
#define CONTROL_BUFFERS	1
#else
#define CONTROL_BUFFERS	2
#endif

#include "checks.pml"

inline transmit(e, kind, s, n)
{
	take_buffer(1 - e);
	wire[1 - e] ! kind, s, n
}

inline begin_call(w, s)
{
	w.open[s] = 1;
	w.ticket[s] = w.one_way;
	w.in_flight = w.in_flight + COST(s)
}

inline end_call(w, s, n)
{
	implied = IMPLIED(w, s);
	w.in_flight = w.in_flight - implied - COST(s);
	w.one_way = w.one_way - implied;
	w.grant = n;
	w.open[s] = 0;
	w.ticket[s] = 0;
	for (i : 0 .. SLOTS - 1) {
		w.ticket[i] = (w.ticket[i] > implied -> w.ticket[i] - implied : 0)
	};
	skip
}

inline call(e, s)
{
	begin_call(E.send, s);
	E.uncovered = 0;
	/* The caller posts the reply's buffer. An echo has one already. */
	E.queued = E.queued + COST(s);
	transmit(e, CALL, s, 0)
}

inline send_one_way(e)
{
	E.send.in_flight++;
	E.send.one_way++;
	E.uncovered++;
	transmit(e, ONE_WAY, 0, 0)
}

inline reply(e, s, n)
{
	d_step {
		E.recv.open[s] && MAY_GRANT(s, n) ->
		end_call(E.recv, s, n);
		transmit(e, REPLY, s, n)
	}
}

inline answer(e, s)
{
	if
	:: reply(e, s, 0)
	:: reply(e, s, 1)
	:: reply(e, s, 2)
	fi
}

inline receive(e)
{
	wire[e] ? type, slot, grant;
	if
	:: type != ONE_WAY && slot == NOOP -> E.queued++
	:: type == REPLY && slot != NOOP
	:: else -> peer_is_honest(LEFT(E.recv) > 0); E.posted--; E.used++
	fi;
	if
	:: type == CALL -> begin_call(E.recv, slot)
	:: type == ONE_WAY -> E.recv.in_flight++; E.recv.one_way++
	:: type == REPLY -> end_call(E.send, slot, grant)
	fi
}

inline set_window(side, size)
{
	sides[side].posted = size;
	sides[side].recv.grant = size;
	sides[1 - side].send.grant = size;
	sides[side].queued = size + CONTROL_BUFFERS
}

inline start()
{
	set_window(0, MOST);
	set_window(1, OTHER)
}

inline protocol(e)
{
	if
	:: d_step { len(wire[e]) > 0 -> receive(e) }
	:: d_step { NOOP_DUE -> call(e, NOOP) }
	:: d_step { E.used > 0 -> E.used--; E.posted++; E.queued++ }
	:: answer(e, 0)
	:: answer(e, 1)
	:: answer(e, NOOP)
	fi
}

inline outside(e)
{
	if
	:: d_step { LEFT(E.send) > 0 -> slot = E.send.open[0]; call(e, slot) }
	:: d_step { LEFT(E.send) > 0 -> send_one_way(e) }
#ifndef ONE_FOR_ONE
	:: d_step { E.used > 0 && E.posted + E.used > 1 -> E.used-- }
	:: d_step { E.posted + E.used < LIMIT -> E.posted++; E.queued++ }
#endif
	fi
}

active proctype both_sides()
{
	explore()
}
