// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/debugfs.h>
#include "device.h"
#include "engine.h"
#include "faults.h"
#include "initiator_time.h"

static int set_stall(void *context, u64 stall)
{
	struct model_dev *dev = context;
	struct model_qp *qp;
	unsigned long qpn;

	guard(spinlock_irq)(&dev->lock);
	dev->stall = stall;
	xa_for_each(&dev->qps, qpn, qp)
		model_schedule(qp);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(stall_fops, NULL, set_stall, "%llu\n");

static int set_fail_request(void *context, u64 count)
{
	struct model_dev *dev = context;

	guard(spinlock_irq)(&dev->lock);
	dev->fail_request = count;
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_request_fops, NULL, set_fail_request, "%llu\n");

static int set_flush(void *context, u64 unused)
{
	struct model_dev *dev = context;
	struct model_qp *qp;
	unsigned long qpn;

	guard(spinlock_irq)(&dev->lock);
	xa_for_each_start(&dev->qps, qpn, qp, MODEL_GSI_QPN + 1) {
		if (qp->state < IB_QPS_RTR || qp->state == IB_QPS_ERR)
			continue;
		model_qp_report(qp, IB_EVENT_QP_FATAL);
		model_qp_fail(qp);
	}
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(flush_fops, NULL, set_flush, "%llu\n");

static int set_fatal(void *dev, u64 unused)
{
	model_device_report(dev, IB_EVENT_DEVICE_FATAL);
	return set_flush(dev, 1);
}
DEFINE_DEBUGFS_ATTRIBUTE(fatal_fops, NULL, set_fatal, "%llu\n");

struct hog {
	struct llist_node link;
	dma_addr_t addr;
	size_t len;
};

static bool add_hog(struct model_dev *dev, size_t len)
{
	struct hog *hog = kmalloc(sizeof(*hog), GFP_KERNEL);

	if (!hog)
		return false;
	hog->len = len;
	hog->addr = dma_map_single_attrs(dev->dma.device, dev->packet, len, DMA_TO_DEVICE,
					 DMA_ATTR_NO_WARN);
	if (dma_mapping_error(dev->dma.device, hog->addr)) {
		kfree(hog);
		return false;
	}
	llist_add(&hog->link, &dev->hogs);
	return true;
}

/* Takes every bounce buffer that is free, as another busy device may; 0 gives them back. */
static int set_hog(void *context, u64 take)
{
	struct model_dev *dev = context;
	struct hog *hog, *next;

	if (!take) {
		llist_for_each_entry_safe(hog, next, llist_del_all(&dev->hogs), link) {
			dma_unmap_single(dev->dma.device, hog->addr, hog->len, DMA_TO_DEVICE);
			kfree(hog);
		}
		return 0;
	}
	if (!dev->dma.device || dma_max_mapping_size(dev->dma.device) == SIZE_MAX)
		return -EOPNOTSUPP;
	for (size_t len = sizeof(dev->packet); len >= SZ_2K; len /= 2)
		while (add_hog(dev, len))
			cond_resched();
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(hog_fops, NULL, set_hog, "%llu\n");

void model_faults_add(struct model_dev *dev, struct dentry *parent)
{
	dev->debugfs = debugfs_create_dir(dev_name(&dev->ib.dev), parent);
	debugfs_create_bool("sync_writes", 0600, dev->debugfs, &dev->sync_writes);
	debugfs_create_u64("engine_ns", 0400, dev->debugfs, &dev->engine_ns);
	debugfs_create_u64("dma_check_ns", 0400, dev->debugfs, &dev->dma.check_ns);
	model_initiator_time_add_file(dev);
	debugfs_create_file_unsafe("stall", 0200, dev->debugfs, dev, &stall_fops);
	debugfs_create_file_unsafe("fail_request", 0200, dev->debugfs, dev, &fail_request_fops);
	debugfs_create_file_unsafe("hog_bounce_buffers", 0200, dev->debugfs, dev, &hog_fops);
	debugfs_create_file_unsafe("flush", 0200, dev->debugfs, dev, &flush_fops);
	debugfs_create_file_unsafe("fatal", 0200, dev->debugfs, dev, &fatal_fops);
}

/* Consumers that leave a device may wait for their last requests. */
void model_faults_remove(struct model_dev *dev)
{
	debugfs_remove(dev->debugfs);
	model_initiator_time_stop(dev);
	set_stall(dev, 0);
	set_hog(dev, false);
}
