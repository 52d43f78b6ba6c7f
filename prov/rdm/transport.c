// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A port's objects of the lower provider: a domain of its own, buffer pools and a listener.
 * They are closed when the device is removed or the port's address moves to another, and
 * reopened on whichever device then has the address.
 */
#include "port.h"

#define CHECK_PERIOD (5 * HZ)

static struct kfi_domain *own_domain(const struct rdm_port *port)
{
	return port->owner->base.domain;
}

/* Returns a reference, or NULL. */
static struct kfi_device *device_with_address(const struct rdm_port *port)
{
	struct kfi_domain *domain = own_domain(port);

	return kfi_device_of(rdm_lower_name(domain->device->provider), domain->net,
			     &port->owner->base.local);
}

static int open_lower(struct rdm_port *port, struct kfi_device *device)
{
	struct rdm_transport *transport = &port->transport;
	struct rdm_ep *ep = port->owner;
	struct kfi_domain *domain = own_domain(port);
	struct kfid_fabric *fabric = to_rdm_domain(domain)->lower_fabric;
	struct kfi_domain_attr domain_attr = {
		.name = device->name,
		.tclass = ep->base.tos < 0 ? 0 : kfi_tc_tos_set(ep->base.tos),
		.affinity = to_rdm_domain(domain)->affinity,
	};
	struct kfi_info info = {
		.src_addr = &ep->base.local,
		.src_addrlen = sizeof(ep->base.local),
		.domain_attr = &domain_attr,
	};
	/* rdm_access_admit() judges, by parameters that may change at any time. */
	const struct kfi_listener_auth auth = {
		.keyring = rdm_access_keyring(ep),
		.optional = true,
	};
	int ret;

	transport->iov_limit = min_t(size_t, device->limits.tx_iov_limit, KFI_CHANNEL_IOV_MAX);
	transport->chunk_pages = min_t(size_t, device->limits.mr_pages, RDM_CHUNK_PAGES);
	ret = __kfi_domain(fabric, &info, &transport->domain, port, domain->owner);
	if (ret)
		return ret;
	ret = rdm_frwrs_grow(port);
	if (ret)
		return ret;
	return kfi_channel_listen_auth(fabric, &info, &auth, rdm_accept, port,
				       &transport->listener);
}

/* Records an ephemeral port, which later reopens reuse, and starts to accept peers. */
static int set_transport_up(struct rdm_port *port)
{
	struct sockaddr_storage *local = &port->owner->base.local;
	struct sockaddr_storage bound;
	int ret = kfi_channel_listener_addr(port->transport.listener, &bound);
	unsigned long irq_flags;

	if (ret)
		return ret;
	rdm_port_lock(port, &irq_flags);
	port->addr.in.sin_port = ((struct sockaddr_in *)&bound)->sin_port;
	kfi_addr_set_port(local, kfi_addr_port(&bound));
	port->transport.up = true;
	rdm_port_unlock(port, irq_flags);
	return 0;
}

int rdm_transport_open(struct rdm_port *port)
{
	struct kfi_device *device = device_with_address(port);
	int ret;

	if (!device)
		return -EADDRNOTAVAIL;
	port->transport.next_check = jiffies + CHECK_PERIOD;
	port->transport.device = device;
	ret = open_lower(port, device);
	if (!ret)
		ret = set_transport_up(port);
	if (ret)
		rdm_transport_close(port, -ret);
	return ret;
}

static void fail_conns(struct rdm_lane *lane, int err)
{
	spin_lock_irq(&lane->lock);
	while (!list_empty(&lane->conns))
		rdm_conn_fail(list_first_entry(&lane->conns, struct rdm_conn, link), err);
	rdm_lane_unlock(lane);
}

/* Flushes every transmit with @err. Posted receives stay. */
void rdm_transport_close(struct rdm_port *port, int err)
{
	struct rdm_transport *transport = &port->transport;
	unsigned long irq_flags;
	struct rdm_lane *lane;
	struct rdm_ep *ep;

	rdm_port_lock(port, &irq_flags);
	transport->up = false;
	rdm_port_unlock(port, irq_flags);
	for (lane = port->lanes; lane < port->lanes_end; lane++)
		fail_conns(lane, err);

	/* This waits for a connection that is being accepted. */
	kfi_channel_unlisten(transport->listener);
	transport->listener = NULL;
	rdm_conns_reap(port);

	rdm_port_lock(port, &irq_flags);
	list_for_each_entry(ep, &port->transmitters, tx.port_link)
		rdm_tx_flush_queued(ep, err);
	rdm_port_unlock(port, irq_flags);
	/* With the transport down, this only lets go of the peers. */
	for (lane = port->lanes; lane < port->lanes_end; lane++)
		rdm_connect_pending(lane, jiffies);

	rdm_frwrs_free(port);
	rdm_pools_close(port);
	if (transport->domain)
		WARN_ON_ONCE(kfi_close(&transport->domain->fid));
	transport->domain = NULL;
	kfi_device_put(transport->device);
	transport->device = NULL;
}

static bool address_has_moved(struct rdm_port *port)
{
	struct rdm_transport *transport = &port->transport;
	struct kfi_device *device;
	bool moved;

	if (time_before(jiffies, transport->next_check))
		return false;
	transport->next_check = jiffies + CHECK_PERIOD;
	device = device_with_address(port);
	if (!device)
		return false;
	moved = device != transport->device;
	kfi_device_put(device);
	return moved;
}

void rdm_transport_check(struct rdm_port *port)
{
	struct rdm_transport *transport = &port->transport;

	if (transport->listener && (READ_ONCE(transport->device->gone) || address_has_moved(port)))
		rdm_transport_close(port, ENODEV);
	if (!transport->listener)
		rdm_transport_open(port);
}
