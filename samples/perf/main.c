// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Measures latency, message rate and bandwidth.
 *
 *   modprobe kfi_perf listen=192.0.2.1
 *   modprobe kfi_perf connect=192.0.2.1 op=write size=65536 depth=32 batch=8
 *
 * A client measures while it loads, and logs the result. With both parameters
 * the module measures against itself.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/slab.h>
#include "perf.h"

#define DEFAULT_PORT 7473

static char *listen;
module_param(listen, charp, 0444);
MODULE_PARM_DESC(listen, "Serve at ADDR[:PORT]");

static char *connect;
module_param(connect, charp, 0444);
MODULE_PARM_DESC(connect, "Measure against the server at ADDR[:PORT]");

static char provider[16] = "kverbs";
module_param_string(provider, provider, sizeof(provider), 0444);
MODULE_PARM_DESC(provider, "The kfi provider");

static char layer_name[16] = "endpoint";
module_param_string(layer, layer_name, sizeof(layer_name), 0444);
MODULE_PARM_DESC(layer, "endpoint or channel, the same at both ends");

static unsigned int idle;
module_param(idle, uint, 0444);
MODULE_PARM_DESC(idle, "Further connections to hold open, at most 2047");

static const struct perf_layer endpoint_layer = {
	.name = "endpoint",
	.listen = perf_endpoint_listen,
	.unlisten = perf_endpoint_unlisten,
	.run = perf_endpoint_run,
};

static const struct perf_layer *layer;
static struct perf_port server_port;

static int find_nic(const char *text, u64 flags, struct kfi_info **info)
{
	struct kfi_fabric_attr fabric_attr = { .prov_name = strim(provider) };
	struct kfi_ep_attr ep_attr = { .type = KFI_EP_MSG };
	struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA,
		.ep_attr = &ep_attr,
		.fabric_attr = &fabric_attr,
	};
	struct sockaddr_storage addr;
	int ret;

	if (kfi_parse_addr(text, DEFAULT_PORT, &addr)) {
		pr_err("'%*pE' is not ADDR[:PORT]\n", (int)strlen(text), text);
		return -EINVAL;
	}
	if (flags & KFI_SOURCE) {
		hints.src_addr = &addr;
		hints.src_addrlen = sizeof(addr);
	} else {
		hints.dest_addr = &addr;
		hints.dest_addrlen = sizeof(addr);
	}
	ret = kfi_getinfo(0, NULL, NULL, 0, &hints, info);
	if (ret == -ENODATA)
		pr_err("the provider has no device for %pISc; see kfi info\n", &addr);
	return ret == -ENODATA ? -ENODEV : ret;
}

static int open_port(struct perf_port *port, const char *addr, u64 flags)
{
	int ret;

	ret = find_nic(addr, flags, &port->info);
	if (ret)
		return ret;
	ret = kfi_fabric(port->info->fabric_attr, &port->fabric, NULL);
	if (ret)
		return ret;
	return kfi_domain(port->fabric, port->info, &port->domain, NULL);
}

static void close_port(struct perf_port *port)
{
	perf_close(port->domain);
	perf_close(port->fabric);
	kfi_freeinfo(port->info);
}

static void stop_server(void)
{
	layer->unlisten();
	close_port(&server_port);
}

static int run_client(void)
{
	struct perf_port port = {};
	int ret = open_port(&port, connect, 0);

	if (!ret)
		ret = layer->run(&port, idle);
	close_port(&port);
	return ret;
}

static const char *check_parameters(void)
{
	const char *name = strim(layer_name);

	if (!strcasecmp(name, endpoint_layer.name))
		layer = &endpoint_layer;
	else if (!strcasecmp(name, perf_channel_layer.name))
		layer = &perf_channel_layer;
	else
		return "layer must be endpoint or channel";
	if (idle >= PERF_PEERS_MAX)
		return "idle must be at most 2047";
	return listen || connect ? NULL : "give listen=, connect= or both";
}

static int __init perf_init(void)
{
	const char *fault = check_parameters();
	int ret = 0;

	if (fault) {
		pr_err("%s\n", fault);
		return -EINVAL;
	}
	if (listen)
		ret = open_port(&server_port, listen, KFI_SOURCE);
	if (!ret && listen)
		ret = layer->listen(&server_port);
	if (!ret && connect)
		ret = run_client();
	if (ret)
		stop_server();
	return ret;
}
module_init(perf_init);

static void __exit perf_exit(void)
{
	stop_server();
}
module_exit(perf_exit);

MODULE_DESCRIPTION("Latency, message rate and bandwidth through kfi");
MODULE_LICENSE("Dual BSD/GPL");
