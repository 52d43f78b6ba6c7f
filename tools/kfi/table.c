// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "table.h"
#include "text.h"

#define COLUMN_GAP 2

struct column {
	size_t width;
	bool right;
};

struct table {
	char **cells;
	size_t count;
	size_t room;
	size_t column_count;
	struct column columns[];
};

struct table *table_of_width(size_t columns, bool numbers)
{
	struct table *table = must(calloc(1, sizeof(*table) + columns * sizeof(*table->columns)));

	table->column_count = columns;
	for (size_t i = 1; i < columns; i++)
		table->columns[i].right = numbers;
	return table;
}

struct table *table_new(const char *const *headings)
{
	struct table *table;
	size_t count = 0;

	while (headings[count])
		count++;
	table = table_of_width(count, false);
	for (size_t i = 0; i < count; i++) {
		table->columns[i].right = headings[i][0] == '>';
		table_cell(table, "%s", headings[i] + table->columns[i].right);
	}
	return table;
}

void table_cell(struct table *table, const char *format, ...)
{
	struct column *column = &table->columns[table->count % table->column_count];
	char *raw, *cell;
	va_list args;

	va_start(args, format);
	raw = vformat_text(format, args);
	va_end(args);
	cell = text_printable(raw);
	free(raw);

	if (table->count == table->room) {
		table->room = 2 * table->room + table->column_count;
		table->cells = must(reallocarray(table->cells, table->room, sizeof(cell)));
	}
	table->cells[table->count++] = cell;
	if (column->width < text_width(cell))
		column->width = text_width(cell);
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->count; i++)
		free(table->cells[i]);
	free(table->cells);
	free(table);
}

void table_print(struct table *table)
{
	/* Spaces are held back until text follows, so that no line ends in them. */
	int spaces = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct column *column = &table->columns[i % table->column_count];
		char *cell = table->cells[i];
		int padding = column->width - text_width(cell);

		if (column->right)
			spaces += padding;
		if (*cell) {
			printf("%*s%s", spaces, "", cell);
			spaces = 0;
		}
		spaces += COLUMN_GAP + (column->right ? 0 : padding);
		if ((i + 1) % table->column_count == 0 || i + 1 == table->count) {
			putchar('\n');
			spaces = 0;
		}
	}
	table_free(table);
}
