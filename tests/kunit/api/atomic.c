// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Atomics work where they are advertised, and are refused elsewhere. */
#include "fixture.h"

#define START 0x01020304fffffff0ULL

struct cell {
	struct fx *fx;
	struct kfid_ep *ep;
	u64 *value;
	u64 *old;
	u64 addr;
	u64 key;
};

static struct cell make_cell(struct kunit *test, u64 access)
{
	struct fx *fx = fx_pair(test);
	u64 *values = fx_zeroed(fx, 2 * sizeof(u64));
	struct kfid_mr *mr = fx_region(fx, &fx->server, values, 2 * sizeof(u64), access);

	values[1] = START;
	return (struct cell){
		fx, fx->client.ep, &values[1], fx_zeroed(fx, sizeof(u64)),
		mr->iova + sizeof(u64), mr->key,
	};
}

static ssize_t fetch(struct cell *cell, enum kfi_op op, u64 operand, size_t count)
{
	return kfi_fetch_atomic(cell->ep, &operand, count, NULL, cell->old, NULL, 0, cell->addr,
				cell->key, KFI_UINT64, op, FX_CTX(1));
}

static ssize_t swap_if(struct cell *cell, u64 expected, u64 value)
{
	return kfi_compare_atomic(cell->ep, &value, 1, NULL, &expected, NULL, cell->old, NULL, 0,
				  cell->addr, cell->key, KFI_UINT64, KFI_CSWAP, FX_CTX(1));
}

static ssize_t add(struct cell *cell, s64 operand)
{
	return kfi_atomic(cell->ep, &operand, 1, NULL, 0, cell->addr, cell->key, KFI_INT64,
			  KFI_SUM, FX_CTX(1));
}

static void expect_fetched(struct cell *cell, u64 old, u64 now)
{
	struct fx *fx = cell->fx;

	fx_expect(fx, fx->client.tx_cq, FX_CTX(1), KFI_ATOMIC | KFI_READ, 0);
	KUNIT_EXPECT_EQ(fx->test, *cell->old, old);
	KUNIT_EXPECT_EQ(fx->test, *cell->value, now);
}

static void fetch_add_gives_the_old_value(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);

	FX_OK(test, fetch(&cell, KFI_SUM, 0x100000020, 1));
	expect_fetched(&cell, START, START + 0x100000020);
}

static void atomic_read_changes_nothing(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);

	FX_OK(test, fetch(&cell, KFI_ATOMIC_READ, 5, 1));
	expect_fetched(&cell, START, START);
}

static void add_needs_no_result(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);

	FX_OK(test, add(&cell, -3));
	FX_OK(test, add(&cell, -4));
	for (int i = 0; i < 2; i++)
		fx_expect(cell.fx, cell.fx->client.tx_cq, FX_CTX(1), KFI_ATOMIC | KFI_WRITE, 0);
	KUNIT_EXPECT_EQ(test, *cell.value, START - 7);
}

static void atomic_write_replaces_the_value(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);
	u64 value = ~START;

	FX_OK(test, kfi_atomic(cell.ep, &value, 1, NULL, 0, cell.addr, cell.key, KFI_UINT64,
			       KFI_ATOMIC_WRITE, FX_CTX(1)));
	value = 0;
	fx_expect(cell.fx, cell.fx->client.tx_cq, FX_CTX(1), KFI_ATOMIC | KFI_WRITE, 0);
	FX_OK(test, fetch(&cell, KFI_ATOMIC_READ, 0, 1));
	expect_fetched(&cell, ~START, ~START);
	KUNIT_EXPECT_EQ(test, cell.value[-1], 0);
}

static void swap_needs_the_expected_value(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);

	FX_OK(test, swap_if(&cell, START + 1, 7));
	expect_fetched(&cell, START, START);
	FX_OK(test, swap_if(&cell, START, 7));
	expect_fetched(&cell, START, 7);
}

static void atomic_needs_both_rights(struct kunit *test)
{
	struct cell cell = make_cell(test, KFI_REMOTE_WRITE);

	FX_OK(test, add(&cell, 1));
	fx_expect_denied(cell.fx, FX_CTX(1), KFI_ATOMIC | KFI_WRITE);
	KUNIT_EXPECT_EQ(test, *cell.value, START);
}

static void bad_atomics_are_refused_at_the_call(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);

	KUNIT_EXPECT_EQ(test, fetch(&cell, KFI_SUM, 1, 2), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, fetch(&cell, KFI_SUM, 1, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, fetch(&cell, KFI_BOR, 1, 1), -EOPNOTSUPP);
	cell.addr -= 4;
	KUNIT_EXPECT_EQ(test, add(&cell, 1), -EINVAL);
	fx_exchange(cell.fx, &cell.fx->client, &cell.fx->server);
}

static void atomics_are_refused_where_not_advertised(struct kunit *test)
{
	struct cell cell = make_cell(test, FX_REMOTE);

	KUNIT_EXPECT_EQ(test, add(&cell, 1), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, fetch(&cell, KFI_SUM, 1, 1), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, swap_if(&cell, START, 1), -EOPNOTSUPP);
}

static void expect_valid(struct fx *fx, typeof(kfi_atomicvalid) *valid, unsigned long ops)
{
	for (int type = KFI_INT8; type <= KFI_UINT64; type++)
		for (int op = KFI_MIN; op <= KFI_MSWAP; op++) {
			bool works = fx_has(fx, FX_ATOMICS) && type >= KFI_INT64 && (ops & BIT(op));
			size_t count = 0;

			KUNIT_EXPECT_EQ_MSG(fx->test, valid(fx->client.ep, type, op, &count),
					    works ? 0 : -EOPNOTSUPP, "type %d, op %d", type, op);
			KUNIT_EXPECT_EQ(fx->test, count, works);
		}
}

static void only_what_works_is_valid(struct kunit *test)
{
	struct fx *fx = fx_open(test);

	fx_endpoint(fx, &fx->client, fx->info);
	expect_valid(fx, kfi_atomicvalid, BIT(KFI_SUM) | BIT(KFI_ATOMIC_WRITE));
	expect_valid(fx, kfi_fetch_atomicvalid, BIT(KFI_SUM) | BIT(KFI_ATOMIC_READ));
	expect_valid(fx, kfi_compare_atomicvalid, BIT(KFI_CSWAP));
}

static struct kunit_case cases[] = {
	FX_CASE_WITH(fetch_add_gives_the_old_value, atomics),
	FX_CASE_WITH(atomic_read_changes_nothing, atomics),
	FX_CASE_WITH(add_needs_no_result, atomics),
	FX_CASE_WITH(atomic_write_replaces_the_value, atomics),
	FX_CASE_WITH(swap_needs_the_expected_value, atomics),
	FX_CASE_WITH(atomic_needs_both_rights, atomics),
	FX_CASE_WITH(bad_atomics_are_refused_at_the_call, atomics),
	FX_CASE_WITHOUT(atomics_are_refused_where_not_advertised, atomics),
	FX_CASE(only_what_works_is_valid),
	{}
};

FX_SUITE(kfi_api_atomic, cases);
