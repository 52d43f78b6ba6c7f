// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A consumer that does exactly what a script says and then holds still, so that
 * the script can compare counters. Write a command to the parameter "command",
 * and read its answer there. Connections lead from the domain back to itself.
 *
 *   rank PROVIDER PEER [DEST]  answers the devices in kfi_getinfo()'s order
 *   open PROVIDER PEER [ADDR]  opens a domain on the first, and answers its name
 *   close                      closes everything
 *   cpus COUNT                 answers the CPUs of that many queues
 *
 *   connect COUNT              makes pairs of endpoints; the newest carries data
 *   disconnect COUNT           closes the oldest pairs
 *   register SIZE              makes a long-lived region, and answers its key
 *   lend SIZE WRITABLE         opens a per-I/O region
 *   deregister                 closes the newest region
 *   send COUNT SIZE [ROOM]     into receives of ROOM bytes
 *   write COUNT SIZE           to the newest region
 *   read COUNT SIZE            from it
 *   fill                       posts receives until one is refused; answers how many
 *
 *   channel WINDOW DEPTH [POOL]  makes a channel whose receiver keeps every message
 *   take                       takes send buffers until one is refused; answers how many
 *   post                       sends them
 *   release                    the receiver gives its messages back, and keeps no more
 */
#include <linux/module.h>
#include <linux/string.h>
#include <kfi_affinity.h>
#include "puppet.h"

#define MAX_ARGS 3

struct puppet_site site;

static char answer[512];
static size_t answer_len;

void puppet_answer(const char *format, ...)
{
	va_list args;
	struct va_format word = { format, &args };

	va_start(args, format);
	answer_len += scnprintf(answer + answer_len, sizeof(answer) - answer_len, "%s%pV",
				answer_len ? " " : "", &word);
	va_end(args);
}

static int find(char **words, u64 flags, struct kfi_info **info)
{
	struct kfi_fabric_attr fabric = { .prov_name = words[0] };
	struct kfi_ep_attr ep = { .type = KFI_EP_MSG };
	struct kfi_domain_attr domain = {};
	const struct kfi_info hints = {
		.caps = KFI_MSG | KFI_RMA,
		.ep_attr = &ep,
		.domain_attr = &domain,
		.fabric_attr = &fabric,
	};

	if (!words[0] || !words[1])
		return -EINVAL;
	return kfi_affinity_parse(&domain.affinity, words[1]) ?:
	       kfi_getinfo(0, words[2], NULL, words[2] ? flags : 0, &hints, info);
}

static int rank(char **words)
{
	struct kfi_info *list = NULL, *info;
	int ret = find(words, 0, &list);
	const char *last = "";

	/* A device has a result for each of its addresses. */
	for (info = list; info; info = info->next) {
		if (strcmp(last, info->domain_attr->name))
			puppet_answer("%s", info->domain_attr->name);
		last = info->domain_attr->name;
	}
	kfi_freeinfo(list);
	return ret;
}

static int close_site(const u32 *unused)
{
	puppet_close_channel();
	puppet_close_pairs();
	puppet_close(site.domain);
	puppet_close(site.fabric);
	kfi_freeinfo(site.info);
	site.info = NULL;
	return 0;
}

static int open_site(char **words)
{
	int ret;

	close_site(NULL);
	ret = find(words, KFI_SOURCE, &site.info) ?:
	      kfi_fabric(site.info->fabric_attr, &site.fabric, NULL) ?:
	      kfi_domain(site.fabric, site.info, &site.domain, NULL);
	if (!ret)
		puppet_answer("%s", site.info->domain_attr->name);
	return ret;
}

static int cpus(const u32 *args)
{
	u32 queue;

	for (queue = 0; queue < args[0]; queue++)
		puppet_answer("%u", kfi_domain_cpu(site.domain, queue));
	return 0;
}

static int run_on_site(const char *name, char **words)
{
	static const struct {
		const char *name;
		int (*run)(const u32 *args);
	} commands[] = {
		{ "close", close_site },
		{ "cpus", cpus },
		{ "connect", puppet_connect },
		{ "disconnect", puppet_disconnect },
		{ "register", puppet_register },
		{ "lend", puppet_lend },
		{ "deregister", puppet_deregister },
		{ "send", puppet_send },
		{ "write", puppet_write },
		{ "read", puppet_read },
		{ "fill", puppet_fill },
		{ "channel", puppet_channel },
		{ "take", puppet_take },
		{ "post", puppet_post },
		{ "release", puppet_release },
	};
	u32 args[MAX_ARGS] = {};
	size_t i;

	if (!site.domain)
		return -ENODEV;
	for (i = 0; words[i]; i++)
		if (kstrtou32(words[i], 10, &args[i]))
			return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(args);
	return -EINVAL;
}

static int run_command(const char *line, const struct kernel_param *param)
{
	int count, ret;
	char **words = argv_split(GFP_KERNEL, line, &count);

	if (!words)
		return -ENOMEM;
	answer_len = 0;
	if (!count || count > 1 + MAX_ARGS)
		ret = -EINVAL;
	else if (!strcmp(words[0], "rank"))
		ret = rank(words + 1);
	else if (!strcmp(words[0], "open"))
		ret = open_site(words + 1);
	else
		ret = run_on_site(words[0], words + 1);
	argv_free(words);
	return ret;
}

static int show_answer(char *buffer, const struct kernel_param *param)
{
	return scnprintf(buffer, PAGE_SIZE, "%.*s\n", (int)answer_len, answer);
}

static const struct kernel_param_ops command_ops = {
	.set = run_command,
	.get = show_answer,
};

module_param_cb(command, &command_ops, NULL, 0600);
MODULE_PARM_DESC(command, "Takes a command, and holds the last one's answer");

static void __exit puppet_exit(void)
{
	close_site(NULL);
}
module_exit(puppet_exit);

MODULE_DESCRIPTION("A consumer that kfi's system tests steer");
MODULE_LICENSE("Dual BSD/GPL");
