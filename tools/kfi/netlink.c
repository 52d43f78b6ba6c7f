// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "jsonout.h"
#include "module.h"
#include "netlink.h"

/* The most that the kernel puts in one datagram of a dump. */
#define BUFFER_SIZE 32768

struct exchange {
	struct nlmsghdr *request;
	mnl_cb_t on_reply;
	void *result;
	int err;
	/* From the kernel's extended acknowledgment; valid until the next exchange. */
	const char *reason;
	const char *culprit;
};

static struct mnl_socket *channel;
static uint16_t family;

static struct nlmsghdr *new_request(uint16_t type, uint8_t command, uint16_t flags)
{
	static alignas(NLMSG_ALIGNTO) char buffer[BUFFER_SIZE];
	static uint32_t sequence;
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | flags;
	request->nlmsg_seq = ++sequence;
	header->cmd = command;
	header->version = KFI_NL_VERSION;
	return request;
}

static int on_explanation(const struct nlattr *attr, void *data)
{
	struct exchange *exchange = data;

	if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG) {
		exchange->reason = mnl_attr_get_str(attr);
	} else if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_OFFS &&
		   mnl_attr_get_u32(attr) + MNL_ATTR_HDRLEN < exchange->request->nlmsg_len) {
		/* Requests hold nothing but strings. */
		exchange->culprit = (char *)exchange->request + mnl_attr_get_u32(attr) +
				    MNL_ATTR_HDRLEN;
	}
	return MNL_CB_OK;
}

/* An acknowledgment and the end of a dump both begin with the negated errno. */
static int on_end(const struct nlmsghdr *message, void *data)
{
	struct exchange *exchange = data;

	exchange->err = -*(int *)mnl_nlmsg_get_payload(message);
	if (message->nlmsg_type == NLMSG_ERROR && message->nlmsg_flags & NLM_F_ACK_TLVS)
		mnl_attr_parse(message, sizeof(struct nlmsgerr), on_explanation, exchange);
	return MNL_CB_STOP;
}

/* Returns 0 or an errno. */
static int run(struct exchange *exchange)
{
	static alignas(NLMSG_ALIGNTO) char buffer[BUFFER_SIZE];
	static mnl_cb_t controls[] = { [NLMSG_ERROR] = on_end, [NLMSG_DONE] = on_end };
	ssize_t len;
	int status;

	if (mnl_socket_sendto(channel, exchange->request, exchange->request->nlmsg_len) < 0)
		return errno;
	do {
		len = mnl_socket_recvfrom(channel, buffer, sizeof(buffer));
		if (len < 0)
			return errno;
		status = mnl_cb_run2(buffer, len, exchange->request->nlmsg_seq,
				     mnl_socket_get_portid(channel), exchange->on_reply, exchange,
				     controls, ARRAY_SIZE(controls));
	} while (status == MNL_CB_OK);
	return status == MNL_CB_ERROR ? errno : exchange->err;
}

static int on_family(const struct nlmsghdr *message, void *data)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == CTRL_ATTR_FAMILY_ID)
			family = mnl_attr_get_u16(attr);
	return MNL_CB_OK;
}

static int find_family(void)
{
	struct exchange exchange = {
		.request = new_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY, NLM_F_ACK),
		.on_reply = on_family,
	};

	mnl_attr_put_strz(exchange.request, CTRL_ATTR_FAMILY_NAME, KFI_NL_FAMILY);
	return run(&exchange);
}

/* The family is looked up each time, as its number changes when kfi.ko is loaded again. */
static int prepare(void)
{
	static bool found_before;
	int on = 1, err;

	if (!channel) {
		channel = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
		if (!channel || mnl_socket_bind(channel, 0, MNL_SOCKET_AUTOPID) ||
		    mnl_socket_setsockopt(channel, NETLINK_CAP_ACK, &on, sizeof(on)) ||
		    mnl_socket_setsockopt(channel, NETLINK_EXT_ACK, &on, sizeof(on)))
			return fail("cannot open a netlink socket: %m");
	}
	err = find_family();
	if (err == ENOENT) {
		if (found_before)
			return fail("module kfi was unloaded");
		if (module_load("kfi"))
			return EXIT_FAILURE;
		err = find_family();
	}
	found_before = true;
	return err ? fail("cannot reach module kfi: %s", strerror(err)) : 0;
}

static int report(const struct exchange *exchange, int err)
{
	if (!err)
		return 0;
	if (exchange->reason && exchange->culprit)
		return fail("'%s': %s", exchange->culprit, exchange->reason);
	if (exchange->reason)
		return fail("%s", exchange->reason);
	if (err == EPERM)
		return fail("changing this needs CAP_NET_ADMIN; run it as root");
	if (err == EOPNOTSUPP)
		return fail("the loaded kfi module is older than this command; load it again");
	return fail("module kfi cannot answer: %s", strerror(err));
}

static int on_record(const struct nlmsghdr *message, void *data)
{
	struct exchange *exchange = data;

	json_object_array_add(exchange->result, record_decode(message));
	return MNL_CB_OK;
}

static int dump(enum kfi_nl_command command, const char *peer, struct json_object **records)
{
	struct exchange exchange = { .on_reply = on_record, .result = list_new() };
	int err = EINVAL;

	*records = exchange.result;
	if (prepare())
		return EXIT_FAILURE;
	exchange.request = new_request(family, command, NLM_F_DUMP);
	if (!peer || mnl_attr_put_strz_check(exchange.request, BUFFER_SIZE, KFI_A_PEER, peer))
		err = run(&exchange);
	if (peer && err == EINVAL)
		return fail("'%s' is neither a PCI address (0000:3b:00.0) nor a node (node1)",
			    peer);
	if (peer && err == ENODEV)
		return fail("there is no PCI device or NUMA node '%s'", peer);
	return report(&exchange, err);
}

int netlink_dump(enum kfi_nl_command command, struct json_object **records)
{
	return dump(command, NULL, records);
}

int netlink_dump_peers(const char *peer, struct json_object **records)
{
	return dump(KFI_CMD_PEER_GET, peer, records);
}

static int on_allowed(const struct nlmsghdr *message, void *data)
{
	struct exchange *exchange = data;
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		if (mnl_attr_get_type(attr) == KFI_A_ALLOWED)
			json_object_array_add(exchange->result, json_text(mnl_attr_get_str(attr)));
	return MNL_CB_OK;
}

int netlink_get_allowed(struct json_object **entries)
{
	struct exchange exchange = { .on_reply = on_allowed, .result = list_new() };

	*entries = exchange.result;
	if (prepare())
		return EXIT_FAILURE;
	exchange.request = new_request(family, KFI_CMD_ALLOWED_GET, NLM_F_ACK);
	return report(&exchange, run(&exchange));
}

int netlink_set_allowed(struct json_object *entries)
{
	struct exchange exchange = {};
	struct json_object *entry;

	if (prepare())
		return EXIT_FAILURE;
	exchange.request = new_request(family, KFI_CMD_ALLOWED_SET, NLM_F_ACK);
	list_for_each(entry, entries)
		if (!mnl_attr_put_strz_check(exchange.request, BUFFER_SIZE, KFI_A_ALLOWED,
					     json_object_get_string(entry)))
			return fail("the list is too long; it holds at most %d entries",
				    KFI_NL_ALLOWED_MAX);
	return report(&exchange, run(&exchange));
}
