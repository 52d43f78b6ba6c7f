// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#define CREATE_TRACE_POINTS
#include "trace.h"

/* Shared by all CPUs, so a post takes one only while it is traced. */
u32 kfi_next_trace_id(void)
{
	static atomic_t last;

	return atomic_inc_return(&last);
}
