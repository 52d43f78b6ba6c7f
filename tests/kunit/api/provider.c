// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Registering, loading and pinning providers. */
#include <kfi_prov_layer.h>
#include "fixture.h"

/*
 * A provider of native datagrams, with the required operations alone. Its one device has
 * every address, and each endpoint gets what it sends, within the post.
 */
struct bare_ep {
	struct kfi_ep base;
	struct kfi_pending receive;
	bool has_receive;
};

static struct kfi_device *bare_device;

static struct kfi_device *bare_device_of(struct kfi_provider *provider, struct net *net,
					 const struct sockaddr_storage *addr)
{
	return bare_device ? kfi_device_get(bare_device) : NULL;
}

static int bare_enable(struct kfi_ep *ep)
{
	return 0;
}

static int bare_receive(struct kfi_ep *base, const struct kfi_xfer *xfer)
{
	struct bare_ep *ep = container_of(base, struct bare_ep, base);

	if (ep->has_receive)
		return -EAGAIN;
	ep->receive = xfer->op;
	ep->has_receive = true;
	return 0;
}

static void complete_receive(struct kfi_ep *base, const struct kfi_result *result)
{
	struct bare_ep *ep = container_of(base, struct bare_ep, base);

	if (ep->has_receive)
		kfi_ep_complete(base, &ep->receive, result);
	ep->has_receive = false;
}

static int bare_transmit(struct kfi_ep *ep, const struct kfi_xfer *xfer)
{
	int err = container_of(ep, struct bare_ep, base)->has_receive ? 0 : ENOBUFS;

	complete_receive(ep, &(struct kfi_result){ .len = xfer->buf.len });
	kfi_ep_complete(ep, &xfer->op, &(struct kfi_result){ .err = err });
	kfi_ep_notify_later(ep);
	return 0;
}

static void bare_stop(struct kfi_ep *ep)
{
	complete_receive(ep, &(struct kfi_result){ .err = ECANCELED });
}

static int bare_insert(struct kfi_av *av, const struct sockaddr_storage *addr, u32 *handle)
{
	return -ENOSPC;
}

static int bare_remove(struct kfi_av *av, u32 handle)
{
	return -EINVAL;
}

static int bare_lookup(struct kfi_av *av, u32 handle, struct sockaddr_storage *addr)
{
	return -EINVAL;
}

static const struct kfi_domain_ops bare_domain_ops = { .size = sizeof(struct kfi_domain) };

static const struct kfi_ep_ops bare_ep_ops = {
	.size = sizeof(struct bare_ep),
	.enable = bare_enable,
	.transmit = bare_transmit,
	.receive = bare_receive,
	.stop = bare_stop,
};

static const struct kfi_av_ops bare_av_ops = {
	.size = sizeof(struct kfi_av),
	.insert = bare_insert,
	.remove = bare_remove,
	.lookup = bare_lookup,
};

static const struct kfi_provider_ops bare_ops = {
	.device_of = bare_device_of,
	.domain = &bare_domain_ops,
	.ep = &bare_ep_ops,
	.av = &bare_av_ops,
};

static struct kfi_provider bare = {
	.name = "bare",
	.fabric_name = "none",
	.rank = -1,
	.owner = THIS_MODULE,
	.ops = &bare_ops,
};

static const struct kfi_device bare_template = {
	.provider = &bare,
	.name = "bare0",
	.ep_type = KFI_EP_RDM,
	.caps = KFI_MSG | KFI_SEND | KFI_RECV,
	.tx_flags = KFI_COMPLETION | KFI_INJECT,
	.limits = { .tx_size = 2, .rx_size = 1, .tx_iov_limit = 1, .rx_iov_limit = 1 },
};

KUNIT_DEFINE_ACTION_WRAPPER(unregister, kfi_provider_unregister, struct kfi_provider *);

static void register_bare(struct kunit *test)
{
	FX_OK(test, kfi_provider_register(&bare));
	FX_OK(test, kunit_add_action_or_reset(test, unregister, &bare));
}

