// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Seeded runs of the credit accounting, checked for what the models in tests/model
 * are checked for. Two sides take random steps. Now and then the consumers pause,
 * and the protocol must come to rest with nobody waiting.
 */
#include <kfi_kunit.h>
#include <linux/kfifo.h>
#include <linux/prandom.h>
#include <kfi_credit.h>

#define SEEDS		150
#define BURSTS		8
#define BURST_STEPS	100
#define MOST_WINDOW	16
/* Far more than it takes to empty both wires and answer every call. */
#define MOST_ROUNDS	1000
/* Calls are named by their slot. */
#define NOOP_SLOT	MOST_WINDOW

enum protocol { UPDATES, ONE_FOR_ONE, REQUEST_GRANT };
enum rule { NONE, CREDIT_CHECK, CONTROL_BUFFERS, POSTING_FIRST, NOOPS, RESUME, SILENT_ECHO };
enum verdict { SOUND, OVERRUN, DEADLOCK, ENDLESS, CUT_OFF };
enum type { ONE_WAY, CALL, REPLY, NOOP, ECHO };

struct message {
	enum type type;
	bool echoed;
	u32 slot;
	u32 restored;
	u32 grant;
};

struct side {
	struct kfi_credit credit;
	struct side *peer;
	DECLARE_KFIFO(wire, struct message, 4 * MOST_WINDOW);
	/* Buffers: really in the queue, counted before that, and used by a message. */
	u32 queued;
	u32 late;
	u32 used;
	u32 window;
	bool waiting;
	bool probe;
	unsigned long calls_sent;
	unsigned long calls_received;
	struct kfi_credit_ticket sent[NOOP_SLOT + 1];
	struct kfi_credit_ticket received[NOOP_SLOT + 1];
};

struct plan {
	const char *name;
	enum protocol protocol;
	enum rule removed;
	enum verdict verdict;
};

struct run {
	const struct plan *plan;
	struct rnd_state random;
	struct side sides[2];
	enum verdict verdict;
	u32 delivered;
};

static u32 pick(struct run *run, u32 count)
{
	return prandom_u32_state(&run->random) % count;
}

static bool keeps(const struct run *run, enum rule rule)
{
	return run->plan->removed != rule;
}

static bool uses_updates(const struct run *run)
{
	return run->plan->protocol == UPDATES;
}

static void judge(struct run *run, bool failed, enum verdict verdict)
{
	if (failed && run->verdict == SOUND)
		run->verdict = verdict;
}

static void transmit(struct run *run, struct side *side, struct message msg)
{
	if (uses_updates(run)) {
		msg.grant = kfi_credit_update(&side->credit, &msg.restored);
		msg.echoed = kfi_credit_send_echo(&side->credit);
	}
	judge(run, !side->peer->queued--, OVERRUN);
	kfifo_put(&side->peer->wire, msg);
}

static void post(struct run *run, struct side *side)
{
	kfi_credit_posted(&side->credit, 1);
	if (keeps(run, POSTING_FIRST))
		side->queued++;
	else
		side->late++;
}

static int take_reply(struct side *side, const struct message *msg)
{
	__clear_bit(msg->slot, &side->calls_sent);
	return kfi_credit_take_reply(&side->credit, &side->sent[msg->slot], msg->grant);
}

static int take(struct run *run, struct side *side, const struct message *msg)
{
	struct kfi_credit_ticket *ticket = NULL;

	if (!uses_updates(run) && (msg->type == CALL || msg->type == NOOP)) {
		__set_bit(msg->slot, &side->calls_received);
		ticket = &side->received[msg->slot];
	}
	switch (msg->type) {
	case REPLY:
		return take_reply(side, msg);
	case NOOP:
		side->queued++;
		return kfi_credit_receive_noop(&side->credit, ticket);
	case ECHO:
		side->queued++;
		side->probe |= !keeps(run, SILENT_ECHO);
		return uses_updates(run) ? 0 : take_reply(side, msg);
	default:
		side->used++;
		run->delivered++;
		return kfi_credit_receive(&side->credit, ticket);
	}
}

/* The protocol's steps. Each returns whether there was anything to do. */
static bool receive(struct run *run, struct side *side)
{
	struct kfi_credit *credit = &side->credit;
	struct message msg;

	if (!kfifo_get(&side->wire, &msg))
		return false;
	judge(run, msg.echoed && kfi_credit_receive_echo(credit), CUT_OFF);
	judge(run, uses_updates(run) && kfi_credit_take_update(credit, msg.restored, msg.grant),
	      CUT_OFF);
	judge(run, take(run, side, &msg), CUT_OFF);
	if (kfi_credit_resume(credit) && keeps(run, RESUME))
		side->waiting = false;
	return true;
}

