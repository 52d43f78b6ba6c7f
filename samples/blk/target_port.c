// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Listeners, and the choice of an export for each peer that connects. */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/nsproxy.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "target.h"

struct kblk_port {
	struct list_head link;
	unsigned int users;
	struct kblk_route route;
	struct kfi_channel_listener *listener;
	/* Links the keyrings of its exports. */
	struct key *keyring;
	/* Guards the bindings, and is held while one of their exports accepts. */
	struct mutex lock;
	struct list_head bindings;
};

/* Guards the list, and each port's count of users. */
static DEFINE_MUTEX(ports_lock);
static LIST_HEAD(ports);

static int kblk_export_admit(struct kblk_binding *binding, struct kfi_channel_request *req,
			     struct kblk_accept *answer)
{
	struct kblk_export *export = binding->export;

	if (export->settings->tls && !req->tls)
		return -EPROTOTYPE;
	if (!req->key && !export->settings->insecure && !kblk_is_privileged(export, req)) {
		pr_warn_ratelimited("export '%s' refused %pISpc: not a reserved port; upgrade kfi there, or export with --insecure\n",
				    export->name, req->peer);
		answer->refusal = KBLK_REFUSED_PORT;
		return -EACCES;
	}
	if (!kblk_medium_is_present(export)) {
		answer->refusal = KBLK_REFUSED_MEDIUM;
		return -ENODEV;
	}
	return kblk_conn_accept(export, binding->port->route.fabric, req);
}

/* A peer that no export here allows does not learn which names exist. */
static int choose_export(struct kblk_port *port, const struct kfi_channel_request *req,
			 struct kblk_binding **chosen)
{
	const struct kblk_connect *peer = req->data;
	int ret, refusal = -EACCES, named_refusal = -ENOENT;
	struct kblk_binding *binding;
	bool known = false;

	list_for_each_entry(binding, &port->bindings, link) {
		ret = kblk_check_access(binding->export, req);
		if (binding->export->name_hash == peer->name_hash) {
			*chosen = binding;
			if (!ret)
				return 0;
			named_refusal = ret;
		}
		known |= !ret;
		if (ret && ret != -EACCES)
			refusal = ret;
	}
	if (list_empty(&port->bindings))
		return -ECONNREFUSED;
	return known ? named_refusal : refusal;
}

static int kblk_port_admit(struct kblk_port *port, struct kfi_channel_request *req,
			   struct kblk_accept *answer)
{
	const struct kblk_connect *peer = req->data;
	struct kblk_binding *binding;

	if (req->data_len < offsetof(struct kblk_connect, path) ||
	    le32_to_cpu(peer->magic) != KBLK_MAGIC)
		return -EPROTO;
	if (peer->min_version > KBLK_VERSION || peer->max_version < KBLK_VERSION)
		return -EPROTONOSUPPORT;
	if (req->data_len != sizeof(*peer) || peer->path >= KBLK_MAX_PATHS ||
	    !peer->generation)
		return -EPROTO;
	return choose_export(port, req, &binding) ?: kblk_export_admit(binding, req, answer);
}

static void kblk_port_connreq(struct kfi_channel_request *req, void *context)
{
	struct kblk_accept answer = kblk_versions;
	/* The writeback that would free memory may be waiting for this connection. */
	unsigned int noio = memalloc_noio_save();
	struct kblk_port *port = context;
	int ret;

	mutex_lock(&port->lock);
	ret = kblk_port_admit(port, req, &answer);
	mutex_unlock(&port->lock);
	/* This does nothing if it was the accept that failed. */
	if (ret)
		kfi_channel_reject(req, ret, &answer, sizeof(answer));
	memalloc_noio_restore(noio);
}

static void close_port(struct kblk_port *port)
{
	kfi_channel_unlisten(port->listener);
	key_put(port->keyring);
	kblk_route_close(&port->route);
	kfree(port);
}

static struct kblk_port *open_port(const struct kblk_export *export,
				   const struct sockaddr_storage *addr, char *why)
{
	struct kblk_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	struct kfi_listener_auth auth = { .optional = true };
	int ret;

	if (!port)
		return ERR_PTR(-ENOMEM);
	mutex_init(&port->lock);
	INIT_LIST_HEAD(&port->bindings);
	port->route.addr = *addr;
	ret = kblk_route_open(&port->route, export->settings->provider,
			      &export->near, true, why);
	if (ret)
		goto free_port;
	auth.keyring = kfi_keyring_alloc(".kfi_blk_port");
	ret = PTR_ERR_OR_ZERO(auth.keyring);
	if (ret)
		goto free_port;
	port->keyring = auth.keyring;
	ret = kfi_channel_listen_auth(port->route.fabric, port->route.info, &auth,
				      kblk_port_connreq, port, &port->listener);
	if (ret) {
		/* rdma_cm gives the second when one of the two listeners is a wildcard. */
		kblk_explain(why, 0, "cannot listen at %pISpc: %s", addr,
			     ret == -EADDRINUSE || ret == -EADDRNOTAVAIL ?
			     "the port is in use; choose another" : kfi_strerror(ret));
		goto free_port;
	}
	list_add(&port->link, &ports);
	return port;

free_port:
	close_port(port);
	return ERR_PTR(ret);
}

static struct kblk_port *find_port(const char *provider,
				   const struct sockaddr_storage *addr)
{
	struct kblk_port *port;

	list_for_each_entry(port, &ports, link)
		if (port->route.net == current->nsproxy->net_ns &&
		    !memcmp(&port->route.addr, addr, sizeof(*addr)) &&
		    !strcasecmp(port->route.hints->fabric_attr->prov_name, provider))
			return port;
	return NULL;
}

static int offer_keys(struct kblk_port *port, const struct kblk_target_settings *settings,
		      char *why)
{
	if (settings->tls && !kfi_fabric_has_tls(port->route.fabric))
		return kblk_explain(why, -ENOPROTOOPT, "%s", kfi_auth_strerror(-ENOPROTOOPT));
	return key_link(port->keyring, settings->keyring);
}

/* Undone by kblk_unbind() and then kblk_port_put(). */
int kblk_bind(struct kblk_binding *binding, const struct sockaddr_storage *addr,
	      char *why)
{
	struct kblk_port *port;
	int ret;

	mutex_lock(&ports_lock);
	port = find_port(binding->export->settings->provider, addr);
	if (!port)
		port = open_port(binding->export, addr, why);
	if (!IS_ERR(port))
		port->users++;
	mutex_unlock(&ports_lock);
	if (IS_ERR(port))
		return PTR_ERR(port);
	ret = offer_keys(port, binding->export->settings, why);
	if (ret) {
		kblk_port_put(port);
		return ret;
	}

	binding->port = port;
	mutex_lock(&port->lock);
	list_add_tail(&binding->link, &port->bindings);
	mutex_unlock(&port->lock);
	return 0;
}

/* Afterwards the port gives the export no more connections. */
void kblk_unbind(struct kblk_binding *binding)
{
	mutex_lock(&binding->port->lock);
	list_del(&binding->link);
	mutex_unlock(&binding->port->lock);
	key_unlink(binding->port->keyring, binding->export->settings->keyring);
}

void kblk_port_put(struct kblk_port *port)
{
	mutex_lock(&ports_lock);
	if (!--port->users) {
		list_del(&port->link);
		close_port(port);
	}
	mutex_unlock(&ports_lock);
}
