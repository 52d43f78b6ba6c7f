/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The providers that are loaded by default. The kernel tells of all others. */
#ifndef KFI_TOOL_PROVIDERS_H
#define KFI_TOOL_PROVIDERS_H

/* Their names, ending with NULL. Each is in the module kfi_NAME. */
extern const char *const default_providers[];

/* Silently loads those that can be loaded. */
void providers_load(void);

/*
 * The same if kfi has no provider at all, so that a periodic reader does not
 * bring back one that was unloaded. Returns 0, or EXIT_FAILURE after one line.
 */
int providers_load_if_none(void);

#endif
