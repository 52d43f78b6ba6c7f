// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A key is 32 random bits, of which the lowest select its slot in a table. As we
 * choose the keys, a collision is resolved by drawing again, and the table is
 * kept at most half full so that two draws do on average. Assigning a key thus
 * neither sleeps, allocates nor locks.
 *
 * Keys never move. A larger table is put in front of the others, which keep the
 * keys that they have. Six tables hold the most regions that a domain may have.
 */
#include <linux/random.h>
#include <linux/slab.h>
#include "soft/keys.h"

#define FIRST_SLOTS	64
#define GROWTH		8

struct kfi_key_table {
	struct kfi_key_table *older;
	u32 size;
	struct kfi_key_slot slots[];
};

void kfi_keys_init(struct kfi_keys *keys)
{
	mutex_init(&keys->lock);
}

void kfi_keys_destroy(struct kfi_keys *keys)
{
	struct kfi_key_table *table, *older;

	for (table = keys->newest; table; table = older) {
		older = table->older;
		kvfree(table);
	}
}

static int add_table(struct kfi_keys *keys)
{
	u32 size = keys->newest ? keys->newest->size * GROWTH : FIRST_SLOTS;
	struct kfi_key_table *table;

	table = kvzalloc(struct_size(table, slots, size), GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	table->older = keys->newest;
	table->size = size;
	/* Pairs with newest_table(). */
	smp_store_release(&keys->newest, table);
	return 0;
}

static struct kfi_key_table *newest_table(const struct kfi_keys *keys)
{
	/* Pairs with add_table(). */
	return smp_load_acquire(&keys->newest);
}

/* Reserves a slot for the key of one more region, of at most @limit. May sleep. */
int kfi_keys_reserve(struct kfi_keys *keys, u32 limit)
{
	int ret = 0;

	mutex_lock(&keys->lock);
	if (keys->reserved == limit)
		ret = -ENOMEM;
	else if (!keys->newest || keys->reserved == keys->newest->size / 2)
		ret = add_table(keys);
	if (!ret)
		keys->reserved++;
	mutex_unlock(&keys->lock);
	return ret;
}

void kfi_keys_unreserve(struct kfi_keys *keys)
{
	mutex_lock(&keys->lock);
	keys->reserved--;
	mutex_unlock(&keys->lock);
}

static struct kfi_key_slot *slot_of(struct kfi_key_table *table, u64 key)
{
	return &table->slots[key & (table->size - 1)];
}

static struct kfi_mr *find_in_tables(struct kfi_key_table *table, u64 key)
{
	for (; table; table = table->older) {
		struct kfi_mr *mr = READ_ONCE(slot_of(table, key)->mr);

		if (mr && READ_ONCE(mr->pub.key) == key)
			return mr;
	}
	return NULL;
}

/* Under rcu_read_lock(). The region may lose the key at any time. */
struct kfi_mr *kfi_key_lookup(const struct kfi_keys *keys, u64 key)
{
	return find_in_tables(newest_table(keys), key);
}

/*
 * Gives @mr, for which there is a reservation, a key that is neither 0 nor its
 * previous one. Returns the slot to release. Any context.
 */
struct kfi_key_slot *kfi_key_assign(struct kfi_keys *keys, struct kfi_mr *mr)
{
	struct kfi_key_slot *slot;
	u64 previous = mr->pub.key;

	rcu_read_lock();
	for (;;) {
		struct kfi_key_table *table = newest_table(keys);
		u32 key = get_random_u32();

		if (!key || key == previous || find_in_tables(table->older, key))
			continue;
		WRITE_ONCE(mr->pub.key, key);
		slot = slot_of(table, key);
		if (!cmpxchg(&slot->mr, NULL, mr))
			break;
	}
	rcu_read_unlock();
	return slot;
}

/* The region's memory must last for an RCU grace period. Any context. */
void kfi_key_release(struct kfi_key_slot *slot)
{
	WRITE_ONCE(slot->mr, NULL);
}
