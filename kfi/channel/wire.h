/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What channels put on the wire; Documentation/flow-control.rst draws it. */
#ifndef _KFI_CHANNEL_WIRE_H
#define _KFI_CHANNEL_WIRE_H

#include <linux/build_bug.h>
#include <linux/in6.h>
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
	KFI_WIRE_BAD_KEY,
	KFI_WIRE_STALE,
	KFI_WIRE_NO_TLS,
	KFI_WIRE_NEEDS_TLS,
	/* These two mark other messages than a hello. */
	KFI_WIRE_CHALLENGE = 0x80,
	KFI_WIRE_PROOF,
};

/* Features. TLS counts only with authentication. */
#define KFI_WIRE_AUTH		BIT(0)
#define KFI_WIRE_TLS		BIT(1)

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
	/* Offered by a request, chosen by its acceptance, demanded by a rejection. */
	__le32 features;
	__le32 reserved;
	u8 data[KFI_CHANNEL_DATA_MAX];
} __aligned(8);

#define KFI_WIRE_HELLO_MIN offsetof(struct kfi_wire_hello, data)

/* InfiniBand carries no more in a request. */
static_assert(sizeof(struct kfi_wire_hello) == 56);

#define KFI_WIRE_MAC_SIZE	16

/* The first fields of a hello, so that any version can tell what it has got. */
struct kfi_wire_prefix {
	__le32 magic;
	u8 version;
	u8 oldest_version;
	u8 status;
	u8 zero;
};

static inline struct kfi_wire_prefix kfi_wire_prefix(enum kfi_wire_status status)
{
	return (struct kfi_wire_prefix){
		cpu_to_le32(KFI_WIRE_MAGIC), KFI_WIRE_VERSION, KFI_WIRE_VERSION, status
	};
}

/* The rejection of a request that offers KFI_WIRE_AUTH. */
struct kfi_wire_challenge {
	struct kfi_wire_prefix prefix;
	u8 ticket[8];
	u8 nonce[16];
	/* Where the request arrived. IPv4 is IPv6-mapped. */
	struct in6_addr host;
	__be16 port;
	/* Random, and the same in all of a machine's challenges. */
	u8 instance[6];
};

/* The request that answers a challenge. */
struct kfi_wire_proof {
	struct kfi_wire_prefix prefix;
	u8 ticket[8];
	u8 key_id[8];
	u8 nonce[16];
	u8 mac[KFI_WIRE_MAC_SIZE];
};

/* The acceptance of a proof. */
struct kfi_wire_acceptance {
	struct kfi_wire_hello hello;
	u8 mac[KFI_WIRE_MAC_SIZE];
};

static_assert(sizeof(struct kfi_wire_challenge) == sizeof(struct kfi_wire_hello));
static_assert(sizeof(struct kfi_wire_proof) == sizeof(struct kfi_wire_hello));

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
