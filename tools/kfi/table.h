/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Aligned columns for people. */
#ifndef KFI_TOOL_TABLE_H
#define KFI_TOOL_TABLE_H

#include "cli.h"

struct table;

/* @headings ends with NULL. One that begins with '>' is of a column aligned to the right. */
struct table *table_new(const char *const *headings);

#define TABLE(...) table_new((const char *const[]){ __VA_ARGS__, NULL })

/* A table whose first cells are its headings. @numbers aligns all columns but the first right. */
struct table *table_of_width(size_t columns, bool numbers);

/* Adds the next cell, row by row. Control characters in it are escaped. */
__printf(2, 3) void table_cell(struct table *table, const char *format, ...);

void table_free(struct table *table);

/* Prints the table to standard output, and frees it. */
void table_print(struct table *table);

#endif
