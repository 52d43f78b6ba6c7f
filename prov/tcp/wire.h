/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The bytes on a connection. Documentation/tcp.rst draws and explains them. */
#ifndef _KTCP_WIRE_H
#define _KTCP_WIRE_H

#include <linux/build_bug.h>
#include <linux/sizes.h>
#include <linux/types.h>

#define KTCP_MAGIC		0x5449464b	/* "KFIT" */
#define KTCP_VERSION		1
#define KTCP_HELLO_DATA		256
#define KTCP_MAX_LEN		SZ_1G

/* A feature: a TLS handshake follows the hellos. */
#define KTCP_FEATURE_TLS	0x1

enum ktcp_hello_type {
	KTCP_REQUEST = 1,
	KTCP_ACCEPT,
	KTCP_REJECT,
};

/* Why a connection or a request was refused. Also the prov_errno of that. */
enum ktcp_reason {
	KTCP_NO_REASON,
	KTCP_BY_CONSUMER,
	KTCP_BAD_VERSION,
	KTCP_NOT_ADMITTED,
	KTCP_MALFORMED,
	KTCP_NO_ACCESS,
	KTCP_TOO_LONG,
	KTCP_NO_RECEIVE,
	KTCP_NO_TLS,
};

/* The first bytes in each direction, laid out alike in every version. */
struct ktcp_hello {
	__le32 magic;
	u8 type;
	u8 reason;
	u8 min_version;
	u8 max_version;
	__le32 features;
	u8 read_depth_in;
	u8 read_depth_out;
	__le16 len;
	u8 data[KTCP_HELLO_DATA];
};

enum ktcp_frame_type {
	/* Requests, which are numbered. */
	KTCP_SEND = 1,
	KTCP_WRITE,
	KTCP_READ,
	/* Responses. */
	KTCP_DATA,
	KTCP_ACK,
	KTCP_RESUME,
	KTCP_REFUSE,
};

#define KTCP_F_ACK_NOW		0x01
#define KTCP_F_CQ_DATA		0x02
#define KTCP_F_INVALIDATE	0x04

struct ktcp_frame {
	u8 type;
	u8 flags;
	__le16 reason;
	__le32 len;
	__le32 seq;
	__le32 ack;
	__le64 key;
	__le64 addr;
	__le64 data;
};

static_assert(sizeof(struct ktcp_hello) == 272);
static_assert(sizeof(struct ktcp_frame) == 40);

#endif /* _KTCP_WIRE_H */
