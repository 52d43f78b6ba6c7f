// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "raw.h"

union event {
	struct kfi_eq_cm_entry entry;
	u8 space[sizeof(struct kfi_eq_cm_entry) + sizeof(struct acceptance)];
};

#define close_object(object) do {			\
	typeof(object) *__object = &(object);		\
							\
	if (*__object)					\
		kfi_close(&(*__object)->fid);		\
	*__object = NULL;				\
} while (0)

void raw_hang_up(struct raw *raw)
{
	close_object(raw->ep);
	close_object(raw->cq);
	kfi_freeinfo(raw->request);
	raw->request = NULL;
	raw->sends = 0;
}

static void close_raw(void *context)
{
	struct raw *raw = context;

	raw_hang_up(raw);
	close_object(raw->pep);
	close_object(raw->eq);
}

struct raw *raw_open(struct rig *rig)
{
	struct kunit *test = rig->test;
	struct raw *raw = kunit_kzalloc(test, sizeof(*raw), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, raw);
	raw->rig = rig;
	raw->buffers = kunit_kcalloc(test, RAW_RECEIVES + RAW_SENDS, RAW_BUFFER_SIZE, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, raw->buffers);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, close_raw, raw), 0);
	KUNIT_ASSERT_EQ(test, kfi_eq_open(rig->fabric, NULL, &raw->eq, NULL, NULL), 0);
	return raw;
}

static int post_receive(struct raw *raw, void *buffer)
{
	return kfi_recv(raw->ep, buffer, RAW_BUFFER_SIZE, NULL, KFI_ADDR_UNSPEC, buffer);
}

static int set_option(struct raw *raw, int name, size_t value)
{
	return kfi_setopt(&raw->ep->fid, KFI_OPT_ENDPOINT, name, &value, sizeof(value));
}

static int open_endpoint(struct raw *raw, struct kfi_info *info)
{
	const struct kfi_cq_attr attr = {
		.size = RAW_RECEIVES + RAW_SENDS,
		.format = KFI_CQ_FORMAT_MSG,
	};
	int i, ret;

	info->tx_attr->size = RAW_SENDS;
	info->rx_attr->size = RAW_RECEIVES;
	ret = kfi_cq_open(raw->rig->domain, &attr, &raw->cq, NULL, NULL) ?:
	      kfi_endpoint(raw->rig->domain, info, &raw->ep, NULL) ?:
	      kfi_ep_bind(raw->ep, &raw->eq->fid, 0) ?:
	      kfi_ep_bind(raw->ep, &raw->cq->fid, KFI_TRANSMIT | KFI_RECV) ?:
	      set_option(raw, KFI_OPT_RNR_RETRY, 0) ?:
	      set_option(raw, KFI_OPT_LOCAL_REGIONS, 0) ?:
	      set_option(raw, KFI_OPT_CONNECT_TIMEOUT, TIMEOUT_MS) ?:
	      kfi_enable(raw->ep);
	for (i = 0; i < RAW_RECEIVES && !ret; i++)
		ret = post_receive(raw, raw->buffers[i]);
	return ret;
}

/* Returns 0 or the error of an error event, and notes the peer's data. */
static int await_event(struct raw *raw, u32 wanted, union event *event)
{
	struct kunit *test = raw->rig->test;
	struct kfi_eq_err_entry error;
	ssize_t len;
	u32 type;

	memset(&raw->acceptance, 0, sizeof(raw->acceptance));
	len = kfi_eq_sread(raw->eq, &type, event, sizeof(*event), TIMEOUT_MS, 0);
	if (len == -KFI_EAVAIL) {
		KUNIT_ASSERT_GT(test, kfi_eq_readerr(raw->eq, &error, 0), 0);
		if (error.err_data)
			memcpy(&raw->peer, error.err_data,
			       min(error.err_data_size, sizeof(raw->peer)));
		return -error.err;
	}
	KUNIT_ASSERT_GT(test, len, 0);
	KUNIT_ASSERT_EQ(test, type, wanted);
	memcpy(&raw->acceptance, event->entry.data, len - sizeof(event->entry));
	return 0;
}

