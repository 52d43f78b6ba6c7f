/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Loading kernel modules. */
#ifndef KFI_TOOL_MODULE_H
#define KFI_TOOL_MODULE_H

#include <stdbool.h>

/* Loads a module unless it is there or blacklisted, and silently tells whether it now is there. */
bool module_try_load(const char *name);

/* Loads a module unless it is there. Returns 0, or EXIT_FAILURE after one line with the cause. */
int module_load(const char *name);

#endif
