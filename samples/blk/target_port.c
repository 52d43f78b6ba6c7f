// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Listeners, and the choice of an export for each peer that connects. A port whose address,
 * link or device is not there yet has no listener, until an export's monitor finds it is.
 */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/sched/mm.h>
#include <linux/slab.h>
#include "target.h"

struct kblk_port {
	struct list_head link;
	struct kblk_route route;
	/* NULL, with the reason, while it cannot listen. */
	struct kfi_channel_listener *listener;
	char error[KBLK_ERROR_SIZE];
	/* Links the keyrings of its exports. */
	struct key *keyring;
	/* Guards the bindings, and is held while one of their exports accepts. */
	struct mutex lock;
	struct list_head bindings;
};

/* Links an export to a port. */
struct kblk_binding {
	struct list_head port_link;
	struct list_head export_link;
	struct kblk_port *port;
	struct kblk_export *export;
};

/* Guards the list, each port's listener, and each export's list of bindings. */
static DEFINE_MUTEX(ports_lock);
static LIST_HEAD(ports);

static int kblk_export_admit(struct kblk_binding *binding, struct kfi_channel_request *req,
			     struct kblk_accept *answer)
{
	struct kblk_export *export = binding->export;
	/* Again, since the operator may have changed the lists after the export was chosen. */
	int ret = kblk_check_access(export, req);

	if (ret)
		return ret;
	if (export->settings->tls && !req->tls)
		return -EPROTOTYPE;
	if (!req->key && !export->settings->insecure && !kblk_is_privileged(export, req)) {
		pr_warn_ratelimited("export '%s' refused %pISpc: not a reserved port; upgrade kfi there, or export with --insecure\n",
				    export->name, req->peer);
		answer->refusal = KBLK_REFUSED_PORT;
		return -EACCES;
	}
	if (kblk_is_evicted(export, req)) {
		answer->refusal = KBLK_REFUSED_EVICTED;
		return -EACCES;
	}
	if (!kblk_medium_is_present(export)) {
		answer->refusal = KBLK_REFUSED_MEDIUM;
		return -ENODEV;
	}
	ret = kblk_note_visit(export, req);
	if (ret)
		return ret;
	return kblk_conn_accept(export, binding->port, req);
}

/* A peer that no export here allows does not learn which names exist. */
static int choose_export(struct kblk_port *port, const struct kfi_channel_request *req,
			 struct kblk_binding **chosen)
{
	const struct kblk_connect *peer = req->data;
	int ret, refusal = -EACCES, named_refusal = -ENOENT;
	struct kblk_binding *binding;
	bool known = false;

