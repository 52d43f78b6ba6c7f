// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting and ending an export: its backing device, and who may attach it. */
#include <linux/random.h>
#include <linux/slab.h>
#include <net/ipv6.h>
#include <kfi_cm_ext.h>
#include "target.h"

static bool subnet_holds(const struct kblk_subnet *subnet,
			 const struct sockaddr_storage *peer)
{
	const struct in6_addr *peer6 = &((struct sockaddr_in6 *)peer)->sin6_addr;
	__be32 peer4 = ((struct sockaddr_in *)peer)->sin_addr.s_addr;
	const struct sockaddr_in6 *net6 = (void *)&subnet->addr;
	const struct sockaddr_in *net4 = (void *)&subnet->addr;

	if (peer->ss_family == AF_INET6 && !ipv6_addr_v4mapped(peer6))
		return subnet->addr.ss_family == AF_INET6 &&
		       ipv6_prefix_equal(&net6->sin6_addr, peer6, subnet->bits);
	if (peer->ss_family == AF_INET6)
		peer4 = peer6->s6_addr32[3];
	else if (peer->ss_family != AF_INET)
		return false;
	return subnet->addr.ss_family == AF_INET &&
	       !((u64)ntohl(peer4 ^ net4->sin_addr.s_addr) >> (32 - subnet->bits));
}

bool kblk_export_allows(const struct kblk_export *export,
			const struct sockaddr_storage *peer)
{
	unsigned int i;

	for (i = 0; i < export->allowed_count; i++)
		if (subnet_holds(&export->allowed[i], peer))
			return true;
	return false;
}

static int add_subnet(struct kblk_export *export, char *word, char *why)
{
	struct kblk_subnet *subnet = export->allowed + export->allowed_count;
	char *length = word, *host = strsep(&length, "/");
	u8 most;

	if (export->allowed_count == KBLK_MAX_ALLOWED)
		return kblk_explain(why, -E2BIG, "there are more than %d subnets",
				    KBLK_MAX_ALLOWED);
	if (!kfi_parse_addr(host, 0, &subnet->addr) &&
	    !((struct sockaddr_in *)&subnet->addr)->sin_port) {
		most = subnet->addr.ss_family == AF_INET ? 32 : 128;
		subnet->bits = most;
		if (!length || (!kstrtou8(length, 10, &subnet->bits) &&
				subnet->bits <= most)) {
			export->allowed_count++;
			return 0;
		}
	}
	return kblk_explain(why, -EINVAL,
			    "'%.60s%s%.20s' is not a subnet; write 192.0.2.0/24 or 2001:db8::/64",
			    host, length ? "/" : "", length ?: "");
}

static int parse_allowed(struct kblk_export *export, char *why)
{
	char *copy = kstrdup(export->settings->allow, GFP_KERNEL), *rest = copy, *word;
	int ret = copy ? 0 : -ENOMEM;

	while (!ret && (word = kblk_next_word(&rest)))
		ret = add_subnet(export, word, why);
	kfree(copy);
	if (!ret && !export->allowed_count)
		return kblk_explain(why, -EINVAL, "no subnet is allowed to attach");
	return ret;
}

static const char *open_failure(int err)
{
	switch (err) {
	case -ENOENT:
	case -ENXIO:
		return "does not exist";
	case -ENOTBLK:
		return "is not a block device; use losetup for a file";
	case -EBUSY:
		return "is busy: it is mounted, exported or otherwise in use";
	case -EACCES:
	case -EROFS:
		return "cannot be written; export it with --read-only";
	default:
		return "cannot be opened";
	}
}

static int open_backing(struct kblk_export *export, char *why)
{
	/* Read-only exports share a holder, and so may share a device. */
	static char readers;
	const struct kblk_target_settings *settings = export->settings;
	const char *fault = NULL;
	struct block_device *bdev;
	int ret;

	ret = kfi_bdev_open(&export->backing, settings->device, !settings->read_only,
			    settings->read_only ? &readers : (void *)export);
	if (ret)
		return kblk_explain(why, ret, "'%.160s' %s", settings->device,
				    open_failure(ret));
	bdev = export->backing.bdev;
	if (bdev_is_zoned(bdev))
		fault = "is zoned, which the protocol cannot express";
	else if (!bdev_nr_sectors(bdev))
		fault = "is empty";
	else if (bdev_read_only(bdev) && !settings->read_only)
		fault = open_failure(-EROFS);
	if (!fault)
		return 0;
	kfi_bdev_close(&export->backing);
	return kblk_explain(why, -EINVAL, "'%.160s' %s", settings->device, fault);
}

