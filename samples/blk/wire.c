// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ctype.h>
#include <linux/siphash.h>
#include "wire.h"

const struct kblk_accept kblk_versions = {
	.magic = cpu_to_le32(KBLK_MAGIC),
	.min_version = KBLK_VERSION,
	.max_version = KBLK_VERSION,
};

static const blk_status_t statuses[] = {
	[KBLK_OK] = BLK_STS_OK,
	[KBLK_IO_ERROR] = BLK_STS_IOERR,
	[KBLK_UNSUPPORTED] = BLK_STS_NOTSUPP,
	[KBLK_NO_SPACE] = BLK_STS_NOSPC,
	[KBLK_MEDIUM_ERROR] = BLK_STS_MEDIUM,
	[KBLK_TARGET_ERROR] = BLK_STS_TARGET,
	[KBLK_PROTECTION_ERROR] = BLK_STS_PROTECTION,
	[KBLK_TIMEOUT] = BLK_STS_TIMEOUT,
};

u8 kblk_status_to_wire(blk_status_t status)
{
	u8 code;

	for (code = 0; code < ARRAY_SIZE(statuses); code++)
		if (statuses[code] == status)
			return code;
	return KBLK_IO_ERROR;
}

blk_status_t kblk_status_from_wire(u8 status)
{
	return status < ARRAY_SIZE(statuses) ? statuses[status] : BLK_STS_IOERR;
}

bool kblk_name_is_valid(const char *name)
{
	const char *c;

	for (c = name; *c; c++)
		if (!isascii(*c) ||
		    !(isalnum(*c) || (c > name && strchr("._-:", *c))))
			return false;
	return c > name && c - name < KBLK_NAME_SIZE;
}

/* A name does not fit in connection data, yet it decides the domain. */
__le64 kblk_name_hash(const char *name)
{
	static const siphash_key_t zero;

	return cpu_to_le64(siphash(name, strlen(name), &zero));
}
