/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: printable forms. For error numbers, see kfi_strerror(). */
#ifndef _KFI_TOSTR_H
#define _KFI_TOSTR_H

#include <kfabric.h>

/* Buffer sizes for any one value, and for any info that kfi_getinfo() returns. */
#define KFI_TOSTR_MAX		768
#define KFI_TOSTR_INFO_MAX	4096

/**
 * enum kfi_type - what a value is
 * @KFI_TYPE_FLAGS: capabilities, modes, access rights, and the flags of
 *	operations and completions
 * @KFI_TYPE_MR_MODE: bits of &kfi_domain_attr.mr_mode
 * @KFI_TYPE_ORDER: ``KFI_ORDER_`` bits
 * @KFI_TYPE_VERSION: a value of KFI_VERSION()
 * @KFI_TYPE_TCLASS: a traffic class
 * @KFI_TYPE_CLASS: &kfid.fclass
 * @KFI_TYPE_EVENT: an event from kfi_eq_read()
 * @KFI_TYPE_ADDR_FORMAT: &kfi_info.addr_format
 * @KFI_TYPE_PROTOCOL: &kfi_ep_attr.protocol
 * @KFI_TYPE_EP_TYPE: &enum kfi_ep_type
 * @KFI_TYPE_AV_TYPE: &enum kfi_av_type
 * @KFI_TYPE_PROGRESS: &enum kfi_progress
 * @KFI_TYPE_THREADING: &enum kfi_threading
 * @KFI_TYPE_RESOURCE_MGMT: &enum kfi_resource_mgmt
 * @KFI_TYPE_IOV_TYPE: &enum kfi_iov_type
 * @KFI_TYPE_WAIT_OBJ: &enum kfi_wait_obj
 * @KFI_TYPE_CQ_FORMAT: &enum kfi_cq_format
 * @KFI_TYPE_ATOMIC_TYPE: &enum kfi_datatype
 * @KFI_TYPE_ATOMIC_OP: &enum kfi_op
 */
enum kfi_type {
	KFI_TYPE_FLAGS,
	KFI_TYPE_MR_MODE,
	KFI_TYPE_ORDER,
	KFI_TYPE_VERSION,
	KFI_TYPE_TCLASS,
	KFI_TYPE_CLASS,
	KFI_TYPE_EVENT,
	KFI_TYPE_ADDR_FORMAT,
	KFI_TYPE_PROTOCOL,
	KFI_TYPE_EP_TYPE,
	KFI_TYPE_AV_TYPE,
	KFI_TYPE_PROGRESS,
	KFI_TYPE_THREADING,
	KFI_TYPE_RESOURCE_MGMT,
	KFI_TYPE_IOV_TYPE,
	KFI_TYPE_WAIT_OBJ,
	KFI_TYPE_CQ_FORMAT,
	KFI_TYPE_ATOMIC_TYPE,
	KFI_TYPE_ATOMIC_OP,
};

/**
 * kfi_tostr() - print a value by the names of its constants
 * @buf: takes the text, such as ``KFI_MSG|KFI_SEND``
 * @size: the size of @buf. Text that does not fit ends in ``...``.
 * @type: what @value is
 * @value: the value. What has no name is printed as a number.
 *
 * Context: Any context.
 * Return: @buf, or an empty string if @size is 0.
 */
const char *kfi_tostr(char *buf, size_t size, enum kfi_type type, u64 value);

/**
 * kfi_info_tostr() - print one info, a member on each line
 * @buf: takes the text
 * @size: as for kfi_tostr()
 * @info: a result or hints, whose successors are left out; may be NULL
 *
 * Members that are zero are left out, as are pointers to objects and the
 * contents of authorisation keys. Names are escaped.
 *
 * Context: Any context.
 * Return: as kfi_tostr().
 */
const char *kfi_info_tostr(char *buf, size_t size, const struct kfi_info *info);

#endif /* _KFI_TOSTR_H */
