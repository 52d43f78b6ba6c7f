// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Who may connect: impostors, older versions, and peers with and without a key. */
#include <kfi_test_keys.h>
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

static void impostor_without_the_key_displaces_nobody(struct kunit *test)
{
	const struct kfi_rdm_access access = { "key", test_keyring(test, "key", 1) };
	struct rig *rig = rig_open(test);
	struct site *a = &rig->a, *b = &rig->b;
	struct fx *fx = rig->fx;
	struct rogue *impostor;

	a->access = &access;
	b->access = &access;
	rig_join(rig);
	rig_exchange(fx, a, a->peer, b, LARGE);

	impostor = rogue_new(fx, b);
	impostor->hello.port = cpu_to_le16(ntohs(((struct sockaddr_in *)&a->addr)->sin_port));
	KUNIT_EXPECT_EQ(test, rogue_connect(impostor), -ENOKEY);
	impostor->keyring = test_keyring(test, "key", 2);
	KUNIT_EXPECT_EQ(test, rogue_connect(impostor), -EKEYREJECTED);
	rig_exchange(fx, b, b->peer, a, 1);
	KUNIT_EXPECT_EQ(test, rig_status(b).connects, 1);

	/* The key was all that kept it out, and stands in for the port. */
	impostor->keyring = access.keyring;
	impostor->unprivileged = true;
	KUNIT_EXPECT_EQ(test, rogue_connect(impostor), 0);
	KUNIT_EXPECT_TRUE(test, rogue_sync(impostor));
}

static void transmit_fails_at_once_for_a_wrong_key(struct kunit *test)
{
	const struct kfi_rdm_access right = { "key", test_keyring(test, "key", 1) };
	const struct kfi_rdm_access wrong = { "key", test_keyring(test, "key", 2) };
	struct rig *rig = rig_open(test);

	rig->a.access = &wrong;
	rig->b.access = &right;
	rig_join(rig);
	FX_OK(test, kfi_send(rig->a.ep, NULL, 0, NULL, rig->a.peer, rig));
	KUNIT_EXPECT_EQ(test, rig_next(rig->fx, rig->a.tx).err, EKEYREJECTED);
}

static int set_access(struct kfid_ep *ep, struct kfi_rdm_access access)
{
	return kfi_setopt(&ep->fid, KFI_OPT_ENDPOINT, KFI_OPT_RDM_ACCESS, &access, sizeof(access));
}

static void access_option_is_checked(struct kunit *test)
{
	struct key *keyring = test_keyring(test, "key", 1);
	struct rig *rig = rig_pair(test);
	struct kfid_ep *ep = fx_bare_endpoint(rig->fx, rig->a.domain, rig->fx->info, NULL);
	const struct {
		struct kfi_rdm_access access;
		int result;
	} rows[] = {
		{ { "key", keyring, .allow = "192.0.2.0/24, ::1" }, 0 },
		{ { "absent", keyring }, -ENOKEY },
		{ { .tls = true }, -EINVAL },
		{ { .allow = "192.0.2.0/33" }, -EINVAL },
		{ {}, 0 },
	};

	for (int i = 0; i < ARRAY_SIZE(rows); i++)
		KUNIT_EXPECT_EQ_MSG(test, set_access(ep, rows[i].access), rows[i].result,
				    "row %d", i);
	KUNIT_EXPECT_EQ(test, set_access(rig->a.ep, rows->access), -KFI_EOPBADSTATE);
}

static struct kunit_case cases[] = {
	FX_CASE(impostor_displaces_nobody),
	FX_CASE(parameter_admits_older_peers_while_set),
	FX_CASE(impostor_without_the_key_displaces_nobody),
	FX_CASE(transmit_fails_at_once_for_a_wrong_key),
	FX_CASE(access_option_is_checked),
	{}
};

FX_SUITE(kfi_rdm_admission, cases);
