// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <kunit/device.h>

struct device *(*probe)(struct kunit *test, const char *name) = kunit_device_register;
