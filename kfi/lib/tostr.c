// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Printable forms of values and infos. */

#include <linux/export.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/kernel.h>
#include <linux/pci.h>
#include <linux/string.h>
#include <kfi_cm_ext.h>
#include <kfi_storage.h>
#include <kfi_tostr.h>

struct name {
	u64 value;
	const char *text;
};

#define NAME(constant) { KFI_##constant, "KFI_" #constant }

static const struct name flags[] = {
	NAME(MSG), NAME(RMA), NAME(TAGGED), NAME(ATOMIC), NAME(TAGGED_RMA),
	NAME(READ), NAME(WRITE), NAME(RECV), NAME(SEND), NAME(REMOTE_READ),
	NAME(REMOTE_WRITE), NAME(MULTI_RECV), NAME(TAGGED_MULTI_RECV),
	NAME(RMA_EVENT), NAME(SOURCE), NAME(NAMED_RX_CTX), NAME(DIRECTED_RECV),
	NAME(LOCAL_COMM), NAME(REMOTE_COMM), NAME(REMOTE_CQ_DATA), NAME(MORE),
	NAME(PEEK), NAME(FENCE), NAME(COMPLETION), NAME(INJECT),
	NAME(INJECT_COMPLETE), NAME(TRANSMIT_COMPLETE), NAME(DELIVERY_COMPLETE),
	NAME(AFFINITY), NAME(NUMERICHOST), NAME(PROV_ATTR_ONLY),
	NAME(SELECTIVE_COMPLETION), NAME(REG_MR), NAME(SYMMETRIC),
	NAME(CONTEXT), NAME(CONTEXT2),
	NAME(MSG_PREFIX), NAME(ASYNC_IOV), NAME(RX_CQ_DATA), NAME(LOCAL_MR),
	NAME(REMOTE_INVALIDATE), NAME(REGISTER), NAME(INVALIDATE),
};

static const struct name mr_modes[] = {
	NAME(MR_LOCAL), NAME(MR_VIRT_ADDR), NAME(MR_PROV_KEY),
	NAME(MR_RMA_EVENT), NAME(MR_ENDPOINT),
};

static const struct name orders[] = {
	NAME(ORDER_NONE), NAME(ORDER_STRICT), NAME(ORDER_RAR), NAME(ORDER_RAW),
	NAME(ORDER_RAS), NAME(ORDER_WAR), NAME(ORDER_WAW), NAME(ORDER_WAS),
	NAME(ORDER_SAR), NAME(ORDER_SAW), NAME(ORDER_SAS), NAME(ORDER_DATA),
};

static const struct name tclasses[] = {
	NAME(TC_UNSPEC), NAME(TC_BEST_EFFORT), NAME(TC_LOW_LATENCY),
	NAME(TC_DEDICATED_ACCESS), NAME(TC_BULK_DATA), NAME(TC_SCAVENGER),
	NAME(TC_NETWORK_CTRL),
};

static const struct name classes[] = {
	NAME(CLASS_UNSPEC), NAME(CLASS_FABRIC), NAME(CLASS_DOMAIN),
	NAME(CLASS_EP), NAME(CLASS_SEP), NAME(CLASS_RX_CTX),
	NAME(CLASS_SRX_CTX), NAME(CLASS_TX_CTX), NAME(CLASS_STX_CTX),
	NAME(CLASS_PEP), NAME(CLASS_INTERFACE), NAME(CLASS_AV), NAME(CLASS_MR),
	NAME(CLASS_EQ), NAME(CLASS_CQ), NAME(CLASS_CNTR), NAME(CLASS_WAIT),
	NAME(CLASS_POLL), NAME(CLASS_CONNREQ),
};

static const struct name events[] = {
	NAME(NOTIFY), NAME(CONNREQ), NAME(CONNECTED), NAME(SHUTDOWN),
	NAME(MR_COMPLETE), NAME(AV_COMPLETE), NAME(ADDR_RESOLVED),
	NAME(ROUTE_RESOLVED),
};

