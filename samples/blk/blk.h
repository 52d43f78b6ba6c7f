/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the host and the target share. */
#ifndef _KBLK_H
#define _KBLK_H

#include <linux/configfs.h>
#include <linux/workqueue.h>
#include <kfi_affinity.h>
#include <kfi_auth.h>
#include <kfi_cm_ext.h>
#include "wire.h"

#define KBLK_ERROR_SIZE		256
#define KBLK_LIST_SIZE		1024
#define KBLK_DEFAULT_PROVIDER	"kverbs"
#define KBLK_DEFAULT_WINDOW	16
#define KBLK_MIN_WINDOW		2U
#define KBLK_MAX_WINDOW		256
#define KBLK_SEND_BUFFERS	16
/* With the two slots of control messages, a power of two. */
#define KBLK_TX_DEPTH		62
#define KBLK_GIVE_UP		600
#define KBLK_KEEPALIVE_MS	15000
#define KBLK_MIN_KEEPALIVE_MS	100
#define KBLK_MAX_KEEPALIVE_MS	3600000
#define KBLK_BAD_NAME \
	"a name is 1 to 63 letters, digits and . _ - : and begins with a letter or digit"

/*
 * Writeback may depend on any of these, and under memory pressure each has only its
 * rescuer. A host's reconnect waits for the target's teardown, so they cannot share one.
 */
extern struct workqueue_struct *kblk_host_wq, *kblk_target_wq;
/* Per-CPU, for work that never waits for a peer; of high and of normal priority. */
extern struct workqueue_struct *kblk_io_wq, *kblk_busy_wq;
/* For work that may wait for a disk's I/O, and on which no I/O depends. */
extern struct workqueue_struct *kblk_admin_wq;

/* Sets the default of the module parameter buffer_memory. */
void kblk_budget_init(void);

/* Writes a line for the operator to @why, of KBLK_ERROR_SIZE, and returns @err. */
__printf(3, 4) int kblk_explain(char *why, int err, const char *format, ...);

/* The longest line of a "peers" attribute. */
#define KBLK_PEER_LINE_MAX (INET6_ADDRSTRLEN + KFI_KEY_NAME_MAX + sizeof(" 1\n"))

/* Writes such a line for @chan, and returns as scnprintf(). */
int kblk_print_peer(char *text, size_t size, const struct sockaddr_storage *addr,
		    struct kfi_channel *chan);

/* The next word of a list that is separated by commas or spaces, or NULL. */
char *kblk_next_word(char **list);

/* An address to listen at, or to connect to. The family of @source is 0 unless it is named. */
struct kblk_address {
	struct sockaddr_storage addr;
	struct sockaddr_storage source;
};

struct kblk_addresses {
	unsigned int count;
	struct kblk_address at[KBLK_MAX_PATHS];
};

/* The provider and the NICs for an address. */
struct kblk_route {
	struct kblk_address address;
	struct net *net;
	struct kfi_info *hints;
	/* A list, the best first. */
	struct kfi_info *candidates;
	struct kfid_fabric *fabric;
};

static inline u32 kblk_tclass(u32 tos)
{
	return tos ? kfi_tc_tos_set(tos) : KFI_TC_UNSPEC;
}

struct kblk_addresses *kblk_parse_addresses(const char *list, bool sources, char *why);
bool kblk_has_address(const struct kblk_addresses *list, const struct kblk_address *address);
int kblk_open_fabric(struct net *net, const char *provider, struct kfid_fabric **fabric, char *why);
int kblk_route_open(struct kblk_route *route, const char *provider,
		    const struct kfi_affinity *near, bool listen, char *why);
int kblk_route_resolve(struct kblk_route *route, char *why);
void kblk_route_close(struct kblk_route *route);

#endif /* _KBLK_H */
