/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Writing netlink records. The first error sticks, so that a record is written
 * as a plain list of its attributes and checked once.
 */
#ifndef _KFI_NETLINK_RECORD_H
#define _KFI_NETLINK_RECORD_H

#include <linux/list.h>
#include <linux/socket.h>
#include <uapi/kfi_netlink.h>

struct nlattr;
struct sk_buff;

struct kfi_record {
	struct sk_buff *skb;
	int err;
};

void kfi_record_text(struct kfi_record *record, int type, const char *text);
void kfi_record_bool(struct kfi_record *record, int type, bool value);
void kfi_record_u32(struct kfi_record *record, int type, u32 value);
void kfi_record_u64(struct kfi_record *record, int type, u64 value);

/* Adds nothing unless the address is of IPv4 or IPv6. */
void kfi_record_address(struct kfi_record *record, int type, const struct sockaddr_storage *addr,
			bool with_port);

/* A set of named values. */
struct nlattr *kfi_record_begin_set(struct kfi_record *record, int type);
void kfi_record_entry(struct kfi_record *record, const char *name, u64 value);
void kfi_record_end_set(struct kfi_record *record, struct nlattr *set);

/**
 * struct kfi_report - the records of a dump, all made when it starts
 * @record: the one being written
 * @finished: the others, as struct kfi_finished_record
 *
 * A reader that takes its time then holds no device, module or lock.
 */
struct kfi_report {
	struct kfi_record record;
	struct list_head finished;
};

struct kfi_finished_record {
	struct list_head link;
	size_t len;
	u8 attributes[];
};

struct kfi_report *kfi_report_alloc(void);
void kfi_report_free(struct kfi_report *report);

/* Ends the present record and begins the next. May sleep. */
void kfi_report_next(struct kfi_report *report);

#endif /* _KFI_NETLINK_RECORD_H */
