// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The PCI driver. Unbinding it from a function makes that adapter vanish. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/pci.h>
#include "device.h"
#include "engine.h"
#include "faults.h"
#include "netdev.h"

#define PCI_DEVICE_ID_QEMU_TESTDEV 0x0005

struct workqueue_struct *model_wq;
static struct dentry *debugfs_root;
static const struct model_profile *next_profile;

static int set_profile(const char *name, const struct kernel_param *param)
{
	const struct model_profile *profile = model_find_profile(name);

	if (!profile)
		return -EINVAL;
	WRITE_ONCE(next_profile, profile);
	return 0;
}

static const struct kernel_param_ops profile_ops = { .set = set_profile };
module_param_cb(profile, &profile_ops, NULL, 0200);
MODULE_PARM_DESC(profile, "What the functions that are bound from now on behave like");

static struct model_dev *alloc_model(const struct model_profile *profile)
{
	struct model_dev *dev = ib_alloc_device(model_dev, ib);

	if (!dev)
		return NULL;
	dev->profile = profile;
	spin_lock_init(&dev->lock);
	INIT_LIST_HEAD(&dev->ready);
	INIT_LIST_HEAD(&dev->listeners);
	INIT_WORK(&dev->engine, model_engine);
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->mrs, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&dev->requests, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_IRQ);
	model_vectors_init(dev);
	return dev;
}

/* For a model that has been unregistered, or never was registered. */
static void free_model(struct model_dev *dev)
{
	flush_workqueue(model_wq);
	model_vectors_sync(dev);
	ib_device_set_netdev(&dev->ib, NULL, MODEL_PORT);
	model_netdev_remove(dev);
	model_dma_destroy(&dev->dma);
	ib_dealloc_device(&dev->ib);
}

static int model_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	const struct model_profile *profile = READ_ONCE(next_profile);
	struct model_dev *dev;
	int ret;

	if (!profile)
		return -ENODEV;
	ret = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(64));
	if (ret)
		return ret;
	dma_set_max_seg_size(&pdev->dev, SZ_2G);
	dev = alloc_model(profile);
	if (!dev)
		return -ENOMEM;
	ret = model_dma_init(&dev->dma, profile->habits & MODEL_VIRTUAL_DMA ? NULL : &pdev->dev);
	if (ret)
		goto dealloc;
	ret = model_netdev_add(dev, &pdev->dev);
	if (ret)
		goto destroy_dma;
	ret = model_device_register(dev, &pdev->dev);
	if (ret) {
		free_model(dev);
		return ret;
	}
	model_faults_add(dev, debugfs_root);
	pci_set_drvdata(pdev, dev);
	return 0;

destroy_dma:
	model_dma_destroy(&dev->dma);
dealloc:
	ib_dealloc_device(&dev->ib);
	return ret;
}

static void model_remove(struct pci_dev *pdev)
{
	struct model_dev *dev = pci_get_drvdata(pdev);

	model_faults_remove(dev);
	ib_unregister_device(&dev->ib);
	free_model(dev);
}

static const struct pci_device_id model_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT, PCI_DEVICE_ID_QEMU_TESTDEV) },
	{}
};

static struct pci_driver model_driver = {
	.name = KBUILD_MODNAME,
	.id_table = model_ids,
	.probe = model_probe,
	.remove = model_remove,
};

static int __init model_init(void)
{
	int ret;

	model_wq = alloc_workqueue("rdma_model", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!model_wq)
		return -ENOMEM;
	debugfs_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	ret = pci_register_driver(&model_driver);
	if (ret) {
		debugfs_remove(debugfs_root);
		destroy_workqueue(model_wq);
	}
	return ret;
}
module_init(model_init);

static void __exit model_exit(void)
{
	pci_unregister_driver(&model_driver);
	debugfs_remove(debugfs_root);
	destroy_workqueue(model_wq);
}
module_exit(model_exit);

MODULE_DESCRIPTION("A model of an RDMA adapter, for kfi's tests");
MODULE_LICENSE("Dual BSD/GPL");
