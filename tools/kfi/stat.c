// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* kfi stat: its command line, and reading once or at intervals. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli.h"
#include "commands.h"
#include "providers.h"
#include "sample.h"
#include "text.h"

#define INTERVAL_MIN	0.1
#define INTERVAL_MAX	86400
#define COUNT_MAX	1e9

#define OPTION_PROMETHEUS LONG_OPTION

struct request {
	unsigned int sections;
	const char *peer;
	bool prometheus;
	double interval;
	double count;
};

static unsigned int section_named(const char *name)
{
	static const struct {
		const char *name;
		enum section section;
	} sections[] = {
		{ "devices", SECTION_DEVICES },
		{ "peers", SECTION_PEERS },
		{ "mr", SECTION_MR },
		{ "connections", SECTION_CONNECTIONS },
		{ "disks", SECTION_DISKS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (!strcasecmp(name, sections[i].name))
			return sections[i].section;
	return 0;
}

static bool parse_number(const char *text, double least, double most, double *number)
{
	char *end;

	*number = strtod(text, &end);
	while (isspace((unsigned char)*end))
		end++;
	return !*end && *number >= least && *number <= most;
}

static bool parse_interval(const char *text, double *seconds)
{
	if (parse_duration(text, seconds))
		return *seconds >= INTERVAL_MIN && *seconds <= INTERVAL_MAX;
	return parse_number(text, INTERVAL_MIN, INTERVAL_MAX, seconds);
}

static int parse_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "near", required_argument, NULL, 'n' },
		{ "prometheus", no_argument, NULL, OPTION_PROMETHEUS },
		{}
	};
	int option;

	while ((option = getopt_long(argc, argv, ":i:c:j", options, NULL)) != -1) {
		switch (option) {
		case 'i':
			if (!parse_interval(optarg, &request->interval))
				return fail_usage("-i takes seconds from %g to %d, not '%s'",
						  INTERVAL_MIN, INTERVAL_MAX, optarg);
			break;
		case 'c':
			if (!parse_number(optarg, 1, COUNT_MAX, &request->count) ||
			    request->count != (long)request->count)
				return fail_usage("-c takes a whole number from 1, not '%s'",
						  optarg);
			break;
		case 'n':
			request->peer = optarg;
			break;
		case 'j':
			/* As in "-ji 1"; main() takes it only when it stands alone. */
			json_wanted = true;
			break;
		case OPTION_PROMETHEUS:
			request->prometheus = true;
			break;
		default:
			return fail_option(option, argv);
		}
	}
	return 0;
}

static int parse_request(int argc, char **argv, struct request *request)
{
	if (parse_options(argc, argv, request))
		return EXIT_USAGE;
	for (; optind < argc; optind++) {
		if (!section_named(argv[optind]))
			return fail_usage("'%s' is not devices, peers, mr, connections or disks",
					  argv[optind]);
		request->sections |= section_named(argv[optind]);
	}
	if ((request->sections & SECTION_DISKS) && !request->prometheus)
		return fail_usage("disks is for --prometheus; 'kfi blk list' shows them otherwise");
	request->sections = request->sections ?: SECTION_ALL;

	if (request->prometheus && json_wanted)
		return fail_usage("choose either -j or --prometheus");
	if (request->prometheus && request->interval)
		return fail_usage("Prometheus works out rates itself, so leave out -i");
	if (request->count && !request->interval)
		return fail_usage("-c needs -i");
	if (request->peer && !(request->sections & SECTION_PEERS))
		return fail_usage("--near is for 'kfi stat peers'");
	return 0;
}

static void print(const struct request *request, const struct sample *sample)
{
	if (request->prometheus)
		sample_print_prometheus(sample, request->sections);
	else if (json_wanted)
		sample_print_json(sample);
	else
		sample_print_tables(sample);
}

static void sleep_until(double seconds)
{
	struct timespec until = { seconds, (seconds - (time_t)seconds) * 1e9 };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		continue;
}

/* Leaves the latest reading in @last. */
static int print_rates(const struct request *request, struct sample *last)
{
	struct sample next, rates;
	int status = 0;

	for (long shown = 0; !status && (!request->count || shown < request->count); shown++) {
		sleep_until(last->time + request->interval);
		status = sample_take(&next, request->sections, request->peer);
		if (!status) {
			if (shown && !json_wanted)
				putchar('\n');
			sample_rates(&rates, last, &next);
			print(request, &rates);
			sample_free(&rates);
			if (fflush(stdout))
				status = fail("cannot write the output: %m");
		}
		sample_free(last);
		*last = next;
	}
	return status;
}

int stat_main(int argc, char **argv)
{
	struct request request = {};
	struct sample sample;
	int status;

	status = parse_request(argc, argv, &request) ?: providers_load_if_none();
	if (status)
		return status;
	status = sample_take(&sample, request.sections | (request.prometheus ? SECTION_DEVICES : 0),
			     request.peer);
	if (!status && request.interval)
		status = print_rates(&request, &sample);
	else if (!status)
		print(&request, &sample);
	sample_free(&sample);
	return status;
}
