// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that connect from an unprivileged port: impostors, and older versions. */
#include "rogue.h"

static int set_parameter(bool allow)
{
	return fx_shell("echo %d >/sys/module/kfi_rdm/parameters/allow_unprivileged_ports",
			allow);
}

static void restore_default(void *arg)
{
	struct kunit *test = arg;

	KUNIT_EXPECT_EQ(test, set_parameter(false), 0);
}

static void impostor_displaces_nobody(struct kunit *test)
{
	struct rig *rig = rig_pair(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	struct rogue *impostor = rogue_new(fx, b);
	u64 unprivileged = fx_counter(fx, b->domain, "unprivileged_peers");
	u64 refused = fx_counter(fx, b->domain, "refused_peers");

	/* It poses as a, restarted: before a has connected, and after. */
	impostor->hello.port = cpu_to_le16(ntohs(((struct sockaddr_in *)&a->addr)->sin_port));
	impostor->unprivileged = true;
	KUNIT_ASSERT_EQ(test, rogue_connect(impostor), -EACCES);
	rig_exchange(fx, b, b->peer, a, 1);
	KUNIT_ASSERT_EQ(test, rogue_connect(impostor), -EACCES);
	rig_exchange(fx, b, b->peer, a, 1);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);

	KUNIT_EXPECT_EQ(test, fx_counter(fx, b->domain, "unprivileged_peers"), unprivileged + 2);
	KUNIT_EXPECT_EQ(test, fx_counter(fx, b->domain, "refused_peers"), refused + 2);
	KUNIT_EXPECT_EQ(test, fx_shell("dmesg | grep -q 'refused %s:.*allow_unprivileged_ports=1'",
				       fx->row->addr), 0);

	/* The port was all that kept it out. */
	impostor->unprivileged = false;
	KUNIT_EXPECT_EQ(test, rogue_connect(impostor), 0);
}

static void parameter_admits_older_peers_while_set(struct kunit *test)
{
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	struct rogue *older;
	u64 before;

	rig_join(rig);
	older = rogue_new(fx, b);
	older->unprivileged = true;
	before = fx_counter(fx, b->domain, "unprivileged_peers");
	FX_OK(test, kunit_add_action(test, restore_default, test));
	FX_OK(test, set_parameter(true));
	FX_OK(test, rogue_connect(older));
	KUNIT_EXPECT_TRUE(test, rogue_sync(older));
	KUNIT_EXPECT_EQ(test, fx_counter(fx, b->domain, "unprivileged_peers"), before + 1);
	rig_exchange(fx, a, a->peer, b, 1);

	/* Only the connection that needed the parameter is disconnected with it. */
	FX_OK(test, set_parameter(false));
	KUNIT_EXPECT_TRUE(test, fx_eventually(READ_ONCE(older->ended)));
	KUNIT_EXPECT_EQ(test, rogue_connect(older), -EACCES);
	rig_exchange(fx, a, a->peer, b, 1);
	KUNIT_EXPECT_EQ(test, rig_status(a).connects, 1);
}

static struct kunit_case cases[] = {
	FX_CASE(impostor_displaces_nobody),
	FX_CASE(parameter_admits_older_peers_while_set),
	{}
};

FX_SUITE(kfi_rdm_admission, cases);
