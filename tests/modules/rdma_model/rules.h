/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a consumer of verbs must not do. An adapter punishes it less clearly. */
#ifndef _MODEL_RULES_H
#define _MODEL_RULES_H

#include <linux/compiler.h>
#include <linux/types.h>

/* Raises a kernel warning that names @rule. The caller then fails as an adapter would. */
__printf(2, 3) void model_violation(const char *rule, const char *format, ...);

/*
 * For the tests of these checks. Between the two calls @rule raises no warning, and the
 * second returns how often it was broken.
 */
void model_expect_violation(const char *rule);
unsigned int model_count_violations(void);

#endif /* _MODEL_RULES_H */
