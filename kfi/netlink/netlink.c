// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The generic netlink family: requests in, records out. */
#define pr_fmt(fmt) "kfi: " fmt

#include <linux/sched/mm.h>
#include <net/genetlink.h>
#include <net/sock.h>
#include <kfi_affinity.h>

#include "device/allowed.h"
#include "ep/endpoint.h"
#include "lib/prefix.h"
#include "netlink/netlink.h"
#include "netlink/nics.h"

#define REGISTER_TIMEOUT (2 * HZ)

/* What a dump remembers between two buffers. */
struct dump_state {
	struct kfi_report *report;
	unsigned long next_id;
};

static struct genl_family family;

static struct dump_state *state_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct dump_state) > sizeof(cb->ctx));
	return (struct dump_state *)cb->ctx;
}

static u8 command_of(struct netlink_callback *cb)
{
	return ((const struct genlmsghdr *)nlmsg_data(cb->nlh))->cmd;
}

static void *begin_reply(struct sk_buff *skb, struct netlink_callback *cb)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			   NLM_F_MULTI, command_of(cb));
}

static int report_on_nics(struct kfi_report *report, struct netlink_callback *cb)
{
	struct nlattr *named = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, KFI_A_PEER);
	struct net *net = sock_net(cb->skb->sk);
	struct kfi_affinity peer;
	LIST_HEAD(nics);
	int err;

	err = named ? kfi_affinity_parse(&peer, nla_data(named)) : 0;
	if (!err)
		err = kfi_nics_collect(net, &nics);
	if (err)
		goto free_nics;

	switch (command_of(cb)) {
	case KFI_CMD_DEVICE_GET:
		kfi_report_devices(report, net, &nics);
		break;
	case KFI_CMD_ADDRESS_GET:
		kfi_report_addresses(report, &nics);
		break;
	case KFI_CMD_HW_COUNTER_GET:
		kfi_report_hw_counters(report, &nics);
		break;
	case KFI_CMD_PEER_GET:
		kfi_report_peers(report, net, &nics, named ? &peer : NULL);
		break;
	}
free_nics:
	kfi_nics_free(&nics);
	return err;
}

static int start_report(struct netlink_callback *cb)
{
	struct kfi_report *report = kfi_report_alloc();
	unsigned int noio;
	int err = 0;

	if (!report)
		return -ENOMEM;
	/* Records are allocated under kfi_registry_lock, which writeback may need. */
	noio = memalloc_noio_save();
	if (command_of(cb) == KFI_CMD_PROVIDER_GET)
		kfi_report_providers(report);
	else
		err = report_on_nics(report, cb);
	memalloc_noio_restore(noio);
	err = err ?: report->record.err;
	if (err)
		kfi_report_free(report);
	else
		state_of(cb)->report = report;
	return err;
}

static int dump_report(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct kfi_finished_record *record, *next;
	void *header;

	list_for_each_entry_safe(record, next, &state_of(cb)->report->finished, link) {
		header = begin_reply(skb, cb);
		if (!header || skb_tailroom(skb) < record->len) {
			genlmsg_cancel(skb, header);
			return skb->len ?: -EMSGSIZE;
		}
		skb_put_data(skb, record->attributes, record->len);
		genlmsg_end(skb, header);
		list_del(&record->link);
		kfree(record);
	}
	return 0;
}

static int end_report(struct netlink_callback *cb)
{
	kfi_report_free(state_of(cb)->report);
	return 0;
}

/* Resumes by id, so connections that come and go neither hide nor repeat others. */
static int dump_connections(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump_state *state = state_of(cb);
	struct kfi_record record = { .skb = skb };
	struct kfi_ep_priv *ep;
	unsigned long id;
	void *header;
	int result = 0;

	mutex_lock(&kfi_registry_lock);
	xa_for_each_start(&kfi_endpoints, id, ep, state->next_id) {
		if (!net_eq(ep->base.domain->net, sock_net(cb->skb->sk)))
			continue;
		header = begin_reply(skb, cb);
		if (header)
			kfi_record_connection(&record, ep);
		if (!header || record.err) {
			genlmsg_cancel(skb, header);
			state->next_id = id;
			result = skb->len ?: -EMSGSIZE;
			break;
		}
		genlmsg_end(skb, header);
	}
	mutex_unlock(&kfi_registry_lock);
	return result;
}