static bool release(struct run *run, struct side *side)
{
	if (!side->used)
		return false;
	side->used--;
	if (uses_updates(run))
		kfi_credit_release(&side->credit);
	if (run->plan->protocol != ONE_FOR_ONE && side->window > 1 && !pick(run, 8))
		side->window--;
	else
		post(run, side);
	return true;
}

static bool post_late(struct run *run, struct side *side)
{
	if (!side->late)
		return false;
	side->late--;
	side->queued++;
	return true;
}

static bool send_noop(struct run *run, struct side *side)
{
	struct kfi_credit *credit = &side->credit;
	bool due = uses_updates(run) ? kfi_credit_update_due(credit) : kfi_credit_noop_due(credit);

	if (!keeps(run, NOOPS) || !(due || side->probe) ||
	    kfi_credit_send_noop(credit, uses_updates(run) ? NULL : &side->sent[NOOP_SLOT]))
		return false;
	side->probe = false;
	transmit(run, side, (struct message){ .type = NOOP, .slot = NOOP_SLOT });
	return true;
}

static bool reply_to(struct run *run, struct side *side, u32 slot)
{
	struct message msg = { .type = slot == NOOP_SLOT ? ECHO : REPLY, .slot = slot };
	int grant;

	if (!test_bit(slot, &side->calls_received))
		return false;
	grant = kfi_credit_reply(&side->credit, &side->received[slot], pick(run, 2 * MOST_WINDOW));
	if (grant < 0)
		return false;
	__clear_bit(slot, &side->calls_received);
	msg.grant = grant;
	msg.echoed = slot == NOOP_SLOT && kfi_credit_send_echo(&side->credit);
	transmit(run, side, msg);
	return true;
}

static bool answer(struct run *run, struct side *side)
{
	u32 i, first = pick(run, NOOP_SLOT + 1);

	if (uses_updates(run) && side->credit.echo_owed) {
		transmit(run, side, (struct message){ .type = ECHO });
		return true;
	}
	for (i = 0; side->calls_received && i <= NOOP_SLOT; i++)
		if (reply_to(run, side, (first + i) % (NOOP_SLOT + 1)))
			return true;
	return false;
}

static bool (*const steps[])(struct run *run, struct side *side) = {
	receive, release, post_late, send_noop, answer,
};

static void send(struct run *run, struct side *side)
{
	u32 slot = ffz(side->calls_sent);
	bool calls = !uses_updates(run) && slot < NOOP_SLOT && !pick(run, 3);

	if (side->waiting)
		return;
	if (kfi_credit_send(&side->credit, calls ? &side->sent[slot] : NULL) &&
	    keeps(run, CREDIT_CHECK)) {
		side->waiting = true;
		return;
	}
	if (calls) {
		__set_bit(slot, &side->calls_sent);
		side->queued++;
	}
	transmit(run, side, (struct message){ .type = calls ? CALL : ONE_WAY, .slot = slot });
}

static void take_random_step(struct run *run)
{
	struct side *side = &run->sides[pick(run, 2)];
	u32 choice = pick(run, 32);

	if (choice == 0) {
		side->probe = true;
	} else if (choice == 1 && run->plan->protocol != ONE_FOR_ONE &&
		   side->window < MOST_WINDOW) {
		side->window++;
		post(run, side);
	} else if (choice < 12) {
		send(run, side);
	} else {
		steps[pick(run, ARRAY_SIZE(steps))](run, side);
	}
}

static void come_to_rest(struct run *run)
{
	bool busy = true;
	int round, i;

	for (round = 0; busy && run->verdict == SOUND; round++) {
		busy = false;
		for (i = 0; i < 2 * ARRAY_SIZE(steps); i++)
			busy |= steps[i / 2](run, &run->sides[i % 2]);
		judge(run, round == MOST_ROUNDS, ENDLESS);
	}
	for (i = 0; i < 2; i++)
		judge(run, run->sides[i].waiting || run->sides[i].calls_sent ||
		      !kfi_credit_left(&run->sides[i].credit.send), DEADLOCK);
}