static int look_up(const char *name, u64 flags)
{
	struct kfi_fabric_attr fabric = { .prov_name = (char *)name };
	const struct kfi_info hints = { .fabric_attr = &fabric };
	struct kfi_info *info;
	int ret = kfi_getinfo(0, NULL, NULL, flags, &hints, &info);

	kfi_freeinfo(info);
	return ret;
}

static void provider_is_found_while_it_is_registered(struct kunit *test)
{
	register_bare(test);
	KUNIT_EXPECT_EQ(test, look_up("bare", KFI_PROV_ATTR_ONLY), 0);
	kunit_release_action(test, unregister, &bare);
	KUNIT_EXPECT_EQ(test, look_up("bare", KFI_PROV_ATTR_ONLY), -ENODATA);
}

static void provider_without_a_device_matches_nothing(struct kunit *test)
{
	register_bare(test);
	KUNIT_EXPECT_EQ(test, look_up("bare", 0), -ENODATA);
}

static void name_is_registered_once(struct kunit *test)
{
	static struct kfi_provider other = { .name = "BARE", .fabric_name = "x", .ops = &bare_ops };

	register_bare(test);
	KUNIT_EXPECT_EQ(test, kfi_provider_register(&other), -EEXIST);
}

static void required_operations_are_checked(struct kunit *test)
{
	static const struct kfi_pep_ops no_pep_ops = { .size = sizeof(struct kfi_pep) };
	static const struct kfi_mr_ops no_mr_ops;
	struct kfi_provider_ops ops[7];
	struct kfi_ep_ops no_stop = bare_ep_ops, too_small = bare_ep_ops;
	struct kfi_provider provider = bare;

	for (int i = 0; i < ARRAY_SIZE(ops); i++)
		ops[i] = bare_ops;
	no_stop.stop = NULL;
	too_small.size = 1;
	ops[0].device_of = NULL;
	ops[1].domain = NULL;
	ops[2].ep = &no_stop;
	ops[3].ep = &too_small;
	ops[4].av = NULL;
	ops[5].pep = &no_pep_ops;
	ops[6].mr = &no_mr_ops;
	for (int i = 0; i < ARRAY_SIZE(ops); i++) {
		int ret;

		provider.ops = &ops[i];
		ret = kfi_provider_register(&provider);
		if (!ret)
			kfi_provider_unregister(&provider);
		KUNIT_EXPECT_EQ_MSG(test, ret, -EINVAL, "table %d", i);
	}
}

static void device_promises_only_what_its_provider_has(struct kunit *test)
{
	struct kfi_device *device = kfi_device_alloc(&bare_template, sizeof(*device));

	KUNIT_ASSERT_NOT_NULL(test, device);
	device->ep_type = KFI_EP_MSG;
	KUNIT_EXPECT_EQ(test, kfi_device_register(device), -EINVAL);
	device->ep_type = KFI_EP_RDM;
	device->caps |= KFI_RMA;
	KUNIT_EXPECT_EQ(test, kfi_device_register(device), -EINVAL);
	kfi_device_put(device);
}

static void remove_bare_device(void *unused)
{
	struct kfi_device *device = bare_device;

	bare_device = NULL;
	kfi_device_unregister(device);
	kfi_device_put(device);
}

/* Opens an endpoint for a consumer that names no provider, as fx->client. */
static struct kfid_ep *open_native_datagrams(struct fx *fx)
{
	struct kfi_ep_attr type = { .type = KFI_EP_RDM };
	const struct kfi_info hints = { .caps = KFI_MSG, .ep_attr = &type };
	struct kunit *test = fx->test;
	struct kfid_av *av;

	bare_device = kfi_device_alloc(&bare_template, sizeof(*bare_device));
	KUNIT_ASSERT_NOT_NULL(test, bare_device);
	FX_OK(test, kfi_device_register(bare_device));
	FX_OK(test, kunit_add_action_or_reset(test, remove_bare_device, NULL));
	register_bare(test);

