// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Loads kfi from inside a generic netlink handler, as LNet does. Its parameter has the family. */
#include <linux/kmod.h>
#include <linux/module.h>
#include <net/genetlink.h>

static int load_kfi(struct sk_buff *skb, struct genl_info *info)
{
	return request_module("kfi_rdm") ? -ENOENT : 0;
}

static const struct genl_small_ops ops[] = {
	{ .cmd = 1, .doit = load_kfi, .flags = GENL_ADMIN_PERM },
};

static struct genl_family family = {
	.name = "genl_loader",
	.module = THIS_MODULE,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
};

static int id;
module_param(id, int, 0444);

static int __init genl_loader_init(void)
{
	int ret = genl_register_family(&family);

	id = family.id;
	return ret;
}
module_init(genl_loader_init);

static void __exit genl_loader_exit(void)
{
	genl_unregister_family(&family);
}
module_exit(genl_loader_exit);

MODULE_DESCRIPTION("Loads kfi from a generic netlink handler, for tests");
MODULE_LICENSE("Dual BSD/GPL");