int raw_connect(struct raw *raw, const void *hello, size_t len)
{
	struct kunit *test = raw->rig->test;
	union event event;
	struct kfi_ep *accepted;
	int ret;

	raw_hang_up(raw);
	KUNIT_ASSERT_EQ(test, open_endpoint(raw, raw->rig->route), 0);
	KUNIT_ASSERT_EQ(test, kfi_connect(raw->ep, NULL, hello, len), 0);
	ret = await_event(raw, KFI_CONNECTED, &event);
	if (ret)
		return ret;
	/* Cases start with both sides connected. */
	accepted = container_of(kfi_channel_ep(raw->rig->accepted->chan), struct kfi_ep, pub);
	AWAIT(test, READ_ONCE(accepted->state) >= KFI_EP_CONNECTED);
	return 0;
}

struct end *raw_join(struct raw *raw, u16 grant, struct kfi_channel_attr attr)
{
	const struct hello hello = hello_granting(grant);
	struct rig *rig = raw->rig;

	rig->offer = attr;
	KUNIT_ASSERT_EQ(rig->test, raw_connect(raw, &hello, HELLO_SIZE), 0);
	rig->accepted->trusts = true;
	return rig->accepted;
}

static struct kfi_info *listen(struct raw *raw)
{
	struct sockaddr_storage addr;
	struct rig *rig = raw->rig;
	size_t len = sizeof(addr);

	if (!raw->pep)
		KUNIT_ASSERT_EQ(rig->test, 0,
				kfi_passive_ep(rig->fabric, rig->source, &raw->pep, NULL) ?:
				kfi_pep_bind(raw->pep, &raw->eq->fid, 0) ?: kfi_listen(raw->pep));
	KUNIT_ASSERT_EQ(rig->test, kfi_getname(&raw->pep->fid, &addr, &len), 0);
	return rig_route(rig, &addr);
}

bool raw_has_event(struct raw *raw)
{
	union event event;
	u32 type;

	return kfi_eq_read(raw->eq, &type, &event, sizeof(event), KFI_PEEK) != -EAGAIN;
}

void raw_next_request(struct raw *raw)
{
	union event event;

	raw_hang_up(raw);
	KUNIT_ASSERT_EQ(raw->rig->test, await_event(raw, KFI_CONNREQ, &event), 0);
	raw->request = event.entry.info;
}

struct end *raw_await_request(struct raw *raw, struct kfi_channel_attr attr)
{
	struct end *end;

	raw_hang_up(raw);
	end = rig_dial(raw->rig, listen(raw), attr);
	end->trusts = true;
	raw_next_request(raw);
	return end;
}

void raw_reply(struct raw *raw, bool accept, const void *data, size_t len)
{
	int ret;

	if (accept)
		ret = open_endpoint(raw, raw->request) ?: kfi_accept(raw->ep, data, len);
	else
		ret = kfi_reject(raw->pep, raw->request->handle, data, len);
	KUNIT_ASSERT_EQ(raw->rig->test, ret, 0);
}

struct end *raw_answer(struct raw *raw, struct kfi_channel_attr attr, bool accept,
		       const void *hello, size_t len)
{
	struct end *end = raw_await_request(raw, attr);

	raw_reply(raw, accept, hello, len);
	return end;
}

void raw_send(struct raw *raw, struct header header, size_t len)
{
	struct kunit *test = raw->rig->test;
	void *buffer = raw->buffers[RAW_RECEIVES + raw->sends];
	ssize_t ret;

	KUNIT_ASSERT_LT(test, raw->sends++, RAW_SENDS);
	memcpy(buffer, &header, sizeof(header));
	ret = kfi_send(raw->ep, buffer, len, NULL, KFI_ADDR_UNSPEC, NULL);
	/* It may have been cut off for the message before. */
	KUNIT_ASSERT_TRUE_MSG(test, !ret || ret == -ENOTCONN, "error %zd", ret);
}

struct header raw_receive(struct raw *raw)
{
	struct kunit *test = raw->rig->test;
	struct kfi_cq_msg_entry entry;
	struct header header;

	do {
		KUNIT_ASSERT_EQ(test, kfi_cq_sread(raw->cq, &entry, 1, NULL, TIMEOUT_MS), 1);
	} while (!(entry.flags & KFI_RECV));
	KUNIT_ASSERT_GE(test, entry.len, sizeof(header));
	memcpy(&header, entry.op_context, sizeof(header));
	KUNIT_ASSERT_EQ(test, post_receive(raw, entry.op_context), 0);
	return header;
}
