/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The wire format. Documentation/rdm.rst has diagrams. */
#ifndef _RDM_WIRE_H
#define _RDM_WIRE_H

#include <linux/align.h>
#include <linux/bits.h>
#include <linux/sizes.h>
#include <linux/types.h>

#define RDM_MAGIC	0x4d44526b	/* "kRDM" */
#define RDM_VERSION	1

/* A channel's messages. With its header, one fills 8 KiB. */
#define RDM_MSG_SIZE	8176
/* The largest eager payload in one message, and in two. A few answers still fit before it. */
#define RDM_UNSPLIT_MAX	8064
#define RDM_EAGER_MAX	16256
#define RDM_MAX_LEN	SZ_1G
/* Requests that each side may have outstanding. */
#define RDM_WINDOW	512

/* Features, each of which holds if both sides set it. */
#define RDM_FEATURE_CLOSE	BIT(0)	/* RDM_CLOSE and RDM_KEEP */
#define RDM_FEATURE_SPLIT	BIT(1)	/* an eager payload may end in the next message */

/* The private data of both connect and accept. */
struct rdm_hello {
	__le32 magic;
	u8 version;
	u8 oldest_version;
	/* Where the sender listens. */
	__le16 port;
	/* Random; it changes when the sender restarts. */
	__le64 instance;
	__le64 auth;
	/* Counts the instance's connections, and so tells which of two is stale. */
	__le32 serial;
	__le16 window;
	u8 features;
	/* In a request, the receive context that the first transmit is for. Only a hint. */
	u8 context;
};

enum rdm_frame_type {
	/* From the initiator. */
	RDM_SEND = 1,	/* a request; len is that of the whole transfer */
	RDM_WRITE,
	RDM_READ,
	RDM_OFFER,	/* a rdm_chunk follows */
	RDM_BYTES,	/* len bytes follow */
	RDM_WITHDRAW,	/* cancel the request, unless it has matched */
	/* From the target. */
	RDM_HOLD,	/* it is unexpected; the chunk may be invalidated */
	RDM_NEXT,	/* go on from offset len; a rdm_next follows */
	RDM_RESULT,	/* len bytes of a read follow */
	RDM_DONE,	/* completes the request; len is a rdm_status */
	/* About the connection. */
	RDM_CLOSE,	/* the sender has no request, and begins none until RDM_KEEP */
	RDM_KEEP,	/* the answer to RDM_CLOSE, other than to disconnect */
};

/* Flags of a request. */
#define RDM_TAGGED	BIT(0)	/* key is a tag */
#define RDM_DATA	BIT(1)	/* data is for the completion */
#define RDM_INLINE	BIT(2)	/* the data follows; a read wants RDM_RESULT frames */
#define RDM_KEYED	BIT(3)	/* the first rdm_chunk follows */
#define RDM_DELIVERY	BIT(4)	/* KFI_DELIVERY_COMPLETE: never buffered */
#define RDM_ALL_FLAGS	GENMASK(4, 0)

enum rdm_status {
	RDM_OK,
	RDM_REFUSED,
	RDM_TOO_LONG,
	RDM_WITHDRAWN,
	RDM_NO_MEMORY,
	RDM_CLOSING,
	RDM_STATUSES
};

/* A message holds any number of frames, each padded with zeros to 8 bytes. */
struct rdm_frame {
	u8 type;
	u8 flags;
	__le16 id;
	__le32 len;
};

struct rdm_request {
	__le32 context;
	__le32 reserved;
	__le64 key;
	__le64 addr;
	__le64 data;
};

/* The next bytes of a rendezvous, registered for the target's RDMA. */
struct rdm_chunk {
	__le64 key;
	__le64 addr;
	__le32 len;
	__le32 reserved;
};

struct rdm_next {
	/* The end offset, which is below the request's len if the receive truncates. */
	__le32 end;
	__le32 reserved;
};

static inline size_t rdm_padded(size_t len)
{
	return ALIGN(len, 8);
}

#endif /* _RDM_WIRE_H */
