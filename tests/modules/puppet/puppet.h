/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef _PUPPET_H
#define _PUPPET_H

#include <kfi_domain.h>

/* Long enough for a guest on a busy host. */
#define PATIENCE_MS 60000

/* The one open domain. Commands never overlap, so nothing here needs a lock. */
struct puppet_site {
	struct kfi_info *info;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
};

extern struct puppet_site site;

#define puppet_close(object) do {			\
	typeof(object) *slot = &(object);		\
							\
	if (*slot)					\
		WARN_ON(kfi_close(&(*slot)->fid));	\
	*slot = NULL;					\
} while (0)

/* Adds a word to what the command answers. */
__printf(1, 2) void puppet_answer(const char *format, ...);

/* Commands on the open domain; main.c explains them. Numbers that were left out are 0. */
int puppet_connect(const u32 *args);
int puppet_disconnect(const u32 *args);
int puppet_register(const u32 *args);
int puppet_lend(const u32 *args);
int puppet_deregister(const u32 *args);
int puppet_send(const u32 *args);
int puppet_write(const u32 *args);
int puppet_read(const u32 *args);
int puppet_fill(const u32 *args);
void puppet_close_pairs(void);

int puppet_channel(const u32 *args);
int puppet_take(const u32 *args);
int puppet_post(const u32 *args);
int puppet_release(const u32 *args);
void puppet_close_channel(void);

#endif /* _PUPPET_H */
