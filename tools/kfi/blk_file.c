// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blk_file.h"
#include "cli.h"

#define MAX_FILE_SIZE	(16 << 20)
#define UTF8_MARK	"\xef\xbb\xbf"

/* Returns a new string, or NULL for what is not UTF-16. Frees @text. */
static char *from_utf16(char *text, size_t *len)
{
	size_t left = *len, room = 2 * left;
	char *utf8 = must(calloc(room + 1, 1)), *in = text, *out = utf8;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if (converter == (iconv_t)-1 || iconv(converter, &in, &left, &out, &room) == (size_t)-1) {
		free(utf8);
		utf8 = NULL;
	} else {
		*len = out - utf8;
	}
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(text);
	return utf8;
}

/* Returns a new string, or NULL after one line with the cause. */
static char *read_text(const char *path, FILE *file)
{
	char *text = must(calloc(MAX_FILE_SIZE + 2, 1));
	size_t len = fread(text, 1, MAX_FILE_SIZE + 1, file);

	if (ferror(file)) {
		fail("cannot read %s: %m", path);
	} else if (len > MAX_FILE_SIZE) {
		fail("%s is larger than %d MiB", path, MAX_FILE_SIZE >> 20);
	} else {
		if (!memcmp(text, "\xff\xfe", 2) || !memcmp(text, "\xfe\xff", 2))
			text = from_utf16(text, &len);
		if (text && strlen(text) == len)
			return text;
		fail("%s is not text in UTF-8 or UTF-16", path);
	}
	free(text);
	return NULL;
}

static size_t line_at(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && text[i]; i++)
		line += text[i] == '\n';
	return line;
}

static struct json_object *parse(const char *path, const char *text)
{
	struct json_tokener *tokener = must(json_tokener_new());
	struct json_object *document = json_tokener_parse_ex(tokener, text, strlen(text) + 1);
	enum json_tokener_error error = json_tokener_get_error(tokener);
	size_t end = json_tokener_get_parse_end(tokener);

	json_tokener_free(tokener);
	if (!text[strspn(text, " \t\r\n")])
		fail("%s is empty", path);
	else if (error != json_tokener_success)
		fail("%s, line %zu: not JSON (%s)", path, line_at(text, end),
		     json_tokener_error_desc(error));
	else if (!json_object_is_type(document, json_type_object))
		fail("%s must hold one JSON object", path);
	else if (end < strlen(text))
		fail("%s, line %zu: there is more after the closing brace", path,
		     line_at(text, end));
	else
		return document;
	json_object_put(document);
	return NULL;
}

struct json_object *blk_file_read(const char *path)
{
	struct json_object *document = NULL;
	FILE *file = fopen(path, "re");
	char *text;

	if (!file) {
		fail("cannot open %s: %m", path);
		return NULL;
	}
	text = read_text(path, file);
	fclose(file);
	if (text)
		document = parse(path, text + (strncmp(text, UTF8_MARK, 3) ? 0 : 3));
	free(text);
	return document;
}

/* These two return 0, or -1 with errno set. */
static int sync_parent(const char *path)
{
	char *copy = must(strdup(path));
	int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int ret = fd < 0 ? -1 : fsync(fd);

	if (fd >= 0)
		close(fd);
	free(copy);
	return ret;
}

static int write_durably(int fd, struct json_object *document, mode_t mode)
{
	int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
		    JSON_C_TO_STRING_NOSLASHESCAPE;

	if (dprintf(fd, "%s\n", json_object_to_json_string_ext(document, flags)) < 0)
		return -1;
	return fchmod(fd, mode) ?: fsync(fd);
}

/* It may hold an entry that was not restored, and so is not saved now. */
static void keep_old(const char *path)
{
	char *old = format_text("%s.old", path);

	unlink(old);
	if (link(path, old))
		fail("cannot keep the previous file as %s: %m", old);
	free(old);
}

static int write_and_rename(const char *path, struct json_object *document)
{
	struct stat old = { .st_mode = 0644 };
	bool exists = !stat(path, &old);
	char *temporary;
	int fd, status = 0;

	if (exists && !S_ISREG(old.st_mode))
		return fail("%s is not a regular file", path);
	temporary = format_text("%s.XXXXXX", path);
	fd = mkostemp(temporary, O_CLOEXEC);
	if (fd < 0 || write_durably(fd, document, old.st_mode & 0777))
		status = fail("cannot write %s: %m", path);
	if (!status && exists)
		keep_old(path);
	if (!status && (rename(temporary, path) || sync_parent(path)))
		status = fail("cannot replace %s: %m", path);
	if (fd >= 0)
		close(fd);
	if (fd >= 0 && status)
		unlink(temporary);
	free(temporary);
	return status;
}

int blk_file_write(const char *path, struct json_object *document)
{
	/* A symbolic link stays one. */
	char *real = realpath(path, NULL);
	int status = write_and_rename(real ?: path, document);

	free(real);
	return status;
}
