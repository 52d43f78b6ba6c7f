// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The smallest kfi consumer: a client sends a text, and a server echoes it in capitals. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/ctype.h>
#include <linux/module.h>
#include <kfi_channel.h>

#define DEFAULT_PORT	"7175"
#define ANSWER_TIMEOUT	(10 * HZ)

static char *listen, *connect;
module_param(listen, charp, 0444);
MODULE_PARM_DESC(listen, "Serve clients at this local address");
module_param(connect, charp, 0444);
MODULE_PARM_DESC(connect, "Greet the server at this address");

static char *port = DEFAULT_PORT;
module_param(port, charp, 0444);
MODULE_PARM_DESC(port, "The server's port (default " DEFAULT_PORT ")");

static char *provider = "kverbs";
module_param(provider, charp, 0444);
MODULE_PARM_DESC(provider, "kverbs (the default) or tcp");

static char *text = "hello, world";
module_param(text, charp, 0444);
MODULE_PARM_DESC(text, "What the client sends");

/* Step 1: what each side holds. */
struct end {
	struct kfi_info *info;
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfi_channel *chan;
};

static int open_end(struct end *end, const char *address, u64 flags)
{
	struct kfi_fabric_attr fabric = { .prov_name = provider };
	struct kfi_info hints = { .caps = KFI_MSG, .fabric_attr = &fabric };
	int ret;

	ret = kfi_getinfo(KFI_VERSION(1, 7), address, port, flags, &hints, &end->info);
	if (ret == -ENODATA) {
		pr_err("the provider has no device for that address; see kfi info\n");
		return -ENODEV;
	}
	return ret ?: kfi_fabric(end->info->fabric_attr, &end->fabric, NULL);
}

static void hang_up(struct end *end)
{
	kfi_channel_close(end->chan);
	end->chan = NULL;
	if (end->domain)
		kfi_close(&end->domain->fid);
	end->domain = NULL;
}

static void close_end(struct end *end)
{
	hang_up(end);
	if (end->fabric)
		kfi_close(&end->fabric->fid);
	kfi_freeinfo(end->info);
}

/* Step 2: the server, which has one client at a time. */
static struct end server;
static struct kfi_channel_listener *listener;

static bool shout_back(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	char *letters = msg->data;
	size_t i;

	for (i = 0; i < msg->len; i++)
		if (isascii(letters[i]))
			letters[i] = toupper(letters[i]);
	/* Only a client that does not take its answers can make this fail. */
	if (kfi_channel_send(chan, letters, msg->len, 0))
		kfi_channel_shutdown(chan);
	return false;
}

static void take_client(struct kfi_channel_request *req, void *context)
{
	static const struct kfi_channel_ops ops = { .message = shout_back };
	const struct kfi_channel_attr attr = { .ops = &ops };

	hang_up(&server);
	if (!kfi_domain(server.fabric, req->info, &server.domain, NULL))
		kfi_channel_accept(req, server.domain, &attr, &server.chan);
}

static int start_server(void)
{
	return open_end(&server, listen, KFI_SOURCE) ?:
	       kfi_channel_listen(server.fabric, server.info, take_client, NULL, &listener);
}

static void stop_server(void)
{
	kfi_channel_unlisten(listener);
	close_end(&server);
}

/* Step 3: the client, which sends one message and waits for one. */
struct client {
	struct end end;
	struct completion done;
	bool answered;
};

static bool show_answer(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	struct client *client = context;
	const struct kfi_info *info = client->end.info;

	if (!client->answered)
		pr_info("%pISpc answers '%*pE' over %s, on %s\n", info->dest_addr, (int)msg->len,
			msg->data, info->fabric_attr->prov_name, info->domain_attr->name);
	client->answered = true;
	kfi_channel_shutdown(chan);
	return false;
}

static void client_ended(struct kfi_channel *chan, int cause, void *context)
{
	struct client *client = context;

	complete(&client->done);
}

static int await_answer(struct client *client)
{
	if (!wait_for_completion_timeout(&client->done, ANSWER_TIMEOUT))
		return -ETIMEDOUT;
	return client->answered ? 0 : kfi_channel_cause(client->end.chan);
}

static int run_client(void)
{
	static const struct kfi_channel_ops ops = {
		.message = show_answer,
		.ended = client_ended,
	};
	struct client client = { .done = COMPLETION_INITIALIZER_ONSTACK(client.done) };
	const struct kfi_channel_attr attr = { .ops = &ops, .context = &client };
	struct end *end = &client.end;
	int ret;

	ret = open_end(end, connect, 0) ?:
	      kfi_domain(end->fabric, end->info, &end->domain, NULL) ?:
	      kfi_channel_connect(end->domain, end->info, &attr, &end->chan) ?:
	      kfi_channel_wait_connected(end->chan) ?:
	      kfi_channel_send(end->chan, text, strlen(text), 0) ?:
	      await_answer(&client);
	close_end(end);
	return ret;
}

/* Step 4: the module. */
static int __init hello_init(void)
{
	int ret = 0;

	if (!listen && !connect) {
		pr_err("give listen=ADDRESS, connect=ADDRESS or both\n");
		return -EINVAL;
	}
	if (listen)
		ret = start_server();
	if (!ret && connect)
		ret = run_client();
	if (ret) {
		pr_err("%s\n", ret == -EINVAL ? "bad address or port" : kfi_strerror(ret));
		stop_server();
	}
	return ret;
}
module_init(hello_init);

static void __exit hello_exit(void)
{
	stop_server();
}
module_exit(hello_exit);

MODULE_DESCRIPTION("kfi sample: a text, and its echo in capitals");
MODULE_LICENSE("Dual BSD/GPL");
