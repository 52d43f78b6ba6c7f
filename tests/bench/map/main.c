// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Times the mapping of pages into a fast-registration MR, with kfi and on bare kverbs. */
#include <linux/module.h>
#include <rdma/rdma_cm.h>
#include <kfi_domain.h>
#include <kfi_storage.h>

#define MOST_PAGES	256
#define ROUNDS		256

static char *addr;
module_param(addr, charp, 0444);
MODULE_PARM_DESC(addr, "The device's address");

static unsigned int pages = 1;
module_param(pages, uint, 0444);
MODULE_PARM_DESC(pages, "Pages of each request, at most 256");

static unsigned long kfi_ns, kverbs_ns;
module_param(kfi_ns, ulong, 0444);
MODULE_PARM_DESC(kfi_ns, "The result for kfi");
module_param(kverbs_ns, ulong, 0444);
MODULE_PARM_DESC(kverbs_ns, "The result for bare kverbs");

static struct bio_vec bvecs[MOST_PAGES];
static struct scatterlist sgl[MOST_PAGES];

static int map_with_kfi(void *mr)
{
	const struct kfi_mr_attr attr = {
		.type = KFI_BVEC,
		.mr_biov = bvecs,
		.iov_count = pages,
		.access = KFI_REMOTE_WRITE,
	};

	return kfi_mr_map(mr, &attr) == pages ? kfi_mr_unmap(mr) : -EIO;
}

static int map_with_kverbs(void *context)
{
	struct ib_mr *mr = context;
	int mapped, taken;

	sg_init_table(sgl, pages);
	for (unsigned int i = 0; i < pages; i++)
		sg_set_page(&sgl[i], bvecs[i].bv_page, bvecs[i].bv_len, bvecs[i].bv_offset);
	mapped = ib_dma_map_sg(mr->device, sgl, pages, DMA_FROM_DEVICE);
	if (!mapped)
		return -EIO;
	taken = ib_map_mr_sg(mr, sgl, mapped, NULL, PAGE_SIZE);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	ib_dma_unmap_sg(mr->device, sgl, pages, DMA_FROM_DEVICE);
	return taken == mapped ? 0 : -EIO;
}

static int time_rounds(int (*map)(void *mr), void *mr, unsigned long *result)
{
	int ret = map(mr);
	u64 start = ktime_get_ns();

	for (int i = 0; i < ROUNDS && !ret; i++)
		ret = map(mr);
	*result = (ktime_get_ns() - start) / ROUNDS;
	return ret;
}

static int time_kfi(struct kfi_info *info)
{
	struct kfid_fabric *fabric;
	struct kfid_domain *domain;
	struct kfid_mr *mr;
	int ret;

	ret = kfi_fabric(info->fabric_attr, &fabric, NULL);
	if (ret)
		return ret;
	ret = kfi_domain(fabric, info, &domain, NULL);
	if (ret)
		goto close_fabric;
	ret = kfi_mr_alloc(domain, pages, &mr, NULL);
	if (!ret) {
		ret = time_rounds(map_with_kfi, mr, &kfi_ns);
		kfi_close(&mr->fid);
	}
	kfi_close(&domain->fid);
close_fabric:
	kfi_close(&fabric->fid);
	return ret;
}

static int time_on_device(struct ib_device *device)
{
	struct ib_pd *pd = ib_alloc_pd(device, 0);
	struct ib_mr *mr;
	int ret;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, pages);
	ret = PTR_ERR_OR_ZERO(mr);
	if (!ret) {
		ret = time_rounds(map_with_kverbs, mr, &kverbs_ns);
		ib_dereg_mr(mr);
	}
	ib_dealloc_pd(pd);
	return ret;
}

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static int time_kverbs(struct kfi_info *info)
{
	struct rdma_cm_id *id = rdma_create_id(&init_net, ignore_event, NULL, RDMA_PS_TCP,
					       IB_QPT_RC);
	int ret;

	if (IS_ERR(id))
		return PTR_ERR(id);
	ret = rdma_bind_addr(id, info->src_addr);
	if (!ret)
		ret = id->device ? time_on_device(id->device) : -ENODEV;
	rdma_destroy_id(id);
	return ret;
}

static int __init map_bench_init(void)
{
	struct kfi_info *info;
	int ret;

	if (!addr || !pages || pages > MOST_PAGES)
		return -EINVAL;
	/* No data moves, so one page serves for all. */
	for (unsigned int i = 0; i < pages; i++)
		bvecs[i] = (struct bio_vec){ ZERO_PAGE(0), PAGE_SIZE };
	ret = kfi_getinfo(KFI_VERSION(1, 7), addr, NULL, KFI_SOURCE, NULL, &info);
	if (ret)
		return ret;
	ret = time_kfi(info) ?: time_kverbs(info);
	kfi_freeinfo(info);
	return ret;
}
module_init(map_bench_init);

static void __exit map_bench_exit(void)
{
}
module_exit(map_bench_exit);

MODULE_DESCRIPTION("The cost of mapping an MR, with kfi and without");
MODULE_LICENSE("Dual BSD/GPL");
