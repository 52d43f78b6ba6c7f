// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The operator's list of local addresses, and its module parameter. */
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <net/net_namespace.h>
#include <uapi/kfi_netlink.h>
#include "device/allowed.h"
#include "lib/address.h"

static_assert(KFI_PREFIX_LIST_MAX == KFI_NL_ALLOWED_MAX);

/* Guards the list. No other lock is taken under it. */
static DEFINE_MUTEX(allowed_lock);
static struct kfi_prefix_list allowed;

bool kfi_address_allowed(const struct sockaddr_storage *local)
{
	bool admitted;

	/* The address that each request comes to is checked instead. */
	if (kfi_addr_size(local) && kfi_addr_is_any(local))
		return true;
	mutex_lock(&allowed_lock);
	admitted = kfi_prefix_list_admits(&allowed, local);
	mutex_unlock(&allowed_lock);
	return admitted;
}

void kfi_allowed_install(const struct kfi_prefix_list *list)
{
	mutex_lock(&allowed_lock);
	allowed = *list;
	mutex_unlock(&allowed_lock);
}

void kfi_allowed_copy(struct kfi_prefix_list *list)
{
	mutex_lock(&allowed_lock);
	*list = allowed;
	mutex_unlock(&allowed_lock);
}

/* At boot and while the module loads, the value is trusted like the code itself. */
static bool may_write_parameter(const struct kernel_param *param)
{
	if (param->mod ? param->mod->state != MODULE_STATE_LIVE : system_state < SYSTEM_RUNNING)
		return true;
	return capable(CAP_NET_ADMIN) && net_eq(current->nsproxy->net_ns, &init_net);
}

static int set_parameter(const char *text, const struct kernel_param *param)
{
	/* Built in, this runs before there is an allocator. Parameter calls never overlap. */
	static struct kfi_prefix_list list;
	int err;

	if (!may_write_parameter(param))
		return -EPERM;
	err = kfi_prefix_list_parse(&list, text);
	if (!err)
		kfi_allowed_install(&list);
	return err;
}

static int get_parameter(char *buffer, const struct kernel_param *param)
{
	int len;

	mutex_lock(&allowed_lock);
	len = kfi_prefix_list_show(&allowed, buffer);
	mutex_unlock(&allowed_lock);
	return len;
}

static const struct kernel_param_ops parameter_ops = {
	.set = set_parameter,
	.get = get_parameter,
};

module_param_cb(addresses, &parameter_ops, NULL, 0644);
MODULE_PARM_DESC(addresses, "Local addresses to use, as ADDRESS[/LENGTH],... (default: all)");
