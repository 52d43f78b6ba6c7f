// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The bad host. The module loads only if the target stood up to all of it.
 *
 * It needs the exports "disk", of which it may overwrite the second half, and
 * "read-only", with a short keep-alive time. Unless an offence needs padding, it offers no
 * feature, like a host of the first release.
 */
#include "rogue.h"

#define TIMEOUT	(120 * HZ)
#define LE32(value)	cpu_to_le32(value)
#define LE64(value)	cpu_to_le64(value)

static unsigned int mutants;
module_param(mutants, uint, 0444);
/* Instead of all else, it sends one valid command: "write", or "zeroes" with FUA. */
static char *only;
module_param(only, charp, 0444);
/* Results: offences that the target must have counted, and mutants that it served. */
static unsigned int offences;
module_param(offences, uint, 0444);
static unsigned int served;
module_param(served, uint, 0444);

struct client {
	struct kfi_channel *chan;
	struct kblk_export_info info;
	unsigned int replies;
	bool disconnected;
	/* A reserved byte of a reply was not zero. */
	bool leaked;
	bool hoards;
	bool unprivileged;
	bool pads;
	u8 status;
	struct kfi_channel_msg *hoarded;
};

static DECLARE_WAIT_QUEUE_HEAD(waitq);
static struct {
	struct kblk_command command;
	u8 payload[SZ_4K];
} message;

static bool rogue_host_recv(struct kfi_channel *chan, struct kfi_channel_msg *msg, void *context)
{
	const struct kblk_reply *reply = msg->data;
	struct client *client = context;

	if (reply->flags || reply->flush_errors ||
	    memchr_inv(reply->reserved, 0, sizeof(reply->reserved)))
		client->leaked = true;
	client->status = reply->status;
	if (le32_to_cpu(reply->payload) == sizeof(client->info))
		memcpy(&client->info, reply + 1, sizeof(client->info));
	else if (client->hoards)
		client->hoarded = msg;
	WRITE_ONCE(client->replies, client->replies + 1);
	wake_up(&waitq);
	return client->hoarded;
}

static void rogue_host_resume(struct kfi_channel *chan, void *context)
{
	wake_up(&waitq);
}

static void rogue_host_disconnected(struct kfi_channel *chan, int cause, void *context)
{
	struct client *client = context;

	WRITE_ONCE(client->disconnected, true);
	wake_up(&waitq);
}

static struct kblk_connect request_for(const char *name)
{
	return (struct kblk_connect){
		.magic = LE32(KBLK_MAGIC),
		.min_version = KBLK_VERSION,
		.max_version = KBLK_VERSION,
		.name_hash = kblk_name_hash(name),
		.session = LE64(1),
		.generation = LE64(1),
	};
}

static int connect_with(struct client *client, const struct kblk_connect *request, size_t len)
{
	static const struct kfi_channel_ops ops = {
		.message = rogue_host_recv,
		.resume = rogue_host_resume,
		.ended = rogue_host_disconnected,
	};
	const struct kfi_channel_attr attr = {
		.ops = &ops,
		.context = client,
		.msg_size = KBLK_MSG_SIZE,
		.window = 1,
		.send_buffers = 2,
		.connect_timeout_ms = jiffies_to_msecs(TIMEOUT),
		.reserved_port = !client->unprivileged,
		.data = request,
		.data_len = len,
	};
	int ret;

	ret = kfi_channel_connect(rogue_domain, rogue_route.candidates, &attr, &client->chan);
	if (ret)
		return ret;
	return kfi_channel_wait_connected(client->chan);
}

static int rogue_disconnect(struct client *client)
{
	int ret = client->leaked ? -EBADMSG : 0;

	if (client->hoards && client->chan) {
		kfi_channel_shutdown(client->chan);
		wait_event(waitq, READ_ONCE(client->disconnected));
	}
	if (client->hoarded)
		kfi_channel_release(client->hoarded);
	kfi_channel_close(client->chan);
	*client = (struct client){};
	return ret;
}

/* Sends the first @len bytes of the message, and waits for a reply or a disconnect. */
static int exchange(struct client *client, size_t len)
{
	unsigned int before = READ_ONCE(client->replies);

	wait_event_idle_timeout(waitq,
				kfi_channel_send(client->chan, &message, len, 0) != -EAGAIN ||
				READ_ONCE(client->disconnected), TIMEOUT);
	if (!wait_event_idle_timeout(waitq, READ_ONCE(client->replies) != before ||
				     READ_ONCE(client->disconnected), TIMEOUT))
		return -ETIMEDOUT;
	return READ_ONCE(client->replies) != before ? 0 : -ECONNRESET;
}

/* Returns the length of the message. */
static size_t build_command(const struct kblk_command *command)
{
	memset(&message, 0, sizeof(message));
	message.command = *command;
	return sizeof(*command) + min_t(u32, le32_to_cpu(command->payload), SZ_2K);
}

static int connect_to(struct client *client, const char *name)
{
	const struct kblk_connect request = request_for(name);

	return connect_with(client, &request, sizeof(request));
}

