/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* JSON for programs, on top of json-c. */
#ifndef KFI_TOOL_JSONOUT_H
#define KFI_TOOL_JSONOUT_H

#include <json-c/json.h>

/* A JSON string that is valid UTF-8 whatever @text holds; null for NULL. */
struct json_object *json_text(const char *text);

/* Prints a document to standard output, on one line unless that is a terminal. Releases it. */
void json_print(struct json_object *document);

#endif
