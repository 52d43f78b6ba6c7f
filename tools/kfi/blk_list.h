/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* kfi blk list, and the records that it is made of. */
#ifndef KFI_TOOL_BLK_LIST_H
#define KFI_TOOL_BLK_LIST_H

struct json_object;

struct json_object *blk_export_record(const char *dir);
struct json_object *blk_attachment_record(const char *dir);
int blk_list_main(int argc, char **argv);

#endif
