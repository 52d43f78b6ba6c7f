// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A client and a server for rdma-core's rping.
 *
 *   modprobe kfi_ping connect=ADDR[:PORT] count=N    the load fails if a ping does
 *   modprobe kfi_ping listen=ADDR[:PORT]             serves until it is unloaded
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include "ping.h"

#define TIMEOUT_MAX_MS (3600 * 1000)

static char *connect;
module_param(connect, charp, 0444);
MODULE_PARM_DESC(connect, "Ping the server at this ADDR[:PORT] (default port 7174)");

static char *listen;
module_param(listen, charp, 0444);
MODULE_PARM_DESC(listen, "Serve clients at this ADDR[:PORT]");

static unsigned int count = 10;
module_param(count, uint, 0444);
MODULE_PARM_DESC(count, "Pings that the client makes (default 10)");

static unsigned int size = 64;
module_param(size, uint, 0444);
MODULE_PARM_DESC(size, "Bytes in each of them, at most 65535 (default 64)");

unsigned int ping_timeout_ms = 8000;
module_param_named(timeout_ms, ping_timeout_ms, uint, 0444);
MODULE_PARM_DESC(timeout_ms, "Give up on a peer that is silent this long (default 8000)");

static char *provider = "kverbs";
module_param(provider, charp, 0444);
MODULE_PARM_DESC(provider, "The kfi provider (default kverbs)");

/* With KFI_SOURCE in @flags, @text is the local address; otherwise the peer's. */
static int find_device(const char *text, u64 flags, struct kfi_info **info)
{
	struct kfi_tx_attr tx = {
		.size = 16,
		.inject_size = sizeof(struct ping_msg),
	};
	struct kfi_rx_attr rx = { .size = 2 };
	struct kfi_ep_attr ep = { .type = KFI_EP_MSG };
	struct kfi_fabric_attr fabric = { .prov_name = provider };
	struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA,
		.tx_attr = &tx,
		.rx_attr = &rx,
		.ep_attr = &ep,
		.fabric_attr = &fabric,
	};
	struct sockaddr_storage addr;
	int ret;

	if (kfi_parse_addr(text, PING_PORT, &addr)) {
		pr_err("'%*pE' is not ADDR, ADDR:PORT or [ADDR]:PORT\n",
		       (int)strlen(text), text);
		return -EINVAL;
	}
	if (flags & KFI_SOURCE) {
		hints.src_addr = &addr;
		hints.src_addrlen = sizeof(addr);
	} else {
		hints.dest_addr = &addr;
		hints.dest_addrlen = sizeof(addr);
	}

	ret = kfi_getinfo(KFI_VERSION(1, 7), NULL, NULL, flags, &hints, info);
	if (ret != -ENODATA)
		return ret;
	pr_err("provider '%*pE' has no device for %pISc; see kfi info\n",
	       (int)strlen(provider), provider, &addr);
	return -ENODEV;
}

static int start_server(void)
{
	struct kfi_info *info = NULL;
	int ret = find_device(listen, KFI_SOURCE, &info);

	if (!ret)
		ret = ping_server_start(info);
	kfi_freeinfo(info);
	return ret;
}

static int run_client(void)
{
	struct kfi_info *info = NULL;
	int ret = find_device(connect, 0, &info);

	if (!ret)
		ret = ping_client_run(info, count, size);
	kfi_freeinfo(info);
	return ret;
}

static int check_range(const char *name, unsigned int value, unsigned int max)
{
	if (value && value <= max)
		return 0;
	pr_err("%s must be from 1 to %u\n", name, max);
	return -EINVAL;
}

static int __init ping_init(void)
{
	int ret;

	if (!connect && !listen) {
		pr_err("give connect=ADDR[:PORT], listen=ADDR[:PORT] or both\n");
		return -EINVAL;
	}
	ret = check_range("count", count, UINT_MAX) ?:
	      check_range("size", size, PING_SIZE_MAX) ?:
	      check_range("timeout_ms", ping_timeout_ms, TIMEOUT_MAX_MS);
	if (!ret && listen)
		ret = start_server();
	if (!ret && connect)
		ret = run_client();
	if (ret)
		ping_server_stop();
	return ret;
}
module_init(ping_init);

static void __exit ping_exit(void)
{
	ping_server_stop();
}
module_exit(ping_exit);

MODULE_DESCRIPTION("kfi sample: a client and a server for rping");
MODULE_LICENSE("Dual BSD/GPL");
