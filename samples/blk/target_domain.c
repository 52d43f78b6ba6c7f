// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Per-NIC domains: opened for the first connection and closed with the last, under the
 * export's setup_lock. Each connection gets the least used of its domain's CPUs.
 */
#include <linux/slab.h>
#include <kfi_domain.h>
#include "target.h"

/* The message buffers that a connection always has. */
static long conn_memory(const struct kblk_export *export)
{
	return (min(export->settings->window, KBLK_MIN_WINDOW) + KFI_CHANNEL_EXTRA_BUFFERS) *
	       PAGE_ALIGN(KBLK_MSG_SIZE);
}

static struct kblk_domain *find_or_open_domain(struct kblk_export *export,
					       struct kfi_info *info, __le64 session)
{
	unsigned int cpus = num_online_cpus();
	struct kblk_domain *dom;
	int ret;

	list_for_each_entry(dom, &export->domains, link)
		if (dom->session == session && !strcmp(dom->nic, info->domain_attr->name))
			return dom;

	dom = kvzalloc(struct_size(dom, cpu_users, cpus), GFP_KERNEL);
	if (!dom)
		return ERR_PTR(-ENOMEM);
	info->domain_attr->affinity = export->near;
	ret = kfi_domain(export->fabric, info, &dom->domain, NULL);
	if (ret) {
		kvfree(dom);
		return ERR_PTR(ret);
	}
	dom->session = session;
	dom->cpu_count = cpus;
	strscpy(dom->nic, info->domain_attr->name, sizeof(dom->nic));
	list_add(&dom->link, &export->domains);
	return dom;
}

/* Returns -ENOBUFS if the export has no memory left for the connection. */
int kblk_domain_join(struct kblk_conn *conn, struct kfi_info *info)
{
	struct kblk_export *export = conn->export;
	struct kblk_domain *dom;

	lockdep_assert_held(&export->setup_lock);
	if (export->budget.limit < conn_memory(export))
		return -ENOBUFS;
	dom = find_or_open_domain(export, info, export->settings->isolate ? conn->peer.session : 0);
	if (IS_ERR(dom))
		return PTR_ERR(dom);
	for (unsigned int i = 1; i < dom->cpu_count; i++)
		if (dom->cpu_users[i] < dom->cpu_users[conn->cpu_index])
			conn->cpu_index = i;
	conn->dom = dom;
	conn->cpu = kfi_domain_cpu(dom->domain, conn->cpu_index);
	dom->cpu_users[conn->cpu_index]++;
	dom->users++;
	/* Whatever the others have borrowed, they give back as their commands finish. */
	WRITE_ONCE(export->budget.limit, export->budget.limit - conn_memory(export));
	return 0;
}

void kblk_domain_leave(struct kblk_conn *conn)
{
	struct kblk_export *export = conn->export;
	struct kblk_domain *dom = conn->dom;

	lockdep_assert_held(&export->setup_lock);
	WRITE_ONCE(export->budget.limit, export->budget.limit + conn_memory(export));
	dom->cpu_users[conn->cpu_index]--;
	if (--dom->users)
		return;
	list_del(&dom->link);
	kfi_close(&dom->domain->fid);
	kvfree(dom);
}
