// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * profile COMMAND...: runs the command, then prints "INSTRUCTIONS MODULE FUNCTION"
 * for each function that ran meanwhile. The command's own output goes to stderr.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include "table.h"

#define TABLE_FILE	"/run/kfi/profile"
#define SYMBOLS_MAX	(1 << 19)

struct symbol {
	uint64_t address;
	uint64_t instructions;
	char *line;
};

static struct row before[TABLE_ROWS], after[TABLE_ROWS];
static struct symbol symbols[SYMBOLS_MAX];
static size_t symbol_count;

static void snapshot(struct row *table)
{
	FILE *file = fopen(TABLE_FILE, "re");

	if (!file || fread(table, TABLE_BYTES, 1, file) != 1)
		err(1, TABLE_FILE);
	fclose(file);
}

static int run(char **command)
{
	int status = 1;

	if (!fork()) {
		dup2(STDERR_FILENO, STDOUT_FILENO);
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	wait(&status);
	return status;
}

static int by_address(const void *a, const void *b)
{
	const struct symbol *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

static void read_symbols(void)
{
	FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024], *rest;

	if (!file)
		err(1, "/proc/kallsyms");
	symbols[symbol_count++] = (struct symbol){ USER_ADDRESS, 0, strdup(" t all\t[user]") };
	while (fgets(line, sizeof(line), file)) {
		uint64_t address = strtoull(line, &rest, 16);

		if (symbol_count == SYMBOLS_MAX)
			errx(1, "too many symbols");
		if (address >> 63)
			symbols[symbol_count++] = (struct symbol){ address, 0, strdup(rest) };
	}
	fclose(file);
	qsort(symbols, symbol_count, sizeof(*symbols), by_address);
}

static struct symbol *symbol_at(uint64_t address)
{
	size_t low = 0, high = symbol_count;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (symbols[middle].address <= address)
			low = middle;
		else
			high = middle;
	}
	return &symbols[low];
}

static void print(const struct symbol *symbol)
{
	char *function = strtok(symbol->line + strlen(" t "), "\t\n");
	char *module = strtok(NULL, "[]\n");

	printf("%ju %s %s\n", (uintmax_t)symbol->instructions, module ?: "vmlinux", function);
}

int main(int argc, char **argv)
{
	size_t i;

	if (argc < 2)
		errx(2, "usage: profile COMMAND...");
	/* Faults the pages in, which would otherwise count. */
	snapshot(after);
	snapshot(before);
	if (run(argv + 1))
		errx(1, "%s failed", argv[1]);
	snapshot(after);

	read_symbols();
	for (i = 0; i < TABLE_ROWS; i++)
		if (after[i].instructions > before[i].instructions)
			symbol_at(after[i].address)->instructions +=
				after[i].instructions - before[i].instructions;
	for (i = 0; i < symbol_count; i++)
		if (symbols[i].instructions)
			print(&symbols[i]);
	return 0;
}
