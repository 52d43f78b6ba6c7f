// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/module.h>
#include "rig.h"

struct kfi_info *rig_hints(struct kunit *test)
{
	struct kfi_info *hints = fx_hints(test);
	struct fx *fx = test->priv;

	if (hints->ep_attr->type == KFI_EP_RDM)
		return hints;
	hints->ep_attr->type = KFI_EP_RDM;
	hints->caps = KFI_MSG | KFI_RMA | KFI_TAGGED | KFI_TAGGED_RMA |
		      KFI_DIRECTED_RECV | KFI_MULTI_RECV | KFI_SOURCE;
	kfree(hints->fabric_attr->prov_name);
	hints->fabric_attr->prov_name = kasprintf(GFP_KERNEL, "%s;rdm",
						  fx->row->provider);
	KUNIT_ASSERT_NOT_NULL(test, hints->fabric_attr->prov_name);
	return hints;
}

struct rig *rig_open(struct kunit *test)
{
	struct rig *rig = fx_zeroed(test->priv, sizeof(*rig));

	rig_hints(test);
	rig->fx = fx_open(test);
	rig->a.domain = rig->fx->client.domain;
	rig->b.domain = rig->fx->server.domain;
	return rig;
}

struct kfid_av *rig_av(struct fx *fx, struct kfid_domain *domain,
		       const struct kfi_av_attr *attr)
{
	struct kfid_av *av;

	FX_OK(fx->test, kfi_av_open(domain, attr, &av, fx));
	fx_keep(fx, &av->fid);
	return av;
}

void rig_site(struct fx *fx, struct site *site)
{
	size_t len = sizeof(site->addr);
	struct kunit *test = fx->test;
	struct kfid_ep *ep;

	site->domain = site->domain ?: fx_domain(fx);
	site->av = site->av ?: rig_av(fx, site->domain, NULL);
	site->tx = site->tx ?: fx_cq(fx, site->domain, NULL, NULL, NULL);
	site->rx = site->rx ?: fx_cq(fx, site->domain, NULL, NULL, NULL);
	ep = fx_bare_endpoint(fx, site->domain, fx->info, site);
	site->ep = ep;

	fx_setopt(fx, ep, KFI_OPT_RDM_TIMEOUT, site->timeout_ms ?: LONG_TIMEOUT_MS);
	fx_setopt(fx, ep, KFI_OPT_RDM_MAX_PEERS, site->max_peers ?: 8);
	fx_setopt(fx, ep, KFI_OPT_RDM_IDLE_TIMEOUT, site->idle_timeout_ms);
	if (site->access)
		FX_OK(test, kfi_setopt(&ep->fid, KFI_OPT_ENDPOINT, KFI_OPT_RDM_ACCESS, site->access,
				       sizeof(*site->access)));
	if (site->addr.ss_family)
		FX_OK(test, kfi_setname(&ep->fid, &site->addr, len));
	FX_OK(test, kfi_ep_bind(ep, &site->av->fid, 0));
	FX_OK(test, kfi_ep_bind(ep, &site->tx->fid, KFI_TRANSMIT | site->cq_flags));
	FX_OK(test, kfi_ep_bind(ep, &site->rx->fid, KFI_RECV | site->cq_flags));
	if (site->cntr)
		FX_OK(test, kfi_ep_bind(ep, &site->cntr->fid, KFI_SEND | KFI_RECV | KFI_WRITE));
	FX_OK(test, kfi_enable(ep));
	FX_OK(test, kfi_getname(&ep->fid, &site->addr, &len));
}

kfi_addr_t rig_insert(struct site *site, const struct sockaddr_storage *addr)
{
	struct fx *fx = site->av->fid.context;
	kfi_addr_t handle;

	KUNIT_ASSERT_EQ(fx->test, kfi_av_insert(site->av, addr, 1, &handle, 0, NULL), 1);
	return handle;
}

struct rig *rig_join(struct rig *rig)
{
	rig_site(rig->fx, &rig->a);
	rig_site(rig->fx, &rig->b);
	rig->a.peer = rig_insert(&rig->a, &rig->b.addr);
	rig->b.peer = rig_insert(&rig->b, &rig->a.addr);
	return rig;
}

