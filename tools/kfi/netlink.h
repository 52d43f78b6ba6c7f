/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Requests to kfi.ko over generic netlink. */
#ifndef KFI_TOOL_NETLINK_H
#define KFI_TOOL_NETLINK_H

#include <kfi_netlink.h>

#include "record.h"

/*
 * Each loads kfi.ko if need be, and returns 0, or EXIT_FAILURE after one line
 * with the cause. A list of records is set either way, for the caller to release.
 */
int netlink_dump(enum kfi_nl_command command, struct json_object **records);

/* @peer may be NULL, for all the peer devices that were used. */
int netlink_dump_peers(const char *peer, struct json_object **records);

/* The operator's list of local addresses, as an array of strings. */
int netlink_get_allowed(struct json_object **entries);
int netlink_set_allowed(struct json_object *entries);

#endif
