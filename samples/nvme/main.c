// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An NVMe over Fabrics host transport for RDMA, on kfi; see Documentation/nvme.rst.
 *
 * The NVMe core owns disks, multipath, authentication and retries. This file gives it
 * controllers. ctrl.c associates each with its target and recovers it, queue.c makes the
 * connections, and submit.c and complete.c are the data path.
 *
 * A controller belongs to the core, which frees it with its last reference. It owns its
 * options only once it is listed here; until then a failed connect leaves them to the caller.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/nsproxy.h>
#include <net/net_namespace.h>
#include "transport.h"

static bool rdma;
module_param(rdma, bool, 0444);
MODULE_PARM_DESC(rdma, "Also serve the transport name rdma, in place of nvme-rdma");

struct workqueue_struct *knvme_abort_wq;

static LIST_HEAD(controllers);
static DEFINE_MUTEX(controllers_lock);
static DECLARE_WAIT_QUEUE_HEAD(controller_freed);

static void knvme_free_ctrl(struct nvme_ctrl *base)
{
	struct knvme_ctrl *ctrl = to_knvme_ctrl(base);

	guard(mutex)(&controllers_lock);
	if (!list_empty(&ctrl->link))
		nvmf_free_options(base->opts);
	list_del(&ctrl->link);
	put_net(ctrl->net);
	kvfree(ctrl);
	wake_up(&controller_freed);
}

/* nvme-cli finds a controller by the name that it was connected with. */
#define CTRL_OPS(transport) {					\
	.name = transport,					\
	.module = THIS_MODULE,					\
	.flags = NVME_F_FABRICS,				\
	.reg_read32 = nvmf_reg_read32,				\
	.reg_read64 = nvmf_reg_read64,				\
	.reg_write32 = nvmf_reg_write32,			\
	.subsystem_reset = knvme_subsystem_reset,		\
	.get_address = nvmf_get_address,			\
	.submit_async_event = knvme_submit_async_event,		\
	.stop_ctrl = knvme_ctrl_stop,				\
	.delete_ctrl = knvme_ctrl_delete,			\
	.free_ctrl = knvme_free_ctrl,				\
	KFI_NVME_VIRT_BOUNDARY_OP				\
}

static const struct nvme_ctrl_ops kfi_ctrl_ops = CTRL_OPS("kfi");
static const struct nvme_ctrl_ops rdma_ctrl_ops = CTRL_OPS("rdma");

static bool is_duplicate(struct net *net, struct nvmf_ctrl_options *opts)
{
	struct knvme_ctrl *ctrl;

	guard(mutex)(&controllers_lock);
	list_for_each_entry(ctrl, &controllers, link)
		if (net_eq(ctrl->net, net) && nvmf_ip_options_match(&ctrl->base, opts))
			return true;
	return false;
}

static int check_options(struct net *net, struct nvmf_ctrl_options *opts,
			 struct sockaddr_storage *source)
{
	if (!opts->trsvcid) {
		opts->trsvcid = kstrdup(__stringify(NVME_RDMA_IP_PORT), GFP_KERNEL);
		if (!opts->trsvcid)
			return -ENOMEM;
		opts->mask |= NVMF_OPT_TRSVCID;
	}
	if (opts->host_traddr &&
	    inet_pton_with_scope(net, AF_UNSPEC, opts->host_traddr, NULL, source)) {
		pr_err("host_traddr '%s' is not an IP address\n", opts->host_traddr);
		return -EINVAL;
	}
	return !opts->duplicate_connect && is_duplicate(net, opts) ? -EALREADY : 0;
}

static struct nvme_ctrl *knvme_create_ctrl(struct device *dev, struct nvmf_ctrl_options *opts)
{
	unsigned int nr_queues = 1 + nvmf_nr_io_queues(opts);
	struct net *net = current->nsproxy->net_ns;
	struct sockaddr_storage source = {};
	struct knvme_ctrl *ctrl;
	struct nvme_ctrl *base;
	int ret;

	ret = check_options(net, opts, &source);
	if (ret)
		return ERR_PTR(ret);
	ctrl = kvzalloc(struct_size(ctrl, queues, nr_queues), GFP_KERNEL);
	if (!ctrl)
		return ERR_PTR(-ENOMEM);
	ctrl->net = get_net(net);
	ctrl->source = source;
	ctrl->nr_queues = nr_queues;
	INIT_LIST_HEAD(&ctrl->link);
	knvme_ctrl_init(ctrl);
	base = &ctrl->base;
	base->opts = opts;
	base->kato = opts->kato;
	base->queue_count = nr_queues;

