// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Eviction: none of a host's writes lands afterwards.
 *
 * The operator names addresses, but a host may have other paths, and it still holds the writes
 * that it could not finish. So what is banned is each session that has come from such an
 * address, whether or not it is connected now. A session stays banned when its address is
 * admitted again. The export's setup_lock guards all this.
 */
#define pr_fmt(fmt) "kfi_blk: " fmt

#include <linux/slab.h>
#include "target.h"

/* Beyond so many visits, the oldest of a session that has left is forgotten. */
#define MAX_VISITS		4096
/* What an evicted host can add to the bans by itself. */
#define MAX_BANS_PER_SOURCE	256

/* A session has come from an address. */
struct kblk_visit {
	struct list_head link;
	__le64 session;
	struct sockaddr_storage source;
};

static bool is_banned(struct kblk_export *export, __le64 session)
{
	struct kblk_visit *visit;

	list_for_each_entry(visit, &export->bans, link)
		if (visit->session == session)
			return true;
	return false;
}

static int add_visit(struct list_head *list, __le64 session, const struct sockaddr_storage *source)
{
	struct kblk_visit *visit = kmalloc(sizeof(*visit), GFP_KERNEL);

	if (!visit)
		return -ENOMEM;
	visit->session = session;
	visit->source = *source;
	list_add(&visit->link, list);
	return 0;
}

static bool is_connected(struct kblk_export *export, const struct kblk_visit *visit)
{
	struct kblk_conn *conn;
	bool found = false;

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		found |= conn->peer.session == visit->session;
	spin_unlock(&export->lock);
	return found;
}

/* For a connection that is about to be accepted. The newest visit is first. */
int kblk_note_visit(struct kblk_export *export, const struct kfi_channel_request *req)
{
	const struct kblk_connect *peer = req->data;
	struct kblk_visit *visit;
	unsigned int count = 0;

	lockdep_assert_held(&export->setup_lock);
	list_for_each_entry(visit, &export->visits, link) {
		if (visit->session == peer->session &&
		    kblk_is_same_host(&visit->source, req->peer)) {
			list_move(&visit->link, &export->visits);
			return 0;
		}
		count++;
	}
	/* Two for each that is added, so that the list shrinks again after a crowd has left. */
	for (int i = 0; i < 2 && count >= MAX_VISITS; i++) {
		visit = list_last_entry(&export->visits, struct kblk_visit, link);
		if (is_connected(export, visit)) {
			list_move(&visit->link, &export->visits);
		} else {
			list_del(&visit->link);
			kfree(visit);
		}
	}
	return add_visit(&export->visits, peer->session, req->peer);
}

void kblk_forget_visits(struct kblk_export *export)
{
	struct kblk_visit *visit, *next;

	list_splice_init(&export->bans, &export->visits);
	list_for_each_entry_safe(visit, next, &export->visits, link)
		kfree(visit);
}

static void list_address(struct kblk_export *export, const struct sockaddr_storage *addr,
			 char *list)
{
	char word[KFI_PREFIX_TEXT_MAX], why[KBLK_ERROR_SIZE];
	size_t len = strlen(list);

	snprintf(word, sizeof(word), "%pISc", addr);
	if (len + 1 + strlen(word) < KBLK_LIST_SIZE &&
	    !kblk_add_subnet(&export->evicted, word, why))
		sprintf(list + len, ",%s", word);
	else
		pr_warn_ratelimited("export '%s': the list of evicted hosts has no room for %s\n",
				    export->name, word);
}

/* Unless @list is NULL, the addresses of the connections are evicted too, and appended to it. */
static void disconnect_session(struct kblk_export *export, __le64 session, char *list)
{
	struct kblk_conn *conn;

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link) {
		if (conn->peer.session != session)
			continue;
		if (list && !kblk_subnets_contain(&export->evicted, &conn->source))
			list_address(export, &conn->source, list);
		conn->evicted = true;
		kfi_channel_shutdown(conn->chan);
	}
	spin_unlock(&export->lock);
}

static bool may_ban_another(struct kblk_export *export, const struct sockaddr_storage *source)
{
	unsigned int all = 0, own = 0;
	struct kblk_visit *ban;

	list_for_each_entry(ban, &export->bans, link) {
		all++;
		own += kblk_is_same_host(&ban->source, source);
	}
	return all < 2 * MAX_VISITS && own < MAX_BANS_PER_SOURCE;
}

/* A session that this export has not seen before is banned when it comes. */
bool kblk_is_evicted(struct kblk_export *export, const struct kfi_channel_request *req)
{
	const struct kblk_connect *peer = req->data;

	lockdep_assert_held(&export->setup_lock);
	if (is_banned(export, peer->session))
		return true;
	if (!kblk_subnets_contain(&export->evicted, req->peer))
		return false;
	if (!(peer->flags & KBLK_FIRST_CONNECT) && may_ban_another(export, req->peer) &&
	    !add_visit(&export->bans, peer->session, req->peer))
		disconnect_session(export, peer->session, NULL);
	return true;
}

/* Disconnects the hosts in @list, and appends the addresses of their other paths to it. */
int kblk_set_evicted(struct kblk_export *export, char list[KBLK_LIST_SIZE], char *why)
{
	struct kblk_subnets *subnets = kblk_parse_subnets(list, why);
	struct kblk_visit *visit, *next;
	bool found;

	if (IS_ERR(subnets))
		return PTR_ERR(subnets);
	mutex_lock(&export->setup_lock);
	export->evicted = *subnets;
	/* An address that was appended may be that of further sessions. */
	do {
		found = false;
		list_for_each_entry_safe(visit, next, &export->visits, link) {
			if (!kblk_subnets_contain(&export->evicted, &visit->source))
				continue;
			list_move(&visit->link, &export->bans);
			disconnect_session(export, visit->session, list);
			found = true;
			cond_resched();
		}
	} while (found);
	mutex_unlock(&export->setup_lock);
	kfree(subnets);
	return 0;
}

static bool has_evicted_conns(struct kblk_export *export)
{
	struct kblk_conn *conn;
	bool found = false;

	spin_lock(&export->lock);
	list_for_each_entry(conn, &export->conns, link)
		found |= conn->evicted;
	spin_unlock(&export->lock);
	return found;
}

/* A connection leaves the list when the device has finished its last command. */
int kblk_await_evicted(struct kblk_export *export, char *why)
{
	if (wait_event_interruptible(export->conn_gone, !has_evicted_conns(export)))
		return kblk_explain(why, -EINTR,
				    "the host is evicted, but the device still has some of its I/O; repeat the command to wait for that");
	return 0;
}
