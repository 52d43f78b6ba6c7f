/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reliable datagram endpoints, on the rows and objects of the shared fixture. */
#ifndef _RDM_RIG_H
#define _RDM_RIG_H

#include <linux/in.h>
#include <linux/in6.h>
#include <kfi_rdm.h>
#include <kfi_tagged.h>
#include "fixture.h"

#define TAG_SENT	(KFI_TAGGED | KFI_SEND)
#define TAG_RECEIVED	(KFI_TAGGED | KFI_RECV)
#define TAG_READ	(KFI_TAGGED | KFI_RMA | KFI_READ)
#define TAG_WRITE	(KFI_TAGGED | KFI_RMA | KFI_WRITE)
#define ANY		KFI_ADDR_UNSPEC

/* The longest eager payload in one message, and in two. */
#define EAGER		8064
#define SPLIT		16256
/* Long enough for a rendezvous, and to fill several FRWRs of a modest adapter. */
#define LARGE		(SZ_128K + 77)
/* For cases that wait for a deadline, and for those that must never meet one. */
#define SHORT_TIMEOUT_MS	FX_SCALED(3000, 1000)
#define LONG_TIMEOUT_MS		120000

/* rig_site() takes what is set, and opens the rest. */
struct site {
	size_t timeout_ms;
	size_t idle_timeout_ms;
	size_t max_peers;
	const struct kfi_rdm_access *access;
	u64 cq_flags;
	struct kfid_cntr *cntr;
	struct kfid_domain *domain;
	struct kfid_av *av;
	struct kfid_cq *tx;
	struct kfid_cq *rx;
	/* Afterwards, where it listens. */
	struct sockaddr_storage addr;
	struct kfid_ep *ep;
	/* From rig_pair(): the handle of the other. */
	kfi_addr_t peer;
};

struct rig {
	struct fx *fx;
	struct site a;
	struct site b;
};

struct kfi_info *rig_hints(struct kunit *test);
/* Opens the fabric, and a domain for each of the two sites. */
struct rig *rig_open(struct kunit *test);
struct kfid_av *rig_av(struct fx *fx, struct kfid_domain *domain,
		       const struct kfi_av_attr *attr);
void rig_site(struct fx *fx, struct site *site);
kfi_addr_t rig_insert(struct site *site, const struct sockaddr_storage *addr);
/* Opens both sites, and tells each of the other. Nothing connects yet. */
struct rig *rig_join(struct rig *rig);

static inline struct rig *rig_pair(struct kunit *test)
{
	return rig_join(rig_open(test));
}

struct kfi_rdm_status rig_status(struct site *site);
/* A successful entry, or an error, with all its members. */
struct kfi_cq_err_entry __rig_next(struct fx *fx, struct kfid_cq *cq);
#define rig_next(fx, cq) __rig_next(FX_HERE(fx), cq)
/* Passes one message, whose completions must be the next at both sides. */
void __rig_exchange(struct fx *fx, struct site *from, kfi_addr_t peer,
		    struct site *to, size_t len);
#define rig_exchange(fx, from, peer, to, len) \
	__rig_exchange(FX_HERE(fx), from, peer, to, len)
/* Keeps their connection busy with a message that @to has no receive for, under tag 99. */
void rig_hold_message(struct fx *fx, struct site *from, struct site *to);
/* The buffer is also the context. */
void rig_post_multi(struct fx *fx, struct site *site, void *buf, size_t len);
struct kfid_mr *rig_region(struct fx *fx, struct site *site, const void *buf,
			   size_t len, u64 access, u64 key);
/* A read or write of the receive that @tag matches. */
ssize_t rig_tagged_rma(struct site *from, u64 kind, void *buf, size_t len, u64 tag,
		       void *context);

#define EXPECT_SAME(test, a, b, len) KUNIT_EXPECT_EQ(test, memcmp(a, b, len), 0)
#define EXPECT_ZERO(test, buf, len) KUNIT_EXPECT_NULL(test, memchr_inv(buf, 0, len))

#endif /* _RDM_RIG_H */