static const struct name addr_formats[] = {
	NAME(FORMAT_UNSPEC), NAME(SOCKADDR), NAME(SOCKADDR_IN),
	NAME(SOCKADDR_IN6), NAME(SOCKADDR_IB), NAME(ADDR_CXI),
};

static const struct name protocols[] = {
	NAME(PROTO_UNSPEC), NAME(PROTO_RDMA_CM_IB_RC), NAME(PROTO_IWARP),
	NAME(PROTO_IB_UD), NAME(PROTO_SOCK_TCP), NAME(PROTO_IB_RDM),
	NAME(PROTO_IWARP_RDM),
};

static const struct name ep_types[] = {
	NAME(EP_UNSPEC), NAME(EP_MSG), NAME(EP_DGRAM), NAME(EP_RDM),
};

static const struct name av_types[] = {
	NAME(AV_UNSPEC), NAME(AV_MAP), NAME(AV_TABLE),
};

static const struct name progress_models[] = {
	NAME(PROGRESS_UNSPEC), NAME(PROGRESS_AUTO), NAME(PROGRESS_MANUAL),
};

static const struct name threading_models[] = {
	NAME(THREAD_UNSPEC), NAME(THREAD_SAFE), NAME(THREAD_FID),
	NAME(THREAD_DOMAIN), NAME(THREAD_COMPLETION), NAME(THREAD_ENDPOINT),
};

static const struct name resource_models[] = {
	NAME(RM_UNSPEC), NAME(RM_DISABLED), NAME(RM_ENABLED),
};

static const struct name iov_types[] = {
	NAME(KVEC), NAME(BVEC), NAME(SGL),
};

static const struct name wait_objs[] = {
	NAME(WAIT_NONE), NAME(WAIT_UNSPEC), NAME(WAIT_SET), NAME(WAIT_QUEUE),
};

static const struct name cq_formats[] = {
	NAME(CQ_FORMAT_UNSPEC), NAME(CQ_FORMAT_CONTEXT), NAME(CQ_FORMAT_MSG),
	NAME(CQ_FORMAT_DATA), NAME(CQ_FORMAT_TAGGED), NAME(CQ_FORMAT_EP),
};

static const struct name atomic_types[] = {
	NAME(INT8), NAME(UINT8), NAME(INT16), NAME(UINT16), NAME(INT32),
	NAME(UINT32), NAME(INT64), NAME(UINT64),
};

static const struct name atomic_ops[] = {
	NAME(MIN), NAME(MAX), NAME(SUM), NAME(PROD), NAME(LOR), NAME(LAND),
	NAME(BOR), NAME(BAND), NAME(LXOR), NAME(BXOR), NAME(ATOMIC_READ),
	NAME(ATOMIC_WRITE), NAME(CSWAP), NAME(MSWAP),
};

static const struct type {
	const struct name *names;
	size_t count;
	bool bits;
} types[] = {
	[KFI_TYPE_FLAGS] = { flags, ARRAY_SIZE(flags), true },
	[KFI_TYPE_MR_MODE] = { mr_modes, ARRAY_SIZE(mr_modes), true },
	[KFI_TYPE_ORDER] = { orders, ARRAY_SIZE(orders), true },
	[KFI_TYPE_TCLASS] = { tclasses, ARRAY_SIZE(tclasses) },
	[KFI_TYPE_CLASS] = { classes, ARRAY_SIZE(classes) },
	[KFI_TYPE_EVENT] = { events, ARRAY_SIZE(events) },
	[KFI_TYPE_ADDR_FORMAT] = { addr_formats, ARRAY_SIZE(addr_formats) },
	[KFI_TYPE_PROTOCOL] = { protocols, ARRAY_SIZE(protocols) },
	[KFI_TYPE_EP_TYPE] = { ep_types, ARRAY_SIZE(ep_types) },
	[KFI_TYPE_AV_TYPE] = { av_types, ARRAY_SIZE(av_types) },
	[KFI_TYPE_PROGRESS] = { progress_models, ARRAY_SIZE(progress_models) },
	[KFI_TYPE_THREADING] = { threading_models, ARRAY_SIZE(threading_models) },
	[KFI_TYPE_RESOURCE_MGMT] = { resource_models, ARRAY_SIZE(resource_models) },
	[KFI_TYPE_IOV_TYPE] = { iov_types, ARRAY_SIZE(iov_types) },
	[KFI_TYPE_WAIT_OBJ] = { wait_objs, ARRAY_SIZE(wait_objs) },
	[KFI_TYPE_CQ_FORMAT] = { cq_formats, ARRAY_SIZE(cq_formats) },
	[KFI_TYPE_ATOMIC_TYPE] = { atomic_types, ARRAY_SIZE(atomic_types) },
	[KFI_TYPE_ATOMIC_OP] = { atomic_ops, ARRAY_SIZE(atomic_ops) },
};