	FX_OK(test, kfi_getinfo(0, fx->row->addr, NULL, KFI_SOURCE, &hints, &fx->info));
	fx_keep_info(fx, fx->info);
	KUNIT_ASSERT_STREQ(test, fx->info->fabric_attr->prov_name, "bare");
	FX_OK(test, kfi_fabric(fx->info->fabric_attr, &fx->fabric, NULL));
	fx_keep(fx, &fx->fabric->fid);
	fx->client.domain = fx_domain(fx);
	FX_OK(test, kfi_av_open(fx->client.domain, NULL, &av, NULL));
	fx_keep(fx, &av->fid);
	fx_endpoint(fx, &fx->client, fx->info);
	FX_OK(test, kfi_ep_bind(fx->client.ep, &av->fid, 0));
	FX_OK(test, kfi_enable(fx->client.ep));
	return fx->client.ep;
}

static void native_datagram_fails_alone(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfid_ep *ep = open_native_datagrams(fx);

	/* Errors of operations that want no completion are bounded by the queue's size. */
	FX_OK(test, kfi_inject(ep, NULL, 0, 0));
	FX_OK(test, kfi_inject(ep, NULL, 0, 0));
	KUNIT_EXPECT_EQ(test, kfi_inject(ep, NULL, 0, 0), -EAGAIN);
	fx_expect_error(fx, fx->client.tx_cq, NULL, FX_SENT, ENOBUFS);
	fx_expect_error(fx, fx->client.tx_cq, NULL, FX_SENT, ENOBUFS);

	FX_OK(test, kfi_recv(ep, NULL, 0, NULL, 0, FX_CTX(1)));
	FX_OK(test, kfi_send(ep, NULL, 0, NULL, 0, FX_CTX(2)));
	fx_expect(fx, fx->client.rx_cq, FX_CTX(1), FX_RECEIVED, 0);
	fx_expect(fx, fx->client.tx_cq, FX_CTX(2), FX_SENT, 0);
}

static void native_datagrams_stop_with_their_device(struct kunit *test)
{
	struct fx *fx = test->priv;
	struct kfid_ep *ep = open_native_datagrams(fx);

	FX_OK(test, kfi_recv(ep, NULL, 0, NULL, 0, FX_CTX(1)));
	kunit_release_action(test, remove_bare_device, NULL);
	fx_expect_error(fx, fx->client.rx_cq, FX_CTX(1), FX_RECEIVED, ECANCELED);
	fx_expect_error_event(fx, fx->client.eq, &ep->fid, ENODEV);
	KUNIT_EXPECT_EQ(test, kfi_send(ep, NULL, 0, NULL, 0, NULL), -ENODEV);
}

static void missing_operation_is_not_implemented(struct kunit *test)
{
	const struct kfi_fabric_attr attr = { .prov_name = "bare" };
	const struct kfi_info info = {};
	struct kfid_fabric *fabric;
	struct kfid_pep *pep;

	register_bare(test);
	FX_OK(test, kfi_fabric(&attr, &fabric, NULL));
	fx_keep(test->priv, &fabric->fid);
	KUNIT_EXPECT_EQ(test, kfi_passive_ep(fabric, &info, &pep, NULL), -KFI_ENOSYS);
}

static void open_fabric_pins_the_module(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	KUNIT_EXPECT_EQ(test, fx_shell("read users </sys/module/kfi_%s/refcnt; [ $users = 1 ]",
				       fx->row->provider), 0);
}

static void provider_is_loaded_on_demand(struct kunit *test)
{
	FX_OK(test, look_up("tcp", 0));
	FX_OK(test, fx_shell("rmmod kfi_tcp"));
	KUNIT_EXPECT_EQ(test, look_up("tcp", 0), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(provider_is_found_while_it_is_registered),
	KUNIT_CASE(provider_without_a_device_matches_nothing),
	KUNIT_CASE(name_is_registered_once),
	KUNIT_CASE(required_operations_are_checked),
	KUNIT_CASE(device_promises_only_what_its_provider_has),
	FX_CASE_WITH(native_datagram_fails_alone, sockets),
	FX_CASE_WITH(native_datagrams_stop_with_their_device, sockets),
	KUNIT_CASE(missing_operation_is_not_implemented),
	FX_CASE_WITH(open_fabric_pins_the_module, lab),
	KUNIT_CASE(provider_is_loaded_on_demand),
	{}
};

FX_SUITE(kfi_api_provider, cases);
