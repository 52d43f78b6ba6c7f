// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A controller's association: its set-up, its end, and reconnecting.
 *
 * Any failure of any queue ends the whole association. A worker closes all the queues, and
 * the core holds, retries or fails over their requests. A live controller is also reset, which
 * connects it again. In any other state a task is already at work on the controller: it finds
 * its commands failing, and carries on from there.
 *
 * All of this may run while memory waits for this controller's I/O, so it starts none.
 */
#include <linux/sched/mm.h>
#include "transport.h"

/* Bits of Identify Controller's SGLS. */
#define SGLS_KEYED	BIT(2)
#define SGLS_OFFSET	BIT(20)

#define MAX_IN_CAPSULE_BYTES SZ_16K

/* For any context. Only the first failure of an association counts. */
void knvme_ctrl_fail(struct knvme_queue *queue, int err, const char *why)
{
	struct knvme_ctrl *ctrl = queue->ctrl;

	/* Lets disconnect() wait until the work is queued. */
	guard(rcu)();
	if (cmpxchg(&ctrl->error, 0, err))
		return;
	dev_warn(ctrl->base.device, "queue %u: %s: %s\n", queue->id, why, kfi_strerror(err));
	nvme_reset_ctrl(&ctrl->base);
	queue_work(knvme_abort_wq, &ctrl->abort_work);
}

static void knvme_abort_work(struct work_struct *work)
{
	unsigned int noio = memalloc_noio_save();

	knvme_queues_close(container_of(work, struct knvme_ctrl, abort_work), 0);
	memalloc_noio_restore(noio);
}

static void disconnect(struct knvme_ctrl *ctrl)
{
	cmpxchg(&ctrl->error, 0, -ESHUTDOWN);
	knvme_queues_close(ctrl, 0);
	cancel_work_sync(&ctrl->abort_work);
	nvme_stop_keep_alive(&ctrl->base);
}

/* Tells a target that is still there first. From then on it would fail every command. */
static void disable_and_disconnect(struct knvme_ctrl *ctrl, bool shutdown)
{
	if (!READ_ONCE(ctrl->error)) {
		nvme_stop_keep_alive(&ctrl->base);
		WRITE_ONCE(ctrl->queues[0].live, false);
		knvme_queues_close(ctrl, 1);
		kfi_nvme_disable_ctrl(&ctrl->base, shutdown);
	}
	disconnect(ctrl);
}

static int start_admin_queue(struct knvme_ctrl *ctrl)
{
	struct knvme_queue *queue = &ctrl->queues[0];
	struct nvme_ctrl *base = &ctrl->base;
	int ret;

	queue->depth = NVME_AQ_DEPTH;
	ret = knvme_queue_open(queue, -1);
	if (!ret)
		ret = nvmf_connect_admin_queue(base);
	if (!ret)
		ret = nvme_enable_ctrl(base);
	if (ret)
		return ret;
	WRITE_ONCE(queue->live, true);
	/* The core lowers it to the controller's limit. */
	base->sqsize = ctrl->io_depth - 1;
	ret = kfi_nvme_init_ctrl_finish(base);
	if (!ret && !(base->sgls & SGLS_KEYED)) {
		dev_err(base->device, "the target takes no keyed SGLs\n");
		return -EOPNOTSUPP;
	}
	return ret;
}

/* The first online CPU that blk-mq has given to the queue, or -1. */
static int queue_cpu(const struct blk_mq_tag_set *tags, u16 id)
{
	int cpu;

	for_each_online_cpu(cpu)
		for (unsigned int type = 0; type < tags->nr_maps; type++)
			if (tags->map[type].nr_queues && tags->map[type].mq_map[cpu] == id - 1)
				return cpu;
	return -1;
}

static u32 in_capsule_bytes(const struct nvme_ctrl *base)
{
	u64 capsule = base->ioccsz * 16ULL;

	if (!(base->sgls & SGLS_OFFSET) || base->icdoff || capsule < sizeof(struct nvme_command))
		return 0;
	return min_t(u64, capsule - sizeof(struct nvme_command), MAX_IN_CAPSULE_BYTES);
}