static int send_hello(struct client *client, const char *name)
{
	const struct kblk_command hello = {
		.op = KBLK_OP_HELLO,
		.payload = LE32(sizeof(struct kblk_hello)),
	};
	struct kblk_hello *payload = (void *)message.payload;
	size_t len = build_command(&hello);

	payload->features = LE64(client->pads ? KBLK_FEATURE_PADDING : 0);
	strscpy(payload->name, name, KBLK_NAME_SIZE);
	return exchange(client, len);
}

static int connect_and_hello(struct client *client, const char *name)
{
	int ret = connect_to(client, name);

	if (ret)
		return ret;
	return send_hello(client, name);
}

static int check(const char *what, int got, int wanted)
{
	if (got == wanted)
		return 0;
	pr_err("%s: got %d, wanted %d\n", what, got, wanted);
	return -EBADE;
}

static int expect_refusal(const char *what, const struct kblk_connect *request, size_t len,
			  int reason)
{
	struct client client = {};
	int ret = connect_with(&client, request, len);

	rogue_disconnect(&client);
	return check(what, ret, reason);
}

static int try_bad_requests(void)
{
	const struct kblk_connect good = request_for("disk");
	struct kblk_connect magic = good, version = good, path = good, generation = good;
	int ret;

	magic.magic = 0;
	version.min_version++;
	version.max_version++;
	path.path = KBLK_MAX_PATHS;
	generation.generation = 0;
	ret = expect_refusal("magic", &magic, sizeof(good), -EPROTO);
	if (ret)
		return ret;
	ret = expect_refusal("version", &version, sizeof(good), -EPROTONOSUPPORT);
	if (ret)
		return ret;
	ret = expect_refusal("path", &path, sizeof(good), -EPROTO);
	if (ret)
		return ret;
	ret = expect_refusal("generation", &generation, sizeof(good), -EPROTO);
	if (ret)
		return ret;
	return expect_refusal("short request", &good, sizeof(good) - 1, -EPROTO);
}

/* An ordinary port gets in only beside a connection of its own session. */
static int try_ordinary_ports(void)
{
	struct client reserved = {}, stranger = { .unprivileged = true }, queue = stranger;
	struct kblk_connect session = request_for("disk"), other = session;
	int ret;

	session.session = LE64(2);
	other.session = LE64(3);
	ret = check("reserved port", connect_with(&reserved, &session, sizeof(session)), 0);
	if (!ret)
		ret = check("other session", connect_with(&stranger, &other, sizeof(other)),
			    -EACCES);
	if (!ret)
		ret = check("same session", connect_with(&queue, &session, sizeof(session)), 0);
	rogue_disconnect(&reserved);
	rogue_disconnect(&stranger);
	rogue_disconnect(&queue);
	return ret;
}

#define COMMAND(op_, ...) .command = { .op = KBLK_OP_##op_, __VA_ARGS__ }

static const struct offence {
	const char *name;
	struct kblk_command command;
	/* Bytes that are left out at the end, or added. */
	size_t missing;
	size_t extra;
	bool before_hello;
	bool pads;
	bool read_only;
	/* The sector counts back from the end of the disk. */
	bool from_end;
} offence_table[] = {
	{ "no hello", COMMAND(FLUSH), .before_hello = true },
	{ "second hello", COMMAND(HELLO, .payload = LE32(sizeof(struct kblk_hello))) },
	{ "unknown command", COMMAND(WRITE_ZEROES + 1) },
	{ "half a command", COMMAND(FLUSH), .missing = 20 },
	{ "missing data", COMMAND(WRITE, .length = LE32(512), .payload = LE32(512)), .missing = 1 },
	{ "too little data", COMMAND(WRITE, .length = LE32(1024), .payload = LE32(512)) },
	{ "huge payload", COMMAND(WRITE, .length = LE32(-512), .payload = LE32(-512)) },
	{ "missing padding", COMMAND(FLUSH, .padding = cpu_to_le16(8)), .pads = true },
	{ "odd padding", COMMAND(FLUSH, .padding = cpu_to_le16(1)), .pads = true, .extra = 1 },
	{ "padding in place of data", COMMAND(WRITE, .length = LE32(512), .payload = LE32(512),
					      .padding = cpu_to_le16(8)), .pads = true },
	{ "unknown flag", COMMAND(READ, .length = LE32(512), .flags = 0x80) },
	{ "no length", COMMAND(READ) },
	{ "part of a block", COMMAND(READ, .length = LE32(513)) },
	{ "long inline read", COMMAND(READ, .length = LE32(SZ_32K)) },
	{ "long keyed read", COMMAND(READ, .length = LE32(SZ_1M + 512), .flags = KBLK_KEYED) },
	{ "past the end", COMMAND(READ, .length = LE32(1024), .sector = LE64(1)),
	  .from_end = true },
	{ "range that wraps", COMMAND(DISCARD, .length = LE32(SZ_8K), .sector = LE64(-8)) },
	{ "short fence", COMMAND(FENCE, .payload = LE32(8)) },
	{ "write to read-only", COMMAND(WRITE, .length = LE32(512), .payload = LE32(512)),
	  .read_only = true },
	{ "zeroes to read-only", COMMAND(WRITE_ZEROES, .length = LE32(SZ_4K)), .read_only = true },
	{ "read to no region", COMMAND(READ, .length = LE32(SZ_64K), .flags = KBLK_KEYED,
				       .key = LE64(0x7fff00)) },
	{ "write from no region", COMMAND(WRITE, .length = LE32(SZ_64K), .flags = KBLK_KEYED,
					  .key = LE64(0x7fff00)) },
};

