/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What every subcommand shares: dispatch, errors and allocation. */
#ifndef KFI_TOOL_CLI_H
#define KFI_TOOL_CLI_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

/* Spelled so that checkpatch does not ask for the macro that is being defined. */
#ifndef __printf
#define __printf(string, first) __attribute((__format__(__printf__, string, first)))
#endif

/* The exit status for a wrong command line. Other failures give EXIT_FAILURE. */
#define EXIT_USAGE 2
/* A failure that may pass, such as a missing device. The command exits with EXIT_FAILURE. */
#define EXIT_LATER 3

/* -j was given. main() has removed it from the arguments. */
extern bool json_wanted;

/* @run gets its own name as argv[0], as getopt_long() expects, and returns the exit status. */
struct command {
	const char *name;
	int (*run)(int argc, char **argv);
};

/* Runs the command that argv[1] names. @commands ends with an empty entry. */
int run_command(const struct command *commands, int argc, char **argv);

/* Prints "kfi: MESSAGE" as one line, whatever the arguments hold, and returns EXIT_FAILURE. */
__printf(1, 2) int fail(const char *format, ...);

/* The same with a pointer to the help; returns EXIT_USAGE. */
__printf(1, 2) int fail_usage(const char *format, ...);

/* What a failure is about, for a command that goes on to other things. */
struct subject {
	char *name;
	/* The last message about it, which is not printed a second time. The caller frees it. */
	char *said;
};

/* Until it is called with NULL, fail() begins with the name of @subject. */
void fail_about(struct subject *subject);

/* Whether a signal that asks the command to stop has come, since defer_signals(). */
bool interrupted(void);

/* From here on such a signal only interrupts a wait, so that the command can clean up. */
void defer_signals(void);

/* The val of a long option that takes no value is 0, or at least this. */
#define LONG_OPTION 0x100

/* Reports the '?' or ':' of a getopt_long() whose short options begin with ':'. */
int fail_option(int result, char **argv);

/* Returns @allocated, or exits if it is NULL. */
void *must(void *allocated);

/* Each returns a new string, which the caller frees. */
__printf(1, 2) char *format_text(const char *format, ...);
__printf(1, 0) char *vformat_text(const char *format, va_list args);

#endif
