// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The sample's own pacing and timing, so that only the interface differs. */
#include "../../../samples/perf/workload.c"
