// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where tcp stands in the results of kfi_getinfo(). */

#include <kfi_kunit.h>
#include <kfabric.h>

static const struct query {
	const char *name;
	const char *address;
	char *provider;
	/* The providers of the results, in order and without repeats. */
	const char *wanted;
} queries[] = {
	/* First, so that tcp is loaded before kverbs. */
	{ "tcp by name", "192.0.2.1", "tcp", "tcp " },
	{ "RDMA first", "192.0.2.1", NULL, "kverbs tcp " },
	{ "RDMA first among all devices", NULL, NULL, "kverbs tcp " },
	{ "no RDMA device", "127.0.0.1", NULL, "tcp " },
	{ "no fallback from kverbs", "127.0.0.1", "kverbs", "" },
};

KUNIT_ARRAY_PARAM_DESC(query, queries, name);

static void providers_come_in_order(struct kunit *test)
{
	const struct query *query = test->param_value;
	struct kfi_fabric_attr fabric = { .prov_name = query->provider };
	struct kfi_ep_attr ep = { .type = KFI_EP_MSG };
	struct kfi_info hints = { .ep_attr = &ep, .fabric_attr = &fabric };
	struct kfi_info *results, *info;
	const char *last = "";
	char found[64] = "";
	int len = 0;

	KUNIT_EXPECT_EQ(test, *query->wanted ? 0 : -ENODATA,
			kfi_getinfo(0, query->address, NULL, 0, &hints, &results));
	for (info = results; info; info = info->next) {
		const char *name = info->fabric_attr->prov_name;

		if (strcmp(name, last))
			len += scnprintf(found + len, sizeof(found) - len, "%s ", name);
		last = name;
	}
	kfi_freeinfo(results);
	KUNIT_EXPECT_STREQ(test, found, query->wanted);
}

static struct kunit_case choice_cases[] = {
	KUNIT_CASE_PARAM(providers_come_in_order, query_gen_params),
	{}
};

static struct kunit_suite choice_suite = {
	.name = "kfi_tcp_choice",
	.test_cases = choice_cases,
};

kunit_test_suite(choice_suite);
