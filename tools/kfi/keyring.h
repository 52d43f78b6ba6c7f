/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* kfi's keyrings. Each is named by a directory whose file "keyring" has its number. */
#ifndef KFI_TOOL_KEYRING_H
#define KFI_TOOL_KEYRING_H

#include <json-c/json.h>

#include "key_file.h"

#define MACHINE_KEYRING "/sys/module/kfi/parameters"

/* Those that return an int give 0, or EXIT_FAILURE after one line with the cause. */

/* It replaces a key of the same name. */
int keyring_add(const char *dir, const struct key *key);

/* A new object that maps the names of the keys to their serial numbers. */
struct json_object *keyring_list(const char *dir);

/* The file that a key of that list was loaded from, as a new string; or NULL. */
char *keyring_file_of(struct json_object *serial);

int keyring_remove(const char *dir, struct json_object *serial);

#endif
