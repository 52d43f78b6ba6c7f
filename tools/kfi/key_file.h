/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Key files: one line, "kfi-key-v1 NAME SECRET", where SECRET is 64 hexadecimal digits. */
#ifndef KFI_TOOL_KEY_FILE_H
#define KFI_TOOL_KEY_FILE_H

#include <limits.h>

#define KEY_NAME_MAX 64

/* Wipe it with explicit_bzero() when done. */
struct key {
	char name[KEY_NAME_MAX];
	unsigned char secret[32];
	/* The absolute path of the file that it was read from; empty for a pipe. */
	char file[PATH_MAX];
};

/* Each returns 0, or EXIT_FAILURE after one line with the cause. */

/* Makes a new key, named after @path, and writes it there. Never replaces a file. */
int key_file_generate(const char *path, struct key *key);

int key_file_read(const char *path, struct key *key);

#endif