struct kfi_rdm_status rig_status(struct site *site)
{
	struct fx *fx = site->av->fid.context;
	struct kfi_rdm_status status;

	FX_OK(fx->test, kfi_rdm_query(site->ep, &status));
	return status;
}

struct kfi_cq_err_entry __rig_next(struct fx *fx, struct kfid_cq *cq)
{
	struct kfi_cq_ep_entry entry = {};
	struct kfi_cq_err_entry error;
	ssize_t ret;

	ret = kfi_cq_sread(cq, &entry, 1, NULL, FX_TIMEOUT_MS);
	if (ret == -KFI_EAVAIL) {
		memset(&error, 0x5a, sizeof(error));
		KUNIT_ASSERT_EQ(fx->test, kfi_cq_readerr(cq, &error, 0), 1);
		return error;
	}
	KUNIT_ASSERT_EQ_MSG(fx->test, ret, 1, "no completion at %s", fx->where);
	return (struct kfi_cq_err_entry){
		entry.op_context, entry.flags, entry.len, entry.buf, entry.data, entry.tag,
	};
}

void __rig_exchange(struct fx *fx, struct site *from, kfi_addr_t peer,
		    struct site *to, size_t len)
{
	void *out = fx_random(fx, len + 1), *in = fx_zeroed(fx, len + 1);
	struct kunit *test = fx->test;

	FX_OK(test, kfi_recv(to->ep, in, len + 1, NULL, ANY, in));
	FX_OK(test, kfi_send(from->ep, out, len, NULL, peer, out));
	__fx_expect(fx, from->tx, out, FX_SENT, 0, 0);
	__fx_expect(fx, to->rx, in, FX_RECEIVED, len, 0);
	KUNIT_ASSERT_EQ_MSG(test, memcmp(in, out, len), 0, "%zu bytes at %s", len,
			    fx->where);
	EXPECT_ZERO(test, in + len, 1);
}

void rig_hold_message(struct fx *fx, struct site *from, struct site *to)
{
	u32 before = rig_status(to).early_messages;

	FX_OK(fx->test, kfi_tsend(from->ep, fx_zeroed(fx, LARGE), LARGE, NULL, from->peer, 99,
				  FX_CTX(99)));
	KUNIT_ASSERT_TRUE(fx->test, fx_eventually(rig_status(to).early_messages > before));
}

void rig_post_multi(struct fx *fx, struct site *site, void *buf, size_t len)
{
	struct kfi_msg *msg = fx_msg(fx, buf, len, buf);

	msg->addr = ANY;
	FX_OK(fx->test, kfi_recvmsg(site->ep, msg, KFI_MULTI_RECV));
}

struct kfid_mr *rig_region(struct fx *fx, struct site *site, const void *buf,
			   size_t len, u64 access, u64 key)
{
	struct kfid_mr *mr;

	FX_OK(fx->test, kfi_mr_reg(site->domain, buf, len, access, 0, key, 0, &mr, fx));
	fx_keep(fx, &mr->fid);
	FX_OK(fx->test, kfi_mr_bind(mr, &site->ep->fid, 0));
	FX_OK(fx->test, kfi_mr_enable(mr));
	return mr;
}

ssize_t rig_tagged_rma(struct site *from, u64 kind, void *buf, size_t len, u64 tag,
		       void *context)
{
	const struct kfi_rma_iov range = { 0, len, tag };
	const struct kvec iov = { buf, len };
	const struct kfi_msg_rma msg = {
		.type = KFI_KVEC,
		.msg_iov = &iov,
		.iov_count = 1,
		.addr = from->peer,
		.rma_iov = &range,
		.rma_iov_count = 1,
		.context = context,
	};

	return (kind & KFI_READ ? kfi_readmsg : kfi_writemsg)(from->ep, &msg, KFI_TAGGED);
}

MODULE_DESCRIPTION("Conformance tests of kfi's reliable datagram endpoints");
MODULE_LICENSE("Dual BSD/GPL");
