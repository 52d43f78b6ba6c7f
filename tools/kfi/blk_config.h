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

/* A file without its surrounding white space, as a new string; empty if unreadable. */
char *blk_read(const char *dir, const char *name);

/* Whether the file holds 1. */
bool blk_is_set(const char *dir, const char *name);

/* Whether the file holds @text. */
bool blk_holds(const char *dir, const char *name, const char *text);

int blk_write(const char *dir, const char *name, const char *value);

/* The directories in @parent, for globfree(). */
glob_t blk_dirs(const char *parent);

bool blk_is_export(const char *dir);

/* An export's directory as a new string, or NULL for a name that would lead out of BLK_EXPORTS. */
char *blk_export_dir(const char *name);

/*
 * The directory of an export or a disk as a new string, or NULL after one line with the cause.
 * A disk is given by its path, as kfiblkN, or by the name of its export.
 */
char *blk_find_export(const char *name);
char *blk_find_disk(const char *given);

/*
 * Waits for other commands that change the directory, or one would report the error that
 * another's write has left. Returns what to close(), or -1 after one line with the cause.
 */
int blk_lock(const char *dir);

/* Disables an export or attachment, and removes its directory unless that is refused. */
int blk_remove(const char *dir, bool force);

/* Cuts the white space around @text, in place. */
char *blk_trim(char *text);

#endif
