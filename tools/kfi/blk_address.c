// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <arpa/inet.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "blk_address.h"
#include "cli.h"
#include "record.h"

#define DEFAULT_PORT "7420"

/* [SOURCE@]HOST[:PORT] or HOST[/LENGTH], cut up in place. What is left out is NULL. */
struct parts {
	char *source;
	char *host;
	char *port;
	char *length;
};

static void add_word(struct json_object *words, const char *word)
{
	json_object_array_add(words, must(json_object_new_string(word)));
}

struct json_object *words_split(const char *text)
{
	char *copy = must(strdup(text)), *rest = copy, *word;
	struct json_object *words = list_new();

	while ((word = strsep(&rest, ", \t\r\n")))
		if (*word)
			add_word(words, word);
	free(copy);
	return words;
}

char *words_join(struct json_object *words)
{
	char *joined = must(strdup("")), *before;
	struct json_object *word;

	list_for_each(word, words) {
		before = joined;
		joined = format_text("%s%s%s", before, *before ? "," : "",
				     json_object_get_string(word));
		free(before);
	}
	return joined;
}

static struct parts cut(char *word)
{
	struct parts parts = { .source = strchr(word, '@') ? strsep(&word, "@") : NULL };
	char *close;

	parts.host = strsep(&word, "/");
	parts.length = word;
	close = *parts.host == '[' ? strchr(parts.host, ']') : NULL;
	if (close) {
		*close = '\0';
		parts.host++;
		parts.port = close[1] == ':' ? close + 2 : NULL;
	} else if (strchr(parts.host, ':') == strrchr(parts.host, ':')) {
		parts.port = parts.host;
		strsep(&parts.port, ":");
	}
	return parts;
}

/* What looks like numbers is the kernel's to judge: getaddrinfo() would take "192.0.2". */
static bool is_name(const struct parts *parts)
{
	return !parts->length && !strchr(parts->host, ':') &&
	       parts->host[strspn(parts->host, "0123456789.")];
}

static void add_resolved(struct json_object *list, const struct parts *parts,
			 const struct addrinfo *found)
{
	bool brackets = parts->port && found->ai_family == AF_INET6;
	char host[NI_MAXHOST] = "", *word;

	getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof(host), NULL, 0, NI_NUMERICHOST);
	word = format_text("%s%s%s%s%s%s%s", parts->source ?: "", parts->source ? "@" : "",
			   brackets ? "[" : "", host, brackets ? "]" : "", parts->port ? ":" : "",
			   parts->port ?: "");
	add_word(list, word);
	free(word);
}

static int resolve_name(struct json_object *list, const struct parts *parts, bool all)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *found;
	int err;

	if (parts->source)
		hints.ai_family = strchr(parts->source, ':') ? AF_INET6 : AF_INET;
	err = getaddrinfo(parts->host, NULL, &hints, &found);
	if (err) {
		fail("'%s' is not an address, and as a host name it gives: %s", parts->host,
		     gai_strerror(err));
		return EXIT_LATER;
	}
	for (const struct addrinfo *one = found; one; one = all ? one->ai_next : NULL)
		add_resolved(list, parts, one);
	freeaddrinfo(found);
	return 0;
}

int addresses_resolve(struct json_object *list, const char *text, bool subnets)
{
	struct json_object *words = words_split(text), *word;
	int status = 0;

	list_for_each(word, words) {
		char *copy = must(strdup(json_object_get_string(word)));
		struct parts parts = cut(copy);

		if (is_name(&parts))
			status = status ?: resolve_name(list, &parts, subnets);
		else
			add_word(list, json_object_get_string(word));
		free(copy);
	}
	json_object_put(words);
	return status;
}

/* Returns @text itself unless it is an IPv6 address, which has many spellings. */
static const char *usual_spelling(const char *text, char buffer[INET6_ADDRSTRLEN])
{
	struct in6_addr addr;

	if (inet_pton(AF_INET6, text, &addr) != 1)
		return text;
	return inet_ntop(AF_INET6, &addr, buffer, INET6_ADDRSTRLEN);
}

static char *canonical(const char *word)
{
	char source[INET6_ADDRSTRLEN], host[INET6_ADDRSTRLEN], *copy = must(strdup(word)), *text;
	struct parts parts = cut(copy);

	text = format_text("%s %s %s %s", usual_spelling(parts.source ?: "", source),
			   usual_spelling(parts.host, host), parts.port ?: DEFAULT_PORT,
			   parts.length ?: strchr(parts.host, ':') ? "128" : "32");
	free(copy);
	return text;
}

int addresses_find(struct json_object *list, const char *word)
{
	char *wanted = canonical(word);
	struct json_object *entry;
	int found = -1;

	list_for_each(entry, list) {
		char *text = canonical(json_object_get_string(entry));

		if (!strcmp(text, wanted))
			found = entry_at;
		free(text);
	}
	free(wanted);
	return found;
}

void addresses_merge(struct json_object *list, struct json_object *more)
{
	struct json_object *word;

	list_for_each(word, more)
		if (addresses_find(list, json_object_get_string(word)) < 0)
			json_object_array_add(list, json_object_get(word));
}
