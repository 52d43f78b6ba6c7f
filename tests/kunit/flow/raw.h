/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A channel's peer on a bare endpoint, which sends whatever the test says.
 *
 * The wire format is written out again here, from the manual, so that a change
 * to the channel's own definition fails the tests.
 */
#ifndef _FLOW_TEST_RAW_H
#define _FLOW_TEST_RAW_H

#include "rig.h"

#define RAW_RECEIVES	10
#define RAW_SENDS	16
#define RAW_BUFFER_SIZE	128
#define RAW_MSG_SIZE	32
#define MAC_SIZE	16
#define HELLO_SIZE	offsetof(struct hello, data)

enum { DATA = 1, NOOP, ECHO, YIELD };
enum { ECHOED = 1 };
enum { STATUS_NO_VERSION = 2, STATUS_MALFORMED, STATUS_DENIED = 8 };
enum { STATUS_BAD_KEY = 12, STATUS_STALE, STATUS_NO_TLS, STATUS_CHALLENGE = 0x80 };

struct hello {
	char magic[4];
	u8 version;
	u8 oldest_version;
	u8 status;
	u8 data_len;
	__le32 msg_size;
	__le16 grant;
	u8 read_depth;
	u8 serve_depth;
	__le32 features;
	__le32 reserved;
	u8 data[32];
};

struct acceptance {
	struct hello hello;
	u8 mac[MAC_SIZE];
};

struct header {
	u8 type;
	u8 flags;
	__le16 restored;
	__le16 grant;
	__le16 ask;
	__le16 keep;
	u8 reserved[6];
};

struct raw {
	struct rig *rig;
	struct kfid_eq *eq;
	struct kfid_cq *cq;
	struct kfid_pep *pep;
	struct kfid_ep *ep;
	struct kfi_info *request;
	/* The channel's request, acceptance or rejection. */
	union {
		struct hello peer;
		struct acceptance acceptance;
	};
	u32 sends;
	u8 (*buffers)[RAW_BUFFER_SIZE];
};

static inline struct hello hello_granting(u16 grant)
{
	return (struct hello){
		.magic = { 'k', 'f', 'i', 'c' },
		.version = 1,
		.oldest_version = 1,
		.msg_size = cpu_to_le32(RAW_MSG_SIZE),
		.grant = cpu_to_le16(grant),
	};
}

static inline struct header header_of(u8 type, u16 grant)
{
	return (struct header){ .type = type, .grant = cpu_to_le16(grant) };
}

/* It goes when the test ends. */
struct raw *raw_open(struct rig *rig);
/* Closes its connection, so that it can make another. */
void raw_hang_up(struct raw *raw);

/* Connects to the rig's listener. Returns 0 or the cause of the failure. */
int raw_connect(struct raw *raw, const void *hello, size_t len);
/* The same with a sound hello. Returns the channel's end. */
struct end *raw_join(struct raw *raw, u16 grant, struct kfi_channel_attr attr);

/* Has a channel connect to it, and returns the channel's end. */
struct end *raw_await_request(struct raw *raw, struct kfi_channel_attr attr);
/* The same, and answers the request. */
struct end *raw_answer(struct raw *raw, struct kfi_channel_attr attr, bool accept,
		       const void *hello, size_t len);
bool raw_has_event(struct raw *raw);
/* The two halves of that, for a further request. */
void raw_next_request(struct raw *raw);
void raw_reply(struct raw *raw, bool accept, const void *data, size_t len);

/* Sends the first @len bytes of @header and of zeros after it. */
void raw_send(struct raw *raw, struct header header, size_t len);
/* Waits for a message, and posts its buffer again. */
struct header raw_receive(struct raw *raw);

#endif /* _FLOW_TEST_RAW_H */
