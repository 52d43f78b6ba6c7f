/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What both models check. Each defines start(), and for a side:
 *
 *   CAN_SEND(e)  it has a credit
 *   protocol(e)  a step that is sure to be taken some time, if it stays possible
 *   outside(e)   a step that a consumer, a pool or a timer may or may not take
 *
 * An overrun is a message that finds no buffer. A deadlock is a side without a
 * credit when the protocol has no step left. An endless exchange is a cycle of
 * protocol steps alone, which never passes the progress label. Besides, no side
 * may find fault with its peer, and cut it off.
 */

hidden byte no_overrun, no_deadlock, no_cut_off;

/* A message takes its buffer as it is sent, which is the worst case. */
inline take_buffer(receiver)
{
	no_overrun = sides[receiver].queued > 0;
	assert(no_overrun);
	sides[receiver].queued--
}

/* A side's checks of its peer, which would hide what a missing rule leads to. */
#ifdef TRUSTING
#define peer_is_honest(condition) skip
#else
#define peer_is_honest(condition) no_cut_off = (condition); assert(no_cut_off)
#endif

inline explore()
{
	d_step { start() };
	do
	:: do
	   :: if
	      :: protocol(0)
	      :: protocol(1)
	      :: else ->
			d_step {
				no_deadlock = CAN_SEND(0) && CAN_SEND(1);
				assert(no_deadlock)
			};
			break
	      fi
	   :: outside(0); break
	   :: outside(1); break
	   od;
progress:  skip
	od
}
