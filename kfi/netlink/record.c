// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/inet.h>
#include <linux/slab.h>
#include <net/netlink.h>

#include "netlink/record.h"

/* Small enough for the least buffer that a dump is given. */
#define RECORD_MAX 3072

void kfi_record_text(struct kfi_record *record, int type, const char *text)
{
	record->err = record->err ?: nla_put_string(record->skb, type, text);
}

void kfi_record_bool(struct kfi_record *record, int type, bool value)
{
	record->err = record->err ?: nla_put_u8(record->skb, type, value);
}

void kfi_record_u32(struct kfi_record *record, int type, u32 value)
{
	record->err = record->err ?: nla_put_u32(record->skb, type, value);
}

void kfi_record_u64(struct kfi_record *record, int type, u64 value)
{
	record->err = record->err ?: nla_put_u64_64bit(record->skb, type, value, KFI_A_PAD);
}

void kfi_record_address(struct kfi_record *record, int type, const struct sockaddr_storage *addr,
			bool with_port)
{
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];

	if (addr->ss_family != AF_INET && addr->ss_family != AF_INET6)
		return;
	snprintf(text, sizeof(text), with_port ? "%pISpc" : "%pISc", addr);
	kfi_record_text(record, type, text);
}

struct nlattr *kfi_record_begin_set(struct kfi_record *record, int type)
{
	struct nlattr *set = nla_nest_start(record->skb, type);

	if (!set)
		record->err = record->err ?: -EMSGSIZE;
	return set;
}

void kfi_record_end_set(struct kfi_record *record, struct nlattr *set)
{
	if (set)
		nla_nest_end(record->skb, set);
}

void kfi_record_entry(struct kfi_record *record, const char *name, u64 value)
{
	struct nlattr *entry = kfi_record_begin_set(record, KFI_A_ENTRY);

	kfi_record_text(record, KFI_A_NAME, name);
	kfi_record_u64(record, KFI_A_VALUE, value);
	kfi_record_end_set(record, entry);
}

struct kfi_report *kfi_report_alloc(void)
{
	struct kfi_report *report = kzalloc(sizeof(*report), GFP_KERNEL_ACCOUNT);

	if (!report)
		return NULL;
	INIT_LIST_HEAD(&report->finished);
	report->record.skb = alloc_skb(RECORD_MAX, GFP_KERNEL_ACCOUNT);
	if (!report->record.skb) {
		kfree(report);
		return NULL;
	}
	return report;
}

void kfi_report_free(struct kfi_report *report)
{
	struct kfi_finished_record *finished, *next;

	list_for_each_entry_safe(finished, next, &report->finished, link)
		kfree(finished);
	consume_skb(report->record.skb);
	kfree(report);
}

void kfi_report_next(struct kfi_report *report)
{
	struct sk_buff *skb = report->record.skb;
	struct kfi_finished_record *finished;

	if (report->record.err)
		return;
	finished = kmalloc(struct_size(finished, attributes, skb->len), GFP_KERNEL_ACCOUNT);
	if (!finished) {
		report->record.err = -ENOMEM;
		return;
	}
	finished->len = skb->len;
	memcpy(finished->attributes, skb->data, skb->len);
	list_add_tail(&finished->link, &report->finished);
	skb_trim(skb, 0);
}