/* Any type without a table is printed as a number. */
#define NUMBER ARRAY_SIZE(types)

struct text {
	char *buf;
	size_t size;
	size_t len;	/* of the whole text, which may not all fit */
	const char *indent;
};

static __printf(2, 3) void put(struct text *text, const char *format, ...)
{
	size_t at = min(text->len, text->size);
	va_list args;

	va_start(args, format);
	text->len += vsnprintf(text->buf + at, text->size - at, format, args);
	va_end(args);
}

static const char *finish(struct text *text)
{
	static const char cut[] = "...";

	if (!text->size)
		return "";
	if (text->len >= text->size && text->size >= sizeof(cut))
		memcpy(text->buf + text->size - sizeof(cut), cut, sizeof(cut));
	return text->buf;
}

static void put_bits(struct text *text, const struct type *type, u64 value)
{
	const char *bar = "";
	size_t i;

	for (i = 0; i < type->count; i++) {
		u64 bits = type->names[i].value;

		if (!bits || (value & bits) != bits)
			continue;
		put(text, "%s%s", bar, type->names[i].text);
		value &= ~bits;
		bar = "|";
	}
	if (value)
		put(text, "%s%#llx", bar, value);
}

static void put_value(struct text *text, size_t kind, u64 value)
{
	const struct type *type = kind < NUMBER ? &types[kind] : NULL;
	size_t i;

	for (i = 0; type && i < type->count; i++) {
		if (type->names[i].value == value) {
			put(text, "%s", type->names[i].text);
			return;
		}
	}

	if (type && type->bits && value)
		put_bits(text, type, value);
	else if (kind == KFI_TYPE_VERSION)
		put(text, "%llu.%llu", KFI_MAJOR(value), KFI_MINOR(value));
	else if (kind == KFI_TYPE_TCLASS && (value & ~0xffULL) == KFI_TC_DSCP)
		put(text, "KFI_TC_DSCP|%u", kfi_tc_dscp_get(value));
	else
		put(text, "%llu", value);
}

const char *kfi_tostr(char *buf, size_t size, enum kfi_type type, u64 value)
{
	struct text text = { .buf = buf, .size = size };

	put_value(&text, type, value);
	return finish(&text);
}
EXPORT_SYMBOL(kfi_tostr);

static void put_heading(struct text *text, const char *heading)
{
	put(text, "  %s:\n", heading);
	text->indent = "    ";
}

static void put_member(struct text *text, const char *member, size_t kind,
		       u64 value)
{
	if (!value)
		return;
	put(text, "%s%s: ", text->indent, member);
	put_value(text, kind, value);
	put(text, "\n");
}

static void put_string(struct text *text, const char *member, const char *value)
{
	if (value)
		put(text, "%s%s: %*pE\n", text->indent, member,
		    (int)strnlen(value, KFI_NAME_MAX), value);
}

static bool is_ip_address(const struct sockaddr *addr, size_t len)
{
	if (len < sizeof(struct sockaddr_in))
		return false;
	return addr->sa_family == AF_INET ||
	       (addr->sa_family == AF_INET6 && len >= sizeof(struct sockaddr_in6));
}

static void put_address(struct text *text, const char *member, const void *addr,
			size_t len)
{
	if (!addr)
		return;
	if (is_ip_address(addr, len))
		put(text, "%s%s: %pISpc\n", text->indent, member, addr);
	else
		put(text, "%s%s: %*phN\n", text->indent, member,
		    (int)min_t(size_t, len, 64), addr);
}