static int put_allowed(struct sk_buff *skb)
{
	struct kfi_prefix_list *list = kmalloc(sizeof(*list), GFP_KERNEL);
	char text[KFI_PREFIX_TEXT_MAX];
	int err = 0;

	if (!list)
		return -ENOMEM;
	kfi_allowed_copy(list);
	for (unsigned int i = 0; i < list->count && !err; i++)
		err = nla_put_string(skb, KFI_A_ALLOWED,
				     kfi_prefix_format(&list->entries[i], text));
	kfree(list);
	return err;
}

static int get_allowed(struct sk_buff *request, struct genl_info *info)
{
	struct sk_buff *reply = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;
	int err;

	if (!reply)
		return -ENOMEM;
	header = genlmsg_put_reply(reply, info, &family, 0, KFI_CMD_ALLOWED_GET);
	err = header ? put_allowed(reply) : -EMSGSIZE;
	if (err) {
		nlmsg_free(reply);
		return err;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int set_allowed(struct sk_buff *skb, struct genl_info *info)
{
	struct kfi_prefix_list *list;
	struct nlattr *attr;
	int rest, err = 0;

	if (!net_eq(genl_info_net(info), &init_net)) {
		GENL_SET_ERR_MSG(info, "only the initial network namespace may change the list");
		return -EPERM;
	}
	list = kzalloc(sizeof(*list), GFP_KERNEL);
	if (!list)
		return -ENOMEM;

	/* The policy admits nothing but terminated KFI_A_ALLOWED strings. */
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, rest) {
		err = kfi_prefix_list_add(list, nla_data(attr), strlen(nla_data(attr)));
		if (err)
			break;
	}
	if (err == -E2BIG)
		GENL_SET_ERR_MSG(info, "the list holds at most "
				 __stringify(KFI_NL_ALLOWED_MAX) " entries; use prefixes");
	else if (err)
		NL_SET_ERR_MSG_ATTR(info->extack, attr, "not a numeric ADDRESS or ADDRESS/LENGTH");
	else
		kfi_allowed_install(list);
	kfree(list);
	return err;
}

static const struct nla_policy peer_policy[] = {
	[KFI_A_PEER] = { .type = NLA_NUL_STRING },
};

static const struct nla_policy allowed_policy[] = {
	[KFI_A_ALLOWED] = { .type = NLA_NUL_STRING },
};

#define REPORT(command) \
	.cmd = (command), .start = start_report, .dumpit = dump_report, .done = end_report

static const struct genl_ops ops[] = {
	{ REPORT(KFI_CMD_PROVIDER_GET) },
	{ REPORT(KFI_CMD_DEVICE_GET) },
	{ REPORT(KFI_CMD_ADDRESS_GET) },
	{ REPORT(KFI_CMD_PEER_GET), .policy = peer_policy, .maxattr = KFI_A_PEER },
	{ REPORT(KFI_CMD_HW_COUNTER_GET) },
	{ .cmd = KFI_CMD_CONNECTION_GET, .dumpit = dump_connections },
	{ .cmd = KFI_CMD_ALLOWED_GET, .doit = get_allowed },
	{
		.cmd = KFI_CMD_ALLOWED_SET,
		.doit = set_allowed,
		.policy = allowed_policy,
		.maxattr = KFI_A_ALLOWED,
		.flags = GENL_ADMIN_PERM,
	},
};

static struct genl_family family = {
	.name = KFI_NL_FAMILY,
	.version = KFI_NL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

static DECLARE_COMPLETION(registered);
static int register_error;

static void kfi_netlink_register_work(struct work_struct *work)
{
	register_error = genl_register_family(&family);
	if (register_error)
		pr_err("cannot register the netlink family, so the kfi command will not work: %pe\n",
		       ERR_PTR(register_error));
	complete(&registered);
}

static DECLARE_WORK(register_work, kfi_netlink_register_work);

/*
 * Registering waits for every generic netlink handler that is running, and LNet loads its
 * drivers, and so kfi, from one. Then the family comes when that handler has returned.
 */
int kfi_netlink_init(void)
{
	queue_work(system_long_wq, &register_work);
	if (!wait_for_completion_timeout(&registered, REGISTER_TIMEOUT))
		return 0;
	flush_work(&register_work);
	return register_error;
}

void kfi_netlink_exit(void)
{
	flush_work(&register_work);
	if (!register_error)
		genl_unregister_family(&family);
}
