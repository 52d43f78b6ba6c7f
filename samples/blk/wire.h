/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The wire format. Documentation/blk.rst has the diagrams. */
#ifndef _KBLK_WIRE_H
#define _KBLK_WIRE_H

#include <linux/blk_types.h>
#include <linux/sizes.h>
#include <linux/uuid.h>
#include <kfi_channel.h>

#define KBLK_MAGIC		0x6b6c626b	/* "kblk" */
#define KBLK_VERSION		1
#define KBLK_PORT		7420

#define KBLK_NAME_SIZE		64
#define KBLK_SERIAL_SIZE	256
#define KBLK_MAX_PATHS		8
#define KBLK_MAX_IO		SZ_1M
/* The longest discard or write of zeroes. */
#define KBLK_MAX_RANGE		SZ_1G
#define KBLK_MSG_SIZE		(SZ_32K - KFI_CHANNEL_HEADER_SIZE)

/* The host has never been admitted, and so has no write to send again. */
#define KBLK_FIRST_CONNECT	BIT(0)

/* The host's connection data. */
struct kblk_connect {
	__le32 magic;
	u8 min_version;
	u8 max_version;
	u8 path;
	u8 flags;
	__le64 name_hash;
	__le64 session;
	__le64 generation;
};

/* Reject reasons that an errno cannot express. */
enum kblk_refusal {
	KBLK_REFUSED_PORT = 1,
	KBLK_REFUSED_MEDIUM,
	KBLK_REFUSED_EVICTED,
};

/* The target's connection data: the chosen version, or in a reject those supported. */
struct kblk_accept {
	__le32 magic;
	u8 min_version;
	u8 max_version;
	u8 refusal;
	u8 reserved;
};

enum kblk_op {
	KBLK_OP_HELLO = 1,
	KBLK_OP_FENCE,
	KBLK_OP_READ,
	KBLK_OP_WRITE,
	KBLK_OP_FLUSH,
	KBLK_OP_DISCARD,
	KBLK_OP_WRITE_ZEROES,
	KBLK_OP_PROBE,
};

/* The payload of KBLK_OP_PROBE and of its reply: more than any link's largest frame. */
#define KBLK_PROBE_SIZE		SZ_16K

/* The data moves by RDMA, at addr and key, instead of inline. */
#define KBLK_KEYED		BIT(0)
#define KBLK_FUA		BIT(1)
#define KBLK_NO_UNMAP		BIT(2)

/* A message from the host is a sequence of these, each followed by padding and payload. */
struct kblk_command {
	u8 op;
	u8 flags;
	__le16 padding;
	__le32 id;
	__le32 payload;
	__le32 length;
	__le64 sector;
	__le64 addr;
	__le64 key;
};

enum kblk_status {
	KBLK_OK,
	KBLK_IO_ERROR,
	KBLK_UNSUPPORTED,
	KBLK_NO_SPACE,
	KBLK_MEDIUM_ERROR,
	KBLK_TARGET_ERROR,
	KBLK_PROTECTION_ERROR,
	KBLK_TIMEOUT,
	KBLK_NO_EXPORT,
};

/* The backing device has a volatile cache now, whatever the export info said. */
#define KBLK_CACHED		BIT(0)

/*
 * An unsolicited reply: the export is shutting down. Its status is that of a flush
 * which covers every acknowledged write.
 */
#define KBLK_GOODBYE_ID		0xfffe
/* An unsolicited reply: the backing device has changed. Its payload is a new description. */
#define KBLK_CHANGE_ID		0xfffd

/* A message from the target is a sequence of these, each followed by its payload. */
struct kblk_reply {
	u8 status;
	u8 flags;
	u8 reserved[2];
	__le32 id;
	__le32 payload;
	/* As in the export info; sampled before a write, or after a flush. */
	__le32 flush_errors;
};

/* The target sends goodbyes, and fills in flags and flush_errors of its replies. */
#define KBLK_FEATURE_CACHE_STATE BIT_ULL(0)
/* A command's padding counts. Without this, that field is reserved. */
#define KBLK_FEATURE_PADDING	BIT_ULL(1)
/* A hello gets a whole description, and the target announces each change of it. */
#define KBLK_FEATURE_PROPERTIES	BIT_ULL(2)
#define KBLK_FEATURE_PROBE	BIT_ULL(3)
#define KBLK_FEATURES		GENMASK_ULL(3, 0)

/* The payload of KBLK_OP_HELLO. */
struct kblk_hello {
	__le64 features;
	char name[KBLK_NAME_SIZE];
};

#define KBLK_READ_ONLY		BIT(0)
#define KBLK_WRITE_CACHE	BIT(1)

/* The reply to KBLK_OP_HELLO begins with this. */
struct kblk_export_info {
	__le64 features;
	__le64 sectors;
	__le32 flags;
	__le32 block_size;
	__le32 physical_block_size;
	__le32 max_io;
	__le32 max_discard;
	__le32 discard_granularity;
	__le32 max_write_zeroes;
	/* Changes each time that a flush of the device fails, whoever asked for it. */
	__le32 flush_errors;
	/* New each time that the backing device is opened. */
	__le64 instance;
	/* While these two stay, the medium is the same and has kept its cache. */
	uuid_t boot_id;
	__le64 diskseq;
	/* Where a partition begins. */
	__le64 start;
	/* Names the medium across restarts; may be empty. */
	char serial[KBLK_SERIAL_SIZE];
};

/* What KBLK_FEATURE_PROPERTIES adds to that. */
struct kblk_properties {
	/* Counts the changes. */
	__le64 revision;
	__le32 io_min;
	__le32 io_opt;
	__le32 alignment_offset;
	__le32 discard_alignment;
	u8 rotational;
	u8 reserved[7];
};

struct kblk_description {
	struct kblk_export_info info;
	struct kblk_properties props;
};

/* The payload of KBLK_OP_FENCE: for each path, the last generation to disconnect. */
struct kblk_fence {
	__le64 generation[KBLK_MAX_PATHS];
};

static_assert(sizeof(struct kblk_connect) == KFI_CHANNEL_DATA_MAX);
static_assert(sizeof(struct kblk_command) == 40);
static_assert(sizeof(struct kblk_reply) == 16);
static_assert(sizeof(struct kblk_hello) == 72);
static_assert(sizeof(struct kblk_export_info) == 344);
static_assert(sizeof(struct kblk_description) == 376);

extern const struct kblk_accept kblk_versions;

bool kblk_name_is_valid(const char *name);
__le64 kblk_name_hash(const char *name);
u8 kblk_status_to_wire(blk_status_t status);
blk_status_t kblk_status_from_wire(u8 status);

#endif /* _KBLK_WIRE_H */
