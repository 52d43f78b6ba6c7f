/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Module parameters of providers. */
#ifndef _KFI_PROV_PARAM_H
#define _KFI_PROV_PARAM_H

#include <linux/moduleparam.h>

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

#endif /* _KFI_PROV_PARAM_H */