	list_for_each_entry(binding, &port->bindings, port_link) {
		mutex_lock(&binding->export->setup_lock);
		ret = kblk_check_access(binding->export, req);
		mutex_unlock(&binding->export->setup_lock);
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
	int ret;

	if (req->data_len < offsetof(struct kblk_connect, path) ||
	    le32_to_cpu(peer->magic) != KBLK_MAGIC)
		return -EPROTO;
	if (peer->min_version > KBLK_VERSION || peer->max_version < KBLK_VERSION)
		return -EPROTONOSUPPORT;
	if (req->data_len != sizeof(*peer) || peer->path >= KBLK_MAX_PATHS ||
	    !peer->generation)
		return -EPROTO;
	ret = choose_export(port, req, &binding);
	if (ret)
		return ret;
	mutex_lock(&binding->export->setup_lock);
	ret = kblk_export_admit(binding, req, answer);
	mutex_unlock(&binding->export->setup_lock);
	return ret;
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

static int start_listening(struct kblk_port *port)
{
	const struct kfi_listener_auth auth = { .keyring = port->keyring, .optional = true };
	int ret;

	lockdep_assert_held(&ports_lock);
	if (port->listener)
		return 0;
	ret = kblk_route_resolve(&port->route, port->error);
	if (ret)
		return ret;
	ret = kfi_channel_listen_auth(port->route.fabric, port->route.candidates, &auth,
				      kblk_port_connreq, port, &port->listener);
	if (!ret)
		return 0;
	/* rdma_cm gives the second when one of the two listeners is a wildcard. */
	return kblk_explain(port->error, ret, "cannot listen at %pISpc: %s",
			    &port->route.address.addr, ret == -EADDRINUSE || ret == -EADDRNOTAVAIL ?
			    "the port is in use; choose another" : kfi_strerror(ret));
}

static struct kblk_port *open_port(const struct kblk_export *export,
				   const struct kblk_address *address, char *why)
{
	static const struct kfi_affinity anywhere;
	struct kblk_port *port = kzalloc(sizeof(*port), GFP_KERNEL);
	struct key *keyring;
	int ret;

	if (!port)
		return ERR_PTR(-ENOMEM);
	mutex_init(&port->lock);
	INIT_LIST_HEAD(&port->bindings);
	port->route.address = *address;
	port->route.net = export->net;
	ret = kblk_route_open(&port->route, export->settings->provider, &anywhere, true, why);
	if (ret)
		goto free_port;
	keyring = kfi_keyring_alloc(".kfi_blk_port");
	ret = PTR_ERR_OR_ZERO(keyring);
	if (ret)
		goto free_port;
	port->keyring = keyring;
	list_add(&port->link, &ports);
	return port;

free_port:
	close_port(port);
	return ERR_PTR(ret);
}

static struct kblk_port *find_port(const struct kblk_export *export,
				   const struct kblk_address *address)
{
	struct kblk_port *port;

	list_for_each_entry(port, &ports, link)
		if (port->route.net == export->net &&
		    !memcmp(&port->route.address, address, sizeof(*address)) &&
		    !strcasecmp(port->route.hints->fabric_attr->prov_name,
				export->settings->provider))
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

/* Afterwards the port gives the export no more connections. */
static void unbind(struct kblk_binding *binding)
{
	struct kblk_port *port = binding->port;

	mutex_lock(&port->lock);
	list_del(&binding->port_link);
	mutex_unlock(&port->lock);
	key_unlink(port->keyring, binding->export->settings->keyring);
	list_del(&binding->export_link);
	kfree(binding);
	if (list_empty(&port->bindings)) {
		list_del(&port->link);
		close_port(port);
	}
}

static void unbind_and_disconnect(struct kblk_binding *binding)
{
	struct kblk_export *export = binding->export;
	const struct kblk_port *port = binding->port;
	struct kblk_conn *conn;

	unbind(binding);
	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		if (conn->port == port)
			kfi_channel_shutdown(conn->chan);
	spin_unlock(&export->lock);
}

/* Adds the binding to @added, if it gets so far. A carrier is always waited for. */
static int bind(struct kblk_export *export, const struct kblk_address *address,
		struct list_head *added, char *why)
{
	struct kblk_binding *binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	struct kblk_port *port;
	int ret;

	if (!binding)
		return -ENOMEM;
	port = find_port(export, address) ?: open_port(export, address, why);
	if (IS_ERR(port)) {
		kfree(binding);
		return PTR_ERR(port);
	}
	binding->export = export;
	binding->port = port;
	list_add_tail(&binding->export_link, added);
	ret = offer_keys(port, export->settings, why);
	mutex_lock(&port->lock);
	list_add_tail(&binding->port_link, &port->bindings);
	mutex_unlock(&port->lock);
	if (ret)
		return ret;

	ret = start_listening(port);
	if (!ret || ret == -ENETDOWN || READ_ONCE(export->settings->keep_trying))
		return 0;
	return kblk_explain(why, ret, "%s", port->error);
}

static bool is_bound(struct kblk_export *export, const struct kblk_address *address)
{
	struct kblk_port *port = find_port(export, address);
	struct kblk_binding *binding;

	list_for_each_entry(binding, &export->bindings, export_link)
		if (binding->port == port)
			return true;
	return false;
}

/* Listens at the addresses in @text, and no others. On an error, they stay as they were. */
int kblk_set_listen(void *running, const char *text, char *why)
{
	struct kblk_addresses *list = kblk_parse_addresses(text, false, why);
	struct kblk_export *export = running;
	struct kblk_binding *binding, *next;
	LIST_HEAD(added);
	int ret = 0;

	if (IS_ERR(list))
		return PTR_ERR(list);
	mutex_lock(&ports_lock);
	for (unsigned int i = 0; !ret && i < list->count; i++)
		if (!is_bound(export, &list->at[i]))
			ret = bind(export, &list->at[i], &added, why);
	list_for_each_entry_safe(binding, next, ret ? &added : &export->bindings, export_link)
		if (ret || !kblk_has_address(list, &binding->port->route.address))
			unbind_and_disconnect(binding);
	list_splice_tail(&added, &export->bindings);
	mutex_unlock(&ports_lock);
	kfree(list);
	return ret;
}

/* The export's connections stay. */
void kblk_unbind_all(struct kblk_export *export)
{
	struct kblk_binding *binding, *next;

	mutex_lock(&ports_lock);
	list_for_each_entry_safe(binding, next, &export->bindings, export_link)
		unbind(binding);
	mutex_unlock(&ports_lock);
}

void kblk_retry_listening(struct kblk_export *export)
{
	struct kblk_binding *binding;

	mutex_lock(&ports_lock);
	list_for_each_entry(binding, &export->bindings, export_link)
		start_listening(binding->port);
	mutex_unlock(&ports_lock);
}

bool kblk_is_listening(struct kblk_export *export)
{
	struct kblk_binding *binding;
	bool listening = false;

	mutex_lock(&ports_lock);
	list_for_each_entry(binding, &export->bindings, export_link)
		listening |= !!binding->port->listener;
	mutex_unlock(&ports_lock);
	return listening;
}

int kblk_print_listeners(struct kblk_export *export, char *page)
{
	struct kblk_binding *binding;
	struct kblk_port *port;
	int len = 0;

	mutex_lock(&ports_lock);
	list_for_each_entry(binding, &export->bindings, export_link) {
		port = binding->port;
		len += scnprintf(page + len, SZ_4K - len, "%pISpc %s%s\n",
				 &port->route.address.addr,
				 port->listener ? "listening" : "waiting ",
				 port->listener ? "" : port->error);
	}
	mutex_unlock(&ports_lock);
	return len;
}