static __le32 range_limit(struct block_device *bdev, u64 sectors)
{
	u32 bytes = min_t(u64, sectors << SECTOR_SHIFT, KBLK_MAX_RANGE);

	return cpu_to_le32(round_down(bytes, bdev_logical_block_size(bdev)));
}

static void describe_backing(struct kblk_export *export)
{
	struct block_device *bdev = export->backing.bdev;
	struct kblk_welcome *welcome = &export->welcome;
	u32 granularity = max(bdev_discard_granularity(bdev),
			      bdev_logical_block_size(bdev));

	welcome->sectors = cpu_to_le64(bdev_nr_sectors(bdev));
	welcome->flags = cpu_to_le32((export->settings->read_only ? KBLK_READ_ONLY : 0) |
				     (bdev_write_cache(bdev) ? KBLK_WRITE_CACHE : 0));
	welcome->block_size = cpu_to_le32(bdev_logical_block_size(bdev));
	welcome->physical_block_size = cpu_to_le32(bdev_physical_block_size(bdev));
	welcome->max_io = cpu_to_le32(KBLK_MAX_IO);
	welcome->max_discard = range_limit(bdev, bdev_max_discard_sectors(bdev));
	if (welcome->max_discard)
		welcome->discard_granularity = range_limit(bdev, granularity >> SECTOR_SHIFT);
	welcome->max_write_zeroes = range_limit(bdev, bdev_write_zeroes_sectors(bdev));
	welcome->instance = cpu_to_le64(get_random_u64());
	welcome->diskseq = cpu_to_le64(bdev->bd_disk->diskseq);
	welcome->start = cpu_to_le64(get_start_sect(bdev));
	memcpy(welcome->serial, export->settings->serial, sizeof(welcome->serial));
	kfi_affinity_from_device(&export->near, disk_to_dev(bdev->bd_disk));
}

/* The kernel keeps its own boot id from modules. */
static int parse_boot_id(struct kblk_export *export, char *why)
{
	const char *text = export->settings->boot_id;
	static uuid_t since_loading;

	if (*text && uuid_parse(text, &export->welcome.boot_id))
		return kblk_explain(why, -EINVAL, "boot_id is not a UUID");
	if (!*text) {
		get_random_sleepable_once(&since_loading, sizeof(since_loading));
		export->welcome.boot_id = since_loading;
	}
	return 0;
}

static int bind_all(struct kblk_export *export, char *why)
{
	struct sockaddr_storage *addrs;
	int count, i, ret;

	addrs = kcalloc(KBLK_MAX_PATHS, sizeof(*addrs), GFP_KERNEL);
	if (!addrs)
		return -ENOMEM;
	count = kblk_parse_addresses(export->settings->listen, addrs, why);
	ret = min(count, 0);
	for (i = 0; !ret && i < count; i++) {
		export->bindings[i].export = export;
		ret = kblk_bind(&export->bindings[i], &addrs[i], why);
	}
	kfree(addrs);
	return ret;
}

struct kblk_export *kblk_export(const char *name,
				const struct kblk_target_settings *settings, char *why)
{
	struct kblk_export *export = kzalloc(sizeof(*export), GFP_KERNEL);
	int ret;

	if (!export)
		return ERR_PTR(-ENOMEM);
	export->settings = settings;
	strscpy(export->name, name, sizeof(export->name));
	export->name_hash = kblk_name_hash(export->name);
	mutex_init(&export->setup_lock);
	INIT_LIST_HEAD(&export->realms);
	spin_lock_init(&export->lock);
	INIT_LIST_HEAD(&export->conns);
	init_waitqueue_head(&export->conn_gone);

	ret = parse_allowed(export, why) ?: parse_boot_id(export, why) ?:
	      open_backing(export, why);
	if (ret) {
		kfree(export);
		return ERR_PTR(ret);
	}
	describe_backing(export);
	ret = bind_all(export, why);
	if (!ret)
		return export;
	kblk_unexport(export);
	return ERR_PTR(ret);
}

/* Waits for the backing device, but for no peer. */
void kblk_unexport(struct kblk_export *export)
{
	struct kblk_conn *conn;
	int i;

	for (i = 0; i < KBLK_MAX_PATHS && export->bindings[i].port; i++)
		kblk_unbind(&export->bindings[i]);

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		kfi_channel_shutdown(conn->chan);
	spin_unlock(&export->lock);
	wait_event(export->conn_gone, !READ_ONCE(export->conn_count));
	/* The last connection is done with the export when it has unlocked. */
	spin_lock(&export->lock);
	spin_unlock(&export->lock);

	/* Only now, since the domains were of the ports' fabrics. */
	while (i--)
		kblk_port_put(export->bindings[i].port);
	if (!export->settings->read_only)
		blkdev_issue_flush(export->backing.bdev);
	kfi_bdev_close(&export->backing);
	kfree(export);
}
