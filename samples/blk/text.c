// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Parsing of lists, and messages for the operator. */
#include "blk.h"

int kblk_explain(char *why, int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vscnprintf(why, KBLK_ERROR_SIZE, format, args);
	va_end(args);
	return err;
}

int kblk_print_peer(char *text, size_t size, const struct sockaddr_storage *addr,
		    struct kfi_channel *chan)
{
	struct kfi_channel_status status;

	kfi_channel_query(chan, &status);
	return scnprintf(text, size, "%pISc %s %d\n", addr, status.key ?: "-", status.encrypted);
}

char *kblk_next_word(char **list)
{
	char *word;

	do {
		word = strsep(list, ", ");
	} while (word && !*word);
	return word;
}