static void put_affinity(struct text *text, const struct kfi_affinity *near)
{
	if (near->flags & KFI_NEAR_NODE)
		put(text, "%snear_node: %d\n", text->indent, near->numa_node);
	if (near->flags & KFI_NEAR_PCI)
		put(text, "%snear_device: %04x:%02x:%02x.%d\n", text->indent,
		    near->pci_domain, PCI_BUS_NUM(near->pci_devid),
		    PCI_SLOT(near->pci_devid), PCI_FUNC(near->pci_devid));
	if (near->flags & KFI_NEAR_UNKNOWN)
		put_string(text, "near_device", "unknown");
}

static void put_tx_attr(struct text *text, const struct kfi_tx_attr *attr)
{
	put_heading(text, "tx_attr");
	put_member(text, "caps", KFI_TYPE_FLAGS, attr->caps);
	put_member(text, "mode", KFI_TYPE_FLAGS, attr->mode);
	put_member(text, "op_flags", KFI_TYPE_FLAGS, attr->op_flags);
	put_member(text, "msg_order", KFI_TYPE_ORDER, attr->msg_order);
	put_member(text, "comp_order", KFI_TYPE_ORDER, attr->comp_order);
	put_member(text, "inject_size", NUMBER, attr->inject_size);
	put_member(text, "size", NUMBER, attr->size);
	put_member(text, "iov_limit", NUMBER, attr->iov_limit);
	put_member(text, "rma_iov_limit", NUMBER, attr->rma_iov_limit);
	put_member(text, "tclass", KFI_TYPE_TCLASS, attr->tclass);
}

static void put_rx_attr(struct text *text, const struct kfi_rx_attr *attr)
{
	put_heading(text, "rx_attr");
	put_member(text, "caps", KFI_TYPE_FLAGS, attr->caps);
	put_member(text, "mode", KFI_TYPE_FLAGS, attr->mode);
	put_member(text, "op_flags", KFI_TYPE_FLAGS, attr->op_flags);
	put_member(text, "msg_order", KFI_TYPE_ORDER, attr->msg_order);
	put_member(text, "comp_order", KFI_TYPE_ORDER, attr->comp_order);
	put_member(text, "total_buffered_recv", NUMBER,
		   attr->total_buffered_recv);
	put_member(text, "size", NUMBER, attr->size);
	put_member(text, "iov_limit", NUMBER, attr->iov_limit);
}

static void put_contexts(struct text *text, const char *member, size_t count)
{
	if (count == KFI_SHARED_CONTEXT)
		put_string(text, member, "KFI_SHARED_CONTEXT");
	else
		put_member(text, member, NUMBER, count);
}

static void put_ep_attr(struct text *text, const struct kfi_ep_attr *attr)
{
	put_heading(text, "ep_attr");
	put_member(text, "type", KFI_TYPE_EP_TYPE, attr->type);
	put_member(text, "protocol", KFI_TYPE_PROTOCOL, attr->protocol);
	put_member(text, "protocol_version", NUMBER, attr->protocol_version);
	put_member(text, "max_msg_size", NUMBER, attr->max_msg_size);
	put_member(text, "msg_prefix_size", NUMBER, attr->msg_prefix_size);
	put_member(text, "max_order_raw_size", NUMBER, attr->max_order_raw_size);
	put_member(text, "max_order_war_size", NUMBER, attr->max_order_war_size);
	put_member(text, "max_order_waw_size", NUMBER, attr->max_order_waw_size);
	put_member(text, "mem_tag_format", NUMBER, attr->mem_tag_format);
	put_contexts(text, "tx_ctx_cnt", attr->tx_ctx_cnt);
	put_contexts(text, "rx_ctx_cnt", attr->rx_ctx_cnt);
	put_member(text, "auth_key_size", NUMBER, attr->auth_key_size);
}

