// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hellos: the private data in which the two sides negotiate a channel's parameters. */
#include "channel/channel.h"

/* Errno values differ between architectures, so they never go on the wire. */
static const int reasons[] = {
	[KFI_WIRE_OK] = -ECONNREFUSED,
	[KFI_WIRE_REFUSED] = -ECONNREFUSED,
	[KFI_WIRE_NO_VERSION] = -EPROTONOSUPPORT,
	[KFI_WIRE_MALFORMED] = -EPROTO,
	[KFI_WIRE_POOL_FULL] = -ENOBUFS,
	[KFI_WIRE_NO_MEMORY] = -ENOMEM,
	[KFI_WIRE_NO_DEVICE] = -ENODEV,
	[KFI_WIRE_INVALID] = -EINVAL,
	[KFI_WIRE_DENIED] = -EACCES,
	[KFI_WIRE_NOT_FOUND] = -ENOENT,
	[KFI_WIRE_BUSY] = -EBUSY,
	[KFI_WIRE_TOO_MANY] = -EUSERS,
	[KFI_WIRE_BAD_KEY] = -EKEYREJECTED,
	[KFI_WIRE_STALE] = -EKEYEXPIRED,
	[KFI_WIRE_NO_TLS] = -ENOPKG,
	[KFI_WIRE_NEEDS_TLS] = -EPROTOTYPE,
};

static size_t kfi_hello_init(struct kfi_wire_hello *hello, const void *data, size_t len)
{
	*hello = (struct kfi_wire_hello){
		.magic = cpu_to_le32(KFI_WIRE_MAGIC),
		.version = KFI_WIRE_VERSION,
		.oldest_version = KFI_WIRE_VERSION,
		.data_len = len,
	};
	if (len)
		memcpy(hello->data, data, len);
	return KFI_WIRE_HELLO_MIN + len;
}

static u32 kfi_hello_features(const struct kfi_channel *chan)
{
	if (!chan->auth)
		return 0;
	return KFI_WIRE_AUTH | (chan->attr.tls ? KFI_WIRE_TLS : 0);
}

/* Makes a request or an acceptance, and returns its length. */
size_t kfi_hello_offer(const struct kfi_channel *chan,
		       struct kfi_wire_hello *hello)
{
	const struct kfi_channel_attr *attr = &chan->attr;
	size_t len = kfi_hello_init(hello, attr->data, attr->data_len);

	hello->msg_size = cpu_to_le32(attr->msg_size);
	hello->grant = cpu_to_le16(attr->min_window);
	hello->read_depth = attr->read_depth;
	hello->serve_depth = attr->serve_depth;
	hello->features = cpu_to_le32(kfi_hello_features(chan));
	return len;
}

size_t kfi_hello_rejection(struct kfi_wire_hello *hello, int reason, const void *data, size_t len)
{
	u8 status = ARRAY_SIZE(reasons) - 1;

	len = kfi_hello_init(hello, data, len);
	/* This way a version that has no keys still learns that it is not allowed. */
	if (reason == -ENOKEY) {
		hello->features = cpu_to_le32(KFI_WIRE_AUTH);
		reason = -EACCES;
	}
	while (status > KFI_WIRE_REFUSED && reasons[status] != reason)
		status--;
	hello->status = status;
	return len;
}

/* Whether @data is a whole challenge or proof, as @status says. */
bool kfi_hello_is(enum kfi_wire_status status, const void *data, size_t len)
{
	const struct kfi_wire_prefix prefix = kfi_wire_prefix(status);

	return len >= sizeof(struct kfi_wire_hello) && !memcmp(data, &prefix, sizeof(prefix));
}

/* The transport may have padded the data, so only a shortfall is an error. */
static int kfi_hello_copy(struct kfi_wire_hello *hello, const void *data, size_t len)
{
	memset(hello, 0, sizeof(*hello));
	/* Another version's hello may be shorter than this one's. */
	if (len >= offsetofend(struct kfi_wire_hello, status))
		memcpy(hello, data, min(len, sizeof(*hello)));
	if (le32_to_cpu(hello->magic) != KFI_WIRE_MAGIC) {
		memset(hello, 0, sizeof(*hello));
		return -EPROTO;
	}
	if (hello->data_len > KFI_CHANNEL_DATA_MAX ||
	    KFI_WIRE_HELLO_MIN + hello->data_len > len) {
		hello->data_len = 0;
		memset(hello->data, 0, sizeof(hello->data));
		return -EPROTO;
	}
	memset(hello->data + hello->data_len, 0,
	       sizeof(hello->data) - hello->data_len);
	return 0;
}

/* Checks a request or an acceptance, and copies it to @hello. */
int kfi_hello_parse(struct kfi_wire_hello *hello, const void *data, size_t len)
{
	int ret = kfi_hello_copy(hello, data, len);
	u32 grant = le16_to_cpu(hello->grant);

	if (hello->magic && (hello->oldest_version > KFI_WIRE_VERSION ||
			     hello->version < KFI_WIRE_VERSION))
		return -EPROTONOSUPPORT;
	if (ret || hello->status || !hello->msg_size || !grant)
		return -EPROTO;
	return 0;
}

/* An acceptance chooses among the versions that were offered, and takes every feature. */
int kfi_hello_parse_accept(struct kfi_channel *chan, const void *data, size_t len)
{
	struct kfi_wire_hello *hello = &chan->peer;
	int ret = kfi_hello_parse(hello, data, len);

	if (hello->magic && hello->version != KFI_WIRE_VERSION)
		return -EPROTONOSUPPORT;
	if (!ret && le32_to_cpu(hello->features) != kfi_hello_features(chan))
		return -EPROTO;
	return ret;
}

/* Copies a rejection to @hello, and returns its reason. */
int kfi_hello_reason(struct kfi_wire_hello *hello, const void *data, size_t len)
{
	kfi_hello_copy(hello, data, len);
	if (hello->status == KFI_WIRE_DENIED && (le32_to_cpu(hello->features) & KFI_WIRE_AUTH))
		return -ENOKEY;
	return reasons[hello->status < ARRAY_SIZE(reasons) ? hello->status : 0];
}

/* Applies the peer's hello, which must have been validated. */
void kfi_hello_agree(struct kfi_channel *chan)
{
	const struct kfi_wire_hello *peer = &chan->peer;
	struct kfi_channel_attr *attr = &chan->attr;

	attr->msg_size = min(attr->msg_size, le32_to_cpu(peer->msg_size));
	attr->read_depth = min_t(u32, attr->read_depth, peer->serve_depth);
	kfi_credit_init(&chan->credit, KFI_CREDIT_REQUEST_GRANT,
			le16_to_cpu(peer->grant), attr->min_window);
}
