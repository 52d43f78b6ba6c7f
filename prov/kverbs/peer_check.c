// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Is a connection request from the IP address that it states?
 *
 * On RoCE and InfiniBand that address is private data, which any user can make up
 * through an AF_IB id. rdma_cm checks only that the interface has a route to it.
 * The connection goes to the GID in the request's path, so that GID must be the
 * address's own. On iWARP the address is the TCP connection's, and needs no check.
 */
#include <linux/moduleparam.h>
#include <rdma/ib_addr.h>
#include "peer_check.h"

#define NEIGHBOUR_TIMEOUT_MS 100

static bool trust_peer_address;
module_param(trust_peer_address, bool, 0644);
MODULE_PARM_DESC(trust_peer_address, "Do not check a request's IP address against its path");

struct neighbour_query {
	struct completion done;
	int status;
};

static void neighbour_resolved(int status, struct sockaddr *src,
			       struct rdma_dev_addr *addr, void *context)
{
	struct neighbour_query *query = context;

	query->status = status;
	complete(&query->done);
}

/*
 * An IPoIB hardware address holds its port's GID. The peer's own ARP request has
 * usually put it in the neighbour table. Waiting for it holds up ib_cm for all its
 * users, so after a timeout nobody waits for a second.
 */
static int resolve_ipoib_gid(struct rdma_addr *addr, union ib_gid *gid)
{
	static unsigned long last_timeout = INITIAL_JIFFIES - HZ;
	bool may_wait = jiffies - READ_ONCE(last_timeout) >= HZ;
	struct rdma_dev_addr neighbour = {
		.net = addr->dev_addr.net,
		.bound_dev_if = addr->dev_addr.bound_dev_if,
	};
	struct neighbour_query query;
	int ret;

	init_completion(&query.done);
	ret = rdma_resolve_ip((struct sockaddr *)&addr->src_addr,
			      (struct sockaddr *)&addr->dst_addr, &neighbour,
			      may_wait ? NEIGHBOUR_TIMEOUT_MS : 0, neighbour_resolved,
			      false, &query);
	if (ret)
		return ret;
	wait_for_completion(&query.done);
	/* Waits for the callback to return, so that the module can be unloaded. */
	rdma_addr_cancel(&neighbour);
	if (query.status && may_wait)
		WRITE_ONCE(last_timeout, jiffies);
	rdma_addr_get_dgid(&neighbour, gid);
	return query.status;
}

/* Returns 0, or an errno after logging why the request must be refused. May sleep. */
int kverbs_check_peer_address(struct rdma_route *route)
{
	struct sockaddr *stated = (struct sockaddr *)&route->addr.dst_addr;
	union ib_gid gid;
	int i, ret;

	if (!route->num_pri_alt_paths || READ_ONCE(trust_peer_address))
		return 0;
	/* In both versions of RoCE a GID is the IP address, mapped if that is IPv4. */
	if (route->addr.dev_addr.dev_type == ARPHRD_INFINIBAND)
		ret = resolve_ipoib_gid(&route->addr, &gid);
	else
		ret = rdma_ip2gid(stated, &gid);

	/* The peer can move the connection to an alternate path, so that counts too. */
	for (i = 0; i < route->num_pri_alt_paths; i++) {
		const union ib_gid *source = &route->path_rec[i].dgid;

		if (!ret && !memcmp(source, &gid, sizeof(gid)))
			continue;
		pr_warn_ratelimited("kfi_kverbs: refused a request from GID %pI6c: it states the address %pISc, which %s\n",
				    source, stated, ret ? "does not resolve" : "has another GID");
		return ret ?: -EACCES;
	}
	return 0;
}