static int start_io_queue(struct knvme_ctrl *ctrl, u16 id)
{
	struct knvme_queue *queue = &ctrl->queues[id];
	int ret;

	queue->depth = ctrl->io_depth;
	queue->polled = id > ctrl->io_queues[HCTX_TYPE_DEFAULT] + ctrl->io_queues[HCTX_TYPE_READ];
	queue->in_capsule_bytes = in_capsule_bytes(&ctrl->base);
	ret = knvme_queue_open(queue, queue_cpu(&ctrl->io_tags, id));
	if (!ret)
		ret = nvmf_connect_io_queue(&ctrl->base, id);
	if (!ret)
		WRITE_ONCE(queue->live, true);
	return ret;
}

/* Gives blk-mq @count hardware queues, at first or when their number changes. */
static int map_io_queues(struct knvme_ctrl *ctrl, int count)
{
	struct nvme_ctrl *base = &ctrl->base;

	guard(mutex)(&ctrl->lock);
	base->queue_count = count + 1;
	memset(ctrl->io_queues, 0, sizeof(ctrl->io_queues));
	nvmf_set_io_queues(base->opts, count, ctrl->io_queues);
	if (!base->tagset)
		return nvme_alloc_io_tag_set(base, &ctrl->io_tags, &knvme_io_mq_ops,
					     ctrl->io_queues[HCTX_TYPE_POLL] ? HCTX_MAX_TYPES :
									       HCTX_TYPE_POLL,
					     sizeof(struct knvme_request));
	WRITE_ONCE(ctrl->remapping, true);
	blk_mq_update_nr_hw_queues(&ctrl->io_tags, count);
	WRITE_ONCE(ctrl->remapping, false);
	return ctrl->io_tags.nr_hw_queues == count ? 0 : -ENOMEM;
}

/* Whether the freeze that was started has found no request waiting. */
static bool namespaces_are_idle(struct knvme_ctrl *ctrl)
{
	struct request_queue *q;

	guard(mutex)(&ctrl->io_tags.tag_list_lock);
	list_for_each_entry(q, &ctrl->io_tags.tag_list, tag_set_list)
		if (q != ctrl->base.connect_q && blk_mq_freeze_queue_wait_timeout(q, HZ) <= 0)
			return false;
	return true;
}

/* A new mapping fails the requests that wait, which more queues are not worth. */
static int add_io_queues_if_idle(struct knvme_ctrl *ctrl, int count)
{
	int ret;

	nvme_start_freeze(&ctrl->base);
	ret = namespaces_are_idle(ctrl) ? map_io_queues(ctrl, count) : 0;
	nvme_unfreeze(&ctrl->base);
	return ret;
}

static int start_io_queues(struct knvme_ctrl *ctrl)
{
	struct nvme_ctrl *base = &ctrl->base;
	int count = min(ctrl->nr_queues - 1, nvmf_nr_io_queues(base->opts));
	u32 depth = min_not_zero(base->sqsize + 1U, (u32)base->maxcmd);
	int ret;

	if (base->tagset && depth < ctrl->io_depth) {
		dev_err(base->device, "the target's queues have shrunk from %u to %u entries\n",
			ctrl->io_depth, depth);
		return -ERANGE;
	}
	ctrl->io_depth = depth;
	base->sqsize = depth - 1;

	ret = nvme_set_queue_count(base, &count);
	if (ret || !count)
		return ret ?: -EIO;
	if (!base->tagset || count < ctrl->io_tags.nr_hw_queues)
		ret = map_io_queues(ctrl, count);
	else if (count > ctrl->io_tags.nr_hw_queues)
		ret = add_io_queues_if_idle(ctrl, count);
	for (int id = 1; !ret && id <= ctrl->io_tags.nr_hw_queues; id++)
		ret = start_io_queue(ctrl, id);
	return ret;
}

/* Returns 0, a negative errno or an NVMe status. */
static int associate(struct knvme_ctrl *ctrl)
{
	unsigned int noio = memalloc_noio_save();
	struct nvme_ctrl *base = &ctrl->base;
	int ret;

	WRITE_ONCE(ctrl->error, 0);
	ret = start_admin_queue(ctrl);
	if (!ret && base->queue_count > 1)
		ret = start_io_queues(ctrl);
	if (!ret && !nvme_change_ctrl_state(base, NVME_CTRL_LIVE))
		ret = -ECANCELED;
	/* That is all that a command knows of the failure that aborted it. */
	if (ret == -EINTR || (ret > 0 && nvme_is_path_error(ret)))
		ret = READ_ONCE(ctrl->error) ?: ret;
	if (ret) {
		disconnect(ctrl);
	} else {
		base->nr_reconnects = 0;
		nvme_start_ctrl(base);
		/* A failure just before the controller went live could not reset it. */
		if (READ_ONCE(ctrl->error))
			nvme_reset_ctrl(base);
	}
	memalloc_noio_restore(noio);
	return ret;
}

