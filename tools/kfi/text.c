// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "text.h"

/* Returns the length of the character at @text, or 0 if that is not well-formed UTF-8. */
static size_t decode(const unsigned char *text, unsigned int *code)
{
	static const unsigned int least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t len = 0;

	while (text[0] & (0x80 >> len))
		len++;
	*code = text[0] & (0x7f >> len);
	if (!len)
		return 1;
	if (len < 2 || len > 4)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

/* C0 and C1 controls, and those that break a line or turn its direction. */
static bool is_control(unsigned int code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static char *escape(const char *text, bool controls)
{
	const unsigned char *in = (const unsigned char *)text;
	char *escaped = must(malloc(4 * strlen(text) + 1));
	char *out = escaped;

	while (*in) {
		unsigned int code;
		size_t len = decode(in, &code);

		if (!len || (controls && is_control(code))) {
			out += sprintf(out, "\\x%02x", *in++);
		} else {
			out = mempcpy(out, in, len);
			in += len;
		}
	}
	*out = '\0';
	return escaped;
}

char *text_utf8(const char *text)
{
	return escape(text, false);
}

char *text_printable(const char *text)
{
	return escape(text, true);
}

void text_put_json(const char *json)
{
	unsigned int code;

	for (size_t len; *json; json += len) {
		len = decode((const unsigned char *)json, &code) ?: 1;
		/* What json-c leaves below the space is layout. */
		if (code >= ' ' && is_control(code))
			printf("\\u%04x", code);
		else
			fwrite_unlocked(json, 1, len, stdout);
	}
	putchar('\n');
}

size_t text_width(const char *text)
{
	size_t width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static struct quantity scale(double value, double step, const char *const *units)
{
	struct quantity quantity;
	int decimals = 0;

	for (; value >= step && units[1]; units++) {
		value /= step;
		decimals = 1;
	}
	snprintf(quantity.text, sizeof(quantity.text), "%.*f %s", decimals, value, *units);
	return quantity;
}

struct quantity size_text(double bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL };

	return scale(bytes, 1024, units);
}

struct quantity duration_text(double nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };

	return nanoseconds ? scale(nanoseconds, 1000, units) : (struct quantity){ "0" };
}

struct unit {
	/* Its spellings, each between spaces. */
	const char *names;
	double factor;
};

static bool parse_with_unit(const char *text, const struct unit *units, double *value)
{
	char number[24], name[16] = " ", rest, *end;

	if (sscanf(text, " %23[0-9.] %8[a-zA-Z] %c", number, name + 1, &rest) != 2)
		return false;
	*value = strtod(number, &end);
	strcat(name, " ");
	for (; !*end && units->names; units++) {
		if (strcasestr(units->names, name)) {
			*value *= units->factor;
			return true;
		}
	}
	return false;
}

bool parse_size(const char *text, double *bytes)
{
	static const struct unit units[] = {
		{ " b ", 1 }, { " k kb kib ", 0x1p10 }, { " m mb mib ", 0x1p20 },
		{ " g gb gib ", 0x1p30 }, { " t tb tib ", 0x1p40 }, {}
	};

	return parse_with_unit(text, units, bytes);
}

bool parse_duration(const char *text, double *seconds)
{
	static const struct unit units[] = {
		{ " ms msec ", 0.001 }, { " s sec second seconds ", 1 },
		{ " m min minute minutes ", 60 }, { " h hour hours ", 3600 },
		{ " d day days ", 86400 }, {}
	};

	return parse_with_unit(text, units, seconds);
}
