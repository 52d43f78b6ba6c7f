// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* No message here quotes a file: any part of a damaged one may be the secret. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "key_file.h"

#define FORMAT		"kfi-key-v"
#define VERSION		"1"
#define MAX_FILE_SIZE	4096
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define SPACE		" \t\v\f"
#define STEM_MAX	40

static bool is_name_character(char c, bool first)
{
	return isalnum((unsigned char)c) || (c && !first && strchr("._-:", c));
}

/* The random part keeps a key's successor, which may have the same file name, apart from it. */
static void choose_name(const char *path, struct key *key)
{
	const char *base = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *end = strrchr(base, '.') ?: base + strlen(base);
	char stem[STEM_MAX + 1] = "";
	size_t len = 0;

	for (; base < end && len < STEM_MAX; base++)
		if (is_name_character(*base, !len))
			stem[len++] = tolower((unsigned char)*base);
	snprintf(key->name, sizeof(key->name), "%s-%08x", len ? stem : "key", arc4random());
}

static bool write_key(FILE *file, const struct key *key)
{
	fprintf(file, FORMAT VERSION " %s ", key->name);
	for (size_t i = 0; i < sizeof(key->secret); i++)
		fprintf(file, "%02x", key->secret[i]);
	fputc('\n', file);
	return !fflush(file) && !ferror(file) && !fsync(fileno(file));
}

int key_file_generate(const char *path, struct key *key)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), status = 0;
	FILE *file;

	if (fd < 0 && errno == EEXIST)
		return fail("%s exists already, and may be a key in use; name another", path);
	if (fd < 0)
		return fail("cannot create %s: %m", path);
	choose_name(path, key);
	arc4random_buf(key->secret, sizeof(key->secret));
	file = must(fdopen(fd, "w"));
	if (!write_key(file, key)) {
		status = fail("cannot write %s: %m", path);
		unlink(path);
	}
	fclose(file);
	return status;
}

static bool parse_name(const char *word, struct key *key)
{
	size_t len;

	for (len = 0; len < KEY_NAME_MAX - 1 && is_name_character(word[len], !len); len++)
		key->name[len] = tolower((unsigned char)word[len]);
	key->name[len] = '\0';
	return !word[len];
}

static bool parse_secret(const char *word, struct key *key)
{
	size_t digits = 2 * sizeof(key->secret);

	if (strspn(word, "0123456789abcdefABCDEF") != digits || word[digits])
		return false;
	for (size_t i = 0; i < sizeof(key->secret); i++)
		key->secret[i] = strtoul((char[]){ word[2 * i], word[2 * i + 1], '\0' }, NULL, 16);
	return true;
}

/* Finds up to @most words outside comments. Returns how many there are, or @most. */
static size_t split_words(char *text, char **words, size_t most)
{
	char *line, *word;
	size_t count = 0;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	while ((line = strsep(&text, "\r\n"))) {
		*strchrnul(line, '#') = '\0';
		while (count < most && (word = strsep(&line, SPACE)))
			if (*word)
				words[count++] = word;
	}
	return count;
}

static int parse_key(const char *path, char *text, struct key *key)
{
	char *words[4];
	size_t count = split_words(text, words, ARRAY_SIZE(words));

	if (!count || strncasecmp(words[0], FORMAT, strlen(FORMAT)))
		return fail("%s is not a key file; make one with 'kfi key generate'", path);
	if (strcmp(words[0] + strlen(FORMAT), VERSION))
		return fail("%s is in a format that this version does not know; upgrade kfi", path);
	if (count != 3)
		return fail("%s must hold one key, as '" FORMAT VERSION " NAME SECRET'", path);
	if (!parse_name(words[1], key))
		return fail("%s: a key's name is 1 to 63 letters, digits and . _ - : %s", path,
			    "and begins with a letter or digit");
	if (!parse_secret(words[2], key))
		return fail("%s is damaged: its secret is not 64 hexadecimal digits", path);
	return 0;
}

static int read_key(const char *path, FILE *file, struct key *key)
{
	char text[MAX_FILE_SIZE + 2];
	struct stat about;
	size_t len;
	int status;

	if (!fstat(fileno(file), &about) && S_ISREG(about.st_mode) && (about.st_mode & 077))
		return fail("%s is open to other users (mode %04o); run 'chmod 600' on it, %s",
			    path, about.st_mode & 07777,
			    "and replace the key if they may have read it");
	setbuf(file, NULL);
	len = fread(text, 1, sizeof(text) - 1, file);
	text[len] = '\0';
	if (ferror(file))
		status = fail("cannot read key file %s: %m", path);
	else if (len > MAX_FILE_SIZE)
		status = fail("%s is not a key file: it has over %d bytes", path, MAX_FILE_SIZE);
	else if (strlen(text) != len)
		status = fail("%s is not a key file: it is not text in ASCII or UTF-8", path);
	else
		status = parse_key(path, text, key);
	explicit_bzero(text, sizeof(text));
	return status;
}

int key_file_read(const char *path, struct key *key)
{
	FILE *file = fopen(path, "re");
	int status;

	if (!file)
		return fail("cannot open key file %s: %m", path);
	status = read_key(path, file, key);
	if (!realpath(path, key->file))
		key->file[0] = '\0';
	fclose(file);
	return status;
}
