// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/workqueue.h>

struct workqueue_struct **probe = &system_bh_wq;
