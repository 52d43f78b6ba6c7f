// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "module.h"

/* A module's sysfs directory appears before its init returns, and a built-in has no state. */
static bool is_loaded(const char *name)
{
	char *path = format_text("/sys/module/%s/initstate", name);
	FILE *file = fopen(path, "re");
	char state[16];
	bool loaded;

	if (file) {
		loaded = fgets(state, sizeof(state), file) && !strcmp(state, "live\n");
		fclose(file);
	} else {
		*strrchr(path, '/') = '\0';
		loaded = !access(path, F_OK);
	}
	free(path);
	return loaded;
}

static int spawn_modprobe(char *const *argv, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int err;

	err = posix_spawn_file_actions_init(&actions);
	if (err)
		return err;
	err = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ?:
	      posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO) ?:
	      posix_spawnp(pid, argv[0], &actions, NULL, argv, environ);
	/* cron's PATH lacks it. */
	if (err == ENOENT)
		err = posix_spawn(pid, "/sbin/modprobe", &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return err;
}

/* Returns NULL, or the reason for the failure as a new string. */
static char *run_modprobe(char *const *argv)
{
	char line[256], first[sizeof(line)] = "modprobe failed";
	int ends[2], status, err;
	FILE *output;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return format_text("%m");
	err = spawn_modprobe(argv, ends[1], &pid);
	close(ends[1]);
	output = must(fdopen(ends[0], "r"));
	if (fgets(first, sizeof(first), output))
		first[strcspn(first, "\n")] = '\0';
	while (fgets(line, sizeof(line), output))
		continue;
	fclose(output);
	if (err)
		return format_text("cannot run modprobe: %s", strerror(err));
	if (waitpid(pid, &status, 0) == pid && !status)
		return NULL;
	return format_text("%s", first);
}

bool module_try_load(const char *name)
{
	if (!is_loaded(name))
		free(run_modprobe((char *[]){ "modprobe", "--use-blacklist", (char *)name, NULL }));
	return is_loaded(name);
}

int module_load(const char *name)
{
	char *reason;

	if (is_loaded(name))
		return 0;
	reason = run_modprobe((char *[]){ "modprobe", (char *)name, NULL });
	if (!reason)
		return 0;
	if (geteuid())
		fail("module %s is not loaded; run this as root, or have root run 'modprobe %s'",
		     name, name);
	else
		fail("cannot load module %s (%s); is it installed for this kernel?", name, reason);
	free(reason);
	return EXIT_FAILURE;
}
