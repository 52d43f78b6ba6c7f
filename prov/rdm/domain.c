// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Domains. They hold no hardware resources, and so survive removal of the lower device. */
#include <linux/rhashtable.h>
#include <linux/siphash.h>
#include "provider.h"

/* Keys only tell networks apart, so the hash needs no secret. */
u64 rdm_auth_digest(const u8 *key, size_t len)
{
	u8 aligned[RDM_AUTH_KEY_MAX] __aligned(SIPHASH_ALIGNMENT);
	static const siphash_key_t zero;

	if (!key || !len)
		return 0;
	len = min(len, sizeof(aligned));
	memcpy(aligned, key, len);
	return siphash(aligned, len, &zero);
}

static int rdm_domain_init(struct kfi_domain *base, const struct kfi_info *info)
{
	const struct kfi_domain_attr *attr = info->domain_attr;
	struct rdm_domain *domain = to_rdm_domain(base);
	int ret;

	ret = kfi_fabric_open_lower(rdm_lower_name(base->device->provider), base->net,
				    &domain->lower_fabric);
	if (ret)
		return ret == -ENODATA ? -ENODEV : ret;
	ret = rdm_regions_init(domain);
	if (ret) {
		kfi_close(&domain->lower_fabric->fid);
		return ret;
	}
	domain->affinity = attr->affinity;
	domain->unmanaged = attr->resource_mgmt == KFI_RM_DISABLED;
	domain->auth = rdm_auth_digest(attr->auth_key, attr->auth_key_size);
	mutex_init(&domain->mutex);
	INIT_LIST_HEAD(&domain->ports);
	rdm_device_use(base->device);
	return 0;
}

static void rdm_domain_release(struct kfi_domain *base)
{
	struct rdm_domain *domain = to_rdm_domain(base);

	rdm_device_unuse(base->device);
	rhashtable_destroy(&domain->regions);
	kfi_close(&domain->lower_fabric->fid);
}

const struct kfi_domain_ops rdm_domain_ops = {
	.size = sizeof(struct rdm_domain),
	.init = rdm_domain_init,
	.release = rdm_domain_release,
	.open_ops = rdm_open_ops,
};
