/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints of channels. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kfi

#if !defined(_KFI_CHANNEL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KFI_CHANNEL_TRACE_H

#include <linux/tracepoint.h>
#include "channel/channel.h"

TRACE_DEFINE_ENUM(KFI_WIRE_DATA);
TRACE_DEFINE_ENUM(KFI_WIRE_NOOP);
TRACE_DEFINE_ENUM(KFI_WIRE_ECHO);
TRACE_DEFINE_ENUM(KFI_WIRE_YIELD);

#define show_wire_type(type) __print_symbolic(type,	\
	{ KFI_WIRE_DATA, "data" },			\
	{ KFI_WIRE_NOOP, "noop" },			\
	{ KFI_WIRE_ECHO, "echo" },			\
	{ KFI_WIRE_YIELD, "yield" })

/* A header, and the credits of both sides after it. */
TRACE_EVENT(kfi_credit,
	    TP_PROTO(const struct kfi_channel *chan,
		     const struct kfi_wire_header *header, bool sent),
	    TP_ARGS(chan, header, sent),
	    TP_STRUCT__entry(__field(u32, ep)
			     __field(u16, restored)
			     __field(u16, grant)
			     __field(u16, send_credits)
			     __field(u16, peer_credits)
			     __field(u8, type)
			     __field(bool, sent)),
	    TP_fast_assign(__entry->ep = chan->ep->id;
			   __entry->restored = le16_to_cpu(header->restored);
			   __entry->grant = le16_to_cpu(header->grant);
			   __entry->send_credits = chan->ep->flow.send_credits;
			   __entry->peer_credits = chan->ep->flow.peer_credits;
			   __entry->type = header->type;
			   __entry->sent = sent;),
	    TP_printk("ep=%u sent=%d type=%s restored=%u grant=%u send_credits=%u peer_credits=%u",
		      __entry->ep, __entry->sent, show_wire_type(__entry->type),
		      __entry->restored, __entry->grant, __entry->send_credits,
		      __entry->peer_credits));

TRACE_EVENT(kfi_credit_stall,
	    TP_PROTO(const struct kfi_channel *chan, bool pool),
	    TP_ARGS(chan, pool),
	    TP_STRUCT__entry(__field(u32, ep)
			     __field(bool, pool)),
	    TP_fast_assign(__entry->ep = chan->ep->id;
			   __entry->pool = pool;),
	    TP_printk("ep=%u lacks=%s", __entry->ep,
		      __entry->pool ? "buffers" : "credits"));

TRACE_EVENT(kfi_cut_off,
	    TP_PROTO(const struct kfi_channel *chan, const char *why),
	    TP_ARGS(chan, why),
	    TP_STRUCT__entry(__field(u32, ep)
			     __field(int, cause)
			     __array(char, why, 56)),
	    TP_fast_assign(__entry->ep = chan->ep->id;
			   __entry->cause = -chan->cause;
			   strscpy_pad(__entry->why, why, 56);),
	    TP_printk("ep=%u cause=%d why=%s", __entry->ep, __entry->cause,
		      __entry->why));

#endif /* _KFI_CHANNEL_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH channel
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
