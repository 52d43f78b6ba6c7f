/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What channels put on the wire; Documentation/flow-control.rst draws it. */
#ifndef _KFI_CHANNEL_WIRE_H
#define _KFI_CHANNEL_WIRE_H

#include <linux/build_bug.h>
#include <kfi_channel.h>

#define KFI_WIRE_MAGIC		0x6369666b	/* "kfic" */
#define KFI_WIRE_VERSION	1

enum kfi_wire_status {
	KFI_WIRE_OK,
	KFI_WIRE_REFUSED,
	KFI_WIRE_NO_VERSION,
	KFI_WIRE_MALFORMED,
	KFI_WIRE_POOL_FULL,
	KFI_WIRE_NO_MEMORY,
	KFI_WIRE_NO_DEVICE,
	KFI_WIRE_INVALID,
	KFI_WIRE_DENIED,
	KFI_WIRE_NOT_FOUND,
	KFI_WIRE_BUSY,
	KFI_WIRE_TOO_MANY,
};

/* The connection data of a request, an acceptance and a rejection. */
struct kfi_wire_hello {
	/* These four keep their offsets in every version. */
	__le32 magic;
	u8 version;
	u8 oldest_version;
	u8 status;

	u8 data_len;
	__le32 msg_size;
	__le16 grant;
	u8 read_depth;
	u8 serve_depth;
	/* Offered by a request, chosen by its acceptance. None is defined. */
	__le32 features;
	__le32 reserved;
	u8 data[KFI_CHANNEL_DATA_MAX];
} __aligned(8);

#define KFI_WIRE_HELLO_MIN offsetof(struct kfi_wire_hello, data)

/* InfiniBand carries no more in a request. */
static_assert(sizeof(struct kfi_wire_hello) == 56);

enum kfi_wire_type {
	KFI_WIRE_DATA = 1,	/* the consumer's; takes a credit */
	KFI_WIRE_NOOP,		/* must be echoed */
	KFI_WIRE_ECHO,		/* only carries KFI_WIRE_ECHOED */
	KFI_WIRE_YIELD,		/* takes a credit, and says nothing else */
};

/* A flag: this message answers the peer's no-op. */
#define KFI_WIRE_ECHOED BIT(0)

struct kfi_wire_header {
	u8 type;
	u8 flags;
	__le16 restored;
	__le16 grant;
	/* The grant that the sender would like, or 0. */
	__le16 ask;
	/* The credits beyond which the receiver should yield, or 0. */
	__le16 keep;
	u8 reserved[6];
};

static_assert(sizeof(struct kfi_wire_header) == KFI_CHANNEL_HEADER_SIZE);

#endif /* _KFI_CHANNEL_WIRE_H */
