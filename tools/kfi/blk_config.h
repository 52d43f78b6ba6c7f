/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The block sample's directories in configfs. */
#ifndef KFI_TOOL_BLK_CONFIG_H
#define KFI_TOOL_BLK_CONFIG_H

#include <glob.h>
#include <stdbool.h>

#define BLK_ROOT	"/sys/kernel/config/kfi_blk"
#define BLK_EXPORTS	BLK_ROOT "/exports"
#define BLK_ATTACHMENTS	BLK_ROOT "/attachments"

/* Those that return an int give 0, or EXIT_FAILURE after one line with the cause. */

/* Loads the module, and mounts configfs if nobody has. */
int blk_prepare(void);

/* A small file without its surrounding white space, as a new string; empty if unreadable. */
char *blk_read(const char *dir, const char *name);

/* Whether the file holds 1. */
bool blk_is_set(const char *dir, const char *name);

int blk_write(const char *dir, const char *name, const char *value);

/* The directories in @parent, for globfree(). */
glob_t blk_dirs(const char *parent);

/* Disables an export or attachment, and removes its directory unless that is refused. */
int blk_remove(const char *dir);

/* Cuts the white space around @text, in place. */
char *blk_trim(char *text);

#endif
