// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <linux/ctype.h>

#define CREATE_TRACE_POINTS
#include "ep/trace.h"

/* Shared by all CPUs, so a post takes one only while it is traced. */
u32 kfi_next_trace_id(void)
{
	static atomic_t last;

	return atomic_inc_return(&last);
}

/* A trace is lines of words, and a device's name may hold any byte. */
void kfi_trace_name(char *word, const char *name)
{
	for (; *name; name++)
		*word++ = isascii(*name) && isgraph(*name) ? *name : '?';
	*word = '\0';
}
