/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Interrupt vectors, and the CQs and QPs that wait for one. */
#ifndef _MODEL_IRQ_H
#define _MODEL_IRQ_H

#include <linux/irq_work.h>
#include <linux/smp.h>
#include <linux/spinlock.h>

struct model_dev;

struct model_vector {
	struct model_dev *dev;
	int cpu;
	call_single_data_t message;
	struct irq_work work;
	spinlock_t running;		/* held while handlers run */
	/* Causes, under the device's lock. */
	struct list_head pending;
};

struct model_cause {
	struct list_head link;
	struct model_vector *vector;
	/* Called in hard interrupt context, without the device's lock. */
	void (*handler)(struct model_cause *cause);
};

void model_vectors_init(struct model_dev *dev);
void model_vectors_sync(struct model_dev *dev);
void model_cause_init(struct model_cause *cause, struct model_vector *vector,
		      void (*handler)(struct model_cause *cause));
void model_raise(struct model_cause *cause);
void model_cause_cancel(struct model_cause *cause);

#endif /* _MODEL_IRQ_H */
