/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The protocol of channels: credits restored by updates, in both directions at
 * once. Names follow include/kfi_credit.h and kfi/channel.
 *
 * Side 0 draws on a pool, so its window moves between 1 and MOST. Side 1 has a
 * window of OTHER, which is no greater.
 *
 * Defining WITHOUT_RULE takes that rule out.
 */

mtype = { DATA, NOOP, ECHO, YIELD };

typedef Side {
	byte send_grant, send_flight, recv_grant, recv_flight, posted, released;
	bit noop_sent, echo_owed;

	/* Buffers: really in the queue, waiting to be posted, with the consumer. */
	byte queued, ready, kept;
	byte window, target;
	byte keep, yield_to, yields;
	/* Set only where a rule is missing. */
	bit answer_echo
};

Side sides[2];
/* By receiver: type, echoed, restored, grant, keep. */
chan wire[2] = [MOST + 3] of { mtype, bit, byte, byte, byte };

hidden mtype type;
hidden byte echoed, restored, grant, keep;

#define E		sides[e]
#define SEND_LEFT	(E.send_grant - E.send_flight)
#define CAN_SEND(i)	(sides[i].send_grant > sides[i].send_flight)
#define RECV_LEFT	(E.recv_grant - E.recv_flight)

#ifdef WITHOUT_CREDIT_CHECK
#define MAY_SEND	true
#else
#define MAY_SEND	(SEND_LEFT > 0)
#endif

#ifdef WITHOUT_CONTROL_BUFFERS
#define CONTROL_BUFFERS	1
#else
#define CONTROL_BUFFERS	2
#endif

#ifdef WITHOUT_ONE_NOOP
#define MAY_NOOP	true
#else
#define MAY_NOOP	(!E.noop_sent)
#endif

#if defined(WITHOUT_UPDATES)
#define UPDATE_DUE	false
#elif defined(WITHOUT_THRESHOLD)
#define UPDATE_DUE	(E.posted > 0)
#else
#define UPDATE_DUE	(E.posted > 0 && E.posted >= 2 * RECV_LEFT)
#endif

#define NOOP_DUE	(MAY_NOOP && (E.keep || E.answer_echo || UPDATE_DUE))

#ifdef WITHOUT_FREE_CONTROL
#define MAY_CONTROL	(SEND_LEFT > 0)
#else
#define MAY_CONTROL	true
#endif

#ifdef WITHOUT_ECHO
#define CONTROL_DUE	NOOP_DUE
#else
#define CONTROL_DUE	(NOOP_DUE || E.echo_owed)
#endif

#ifdef WITHOUT_MINIMUM
#define LEAST		0
#else
#define LEAST		1
#endif

#include "checks.pml"

inline transmit(e, kind)
{
	take_buffer(1 - e);
	wire[1 - e] ! kind, echoed, restored, grant, keep
}

inline post(e)
{
	E.queued = E.queued + E.ready;
	E.ready = 0
}

inline send_header(e, kind)
{
#ifndef WITHOUT_POSTING_FIRST
	post(e);
#endif
	restored = E.released;
	E.released = 0;
	E.recv_flight = E.recv_flight - restored;
	E.recv_grant = E.recv_flight + E.posted;
	grant = E.recv_grant;
	echoed = E.echo_owed;
	E.echo_owed = 0;
	keep = E.keep;
	E.keep = 0;
	transmit(e, kind)
}

/* The window shrinks if it is above this size. */
inline restore(e, size)
{
	E.released++;
	if
	:: E.window > size -> E.window--
	:: else -> E.ready++; E.posted++
	fi
}

inline take_update(e)
{
	if
	:: echoed -> peer_is_honest(E.noop_sent); E.noop_sent = 0
	:: else
	fi;
	peer_is_honest(restored <= E.send_flight && grant + restored >= E.send_grant);
	E.send_flight = E.send_flight - restored;
	E.send_grant = grant;
	if
	:: keep && SEND_LEFT > keep -> E.yield_to = keep; E.yields = SEND_LEFT - keep
	:: keep && SEND_LEFT <= keep -> E.yield_to = 0; E.yields = 0
	:: else
	fi
}

inline take_credit(e)
{
	peer_is_honest(RECV_LEFT > 0);
	E.recv_flight++;
	E.posted--
}

inline receive(e)
{
	wire[e] ? type, echoed, restored, grant, keep;
	if
	:: type != YIELD -> take_update(e)
	:: else
	fi;
	if
	:: type == DATA -> take_credit(e); E.kept++
	:: type == YIELD -> take_credit(e); restore(e, LEAST)
	:: type == NOOP -> peer_is_honest(!E.echo_owed); E.echo_owed = 1; E.ready++
	:: type == ECHO ->
		E.ready++;
#ifdef WITHOUT_SILENT_ECHO
		E.answer_echo = 1
#endif
	fi
}

inline send_noop(e)
{
	E.noop_sent = 1;
	E.answer_echo = 0;
	send_header(e, NOOP)
}

inline send_control(e)
{
	if
	:: NOOP_DUE -> send_noop(e)
	:: else -> send_header(e, ECHO)
	fi
}

inline yield(e)
{
	if
	:: SEND_LEFT > E.yield_to ->
		E.send_flight++;
		E.yields--;
		echoed = 0; restored = 0; grant = 0; keep = 0;
		transmit(e, YIELD)
	:: else -> E.yields = 0
	fi;
	E.yield_to = (E.yields -> E.yield_to : 0)
}

inline grow(e)
{
	E.target++;
	if
	:: E.window < E.target -> E.window++; E.ready++; E.posted++
	:: else
	fi
}

inline shrink(e)
{
	E.target--;
	if
	:: E.posted > E.target -> E.keep = E.target
	:: else
	fi
}

inline set_window(side, size)
{
	sides[side].window = size;
	sides[side].target = size;
	sides[side].posted = size;
	sides[side].recv_grant = size;
	sides[1 - side].send_grant = size;
	sides[side].queued = size + CONTROL_BUFFERS
}

inline start()
{
	set_window(0, 1);
	set_window(1, OTHER)
}

inline protocol(e)
{
	if
	:: d_step { len(wire[e]) > 0 -> receive(e) }
	:: d_step { CONTROL_DUE && MAY_CONTROL -> send_control(e) }
	:: d_step { E.yields > 0 -> yield(e) }
	:: d_step { E.kept > 0 -> E.kept--; restore(e, E.target) }
#ifdef WITHOUT_POSTING_FIRST
	:: d_step { E.ready > 0 -> post(e) }
#endif
	fi
}

inline outside(e)
{
	if
	:: d_step { MAY_SEND -> E.send_flight++; send_header(e, DATA) }
	/* Keep-alive. */
	:: d_step { MAY_NOOP && MAY_CONTROL -> send_noop(e) }
	:: d_step { e == 0 && E.target < MOST -> grow(e) }
	:: d_step { e == 0 && E.target > LEAST -> shrink(e) }
	fi
}

active proctype both_sides()
{
	explore()
}
