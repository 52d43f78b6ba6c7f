/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracepoints. They show no key and no address of memory. Errors are positive. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kfi

#if !defined(_KFI_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _KFI_TRACE_H

#include <linux/tracepoint.h>
#include "ep/endpoint.h"

u32 kfi_next_trace_id(void);
void kfi_trace_name(char *word, const char *name);

TRACE_DEFINE_ENUM(KFI_EP_NEW);
TRACE_DEFINE_ENUM(KFI_EP_ENABLED);
TRACE_DEFINE_ENUM(KFI_EP_CONNECTING);
TRACE_DEFINE_ENUM(KFI_EP_CONNECTED);
TRACE_DEFINE_ENUM(KFI_EP_STOPPING);
TRACE_DEFINE_ENUM(KFI_EP_STOPPED);

#define show_ep_state(state) __print_symbolic(state,	\
	{ KFI_EP_NEW, "new" },				\
	{ KFI_EP_ENABLED, "enabled" },			\
	{ KFI_EP_CONNECTING, "connecting" },		\
	{ KFI_EP_CONNECTED, "connected" },		\
	{ KFI_EP_STOPPING, "stopping" },		\
	{ KFI_EP_STOPPED, "stopped" })

TRACE_DEFINE_ENUM(KFI_MR_FREE);
TRACE_DEFINE_ENUM(KFI_MR_MAPPED);
TRACE_DEFINE_ENUM(KFI_MR_VALID);
TRACE_DEFINE_ENUM(KFI_MR_INVALIDATING);
TRACE_DEFINE_ENUM(KFI_MR_INVALID);
TRACE_DEFINE_ENUM(KFI_MR_ABANDONED);

#define show_mr_state(state) __print_symbolic(state,	\
	{ KFI_MR_FREE, "free" },			\
	{ KFI_MR_MAPPED, "mapped" },			\
	{ KFI_MR_VALID, "open" },			\
	{ KFI_MR_INVALIDATING, "revoking" },		\
	{ KFI_MR_INVALID, "revoked" },			\
	{ KFI_MR_ABANDONED, "abandoned" })

#define show_op(flags) __print_flags(flags, "|",	\
	{ KFI_ATOMIC, "atomic" },			\
	{ KFI_SEND, "send" },				\
	{ KFI_RECV, "recv" },				\
	{ KFI_READ, "read" },				\
	{ KFI_WRITE, "write" },				\
	{ KFI_REGISTER, "register" },			\
	{ KFI_INVALIDATE, "invalidate" })

#define KFI_TRACED_FLAGS (KFI_ATOMIC | KFI_SEND | KFI_RECV | KFI_READ | \
			  KFI_WRITE | KFI_REGISTER | KFI_INVALIDATE)

TRACE_EVENT(kfi_state,
	    TP_PROTO(const struct kfi_ep_priv *ep, enum kfi_ep_state state),
	    TP_ARGS(ep, state),
	    TP_STRUCT__entry(__field(u32, ep)
			     __field(int, from)
			     __field(int, to)
			     __field(int, cause)),
	    TP_fast_assign(__entry->ep = ep->id;
			   __entry->from = ep->base.state;
			   __entry->to = state;
			   __entry->cause = -ep->cause;),
	    TP_printk("ep=%u from=%s to=%s cause=%d", __entry->ep,
		      show_ep_state(__entry->from), show_ep_state(__entry->to),
		      __entry->cause));

TRACE_EVENT(kfi_post,
	    TP_PROTO(const struct kfi_ep_priv *ep, const struct kfi_xfer *xfer),
	    TP_ARGS(ep, xfer),
	    TP_STRUCT__entry(__field(u64, op)
			     __field(size_t, len)
			     __field(u32, ep)
			     __field(u32, id)
			     __field(bool, more)),
	    TP_fast_assign(__entry->op = xfer->op.flags & KFI_TRACED_FLAGS;
			   __entry->len = xfer->buf.len;
			   __entry->ep = ep->id;
			   __entry->id = xfer->op.trace_id;
			   __entry->more = xfer->op.flags & KFI_MORE;),
	    TP_printk("ep=%u id=%u op=%s len=%zu more=%d", __entry->ep,
		      __entry->id, show_op(__entry->op), __entry->len,
		      __entry->more));

/* The provider did not take a post, so no completion will pair with it. */
TRACE_EVENT(kfi_refuse,
	    TP_PROTO(const struct kfi_ep_priv *ep, const struct kfi_xfer *xfer,
		     int err),
	    TP_ARGS(ep, xfer, err),
	    TP_STRUCT__entry(__field(u32, ep)
			     __field(u32, id)
			     __field(int, err)),
	    TP_fast_assign(__entry->ep = ep->id;
			   __entry->id = xfer->op.trace_id;
			   __entry->err = -err;),
	    TP_printk("ep=%u id=%u err=%d", __entry->ep, __entry->id,
		      __entry->err));

TRACE_EVENT(kfi_complete,
	    TP_PROTO(const struct kfi_ep_priv *ep, const struct kfi_pending *op,
		     const struct kfi_result *result),
	    TP_ARGS(ep, op, result),
	    TP_STRUCT__entry(__field(u64, op)
			     __field(size_t, len)
			     __field(u32, ep)
			     __field(u32, id)
			     __field(int, err)),
	    TP_fast_assign(__entry->op = op->flags & KFI_TRACED_FLAGS;
			   __entry->len = result->len;
			   __entry->ep = ep->id;
			   __entry->id = op->trace_id;
			   __entry->err = result->err;),
	    TP_printk("ep=%u id=%u op=%s len=%zu err=%d", __entry->ep,
		      __entry->id, show_op(__entry->op), __entry->len,
		      __entry->err));

TRACE_EVENT(kfi_region,
	    TP_PROTO(const struct kfi_mr *mr, enum kfi_mr_state state),
	    TP_ARGS(mr, state),
	    TP_STRUCT__entry(__array(char, device, KFI_NAME_MAX)
			     __field(size_t, len)
			     __field(u32, region)
			     __field(int, state)),
	    TP_fast_assign(kfi_trace_name(__entry->device, mr->domain->device->name);
			   __entry->len = mr->len;
			   __entry->region = mr->trace_id;
			   __entry->state = state;),
	    TP_printk("device=%s region=%u state=%s len=%zu", __entry->device,
		      __entry->region, show_mr_state(__entry->state),
		      __entry->len));

#endif /* _KFI_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH ep
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
