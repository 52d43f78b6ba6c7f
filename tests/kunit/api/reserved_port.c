// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Connecting from a reserved port, when some or all of them are taken. */
#include <linux/cred.h>
#include <net/sock.h>
#include <kfi_prov.h>
#include "fixture.h"

#define MIN_PORT	665
#define MAX_PORT	1023
#define NR_PORTS	(MAX_PORT - MIN_PORT + 1)
#define SOME_PORT	700

FX_ROWS(sharing_ports, 0, FX_FOREIGN | FX_OFFLOADED_TCP)

static u16 port_of(const void *addr)
{
	return ntohs(((const struct sockaddr_in *)addr)->sin_port);
}

static bool runs_on_tcp(const struct fx *fx)
{
	return (fx_has(fx, FX_IWARP) && !fx_has(fx, FX_OFFLOADED_TCP)) ||
	       fx_has(fx, FX_SOCKETS);
}

static struct fx_end *new_client(struct fx *fx)
{
	struct fx_end *client = fx_zeroed(fx, sizeof(*client));

	client->domain = fx->client.domain;
	fx_endpoint(fx, client, fx->info);
	fx_setopt(fx, client->ep, KFI_OPT_RESERVED_PORT, 1);
	fx_setopt(fx, client->ep, KFI_OPT_CONNECT_TIMEOUT, 4 * FX_TIMEOUT_MS);
	return client;
}

/* Returns the port that the server sees, once messages have passed. */
static u16 accept_client(struct fx *fx, struct fx_end *client, struct kfi_info *request)
{
	fx_endpoint(fx, &fx->server, request);
	fx_accept(fx, client, &fx->server);
	fx_exchange(fx, client, &fx->server);
	fx_exchange(fx, &fx->server, client);
	return port_of(request->dest_addr);
}

static u16 connect_client(struct fx *fx, struct fx_end *client)
{
	return accept_client(fx, client, fx_request(fx, client, NULL, 0)->info);
}

static int bind_only_before_some_port(struct kfi_ep *ep)
{
	return port_of(&ep->local) == SOME_PORT - 1 ? 0 : -EADDRINUSE;
}

static int search(struct fx *fx, int (*bind)(struct kfi_ep *ep))
{
	return kfi_ep_bind_source(container_of(new_client(fx)->ep, struct kfi_ep, pub), bind);
}

/* Returns a client whose search begins at SOME_PORT. */
static struct fx_end *aimed_client(struct fx *fx)
{
	FX_OK(fx->test, search(fx, bind_only_before_some_port));
	return new_client(fx);
}

static void check_only_the_option_reserves(struct fx *fx)
{
	u16 port = connect_client(fx, new_client(fx));

	KUNIT_EXPECT_GE(fx->test, port, MIN_PORT);
	KUNIT_EXPECT_LE(fx->test, port, MAX_PORT);
	KUNIT_EXPECT_GT(fx->test, connect_client(fx, &fx->client), MAX_PORT);
}

static void option_reserves_over_ipv4(struct kunit *test)
{
	check_only_the_option_reserves(fx_open(test));
}

static void option_reserves_over_ipv6(struct kunit *test)
{
	fx_hints(test)->addr_format = KFI_SOCKADDR_IN6;
	check_only_the_option_reserves(fx_open(test));
}

static void calling_task_needs_no_privilege(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *client = new_client(fx);
	const struct cred *own;
	struct cred *user;
	int ret;

	fx_listen(fx);
	user = prepare_creds();
	KUNIT_ASSERT_NOT_NULL(test, user);
	cap_clear(user->cap_effective);
	own = override_creds(user);
	ret = kfi_connect(client->ep, &fx->pep_addr, NULL, 0);
	KUNIT_EXPECT_PTR_EQ(test, current_cred(), user);
	revert_creds(own);
	put_cred(user);
	FX_OK(test, ret);
	KUNIT_EXPECT_LE(test, port_of(fx_next_event(fx, fx->pep_eq)->info->dest_addr), MAX_PORT);
}

static u8 tries[PROT_SOCK + 1];

static int count_try(struct kfi_ep *ep)
{
	tries[min_t(u16, port_of(&ep->local), PROT_SOCK)]++;
	return -EADDRINUSE;
}

static void search_tries_each_port_once(struct kunit *test)
{
	memset(tries, 0, sizeof(tries));
	KUNIT_EXPECT_EQ(test, search(fx_open(test), count_try), -EADDRINUSE);
	KUNIT_EXPECT_NULL(test, memchr_inv(tries, 0, MIN_PORT));
	KUNIT_EXPECT_NULL(test, memchr_inv(tries + MIN_PORT, 1, NR_PORTS));
	KUNIT_EXPECT_EQ(test, tries[PROT_SOCK], 0);
}

static void take_by_listener(struct fx *fx, const char *host, u16 port)
{
	struct sockaddr_storage addr;
	struct kfid_pep *pep;

	FX_OK(fx->test, kfi_parse_addr(host, port, &addr));
	FX_OK(fx->test, kfi_passive_ep(fx->fabric, fx->info, &pep, fx));
	fx_keep(fx, &pep->fid);
	FX_OK(fx->test, kfi_setname(&pep->fid, &addr, sizeof(addr)));
	FX_OK(fx->test, kfi_pep_bind(pep, &fx->pep_eq->fid, 0));
	FX_OK(fx->test, kfi_listen(pep));
}

KUNIT_DEFINE_ACTION_WRAPPER(release_socket, sock_release, struct socket *);