static int try_offence(const struct offence *offence)
{
	const char *name = offence->read_only ? "read-only" : "disk";
	struct client client = { .pads = offence->pads };
	size_t len;
	int ret, err;

	ret = connect_to(&client, name);
	if (!ret && !offence->before_hello)
		ret = send_hello(&client, name);
	if (!ret) {
		len = build_command(&offence->command) - offence->missing + offence->extra;
		if (offence->from_end)
			message.command.sector = LE64(le64_to_cpu(client.info.sectors) -
						      le64_to_cpu(offence->command.sector));
		ret = check(offence->name, exchange(&client, len), -ECONNRESET);
	}
	/* It is the device that finds a bad key. */
	offences += !offence->command.key;
	err = rogue_disconnect(&client);
	return err ?: ret;
}

static int send_mutant(struct client *client)
{
	static const struct kblk_command valid[] = {
		{ .op = KBLK_OP_READ, .length = LE32(SZ_4K) },
		{ .op = KBLK_OP_WRITE, .length = LE32(SZ_1K), .payload = LE32(SZ_1K) },
		{ .op = KBLK_OP_FLUSH },
		{ .op = KBLK_OP_DISCARD, .length = LE32(SZ_64K) },
		{ .op = KBLK_OP_WRITE_ZEROES, .length = LE32(SZ_64K) },
		{ .op = KBLK_OP_FENCE, .payload = LE32(sizeof(struct kblk_fence)) },
	};
	u64 half = le64_to_cpu(client->info.sectors) / 2;
	size_t len = build_command(&valid[rogue_random(ARRAY_SIZE(valid))]);

	len = rogue_mutate(&message, sizeof(message.command), len);
	if (le64_to_cpu(message.command.sector) < half)
		le64_add_cpu(&message.command.sector, half);
	return exchange(client, len);
}

static int send_mutants(void)
{
	struct client client = {};
	unsigned int i;
	int ret = 0, err;

	for (i = 0; i < mutants && !ret; i++) {
		if (!client.chan)
			ret = connect_and_hello(&client, "disk");
		if (ret)
			break;
		ret = send_mutant(&client);
		served += !ret;
		if (ret == -ECONNRESET)
			ret = rogue_disconnect(&client);
	}
	err = rogue_disconnect(&client);
	return err ?: ret;
}

/* Asks for two replies that cannot share a message, and never releases the first. */
static int start_hoarding(struct client *client)
{
	const struct kblk_command read = { .op = KBLK_OP_READ, .length = LE32(SZ_16K) };
	int ret = connect_and_hello(client, "read-only");
	size_t len = build_command(&read);

	client->hoards = true;
	memcpy(message.payload, &read, len);
	if (ret)
		return ret;
	return exchange(client, 2 * len);
}

static int expect_disconnect(const char *what, struct client *client)
{
	long left = wait_event_idle_timeout(waitq, READ_ONCE(client->disconnected), TIMEOUT);

	return check(what, !!left, 1);
}

static int send_only(void)
{
	static const struct kblk_command write = {
		.op = KBLK_OP_WRITE, .length = LE32(SZ_1K), .payload = LE32(SZ_1K),
		/* Reserved, without the feature. */
		.padding = cpu_to_le16(U16_MAX),
	}, zeroes = {
		.op = KBLK_OP_WRITE_ZEROES, .length = LE32(SZ_4K), .flags = KBLK_FUA,
	};
	struct client client = {};
	int ret, err;

	ret = connect_and_hello(&client, "disk");
	if (!ret)
		ret = exchange(&client, build_command(strcmp(only, "write") ? &zeroes : &write));
	if (!ret)
		ret = check(only, client.status, KBLK_OK);
	err = rogue_disconnect(&client);
	return err ?: ret;
}

int rogue_host_run(void)
{
	static struct client mute, hoarder;
	unsigned int i;
	int ret;

	if (only)
		return send_only();
	ret = connect_to(&mute, "read-only");
	if (!ret)
		ret = start_hoarding(&hoarder);
	if (!ret)
		ret = try_bad_requests();
	if (!ret)
		ret = try_ordinary_ports();
	for (i = 0; i < ARRAY_SIZE(offence_table) && !ret; i++)
		ret = try_offence(&offence_table[i]);
	if (!ret)
		ret = send_mutants();
	if (!ret)
		ret = expect_disconnect("mute", &mute);
	if (!ret)
		ret = expect_disconnect("hoarder", &hoarder);
	rogue_disconnect(&mute);
	rogue_disconnect(&hoarder);
	return ret;
}