	ret = nvme_init_ctrl(base, dev,
			     strcmp(opts->transport, "rdma") ? &kfi_ctrl_ops : &rdma_ctrl_ops, 0);
	if (ret) {
		knvme_free_ctrl(base);
		return ERR_PTR(ret);
	}
	/* Before user space can see it, and ask for a reset. */
	nvme_change_ctrl_state(base, NVME_CTRL_CONNECTING);
	ret = nvme_add_ctrl(base);
	if (ret)
		goto put;
	ret = knvme_ctrl_start(ctrl);
	if (ret)
		goto uninit;

	dev_info(base->device, "connected to \"%s\" at %s, port %s, through kfi\n",
		 nvmf_ctrl_subsysnqn(base), opts->traddr, opts->trsvcid);
	mutex_lock(&controllers_lock);
	list_add_tail(&ctrl->link, &controllers);
	mutex_unlock(&controllers_lock);
	return base;

uninit:
	nvme_uninit_ctrl(base);
put:
	nvme_put_ctrl(base);
	return ERR_PTR(ret);
}

#define TRANSPORT_OPS(transport) {							\
	.name = transport,								\
	.module = THIS_MODULE,								\
	.required_opts = NVMF_OPT_TRADDR,						\
	.allowed_opts = NVMF_OPT_TRSVCID | NVMF_OPT_HOST_TRADDR | NVMF_OPT_TOS |	\
			NVMF_OPT_RECONNECT_DELAY | NVMF_OPT_CTRL_LOSS_TMO |		\
			NVMF_OPT_NR_WRITE_QUEUES | NVMF_OPT_NR_POLL_QUEUES,		\
	.create_ctrl = knvme_create_ctrl,						\
}

static struct nvmf_transport_ops kfi_transport = TRANSPORT_OPS("kfi");
static struct nvmf_transport_ops rdma_transport = TRANSPORT_OPS("rdma");

/* The core lets two transports have one name, and always chooses the earlier. */
static bool nvme_rdma_is_loaded(void)
{
	struct kset *modules = THIS_MODULE->mkobj.kobj.kset;
	struct kobject *found = modules ? kset_find_obj(modules, "nvme_rdma") : NULL;

	kobject_put(found);
	return found;
}

static int __init knvme_init(void)
{
	int ret;

	if (rdma && nvme_rdma_is_loaded()) {
		pr_err("nvme-rdma serves the name rdma; unload it first\n");
		return -EBUSY;
	}
	/* Not one of the core's, whose only worker may be waiting for the abort. */
	knvme_abort_wq = alloc_workqueue("kfi_nvme_abort", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!knvme_abort_wq)
		return -ENOMEM;
	ret = nvmf_register_transport(&kfi_transport);
	if (!ret && rdma) {
		ret = nvmf_register_transport(&rdma_transport);
		if (ret)
			nvmf_unregister_transport(&kfi_transport);
	}
	if (ret)
		destroy_workqueue(knvme_abort_wq);
	return ret;
}
module_init(knvme_init);

static void __exit knvme_exit(void)
{
	struct knvme_ctrl *ctrl;

	if (rdma)
		nvmf_unregister_transport(&rdma_transport);
	nvmf_unregister_transport(&kfi_transport);

	mutex_lock(&controllers_lock);
	list_for_each_entry(ctrl, &controllers, link)
		nvme_delete_ctrl(&ctrl->base);
	mutex_unlock(&controllers_lock);
	wait_event_idle(controller_freed, list_empty(&controllers));
	/* Both wait for the last knvme_free_ctrl() to finish. */
	mutex_lock(&controllers_lock);
	mutex_unlock(&controllers_lock);
	flush_workqueue(nvme_delete_wq);
	destroy_workqueue(knvme_abort_wq);
}
module_exit(knvme_exit);

MODULE_ALIAS("nvme-kfi");
MODULE_DESCRIPTION("NVMe over Fabrics RDMA host transport on kfi");
MODULE_LICENSE("Dual BSD/GPL");
