/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Exports and attachments as records. */
#ifndef KFI_TOOL_BLK_LIST_H
#define KFI_TOOL_BLK_LIST_H

#include <json-c/json.h>

/* NULL unless the directory is enabled. All members are of one export, or one disk. */
struct json_object *blk_export_record(const char *dir);
struct json_object *blk_attachment_record(const char *dir);

/*
 * Calls @describe until the directory has stayed the same export or disk throughout.
 * Returns its last record, or NULL if the directory is not enabled.
 */
struct json_object *blk_read_whole(const char *dir, struct json_object *(*describe)(const char *));

/* A new list of what @describe gives for the directories in @parent, without the NULLs. */
struct json_object *blk_records(const char *parent, struct json_object *(*describe)(const char *));

/* Of a line of the file "peers", which it cuts up. */
struct json_object *blk_peer_record(char *line);

/* Prints the record of a directory, if JSON is wanted. */
void blk_print_json(const char *dir);

#endif
