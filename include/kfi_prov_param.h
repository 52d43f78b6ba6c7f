/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Module parameters of providers. */
#ifndef _KFI_PROV_PARAM_H
#define _KFI_PROV_PARAM_H

#include <linux/moduleparam.h>
#include <kfi_cm_ext.h>

/**
 * kfi_ranged_param() - define a parameter that refuses a value out of range
 * @name: its name
 * @variable: the ``unsigned int`` that holds it
 * @least: the least value
 * @most: the greatest value
 * @perm: its permissions in sysfs
 */
#define kfi_ranged_param(name, variable, least, most, perm)			\
	static int name##_set(const char *text, const struct kernel_param *kp)	\
	{									\
		return param_set_uint_minmax(text, kp, least, most);		\
	}									\
	module_param_call(name, name##_set, param_get_uint, &(variable), perm)

#define KFI_PREFIX_LIST_MAX 64

/**
 * struct kfi_prefix_list - addresses and subnets that an operator has listed
 * @count: how many
 * @entries: each once
 */
struct kfi_prefix_list {
	unsigned int count;
	struct kfi_prefix entries[KFI_PREFIX_LIST_MAX];
};

/**
 * kfi_prefix_list_parse() - read a list of subnets
 * @list: the result
 * @text: subnets as for kfi_prefix_parse(), separated by commas or white space
 *
 * Context: Any context.
 * Return: 0, -EINVAL or -E2BIG.
 */
int kfi_prefix_list_parse(struct kfi_prefix_list *list, const char *text);

/**
 * kfi_prefix_list_show() - write a list of subnets as the value of a parameter
 * @list: the list
 * @page: a buffer of %PAGE_SIZE
 *
 * Context: Any context.
 * Return: the length of the line.
 */
int kfi_prefix_list_show(const struct kfi_prefix_list *list, char *page);

/**
 * kfi_prefix_list_admits() - test an address against a list that may be empty
 * @list: the list
 * @addr: the address
 *
 * Context: Any context.
 * Return: whether the list is empty, or one of its subnets holds the address.
 */
static inline bool kfi_prefix_list_admits(const struct kfi_prefix_list *list,
					  const struct sockaddr_storage *addr)
{
	return !list->count || kfi_prefixes_contain(list->entries, list->count, addr);
}

#endif /* _KFI_PROV_PARAM_H */
