// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <keyutils.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "blk_config.h"
#include "cli.h"
#include "keyring.h"
#include "record.h"

#define KEY_TYPE "kfi"
/* The kernel gives no key back, so a link named for its serial number tells where it is from. */
#define KEY_LINKS "/run/kfi-keys"

static key_serial_t keyring_of(const char *dir)
{
	char *text = blk_read(dir, "keyring");
	key_serial_t serial = atoi(text);

	free(text);
	return serial;
}

/* A failure shows if the key is ever to be saved. */
static void link_to_file(key_serial_t serial, const char *file)
{
	char *link = format_text(KEY_LINKS "/%d", serial);

	mkdir(KEY_LINKS, 0700);
	unlink(link);
	if (*file && symlink(file, link))
		unlink(link);
	free(link);
}

char *keyring_file_of(struct json_object *serial)
{
	char *link = format_text(KEY_LINKS "/%d", json_object_get_int(serial));
	char *file = realpath(link, NULL);

	free(link);
	return file;
}

int keyring_add(const char *dir, const struct key *key)
{
	key_serial_t keyring = keyring_of(dir), serial;

	if (!keyring)
		return fail("the loaded kfi modules are too old for keys; unload them first");
	serial = add_key(KEY_TYPE, key->name, key->secret, sizeof(key->secret), keyring);
	if (serial < 0)
		return fail("cannot load key '%s': %m", key->name);
	link_to_file(serial, key->file);
	return 0;
}

struct json_object *keyring_list(const char *dir)
{
	struct json_object *keys = record_new();
	void *contents = NULL;
	int len = keyctl_read_alloc(keyring_of(dir), &contents);
	const key_serial_t *serials = contents;
	char *about;

	for (int i = 0; i < len / (int)sizeof(*serials); i++) {
		/* It is "TYPE;UID;GID;PERMISSIONS;NAME", unless the key has gone meanwhile. */
		if (keyctl_describe_alloc(serials[i], &about) < 0)
			continue;
		if (!strncmp(about, KEY_TYPE ";", strlen(KEY_TYPE ";")))
			json_object_object_add(keys, strrchr(about, ';') + 1,
					       must(json_object_new_int(serials[i])));
		free(about);
	}
	free(contents);
	return keys;
}

int keyring_remove(const char *dir, struct json_object *serial)
{
	if (keyctl_unlink(json_object_get_int(serial), keyring_of(dir)))
		return fail("cannot remove the key: %m");
	return 0;
}
