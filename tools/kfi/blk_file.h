/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The file of saved exports and attachments. */
#ifndef KFI_TOOL_BLK_FILE_H
#define KFI_TOOL_BLK_FILE_H

#include <json-c/json.h>

#define BLK_FILE_DIR		"/etc/kfi"
#define BLK_FILE		BLK_FILE_DIR "/blk.json"
#define BLK_FILE_VERSION	1

/* Returns the object that the file holds, or NULL after one line with the cause. */
struct json_object *blk_file_read(const char *path);

/*
 * Replaces the file, so that after a crash it is either the old or the new one. The old one
 * stays as PATH.old. Returns 0, or EXIT_FAILURE after one line with the cause.
 */
int blk_file_write(const char *path, struct json_object *document);

#endif
