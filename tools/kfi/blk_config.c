// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <unistd.h>

#include "blk_config.h"
#include "cli.h"
#include "module.h"

#define ATTRIBUTE_MAX 4096

int blk_prepare(void)
{
	if (geteuid())
		return fail("only root can export, attach, detach and unexport");
	if (module_load("kfi_blk"))
		return EXIT_FAILURE;
	if (access(BLK_ROOT, F_OK) && mount("configfs", "/sys/kernel/config", "configfs", 0, NULL))
		return fail("cannot mount configfs on /sys/kernel/config: %m");
	return 0;
}

char *blk_trim(char *text)
{
	size_t len;

	while (isspace((unsigned char)*text))
		text++;
	for (len = strlen(text); len && isspace((unsigned char)text[len - 1]); len--)
		text[len - 1] = '\0';
	return text;
}

static int open_in(const char *dir, const char *name, int flags)
{
	char *path = format_text("%s/%s", dir, name);
	int fd = open(path, flags | O_CLOEXEC);

	free(path);
	return fd;
}

char *blk_read(const char *dir, const char *name)
{
	FILE *file = fdopen(open_in(dir, name, O_RDONLY), "r");
	char *text = NULL, *trimmed;
	size_t size = 0;

	if (file && getdelim(&text, &size, '\0', file) > 0)
		trimmed = must(strdup(blk_trim(text)));
	else
		trimmed = must(strdup(""));
	if (file)
		fclose(file);
	free(text);
	return trimmed;
}

bool blk_holds(const char *dir, const char *name, const char *text)
{
	char *present = blk_read(dir, name);
	bool same = !strcmp(present, text);

	free(present);
	return same;
}

bool blk_is_set(const char *dir, const char *name)
{
	return blk_holds(dir, name, "1");
}

int blk_write(const char *dir, const char *name, const char *value)
{
	int fd, err = 0;
	char *text;

	/* configfs would truncate it silently. */
	if (strlen(value) >= ATTRIBUTE_MAX - 1)
		return fail("%s is too long", name);
	fd = open_in(dir, name, O_WRONLY);
	if (fd < 0 && errno == ENOENT && !access(dir, F_OK))
		return fail("the loaded kfi modules are too old for %s; unload them first", name);
	if (fd < 0)
		return fail("cannot open %s/%s: %m", dir, name);
	/* The newline lets an empty value arrive. */
	text = format_text("%s\n", value);
	if (write(fd, text, strlen(text)) < 0)
		err = errno;
	free(text);
	close(fd);
	if (!err)
		return 0;

	text = blk_read(dir, "error");
	fail("%s", *text ? text : strerror(err));
	free(text);
	return EXIT_FAILURE;
}

static int compare_paths(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

glob_t blk_dirs(const char *parent)
{
	char *pattern = format_text("%s/*", parent);
	glob_t found = {};

	if (glob(pattern, GLOB_NOSORT, NULL, &found) == GLOB_NOSPACE)
		must(NULL);
	if (found.gl_pathc)
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
	free(pattern);
	return found;
}

bool blk_is_export(const char *dir)
{
	return !strncmp(dir, BLK_EXPORTS, strlen(BLK_EXPORTS));
}

char *blk_export_dir(const char *name)
{
	if (!*name || *name == '.' || strchr(name, '/'))
		return NULL;
	return format_text(BLK_EXPORTS "/%s", name);
}

char *blk_find_export(const char *name)
{
	char *dir = blk_export_dir(name);

	if (dir && !access(dir, F_OK))
		return dir;
	free(dir);
	fail("there is no export '%s'; see 'kfi blk list'", name);
	return NULL;
}

/* Sets @found to the last attachment that holds @text in its file @name; returns how many do. */
static size_t find_attachments(const char *name, const char *text, char **found)
{
	glob_t dirs = blk_dirs(BLK_ATTACHMENTS);
	size_t count = 0;

	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		if (!blk_is_set(dirs.gl_pathv[i], "enable") ||
		    !blk_holds(dirs.gl_pathv[i], name, text))
			continue;
		free(*found);
		*found = must(strdup(dirs.gl_pathv[i]));
		count++;
	}
	globfree(&dirs);
	return count;
}

char *blk_find_disk(const char *given)
{
	char *real = strchr(given, '/') ? realpath(given, NULL) : NULL, *found = NULL;
	const char *disk = real ?: given;
	size_t count;

	if (!strncmp(disk, "/dev/", strlen("/dev/")))
		disk += strlen("/dev/");
	count = find_attachments("disk", disk, &found) ?: find_attachments("name", given, &found);
	free(real);
	if (count == 1)
		return found;
	if (count)
		fail("%zu disks are attached as '%s'; give one as 'kfi blk list' shows it", count,
		     given);
	else
		fail("'%s' is not an attached disk; see 'kfi blk list'", given);
	free(found);
	return NULL;
}

static int disable_and_remove(const char *dir)
{
	/* rmdir would disable it too, but cannot refuse, and keeps all others waiting. */
	int status = blk_write(dir, "enable", "0");
	char *loss;

	if (blk_is_set(dir, "enable"))
		return EXIT_FAILURE;
	/* The writes that a forced detach has lost. */
	loss = blk_read(dir, "error");
	if (!status && *loss)
		fail("%s", loss);
	free(loss);
	return rmdir(dir) ? fail("cannot remove %s: %m", dir) : status;
}

int blk_lock(const char *dir)
{
	int fd = open_in(dir, ".", O_RDONLY);

	if (fd < 0) {
		fail("cannot open %s: %m", dir);
	} else if (flock(fd, LOCK_EX)) {
		fail("cannot wait for the command that is changing %s: %m", dir);
		close(fd);
		return -1;
	}
	return fd;
}

int blk_remove(const char *dir, bool force)
{
	int status, lock;

	/* Before the lock: it makes a detach that is waiting give way. */
	if (force && blk_write(dir, "force", "1"))
		return EXIT_FAILURE;
	lock = blk_lock(dir);
	if (lock < 0) {
		if (force && blk_is_set(dir, "force"))
			blk_write(dir, "force", "0");
		return EXIT_FAILURE;
	}
	status = disable_and_remove(dir);
	close(lock);
	return status;
}
