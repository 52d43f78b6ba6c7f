// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Verbs' codes as errnos and as text. The prov_errno of an operation is its
 * ib_wc_status. That of an event is an InfiniBand reject reason, or another
 * code with one of the offsets below.
 */
#include <rdma/ib_cm.h>
#include "kverbs.h"

#define CM_EVENT_OFFSET		0x100
#define ASYNC_EVENT_OFFSET	0x200

int kverbs_wc_errno(enum ib_wc_status status, bool receive)
{
	switch (status) {
	case IB_WC_SUCCESS:
		return 0;
	case IB_WC_WR_FLUSH_ERR:
		return -ECANCELED;
	case IB_WC_LOC_LEN_ERR:
		return -EMSGSIZE;
	case IB_WC_REM_INV_REQ_ERR:
		/* rxe gives this status or the next for a receive that is too short. */
		return receive ? -EMSGSIZE : -EREMOTEIO;
	case IB_WC_LOC_QP_OP_ERR:
		return receive ? -EMSGSIZE : -EIO;
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_OP_ERR:
	case IB_WC_REM_ABORT_ERR:
		return -EREMOTEIO;
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return -ETIMEDOUT;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return -ENOBUFS;
	case IB_WC_LOC_PROT_ERR:
	case IB_WC_LOC_ACCESS_ERR:
		return -EACCES;
	default:
		return -EIO;
	}
}

int kverbs_cm_prov_errno(const struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_REJECTED && event->status > 0 &&
	    event->status < CM_EVENT_OFFSET)
		return event->status;
	return CM_EVENT_OFFSET + event->event;
}

int kverbs_async_prov_errno(enum ib_event_type event)
{
	return ASYNC_EVENT_OFFSET + event;
}

const char *kverbs_strerror(int prov_errno, bool event)
{
	if (!prov_errno)
		return "no further detail";
	if (!event)
		return ib_wc_status_msg(prov_errno);
	if (prov_errno >= ASYNC_EVENT_OFFSET)
		return ib_event_msg(prov_errno - ASYNC_EVENT_OFFSET);
	if (prov_errno >= CM_EVENT_OFFSET)
		return rdma_event_msg(prov_errno - CM_EVENT_OFFSET);
	return ibcm_reject_msg(prov_errno);
}
