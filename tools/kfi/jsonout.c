// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"
#include "jsonout.h"
#include "text.h"

struct json_object *json_text(const char *text)
{
	struct json_object *string;
	char *valid;

	if (!text)
		return NULL;
	valid = text_utf8(text);
	string = must(json_object_new_string(valid));
	free(valid);
	return string;
}

void json_print(struct json_object *document)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (isatty(STDOUT_FILENO))
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	text_put_json(must((void *)json_object_to_json_string_ext(document, flags)));
	json_object_put(document);
}
