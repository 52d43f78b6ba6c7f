// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Strict mode: makes software devices as unforgiving as an adapter.
 *
 * To rxe and siw a DMA address is a kernel pointer, a mapping is nothing, and
 * a send queue empties by itself. Here the provider gets addresses that the CPU
 * cannot follow, each mapping is recorded, and each request is checked against
 * those records. The device gets a copy of the request with pointers restored.
 */

#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include "strict_dma.h"

/* Neither rxe nor siw takes more. */
#define STRICT_MAX_SGE 32

DEFINE_STATIC_KEY_FALSE(kverbs_strict);

static bool strict;
module_param(strict, bool, 0444);
MODULE_PARM_DESC(strict, "Check the use of rxe and siw as an adapter would (slow; for tests)");

void kverbs_strict_init(void)
{
	if (strict)
		static_branch_enable(&kverbs_strict);
}

static bool is_dma_address(u64 addr)
{
	return virt_addr_valid((void *)(uintptr_t)flip(addr));
}

/* Checks @count segments, and writes them to @to as the device needs them. */
static int translate(struct ib_pd *pd, const struct ib_sge *from, int count,
		     enum dma_data_direction dir, struct ib_sge *to)
{
	int i, ret;

	if (count > STRICT_MAX_SGE)
		return refuse("request with %d segments", count);

	for (i = 0; i < count; i++) {
		to[i] = from[i];
		if (to[i].lkey != pd->local_dma_lkey || !to[i].length)
			continue;
		ret = kverbs_check_mapped(pd, "segment", to[i].addr, to[i].length, dir);
		if (ret)
			return ret;
		to[i].addr = flip(to[i].addr);
	}
	return 0;
}

/* siw's own way to receive into more pages than it has segments. */
static bool is_siw_vmalloc_receive(struct ib_pd *pd, const struct ib_recv_wr *wr)
{
	return rdma_protocol_iwarp(pd->device, 1) && wr->num_sge == 1 &&
	       is_vmalloc_addr((void *)(uintptr_t)wr->sg_list->addr);
}

/* Posts to @srq if that is given, else to @qp. */
static int post_receives(struct ib_qp *qp, struct ib_srq *srq, struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct ib_pd *pd = srq ? srq->pd : qp->pd;
	struct ib_sge sges[STRICT_MAX_SGE];
	struct ib_recv_wr *next;
	int ret = 0;

	/* A request may end, and be reused, as soon as its copy is posted. */
	for (; wr; wr = next) {
		struct ib_recv_wr copy = *wr;

		next = wr->next;
		copy.next = NULL;
		if (!is_siw_vmalloc_receive(pd, wr)) {
			ret = translate(pd, wr->sg_list, wr->num_sge, DMA_FROM_DEVICE, sges);
			copy.sg_list = sges;
		}
		if (!ret)
			ret = srq ? ib_post_srq_recv(srq, &copy, NULL) :
				    ib_post_recv(qp, &copy, NULL);
		if (ret)
			break;
	}
	if (ret && bad_wr)
		*bad_wr = wr;
	return ret;
}

int kverbs_strict_post_recv(struct ib_qp *qp, struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	return post_receives(qp, NULL, wr, bad_wr);
}

int kverbs_strict_post_srq_recv(struct ib_srq *srq, struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad_wr)
{
	return post_receives(NULL, srq, wr, bad_wr);
}

/* A request that holds a place in the send queue. */
struct ledger_entry {
	u64 wr_id;
	enum ib_wr_opcode opcode;
	u32 key;		/* of a read's sink, or being registered */
	bool remote_write;	/* the registration allows it */
	bool signalled;
};

struct kverbs_ledger {
	spinlock_t lock;	/* guards all below but size */
	u32 size, oldest, used;
	bool flushing;		/* every request now completes, in any order */
	struct ledger_entry ring[];
};

struct kverbs_ledger *kverbs_ledger_alloc(struct ib_device *device, u32 max_send_wr)
{
	struct kverbs_ledger *ledger;

	if (!kverbs_is_strict(device))
		return NULL;

	ledger = kvzalloc(struct_size(ledger, ring, max_send_wr), GFP_KERNEL);
	if (!ledger)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&ledger->lock);
	ledger->size = max_send_wr;
	return ledger;
}

void kverbs_ledger_free(struct kverbs_ledger *ledger)
{
	kvfree(ledger);
}

static struct ledger_entry *ledger_at(struct kverbs_ledger *ledger, u32 age)
{
	lockdep_assert_held(&ledger->lock);
	return &ledger->ring[(ledger->oldest + age) % ledger->size];
}

static bool is_read(enum ib_wr_opcode opcode)
{
	return opcode == IB_WR_RDMA_READ || opcode == IB_WR_RDMA_READ_WITH_INV;
}

/* The newest read into, or registration of, @key that may still be under way. */
static struct ledger_entry *ledger_last_use(struct kverbs_ledger *ledger, u32 key)
{
	u32 age = ledger->used;

	while (key && age--)
		if (ledger_at(ledger, age)->key == key)
			return ledger_at(ledger, age);
	return NULL;
}

