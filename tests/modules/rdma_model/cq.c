// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cq.h"
#include "qp.h"

struct model_cq {
	struct ib_cq ib;
	struct model_cause interrupt;
	struct model_cqe *ring;
	u32 first;
	u32 count;
	bool armed;
};

static struct model_cq *to_model_cq(struct ib_cq *cq)
{
	return container_of(cq, struct model_cq, ib);
}

static struct model_cqe *entry_at(struct model_cq *cq, u32 age)
{
	return &cq->ring[(cq->first + age) % cq->ib.cqe];
}

static void cq_interrupt(struct model_cause *cause)
{
	struct model_cq *cq = container_of(cause, struct model_cq, interrupt);

	if (cq->ib.comp_handler)
		cq->ib.comp_handler(&cq->ib, cq->ib.cq_context);
}

static int model_create_cq(struct ib_cq *ib, const struct ib_cq_init_attr *attr,
			   struct uverbs_attr_bundle *attrs)
{
	struct model_dev *dev = to_model(ib->device);
	struct model_cq *cq = to_model_cq(ib);

	if (attr->flags || !attr->cqe || attr->cqe > dev->profile->max_cqe ||
	    attr->comp_vector >= MODEL_VECTORS)
		return -EINVAL;
	cq->ring = kvmalloc_array(attr->cqe, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring)
		return -ENOMEM;
	ib->cqe = attr->cqe;
	model_cause_init(&cq->interrupt, &dev->vectors[attr->comp_vector], cq_interrupt);
	return 0;
}

static int model_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct model_cq *cq = to_model_cq(ib);

	model_cause_cancel(&cq->interrupt);
	kvfree(cq->ring);
	return 0;
}

/* Of a failed completion, only these are defined. */
static void spoil(struct ib_wc *wc)
{
	const struct ib_wc defined = *wc;

	get_random_bytes(wc, sizeof(*wc));
	wc->wr_id = defined.wr_id;
	wc->status = defined.status;
	wc->qp = defined.qp;
	wc->vendor_err = 0;
}

void model_cq_push(struct ib_cq *ib, const struct model_cqe *cqe)
{
	struct model_cq *cq = to_model_cq(ib);
	struct model_cqe *entry;

	if (cq->count == ib->cqe) {
		model_violation("cq-overrun", "all %d entries are taken", ib->cqe);
		return;
	}
	entry = entry_at(cq, cq->count++);
	*entry = *cqe;
	if (entry->wc.status)
		spoil(&entry->wc);
	if (cq->armed)
		model_raise(&cq->interrupt);
	cq->armed = false;
}

static void free_slots(const struct model_cqe *cqe)
{
	struct model_qp *qp = to_model_qp(cqe->wc.qp);

	if (cqe->receive)
		qp->rq->unpolled--;
	else
		qp->sq.tail = cqe->sq_position;
}

/* Most drivers remove a QP's completions with it. A shared receive among them is lost. */
void model_cq_forget(struct ib_cq *ib, struct model_qp *qp)
{
	bool keep = model_qp_leaves_completions(qp);
	struct model_cq *cq = to_model_cq(ib);
	u32 kept = 0;

	for (u32 age = 0; age < cq->count; age++) {
		struct model_cqe *entry = entry_at(cq, age);

		if (entry->wc.qp == &qp->ib) {
			free_slots(entry);
			entry->wc.qp = NULL;
		}
		if (entry->wc.qp || keep)
			*entry_at(cq, kept++) = *entry;
	}
	cq->count = kept;
}

static int model_poll_cq(struct ib_cq *ib, int wanted, struct ib_wc *wc)
{
	struct model_cq *cq = to_model_cq(ib);
	int polled = 0;

	guard(spinlock_irqsave)(&to_model(ib->device)->lock);
	while (polled < wanted && cq->count) {
		const struct model_cqe *entry = entry_at(cq, 0);

		cq->first = (cq->first + 1) % ib->cqe;
		cq->count--;
		if (!entry->wc.qp) {
			model_violation("stale-completion", "its QP has been destroyed");
			continue;
		}
		free_slots(entry);
		wc[polled++] = entry->wc;
	}
	return polled;
}

/* Only a later completion interrupts; those that are there already do not. */
static int model_req_notify_cq(struct ib_cq *ib, enum ib_cq_notify_flags flags)
{
	struct model_cq *cq = to_model_cq(ib);

	guard(spinlock_irqsave)(&to_model(ib->device)->lock);
	cq->armed = true;
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) && cq->count;
}

/* Only counted: no interrupt is held back. */
static int model_modify_cq(struct ib_cq *ib, u16 count, u16 microseconds)
{
	struct model_dev *dev = to_model(ib->device);

	might_sleep();
	guard(spinlock_irqsave)(&dev->lock);
	dev->counters[MODEL_MODERATIONS]++;
	return 0;
}

const struct ib_device_ops model_cq_ops = {
	.create_cq = model_create_cq,
	.destroy_cq = model_destroy_cq,
	.modify_cq = model_modify_cq,
	.poll_cq = model_poll_cq,
	.req_notify_cq = model_req_notify_cq,
	INIT_RDMA_OBJ_SIZE(ib_cq, model_cq, ib),
};