static void start_near_the_wrap(struct kfi_credit *credit)
{
	const u32 count = U32_MAX - 20;

	credit->send.one_way = count;
	credit->send.implied = count;
	credit->recv.one_way = count;
	credit->recv.implied = count;
	credit->covered = count;
}

static void start(struct run *run, const struct plan *plan, u32 seed)
{
	enum kfi_credit_policy policy = plan->protocol == ONE_FOR_ONE ? KFI_CREDIT_ONE_FOR_ONE :
									KFI_CREDIT_REQUEST_GRANT;
	struct side *side;

	memset(run, 0, sizeof(*run));
	run->plan = plan;
	prandom_seed_state(&run->random, seed);
	for (side = run->sides; side < run->sides + 2; side++)
		side->window = 1 + pick(run, seed % 2 ? 2 : MOST_WINDOW);
	for (side = run->sides; side < run->sides + 2; side++) {
		side->peer = &run->sides[side == run->sides];
		INIT_KFIFO(side->wire);
		side->queued = side->window + KFI_CREDIT_CONTROL_BUFFERS -
			       !keeps(run, CONTROL_BUFFERS);
		kfi_credit_init(&side->credit, policy, side->peer->window, side->window);
		start_near_the_wrap(&side->credit);
	}
}

static enum verdict play(struct run *run, const struct plan *plan, u32 seed)
{
	int step;

	start(run, plan, seed);
	for (step = 1; step <= BURSTS * BURST_STEPS && run->verdict == SOUND; step++) {
		take_random_step(run);
		if (step % BURST_STEPS == 0)
			come_to_rest(run);
	}
	cond_resched();
	return run->verdict;
}

static const struct plan whole[] = {
	{ "updates", UPDATES },
	{ "one for one", ONE_FOR_ONE },
	{ "request and grant", REQUEST_GRANT },
};

KUNIT_ARRAY_PARAM_DESC(whole, whole, name);

static void every_run_is_sound(struct kunit *test)
{
	struct run *run = kunit_kzalloc(test, sizeof(*run), GFP_KERNEL);
	u32 seed;

	KUNIT_ASSERT_NOT_NULL(test, run);
	for (seed = 1; seed <= SEEDS; seed++) {
		KUNIT_ASSERT_EQ_MSG(test, play(run, test->param_value, seed), SOUND,
				    "seed %u", seed);
		KUNIT_ASSERT_GE_MSG(test, run->delivered, BURSTS, "seed %u", seed);
	}
}

#define WITHOUT(rule, protocol, verdict) \
	{ #protocol " without " #rule ": " #verdict, protocol, rule, verdict }

static const struct plan broken[] = {
	WITHOUT(CREDIT_CHECK, UPDATES, OVERRUN),
	WITHOUT(CREDIT_CHECK, ONE_FOR_ONE, OVERRUN),
	WITHOUT(CONTROL_BUFFERS, UPDATES, OVERRUN),
	WITHOUT(CONTROL_BUFFERS, ONE_FOR_ONE, OVERRUN),
	WITHOUT(POSTING_FIRST, UPDATES, OVERRUN),
	WITHOUT(POSTING_FIRST, REQUEST_GRANT, OVERRUN),
	WITHOUT(NOOPS, UPDATES, DEADLOCK),
	WITHOUT(NOOPS, ONE_FOR_ONE, DEADLOCK),
	WITHOUT(NOOPS, REQUEST_GRANT, DEADLOCK),
	WITHOUT(RESUME, UPDATES, DEADLOCK),
	WITHOUT(SILENT_ECHO, UPDATES, ENDLESS),
	WITHOUT(SILENT_ECHO, REQUEST_GRANT, ENDLESS),
};

KUNIT_ARRAY_PARAM_DESC(broken, broken, name);

static void removed_rule_is_noticed(struct kunit *test)
{
	struct run *run = kunit_kzalloc(test, sizeof(*run), GFP_KERNEL);
	const struct plan *plan = test->param_value;
	u32 seed;

	KUNIT_ASSERT_NOT_NULL(test, run);
	for (seed = 1; seed <= SEEDS; seed++)
		if (play(run, plan, seed) == plan->verdict)
			return;
	KUNIT_FAIL(test, "no run came to that");
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(every_run_is_sound, whole_gen_params),
	KUNIT_CASE_PARAM(removed_rule_is_noticed, broken_gen_params),
	{}
};

static struct kunit_suite suite = { .name = "flow_credit_random", .test_cases = cases };
kunit_test_suite(suite);