static void put_domain_attr(struct text *text, const struct kfi_domain_attr *attr)
{
	put_heading(text, "domain_attr");
	put_string(text, "name", attr->name);
	put_member(text, "threading", KFI_TYPE_THREADING, attr->threading);
	put_member(text, "control_progress", KFI_TYPE_PROGRESS,
		   attr->control_progress);
	put_member(text, "data_progress", KFI_TYPE_PROGRESS, attr->data_progress);
	put_member(text, "resource_mgmt", KFI_TYPE_RESOURCE_MGMT,
		   attr->resource_mgmt);
	put_member(text, "av_type", KFI_TYPE_AV_TYPE, attr->av_type);
	put_member(text, "mr_mode", KFI_TYPE_MR_MODE, (u32)attr->mr_mode);
	put_member(text, "mr_key_size", NUMBER, attr->mr_key_size);
	put_member(text, "cq_data_size", NUMBER, attr->cq_data_size);
	put_member(text, "cq_cnt", NUMBER, attr->cq_cnt);
	put_member(text, "ep_cnt", NUMBER, attr->ep_cnt);
	put_member(text, "tx_ctx_cnt", NUMBER, attr->tx_ctx_cnt);
	put_member(text, "rx_ctx_cnt", NUMBER, attr->rx_ctx_cnt);
	put_member(text, "max_ep_tx_ctx", NUMBER, attr->max_ep_tx_ctx);
	put_member(text, "max_ep_rx_ctx", NUMBER, attr->max_ep_rx_ctx);
	put_member(text, "max_ep_stx_ctx", NUMBER, attr->max_ep_stx_ctx);
	put_member(text, "max_ep_srx_ctx", NUMBER, attr->max_ep_srx_ctx);
	put_member(text, "cntr_cnt", NUMBER, attr->cntr_cnt);
	put_member(text, "mr_iov_limit", NUMBER, attr->mr_iov_limit);
	put_member(text, "caps", KFI_TYPE_FLAGS, attr->caps);
	put_member(text, "mode", KFI_TYPE_FLAGS, attr->mode);
	put_member(text, "auth_key_size", NUMBER, attr->auth_key_size);
	put_member(text, "max_err_data", NUMBER, attr->max_err_data);
	put_member(text, "mr_cnt", NUMBER, attr->mr_cnt);
	put_member(text, "tclass", KFI_TYPE_TCLASS, attr->tclass);
	put_affinity(text, &attr->affinity);
}

static void put_fabric_attr(struct text *text, const struct kfi_fabric_attr *attr)
{
	put_heading(text, "fabric_attr");
	put_string(text, "name", attr->name);
	put_string(text, "prov_name", attr->prov_name);
	put_member(text, "prov_version", KFI_TYPE_VERSION, attr->prov_version);
	put_member(text, "api_version", KFI_TYPE_VERSION, attr->api_version);
}

static void put_info(struct text *text, const struct kfi_info *info)
{
	put(text, "kfi_info:\n");
	put_member(text, "caps", KFI_TYPE_FLAGS, info->caps);
	put_member(text, "mode", KFI_TYPE_FLAGS, info->mode);
	put_member(text, "addr_format", KFI_TYPE_ADDR_FORMAT, info->addr_format);
	put_address(text, "src_addr", info->src_addr, info->src_addrlen);
	put_address(text, "dest_addr", info->dest_addr, info->dest_addrlen);
	if (info->tx_attr)
		put_tx_attr(text, info->tx_attr);
	if (info->rx_attr)
		put_rx_attr(text, info->rx_attr);
	if (info->ep_attr)
		put_ep_attr(text, info->ep_attr);
	if (info->domain_attr)
		put_domain_attr(text, info->domain_attr);
	if (info->fabric_attr)
		put_fabric_attr(text, info->fabric_attr);
}

const char *kfi_info_tostr(char *buf, size_t size, const struct kfi_info *info)
{
	struct text text = { .buf = buf, .size = size, .indent = "  " };

	if (info)
		put_info(&text, info);
	else
		put(&text, "kfi_info: none\n");
	return finish(&text);
}
EXPORT_SYMBOL(kfi_info_tostr);