static void reconnect_later(struct knvme_ctrl *ctrl, int status)
{
	struct nvme_ctrl *base = &ctrl->base;

	if (nvme_ctrl_state(base) != NVME_CTRL_CONNECTING)
		return;
	if (!kfi_nvmf_should_reconnect(base, status)) {
		dev_warn(base->device, "giving up after %d reconnects\n", base->nr_reconnects);
		nvme_delete_ctrl(base);
		return;
	}
	dev_info(base->device, "reconnecting in %u s\n", base->opts->reconnect_delay);
	queue_delayed_work(nvme_reset_wq, &ctrl->connect_work, base->opts->reconnect_delay * HZ);
}

static void reconnect(struct knvme_ctrl *ctrl)
{
	int ret;

	ctrl->base.nr_reconnects++;
	ret = associate(ctrl);
	if (ret)
		reconnect_later(ctrl, ret);
	else
		dev_info(ctrl->base.device, "reconnected\n");
}

static void knvme_connect_work(struct work_struct *work)
{
	reconnect(container_of(to_delayed_work(work), struct knvme_ctrl, connect_work));
}

static void knvme_reset_work(struct work_struct *work)
{
	struct knvme_ctrl *ctrl = container_of(work, struct knvme_ctrl, base.reset_work);
	unsigned int noio = memalloc_noio_save();

	disable_and_disconnect(ctrl, false);
	nvme_stop_ctrl(&ctrl->base);
	/* A firmware activation that has timed out leaves them quiesced. */
	nvme_unquiesce_io_queues(&ctrl->base);
	memalloc_noio_restore(noio);
	if (!nvme_change_ctrl_state(&ctrl->base, NVME_CTRL_CONNECTING))
		return;
	/* After a failure the target gets time to finish the old commands, before they recur. */
	if (READ_ONCE(ctrl->error) == -ESHUTDOWN)
		reconnect(ctrl);
	else
		reconnect_later(ctrl, 0);
}

void knvme_ctrl_init(struct knvme_ctrl *ctrl)
{
	mutex_init(&ctrl->lock);
	INIT_WORK(&ctrl->base.reset_work, knvme_reset_work);
	INIT_WORK(&ctrl->abort_work, knvme_abort_work);
	INIT_DELAYED_WORK(&ctrl->connect_work, knvme_connect_work);
	for (unsigned int id = 0; id < ctrl->nr_queues; id++)
		knvme_queue_init(ctrl, id);
}

static void remove_tag_sets(struct nvme_ctrl *base)
{
	if (base->tagset)
		nvme_remove_io_tag_set(base);
	nvme_remove_admin_tag_set(base);
}

/* Makes the first association, which is not tried again. Returns 0 or a negative errno. */
int knvme_ctrl_start(struct knvme_ctrl *ctrl)
{
	struct nvme_ctrl *base = &ctrl->base;
	int ret;

	ret = nvme_alloc_admin_tag_set(base, &ctrl->admin_tags, &knvme_admin_mq_ops,
				       sizeof(struct knvme_request));
	if (ret)
		return ret;
	ret = associate(ctrl);
	if (!ret)
		return 0;
	nvme_stop_ctrl(base);
	remove_tag_sets(base);
	/* User space knows neither an NVMe status nor kfi's own numbers. */
	return ret > 0 || ret <= -KFI_ERRNO_OFFSET ? -EIO : ret;
}

/* The core stays in the resetting state if the target fails the write, or does not answer it. */
int knvme_subsystem_reset(struct nvme_ctrl *base)
{
	int ret = nvmf_subsystem_reset(base);

	if (ret && ret != -EBUSY)
		nvme_try_sched_reset(base);
	return ret;
}

void knvme_ctrl_stop(struct nvme_ctrl *base)
{
	cancel_delayed_work_sync(&to_knvme_ctrl(base)->connect_work);
}

void knvme_ctrl_delete(struct nvme_ctrl *base)
{
	disable_and_disconnect(to_knvme_ctrl(base), true);
	remove_tag_sets(base);
}
