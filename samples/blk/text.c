// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parsing of lists, and error messages for the operator. */
#include "blk.h"

int kblk_explain(char *why, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vscnprintf(why, KBLK_ERROR_SIZE, format, args);
	va_end(args);
	return err;
}

char *kblk_next_word(char **list)
{
	char *word;

	do {
		word = strsep(list, ", ");
	} while (word && !*word);
	return word;
}
