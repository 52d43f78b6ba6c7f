// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The operator's list of local addresses, and its module parameter. */
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <net/ipv6.h>
#include "device/allowed.h"
#include "lib/address.h"
#include "lib/prefix.h"

#define SEPARATORS ", \t\r\n"

/* Guards the list. No other lock is taken under it. */
static DEFINE_MUTEX(allowed_lock);
static struct kfi_allowed_list allowed;

bool kfi_address_allowed(const struct sockaddr_storage *local)
{
	bool admitted;

	/* The address that each request comes to is checked instead. */
	if (kfi_addr_size(local) && kfi_addr_is_any(local))
		return true;
	mutex_lock(&allowed_lock);
	admitted = !allowed.count || kfi_prefixes_contain(allowed.entries, allowed.count, local);
	mutex_unlock(&allowed_lock);
	return admitted;
}

int kfi_allowed_add(struct kfi_allowed_list *list, const char *text, size_t len)
{
	char word[KFI_PREFIX_TEXT_MAX];
	struct kfi_prefix prefix;
	unsigned int i;

	if (len >= sizeof(word))
		return -EINVAL;
	strscpy(word, text, len + 1);
	if (kfi_prefix_parse(word, &prefix))
		return -EINVAL;
	for (i = 0; i < list->count; i++)
		if (list->entries[i].bits == prefix.bits &&
		    ipv6_addr_equal(&list->entries[i].addr, &prefix.addr))
			return 0;
	if (list->count == ARRAY_SIZE(list->entries))
		return -E2BIG;
	list->entries[list->count++] = prefix;
	return 0;
}

void kfi_allowed_install(const struct kfi_allowed_list *list)
{
	mutex_lock(&allowed_lock);
	allowed = *list;
	mutex_unlock(&allowed_lock);
}

void kfi_allowed_copy(struct kfi_allowed_list *list)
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
	static struct kfi_allowed_list list;
	size_t len;
	int err;

	if (!may_write_parameter(param))
		return -EPERM;
	list.count = 0;
	for (text += strspn(text, SEPARATORS); *text; text += strspn(text, SEPARATORS)) {
		len = strcspn(text, SEPARATORS);
		err = kfi_allowed_add(&list, text, len);
		if (err)
			return err;
		text += len;
	}
	kfi_allowed_install(&list);
	return 0;
}

static int get_parameter(char *buffer, const struct kernel_param *param)
{
	char text[KFI_PREFIX_TEXT_MAX];
	unsigned int i;
	int len = 0;

	mutex_lock(&allowed_lock);
	for (i = 0; i < allowed.count; i++)
		len += scnprintf(buffer + len, PAGE_SIZE - len, "%s%s", i ? "," : "",
				 kfi_prefix_format(&allowed.entries[i], text));
	mutex_unlock(&allowed_lock);
	return len + scnprintf(buffer + len, PAGE_SIZE - len, "\n");
}

static const struct kernel_param_ops parameter_ops = {
	.set = set_parameter,
	.get = get_parameter,
};

module_param_cb(addresses, &parameter_ops, NULL, 0644);
MODULE_PARM_DESC(addresses, "Local addresses to use, as ADDRESS[/LENGTH],... (default: all)");
