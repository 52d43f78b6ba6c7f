// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "initiator_time.h"

static struct model_cause *next_cause(struct model_vector *vector)
{
	struct model_cause *cause;

	guard(spinlock)(&vector->dev->lock);
	cause = list_first_entry_or_null(&vector->pending, struct model_cause, link);
	if (cause)
		list_del_init(&cause->link);
	return cause;
}

static void model_interrupt(struct irq_work *work)
{
	struct model_vector *vector = container_of(work, struct model_vector, work);
	struct model_cause *cause;

	guard(spinlock)(&vector->running);
	while ((cause = next_cause(vector))) {
		model_initiator_time_irq_enter();
		cause->handler(cause);
		model_initiator_time_irq_exit();
	}
}

/* A call to the caller's own CPU is made at once, so it takes irq_work to get an interrupt. */
static void interrupt_this_cpu(void *vector)
{
	irq_work_queue(&((struct model_vector *)vector)->work);
}

void model_raise(struct model_cause *cause)
{
	struct model_vector *vector = cause->vector;

	lockdep_assert_held(&vector->dev->lock);
	if (!list_empty(&cause->link))
		return;
	list_add_tail(&cause->link, &vector->pending);
	vector->dev->counters[vector->cpu ? MODEL_CPU1_INTERRUPTS : MODEL_CPU0_INTERRUPTS]++;
	/* The interrupts of an offline CPU go to another. */
	if (smp_call_function_single_async(vector->cpu, &vector->message) == -ENXIO)
		interrupt_this_cpu(vector);
}

void model_cause_init(struct model_cause *cause, struct model_vector *vector,
		      void (*handler)(struct model_cause *cause))
{
	INIT_LIST_HEAD(&cause->link);
	cause->vector = vector;
	cause->handler = handler;
}

/* For a cause that nothing raises any more. Its handler has returned after this. */
void model_cause_cancel(struct model_cause *cause)
{
	guard(spinlock_irq)(&cause->vector->running);
	guard(spinlock)(&cause->vector->dev->lock);
	list_del_init(&cause->link);
}

static void init_vector(struct model_dev *dev, struct model_vector *vector, int cpu)
{
	vector->dev = dev;
	vector->cpu = cpu;
	INIT_CSD(&vector->message, interrupt_this_cpu, vector);
	init_irq_work(&vector->work, model_interrupt);
	spin_lock_init(&vector->running);
	INIT_LIST_HEAD(&vector->pending);
}

/* Vector n is not on CPU n: a driver may count from its adapter's NUMA node. */
void model_vectors_init(struct model_dev *dev)
{
	for (int i = 0; i < MODEL_VECTORS; i++)
		init_vector(dev, &dev->vectors[i],
			    cpumask_nth((i + 1) % num_present_cpus(), cpu_present_mask));
	init_vector(dev, &dev->event_vector, cpumask_first(cpu_present_mask));
}

/* Waits for interrupts that were raised for causes that have since gone. */
void model_vectors_sync(struct model_dev *dev)
{
	kick_all_cpus_sync();
	for (int i = 0; i < MODEL_VECTORS; i++)
		irq_work_sync(&dev->vectors[i].work);
	irq_work_sync(&dev->event_vector.work);
}
