// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kunit/resource.h>

void (*probe)(struct kunit *test, kunit_action_t *action, void *context) = kunit_release_action;
