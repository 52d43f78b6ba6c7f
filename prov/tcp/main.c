// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The tcp provider: connected endpoints on kernel sockets. Devices, memory regions and
 * receive queues are the core's software ones, from kfi_prov_soft.h.
 */
#include <kfi_compat/workqueue.h>
#include "endpoint.h"

struct workqueue_struct *ktcp_wq, *ktcp_busy_wq;
static struct kfi_netdevs *devices;

static const char *ktcp_strerror(int prov_errno, bool event)
{
	static const char *const texts[] = {
		[KTCP_NO_REASON] = "no further detail",
		[KTCP_BY_CONSUMER] = "rejected by the consumer",
		[KTCP_BAD_VERSION] = "no protocol version in common",
		[KTCP_NOT_ADMITTED] = "backlog full, or address not in use for kfi",
		[KTCP_MALFORMED] = "malformed hello or frame",
		[KTCP_NO_ACCESS] = "wrong key, bounds or access rights",
		[KTCP_TOO_LONG] = "message longer than its receive",
		[KTCP_NO_RECEIVE] = "no receive posted",
		[KTCP_NO_TLS] = "cannot start a TLS handshake",
	};

	if (prov_errno < 0 || prov_errno >= ARRAY_SIZE(texts))
		return "unknown reason";
	return texts[prov_errno];
}

static const char *const counter_names[] = {
	[KTCP_BAD_HELLOS] = "bad_hellos",
	[KTCP_HELLO_TIMEOUTS] = "hello_timeouts",
	[KTCP_HELLO_EVICTIONS] = "hello_evictions",
	[KTCP_BAD_FRAMES] = "bad_frames",
	[KTCP_REFUSED_ACCESSES] = "refused_accesses",
	[KTCP_RECEIVE_WAITS] = "receive_waits",
	NULL
};

static const struct kfi_provider_ops ktcp_ops = {
	.device_of = kfi_netdev_device_of,
	.link_up = kfi_netdev_link_up,
	.strerror = ktcp_strerror,
	.domain = &kfi_soft_domain_ops,
	.ep = &ktcp_ep_ops,
	.srx = &kfi_soft_srx_ops,
	.pep = &ktcp_pep_ops,
	.mr = &kfi_soft_mr_ops,
};

struct kfi_provider ktcp_provider = {
	.name = "tcp",
	.fabric_name = "ip",
	.version = KFI_VERSION(1, 0),
	.rank = 1,
	.mr_mode = KFI_MR_PROV_KEY | KFI_MR_ENDPOINT | KFI_MR_VIRT_ADDR,
	.owner = THIS_MODULE,
	.ops = &ktcp_ops,
	.counter_names = counter_names,
	.no_device_remedy = "this network namespace has no interface",
	.tls = KTCP_HAS_TLS,
};

static const struct kfi_device device_template = {
	.provider = &ktcp_provider,
	.ep_type = KFI_EP_MSG,
	.protocol = KFI_PROTO_SOCK_TCP,
	.protocol_name = "TCP",
	.flags = KFI_DEVICE_ERRORS_ARE_FATAL | KFI_DEVICE_RX_CQ_DATA | KFI_DEVICE_RETRANSMITS,
	.caps = KFI_MSG | KFI_RMA | KFI_SEND | KFI_RECV | KFI_READ | KFI_WRITE |
		KFI_REMOTE_ACCESS | KFI_LOCAL_COMM | KFI_REMOTE_COMM,
	.tx_flags = KFI_REMOTE_CQ_DATA | KFI_MORE | KFI_FENCE | KFI_COMPLETION |
		    KFI_INJECT | KFI_INJECT_COMPLETE | KFI_TRANSMIT_COMPLETE |
		    KFI_DELIVERY_COMPLETE,
	/* A read takes its bytes when the response is sent, so later requests can pass it. */
	.msg_order = KFI_ORDER_STRICT & ~(KFI_ORDER_WAR | KFI_ORDER_SAR),
	.comp_order = KFI_ORDER_STRICT,
	.limits = {
		.endpoints = SZ_64K,
		.tx_size = SZ_16K,
		.rx_size = SZ_16K,
		.srx_size = SZ_64K,
		.tx_iov_limit = 32,
		.rx_iov_limit = 32,
		.inject_size = 512,
		.max_msg_size = KTCP_MAX_LEN,
		.mr_pages = SZ_4K,
		.mr_page_size = SZ_512,
		.mr_gaps = true,
		.mr_count = SZ_1M - 1,
		.read_depth_out = KTCP_MAX_READ_DEPTH,
		.read_depth_in = KTCP_MAX_READ_DEPTH,
		.cq_data_size = sizeof(u64),
		.connect_data_size = KTCP_HELLO_DATA,
		.accept_data_size = KTCP_HELLO_DATA,
		.reject_data_size = KTCP_HELLO_DATA,
		.software = true,
	},
	.attr = {
		.max_order_raw_size = KTCP_MAX_LEN,
		.max_order_waw_size = KTCP_MAX_LEN,
	},
};

static int __init ktcp_init(void)
{
	int ret = -ENOMEM;

	ktcp_wq = alloc_workqueue("kfi_tcp", WQ_PERCPU | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0);
	if (!ktcp_wq)
		return ret;
	ktcp_busy_wq = alloc_workqueue("kfi_tcp_busy", WQ_PERCPU | WQ_MEM_RECLAIM, 0);
	if (!ktcp_busy_wq)
		goto destroy_wq;
	/* On behalf of all sockets; see ktcp_socket_set_memalloc(). */
	static_branch_inc(&memalloc_socks_key);
	devices = kfi_netdevs_register(&device_template);
	ret = PTR_ERR_OR_ZERO(devices);
	if (ret)
		goto put_key;
	ret = kfi_provider_register(&ktcp_provider);
	if (!ret)
		return 0;

	kfi_netdevs_unregister(devices);
put_key:
	static_branch_dec(&memalloc_socks_key);
	destroy_workqueue(ktcp_busy_wq);
destroy_wq:
	destroy_workqueue(ktcp_wq);
	return ret;
}
module_init(ktcp_init);

static void __exit ktcp_exit(void)
{
	kfi_netdevs_unregister(devices);
	kfi_provider_unregister(&ktcp_provider);
	static_branch_dec(&memalloc_socks_key);
	destroy_workqueue(ktcp_busy_wq);
	destroy_workqueue(ktcp_wq);
}
module_exit(ktcp_exit);

MODULE_DESCRIPTION("kfi provider for TCP");
MODULE_LICENSE("Dual BSD/GPL");
MODULE_ALIAS_KFI_PROVIDER("tcp");
