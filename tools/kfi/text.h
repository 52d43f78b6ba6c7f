/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Text that is safe to show, and quantities for people. */
#ifndef KFI_TOOL_TEXT_H
#define KFI_TOOL_TEXT_H

#include <stdbool.h>
#include <stddef.h>

/* Returns a new string in which bytes that are not UTF-8 are written as \xNN. */
char *text_utf8(const char *text);

/* The same, and so are control characters, which a terminal would obey. */
char *text_printable(const char *text);

/* Prints JSON and a newline, and escapes the control characters that JSON would allow. */
void text_put_json(const char *json);

/* The characters in a string that is valid UTF-8. */
size_t text_width(const char *text);

/* Returned by value, so that size_text(n).text can be an argument of printf(). */
struct quantity {
	char text[32];
};

/* "512 B", "1.5 MiB" */
struct quantity size_text(double bytes);

/* "0", "12 us", "1.5 s" */
struct quantity duration_text(double nanoseconds);

/* "4k", "1.5 GiB" in bytes, and "30s", "2 min" in seconds. False without a number and a unit. */
bool parse_size(const char *text, double *bytes);
bool parse_duration(const char *text, double *seconds);

#endif
