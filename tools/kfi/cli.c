// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <getopt.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli.h"
#include "text.h"

bool json_wanted;
static atomic_bool signalled;
static struct subject *current_subject;

void *must(void *allocated)
{
	if (!allocated) {
		fputs("kfi: out of memory\n", stderr);
		exit(EXIT_FAILURE);
	}
	return allocated;
}

char *vformat_text(const char *format, va_list args)
{
	char *text;

	return must(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *format_text(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = vformat_text(format, args);
	va_end(args);
	return text;
}

static __printf(2, 0) void complain(const char *advice, const char *format, va_list args)
{
	char *message = vformat_text(format, args);
	char *line = text_printable(message);

	if (!current_subject) {
		fprintf(stderr, "kfi: %s%s\n", line, advice);
	} else if (!current_subject->said || strcmp(current_subject->said, line)) {
		char *name = text_printable(current_subject->name);

		fprintf(stderr, "kfi: %s: %s\n", name, line);
		free(name);
		free(current_subject->said);
		current_subject->said = must(strdup(line));
	}
	free(line);
	free(message);
}

void fail_about(struct subject *subject)
{
	current_subject = subject;
}

static void note_signal(int signal)
{
	signalled = true;
}

bool interrupted(void)
{
	return signalled;
}

void defer_signals(void)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP };
	const struct sigaction action = { .sa_handler = note_signal };
	sigset_t others;

	sigfillset(&others);
	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		sigaction(stops[i], &action, NULL);
		sigdelset(&others, stops[i]);
	}
	sigprocmask(SIG_SETMASK, &others, NULL);
}

int fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain("", format, args);
	va_end(args);
	return EXIT_FAILURE;
}

int fail_usage(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	complain("; see 'kfi help'", format, args);
	va_end(args);
	return EXIT_USAGE;
}

int fail_option(int result, char **argv)
{
	const char *argument = argv[optind - 1];

	if (result == ':')
		return fail_usage("option '%s' needs a value", argument);
	/* Within "-xy", optind has not moved on yet. */
	if (optopt && optopt < LONG_OPTION)
		return fail_usage("unknown option '-%c'", optopt);
	return fail_usage("unknown option '%s'", argument);
}

int run_command(const struct command *commands, int argc, char **argv)
{
	if (argc < 2)
		return fail_usage("a command is missing");
	for (; commands->name; commands++)
		if (!strcasecmp(commands->name, argv[1]))
			return commands->run(argc - 1, argv + 1);
	return fail_usage("unknown command '%s'", argv[1]);
}
