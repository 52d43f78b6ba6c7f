// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kfi command: global options, help, and the choice of a subcommand. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "commands.h"

static const char usage[] =
	"Usage: kfi [-j] COMMAND\n"
	"\n"
	"  kfi info\n"
	"          Providers, devices, addresses and limits; why a device is unusable.\n"
	"  kfi stat [devices|peers|mr|connections|disks] [--prometheus]\n"
	"          [-i SECONDS [-c COUNT]] [--near PEER]\n"
	"          Counters, or with -i their rates. PEER is a PCI address or nodeN.\n"
	"  kfi addresses [set ADDR[/LENGTH]... | clear]\n"
	"          The local addresses that kfi may use.\n"
	"  kfi key generate FILE | list\n"
	"  kfi key add FILE | remove KEY  [--export NAME | --disk /dev/kfiblkN]\n"
	"          Make a pre-shared key; change those of the machine, an export or a disk.\n"
	"\n"
	"  kfi blk export NAME DEVICE --listen ADDR[:PORT] --allow CIDR | --key FILE\n"
	"          [--tls] [--read-only] [--isolate] [--provider P]\n"
	"  kfi blk attach NAME [SOURCE@]ADDR[:PORT]... [--key FILE [--tls]]\n"
	"          [--read-only] [--provider P] [--give-up TIME]\n"
	"  kfi blk list | salvage DISK | detach DISK | unexport NAME\n"
	"          Export block devices, and attach those of other machines.\n"
	"  kfi blk set --export NAME | --disk DISK  OPTION...\n"
	"  kfi blk hosts NAME | evict NAME HOST... | admit NAME HOST... | rescan\n"
	"          Change paths, addresses, hosts and time-outs while they are in use.\n"
	"  kfi blk save [FILE] | restore [FILE] | clear\n"
	"          Keep them across reboots, by default in /etc/kfi/blk.json.\n"
	"\n"
	"  -j, --json   print JSON\n"
	"  -h, --help   print this text\n"
	"\n"
	"'man kfi' lists every option.\n";

static int help_main(int argc, char **argv)
{
	fputs(usage, stdout);
	return EXIT_SUCCESS;
}

static const struct command commands[] = {
	{ "info", info_main },
	{ "stat", stat_main },
	{ "addresses", addresses_main },
	{ "key", key_main },
	{ "blk", blk_main },
	{ "help", help_main },
	{}
};

/* Removes the options that are valid anywhere before "--". Returns whether help is wanted. */
static bool take_global_options(int *argc, char **argv)
{
	bool help = false, options = true;
	int kept = 1;

	for (int i = 1; i < *argc; i++) {
		options = options && strcmp(argv[i], "--");
		if (options && (!strcmp(argv[i], "-j") || !strcmp(argv[i], "--json")))
			json_wanted = true;
		else if (options && (!strcmp(argv[i], "-h") || !strcmp(argv[i], "--help")))
			help = true;
		else
			argv[kept++] = argv[i];
	}
	argv[kept] = NULL;
	*argc = kept;
	return help;
}

int main(int argc, char **argv)
{
	int status;

	if (take_global_options(&argc, argv))
		status = help_main(argc, argv);
	else
		status = run_command(commands, argc, argv);
	if ((fflush(stdout) || ferror(stdout)) && !status)
		return fail("cannot write the output: %m");
	return status == EXIT_LATER ? EXIT_FAILURE : status;
}
