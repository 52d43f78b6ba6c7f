// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A peer that breaks the block sample's protocol, as its host or as its target. */
#include "rogue.h"
#include <net/net_namespace.h>
#include <linux/prandom.h>

static char *address = "";
module_param(address, charp, 0444);
static char *provider = KBLK_DEFAULT_PROVIDER;
module_param(provider, charp, 0444);
static bool target;
module_param(target, bool, 0444);
static unsigned int seed = 1;
module_param(seed, uint, 0444);

struct kblk_route rogue_route;
struct kfid_domain *rogue_domain;

static struct rnd_state random_state;

u32 rogue_random(u32 bound)
{
	return prandom_u32_state(&random_state) % bound;
}

/* Corrupts a message of @len bytes, and returns its new length, at most 8 more. */
size_t rogue_mutate(void *header, size_t header_len, size_t len)
{
	unsigned int changes = 1 + rogue_random(3);
	u8 *byte;

	if (!rogue_random(8))
		return 1 + rogue_random(len + 8);
	while (changes--) {
		byte = header + rogue_random(header_len);
		*byte = rogue_random(4) ? *byte ^ BIT(rogue_random(8)) : 0xff;
	}
	return len;
}

static void close_all(void)
{
	rogue_target_stop();
	if (rogue_domain)
		kfi_close(&rogue_domain->fid);
	kblk_route_close(&rogue_route);
}

static int __init rogue_init(void)
{
	struct kfi_affinity near = {};
	char why[KBLK_ERROR_SIZE] = "";
	int ret;

	prandom_seed_state(&random_state, seed);
	rogue_route.net = &init_net;
	ret = kfi_parse_addr(address, KBLK_PORT, &rogue_route.address.addr);
	if (!ret)
		ret = kblk_route_open(&rogue_route, provider, &near, target, why);
	if (!ret)
		ret = kblk_route_resolve(&rogue_route, why);
	if (!ret)
		ret = kfi_domain(rogue_route.fabric, rogue_route.candidates, &rogue_domain, NULL);
	if (!ret)
		ret = target ? rogue_target_start() : rogue_host_run();
	if (ret) {
		pr_err("failed with seed %u: %s %s\n", seed, kfi_strerror(ret), why);
		close_all();
	}
	return ret;
}
module_init(rogue_init);

static void __exit rogue_exit(void)
{
	close_all();
}
module_exit(rogue_exit);

MODULE_DESCRIPTION("A bad peer for tests of the block sample");
MODULE_LICENSE("Dual BSD/GPL");
