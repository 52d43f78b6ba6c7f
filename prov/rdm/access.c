// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Whom an endpoint talks to: its allow list, and a key or else a reserved source port.
 *
 * An endpoint without KFI_OPT_RDM_ACCESS follows the module's parameters, which may change
 * while it runs. Each tick ends the connections that would no longer be made.
 */
#define pr_fmt(fmt) "kfi_rdm: " fmt

#include <linux/slab.h>
#include <kfi_prov_param.h>
#include "port.h"

struct rdm_access {
	struct key *keyring;
	/* Empty for none. */
	char key[KFI_KEY_NAME_MAX];
	bool tls;
	struct kfi_prefix_list allowed;
};

/* What an endpoint's access says of one peer, at one moment. */
struct rdm_terms {
	char key[KFI_KEY_NAME_MAX];
	bool tls;
	bool allowed;
};

/* Guards the parameters' key and list. Innermost. */
static DEFINE_SPINLOCK(parameters_lock);
static struct rdm_access parameters;
static u32 parameter_changes;

static bool allow_unprivileged_ports;
module_param(allow_unprivileged_ports, bool, 0644);
MODULE_PARM_DESC(allow_unprivileged_ports,
		 "Admit peers that connect from a port above 1023, as older versions do");

module_param_named(tls, parameters.tls, bool, 0644);
MODULE_PARM_DESC(tls, "Use and demand TLS; needs a key, and the tcp transport");

/* The key need not be loaded yet: until it is, no peer is reached. */
static int set_key(const char *text, const struct kernel_param *param)
{
	char copy[2 * KFI_KEY_NAME_MAX], *name;

	if (strscpy(copy, text, sizeof(copy)) < 0)
		return -EINVAL;
	name = strim(copy);
	if (*name && !kfi_key_name_is_valid(name))
		return -EINVAL;
	spin_lock_irq(&parameters_lock);
	strscpy(parameters.key, name, sizeof(parameters.key));
	WRITE_ONCE(parameter_changes, parameter_changes + 1);
	spin_unlock_irq(&parameters_lock);
	return 0;
}

/* The getters need no lock: calls for a module's parameters never overlap. */
static int get_key(char *buffer, const struct kernel_param *param)
{
	return sprintf(buffer, "%s\n", parameters.key);
}

module_param_call(key, set_key, get_key, NULL, 0644);
MODULE_PARM_DESC(key, "Connect with the key of this name, and admit only peers that have a key");

static int set_allow(const char *text, const struct kernel_param *param)
{
	static struct kfi_prefix_list list;
	int ret = kfi_prefix_list_parse(&list, text);

	if (ret)
		return ret;
	spin_lock_irq(&parameters_lock);
	parameters.allowed = list;
	WRITE_ONCE(parameter_changes, parameter_changes + 1);
	spin_unlock_irq(&parameters_lock);
	return 0;
}

static int get_allow(char *buffer, const struct kernel_param *param)
{
	return kfi_prefix_list_show(&parameters.allowed, buffer);
}

module_param_call(allow, set_allow, get_allow, NULL, 0644);
MODULE_PARM_DESC(allow, "The peers' addresses, as ADDRESS[/LENGTH],... (default: all)");

void rdm_access_free(struct rdm_access *access)
{
	if (access)
		key_put(access->keyring);
	kfree(access);
}

int rdm_access_set(struct rdm_ep *ep, const struct kfi_rdm_access *given)
{
	struct rdm_access *access;
	int ret;

	if (given->tls && !given->key)
		return -EINVAL;
	if (given->tls && !kfi_fabric_has_tls(to_rdm_domain(ep->base.domain)->lower_fabric))
		return -ENOPROTOOPT;
	if (given->key && !kfi_keyring_has(given->keyring, given->key))
		return -ENOKEY;
	access = kzalloc(sizeof(*access), GFP_KERNEL);
	if (!access)
		return -ENOMEM;
	access->keyring = key_get(given->keyring);
	strscpy(access->key, given->key ?: "", sizeof(access->key));
	access->tls = given->tls;
	ret = kfi_prefix_list_parse(&access->allowed, given->allow ?: "");
	if (!ret)
		swap(ep->access, access);
	rdm_access_free(access);
	return ret;
}

