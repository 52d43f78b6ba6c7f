/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Makes exports and attachments. Each that fails, or is interrupted, leaves nothing. */
#ifndef KFI_TOOL_BLK_CREATE_H
#define KFI_TOOL_BLK_CREATE_H

#include "blk_settings.h"

/* Each returns the new directory as a new string, or NULL after one line with the cause. */
char *blk_create_export(const char *name, struct blk_request *request);
char *blk_create_attachment(const char *name, struct blk_request *request);

/*
 * For those that keep trying: gives the first attempts of the directories in @dirs some
 * seconds, and prints a line for each address that does not work yet.
 */
void blk_report_waiting(struct json_object *dirs);

#endif