/* Gives @wr a place in the queue, or says why it may not have one. */
static const char *ledger_add(struct kverbs_ledger *ledger, const struct ib_send_wr *wr,
			      bool iwarp)
{
	struct ledger_entry *earlier, entry = {
		.wr_id = wr->wr_id,
		.opcode = wr->opcode,
		.signalled = wr->send_flags & IB_SEND_SIGNALED,
	};

	if (ledger->flushing)
		return NULL;
	if (ledger->used == ledger->size)
		return "send queue overrun";

	if (wr->opcode == IB_WR_REG_MR) {
		entry.key = reg_wr(wr)->key;
		entry.remote_write = reg_wr(wr)->access & IB_ACCESS_REMOTE_WRITE;
	} else if (is_read(wr->opcode) && wr->num_sge) {
		entry.key = wr->sg_list->lkey;
		earlier = iwarp ? ledger_last_use(ledger, entry.key) : NULL;
		if (earlier && earlier->opcode == IB_WR_REG_MR && !earlier->remote_write)
			return "iWARP read into a region without remote write access";
	} else if (wr->opcode == IB_WR_LOCAL_INV && !(wr->send_flags & IB_SEND_FENCE)) {
		earlier = ledger_last_use(ledger, wr->ex.invalidate_rkey);
		if (earlier && is_read(earlier->opcode))
			return "invalidation of a read's sink without a fence";
	}

	*ledger_at(ledger, ledger->used++) = entry;
	return NULL;
}

/*
 * A completion frees its own place and all before it. So one that siw delivers
 * late, for a read that a send overtook, finds nothing left to free.
 */
void kverbs_strict_reaped(struct kverbs_ledger *ledger, const struct ib_wc *wc)
{
	unsigned long flags;
	u32 age;

	spin_lock_irqsave(&ledger->lock, flags);
	if (wc->status != IB_WC_SUCCESS) {
		ledger->flushing = true;
		ledger->used = 0;
	}
	for (age = 0; age < ledger->used; age++) {
		struct ledger_entry *entry = ledger_at(ledger, age);

		if (entry->signalled && entry->wr_id == wc->wr_id) {
			ledger->oldest = (ledger->oldest + age + 1) % ledger->size;
			ledger->used -= age + 1;
			break;
		}
	}
	spin_unlock_irqrestore(&ledger->lock, flags);
}

union any_send_wr {
	struct ib_send_wr wr;
	struct ib_rdma_wr rdma;
	struct ib_atomic_wr atomic;
	struct ib_reg_wr reg;
};

static int check_inline(const struct ib_send_wr *wr, enum dma_data_direction dir)
{
	int i;

	if (dir != DMA_TO_DEVICE)
		return refuse("inline flag on opcode %d", wr->opcode);
	for (i = 0; i < wr->num_sge; i++)
		if (wr->sg_list[i].length && is_dma_address(wr->sg_list[i].addr))
			return refuse("inline send from a DMA address");
	return 0;
}

static int check_iwarp_sink(struct ib_pd *pd, const struct ib_send_wr *wr)
{
	if (wr->num_sge > 1)
		return refuse("iWARP read into %d segments", wr->num_sge);
	if (wr->num_sge && wr->sg_list->length && wr->sg_list->lkey == pd->local_dma_lkey)
		return refuse("iWARP read into a buffer without a key");
	return 0;
}

static int check_access(int access)
{
	if ((access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)) &&
	    !(access & IB_ACCESS_LOCAL_WRITE))
		return refuse("region with remote but no local write access");
	return 0;
}

/* Checks @wr, and writes it to @copy and @sges as the device needs it. */
static int translate_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  union any_send_wr *copy, struct ib_sge *sges)
{
	enum dma_data_direction dir = DMA_TO_DEVICE;

	switch (wr->opcode) {
	case IB_WR_REG_MR:
		copy->reg = *reg_wr(wr);
		return check_access(copy->reg.access);
	case IB_WR_LOCAL_INV:
		copy->wr = *wr;
		return 0;
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		copy->wr = *wr;
		break;
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		if (rdma_protocol_iwarp(qp->device, 1) && check_iwarp_sink(qp->pd, wr))
			return -EINVAL;
		dir = DMA_FROM_DEVICE;
		fallthrough;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
		copy->rdma = *rdma_wr(wr);
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		copy->atomic = *atomic_wr(wr);
		dir = DMA_FROM_DEVICE;
		break;
	default:
		return refuse("opcode %d does not work for kernel callers", wr->opcode);
	}

	if (wr->send_flags & IB_SEND_INLINE)
		return check_inline(wr, dir);
	copy->wr.sg_list = sges;
	return translate(qp->pd, wr->sg_list, wr->num_sge, dir, sges);
}

static int post_one_send(struct ib_qp *qp, struct kverbs_ledger *ledger,
			 const struct ib_send_wr *wr)
{
	struct ib_sge sges[STRICT_MAX_SGE];
	union any_send_wr copy;
	unsigned long flags;
	const char *fault;
	int ret;

	ret = translate_send(qp, wr, &copy, sges);
	if (ret)
		return ret;

	spin_lock_irqsave(&ledger->lock, flags);
	fault = ledger_add(ledger, wr, rdma_protocol_iwarp(qp->device, 1));
	spin_unlock_irqrestore(&ledger->lock, flags);
	if (fault)
		return refuse("%s", fault);

	copy.wr.next = NULL;
	ret = ib_post_send(qp, &copy.wr, NULL);
	if (ret) {
		/* Callers post to a queue one at a time, so the newest is this one. */
		spin_lock_irqsave(&ledger->lock, flags);
		if (ledger->used)
			ledger->used--;
		spin_unlock_irqrestore(&ledger->lock, flags);
	}
	return ret;
}

/* As on an adapter, the requests before a refused one stay posted. */
int kverbs_strict_post_send(struct ib_qp *qp, struct kverbs_ledger *ledger,
			    struct ib_send_wr *wr)
{
	struct ib_send_wr *next;
	int ret = 0;

	for (; wr && !ret; wr = next) {
		next = wr->next;
		ret = post_one_send(qp, ledger, wr);
	}
	return ret;
}