struct key *rdm_access_keyring(const struct rdm_ep *ep)
{
	return ep->access ? ep->access->keyring : NULL;
}

/* An endpoint may always talk to its own address. */
static struct rdm_terms terms_for(const struct rdm_port *port, const void *peer)
{
	const struct rdm_access *access = port->owner->access ?: &parameters;
	struct rdm_terms terms;
	unsigned long irq_flags;

	spin_lock_irqsave(&parameters_lock, irq_flags);
	memcpy(terms.key, access->key, sizeof(terms.key));
	terms.tls = READ_ONCE(access->tls);
	terms.allowed = kfi_prefix_list_admits(&access->allowed, peer) ||
			kfi_addr_same_host(&port->owner->base.local, peer);
	spin_unlock_irqrestore(&parameters_lock, irq_flags);
	return terms;
}

/* Only a reserved source port shows that the peer's kernel sent the request. */
static int check_privilege(struct rdm_port *port, const struct kfi_channel_request *request)
{
	if (request->reserved_port)
		return 0;
	rdm_count(port, RDM_UNPRIVILEGED_PEERS);
	if (READ_ONCE(allow_unprivileged_ports))
		return 0;
	pr_warn_ratelimited("refused %pISpc: its source port is not reserved; upgrade kfi there, or set kfi_rdm.allow_unprivileged_ports=1 here\n",
			    request->peer);
	return -EACCES;
}

/* Returns 0, or the reason to reject @request with. */
int rdm_access_admit(struct rdm_port *port, const struct kfi_channel_request *request)
{
	const struct rdm_terms terms = terms_for(port, request->peer);

	if (!terms.allowed) {
		pr_warn_ratelimited("refused %pISc: not in the allow list\n", request->peer);
		return -EACCES;
	}
	/* A peer may have a key before this side demands one, so that a cluster can change over. */
	if (!*terms.key && !terms.tls && !request->key)
		return check_privilege(port, request);
	return kfi_channel_check_key(request, rdm_access_keyring(port->owner), terms.tls);
}

/* Completes the settings of an outgoing connection. They may point to @key. */
int rdm_access_connect(struct rdm_conn *conn, struct kfi_channel_attr *attr,
		       char key[KFI_KEY_NAME_MAX])
{
	const struct rdm_terms terms = terms_for(conn->port, &conn->peer->name.addr);

	if (!terms.allowed)
		return -EACCES;
	if (terms.tls && !*terms.key)
		return -ENOKEY;
	memcpy(key, terms.key, sizeof(terms.key));
	attr->key = *key ? key : NULL;
	attr->keyring = rdm_access_keyring(conn->port->owner);
	attr->tls = terms.tls;
	attr->reserved_port = !*key;
	conn->authenticated = *key;
	conn->encrypted = terms.tls;
	return 0;
}

/* Changes with the parameters, and is never 0. It spares a tick the check of every peer. */
u32 rdm_access_version(void)
{
	return READ_ONCE(parameter_changes) << 3 | READ_ONCE(parameters.tls) << 2 |
	       READ_ONCE(allow_unprivileged_ports) << 1 | 1;
}

void rdm_access_recheck(struct rdm_conn *conn, u32 version)
{
	struct rdm_terms terms;

	lockdep_assert_held(&conn->lane->lock);
	if (conn->access_version == version)
		return;
	conn->access_version = version;
	terms = terms_for(conn->port, &conn->peer->name.addr);
	if (!terms.allowed || (*terms.key && !conn->authenticated) ||
	    (terms.tls && !conn->encrypted) ||
	    (conn->unprivileged && !READ_ONCE(allow_unprivileged_ports)))
		rdm_conn_fail(conn, ECONNABORTED);
}
