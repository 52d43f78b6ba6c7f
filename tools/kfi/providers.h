/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The providers that come with kfi, so that they can be loaded, or named when missing. */
#ifndef KFI_TOOL_PROVIDERS_H
#define KFI_TOOL_PROVIDERS_H

struct known_provider {
	const char *name;
	const char *module;
	/* The remedy if it has no device. */
	const char *no_device;
};

/* Ends with an empty entry. */
extern const struct known_provider known_providers[];

/* Silently loads those that can be loaded. */
void providers_load(void);

/*
 * The same if kfi has no provider at all, so that a periodic reader does not
 * bring back one that was unloaded. Returns 0, or EXIT_FAILURE after one line.
 */
int providers_load_if_none(void);

#endif
