/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: a limit on memory that several users draw on. */
#ifndef _KFI_BUDGET_H
#define _KFI_BUDGET_H

#include <linux/atomic.h>
#include <linux/types.h>

/**
 * struct kfi_budget - bytes that its users may hold together
 * @used: what they hold; starts at 0
 * @limit: the most that they may. Change it with WRITE_ONCE(), also to below @used.
 * @parent: a budget that is charged as well, or NULL
 */
struct kfi_budget {
	atomic_long_t used;
	long limit;
	struct kfi_budget *parent;
};

static inline void __kfi_budget_uncharge(struct kfi_budget *budget, const struct kfi_budget *end,
					 long bytes)
{
	for (; budget != end; budget = budget->parent)
		atomic_long_sub(bytes, &budget->used);
}

/**
 * kfi_budget_charge() - take bytes from a budget, and from those above it
 * @budget: a budget, or NULL for no limit
 * @bytes: how many
 *
 * Context: Any context.
 * Return: false, and nothing is taken, if one of them would pass its limit.
 */
static inline bool kfi_budget_charge(struct kfi_budget *budget, long bytes)
{
	for (struct kfi_budget *level = budget; level; level = level->parent) {
		if (atomic_long_add_return(bytes, &level->used) > READ_ONCE(level->limit)) {
			__kfi_budget_uncharge(budget, level->parent, bytes);
			return false;
		}
	}
	return true;
}

/**
 * kfi_budget_uncharge() - undo kfi_budget_charge()
 * @budget: the same budget
 * @bytes: how many
 *
 * Context: Any context.
 */
static inline void kfi_budget_uncharge(struct kfi_budget *budget, long bytes)
{
	__kfi_budget_uncharge(budget, NULL, bytes);
}

#endif /* _KFI_BUDGET_H */