/* Where TCP has the ports, this is a socket of which rdma_cm knows nothing. */
static void take_by_other_program(struct fx *fx, u16 port)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct socket *sock;

	if (!runs_on_tcp(fx)) {
		take_by_listener(fx, fx->row->addr, port);
		return;
	}
	FX_OK(fx->test, sock_create_kern(&init_net, AF_INET, SOCK_STREAM, 0, &sock));
	FX_OK(fx->test, kunit_add_action_or_reset(fx->test, release_socket, sock));
	sock_set_reuseaddr(sock->sk);
	FX_OK(fx->test, kernel_bind(sock, (void *)&addr, sizeof(addr)));
	FX_OK(fx->test, kernel_listen(sock, 1));
}

static void taken_ports_are_passed_over(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *client = aimed_client(fx);
	struct kfi_info *request;

	fx_listen(fx);
	take_by_other_program(fx, SOME_PORT);
	take_by_listener(fx, fx->row->addr, SOME_PORT + 1);
	take_by_listener(fx, "0.0.0.0", SOME_PORT + 2);
	take_by_other_program(fx, SOME_PORT + 3);
	fx_setopt(fx, client->ep, KFI_OPT_RESOLVE_EVENTS, 1);

	/* Each event comes once, however many ports were tried. */
	request = fx_request(fx, client, NULL, 0)->info;
	fx_expect_event(fx, client->eq, &client->ep->fid, KFI_ADDR_RESOLVED);
	fx_expect_event(fx, client->eq, &client->ep->fid, KFI_ROUTE_RESOLVED);
	KUNIT_EXPECT_EQ(test, accept_client(fx, client, request), SOME_PORT + 4);
	FX_OK(test, kfi_shutdown(client->ep, 0));
	fx_expect_ended(fx, &fx->server);
}

static void connections_share_a_port(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	KUNIT_EXPECT_EQ(test, connect_client(fx, aimed_client(fx)), SOME_PORT);
	/* TCP tells two connections to one listener apart by their ports alone. */
	KUNIT_EXPECT_EQ(test, connect_client(fx, aimed_client(fx)), SOME_PORT + runs_on_tcp(fx));
	fx_listen(fx);
	KUNIT_EXPECT_EQ(test, connect_client(fx, aimed_client(fx)), SOME_PORT);
}

/* The client closes first, which leaves its socket in TIME_WAIT. */
static u16 connect_and_close(struct fx *fx)
{
	struct fx_end *client = aimed_client(fx);
	u16 port = connect_client(fx, client);

	FX_OK(fx->test, fx_close(fx, &client->ep->fid));
	fx_expect_ended(fx, &fx->server);
	FX_OK(fx->test, fx_close(fx, &fx->server.ep->fid));
	return port;
}

static void time_wait_keeps_no_port(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	KUNIT_EXPECT_EQ(test, connect_and_close(fx), SOME_PORT);
	/* The port is busy until the FINs have passed, but not for TIME_WAIT's minute. */
	KUNIT_EXPECT_TRUE(test, fx_eventually(connect_and_close(fx) == SOME_PORT));
}

static u16 port_being_tried(struct fx_end *client)
{
	/* The search goes on meanwhile, and only a change matters. */
	return data_race(port_of(&container_of(client->ep, struct kfi_ep, pub)->local));
}

/* Each port costs a whole attempt to connect, so each has the time that an event has. */
static void wait_while_search_advances(struct fx_end *client)
{
	u16 port;

	do {
		port = port_being_tried(client);
	} while (fx_eventually(!fx_eq_is_empty(client->eq) || port_being_tried(client) != port) &&
		 fx_eq_is_empty(client->eq));
}

static void no_free_port_is_eaddrinuse(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *client = new_client(fx);
	int port, ret;

	fx_listen(fx);
	for (port = MIN_PORT; port <= MAX_PORT; port++)
		take_by_other_program(fx, port);
	ret = kfi_connect(client->ep, &fx->pep_addr, NULL, 0);
	if (fx_has(fx, FX_IWARP) && runs_on_tcp(fx)) {
		FX_OK(test, ret);
		wait_while_search_advances(client);
		fx_expect_error_event(fx, client->eq, &client->ep->fid, EADDRINUSE);
	} else {
		KUNIT_EXPECT_EQ(test, ret, -EADDRINUSE);
	}
}

static void foreign_address_is_no_taken_port(struct kunit *test)
{
	struct fx *fx = fx_open(test);
	struct fx_end *client = new_client(fx);
	struct sockaddr_storage foreign;

	fx_listen(fx);
	FX_OK(test, kfi_parse_addr(fx->row->vacant_addr, 0, &foreign));
	FX_OK(test, kfi_setname(&client->ep->fid, &foreign, sizeof(foreign)));
	KUNIT_EXPECT_EQ(test, kfi_connect(client->ep, &fx->pep_addr, NULL, 0), -EADDRNOTAVAIL);
}

static struct kunit_case cases[] = {
	FX_CASE(option_reserves_over_ipv4),
	FX_CASE_WITH(option_reserves_over_ipv6, lab),
	FX_CASE(calling_task_needs_no_privilege),
	FX_CASE_WITHOUT(search_tries_each_port_once, rdma),
	FX_CASE_WITH(taken_ports_are_passed_over, lab),
	KUNIT_CASE_PARAM(connections_share_a_port, fx_sharing_ports),
	FX_CASE_WITH(time_wait_keeps_no_port, lab),
	FX_CASE_WITH(no_free_port_is_eaddrinuse, lab),
	FX_CASE_WITH(foreign_address_is_no_taken_port, lab),
	{}
};

FX_SUITE(kfi_api_reserved_port, cases);
