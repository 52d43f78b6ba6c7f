/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Extension: pre-shared keys, and listeners whose peers must prove that they hold one. */
#ifndef _KFI_AUTH_H
#define _KFI_AUTH_H

#include <linux/key.h>
#include <kfi_channel.h>

/**
 * DOC: Keys
 *
 * A key is 32 random bytes, held by the kernel's key service under the type ``kfi``.
 * Nothing can read it back. Its description is its name, in which case is ignored.
 *
 * Keys are found in a keyring, or in one that is linked there. Where a keyring is NULL,
 * the machine's own is meant, which ``kfi key add`` fills.
 *
 * To connect with a key, name it in &kfi_channel_attr.key.
 */

/* The longest name of a key, with its terminator. */
#define KFI_KEY_NAME_MAX 64

/**
 * kfi_keyring_alloc() - make an empty keyring, which root may fill by its serial number
 * @name: its description
 *
 * Context: Process context. May sleep.
 * Return: the keyring, for key_put(); or an ERR_PTR().
 */
struct key *kfi_keyring_alloc(const char *name);

/**
 * kfi_keyring_has() - look for a key
 * @keyring: where, or NULL
 * @name: the key's name, or NULL for any key
 *
 * Context: Process context.
 * Return: whether there is one that has not expired or been revoked.
 */
bool kfi_keyring_has(struct key *keyring, const char *name);

/**
 * kfi_key_name_is_valid() - check the name of a key
 * @name: a string
 *
 * Context: Any context.
 * Return: whether it is 1 to 63 letters, digits and ``._-:``, and begins with a letter
 * or digit.
 */
bool kfi_key_name_is_valid(const char *name);

/**
 * kfi_fabric_has_tls() - ask whether a fabric's channels can be encrypted
 * @fabric: an open fabric
 *
 * Context: Any context.
 * Return: true for tcp, on a kernel with TLS and the handshake service. Whether tlshd runs
 * shows only when a channel connects.
 */
bool kfi_fabric_has_tls(struct kfid_fabric *fabric);

/**
 * struct kfi_listener_auth - what a listener demands of its peers
 * @keyring: the keys that it admits, or NULL. They may come and go while it listens;
 *	that leaves established channels as they are.
 * @tls: refuse peers that do not ask for TLS. Those that ask always get it.
 * @optional: also pass peers that name no key to the request callback, which must then
 *	judge each with kfi_channel_check_key()
 */
struct kfi_listener_auth {
	struct key *keyring;
	bool tls;
	bool optional;
};

/**
 * kfi_channel_listen_auth() - as kfi_channel_listen(), for peers that hold a key
 * @fabric: an open fabric
 * @info: from kfi_getinfo() with %KFI_SOURCE
 * @auth: what peers must prove
 * @request: called for each peer once it has done so
 * @context: passed to it
 * @listener: set to the listener
 *
 * Context: Process context. May sleep.
 * Return: as kfi_channel_listen(), or -ENOPROTOOPT for TLS on a fabric without it.
 */
int kfi_channel_listen_auth(struct kfid_fabric *fabric, const struct kfi_info *info,
			    const struct kfi_listener_auth *auth,
			    kfi_channel_request_fn request, void *context,
			    struct kfi_channel_listener **listener);

/**
 * kfi_channel_check_key() - judge a request by the keys of one of a listener's services
 * @req: a request
 * @keyring: the keys that the service admits, or NULL
 * @tls: it demands TLS
 *
 * Context: The request callback.
 * Return: 0, or a reason for kfi_channel_reject(): -ENOKEY if the peer named no key,
 * -EKEYREJECTED if its key is not in @keyring, or -EPROTOTYPE if it did not ask for TLS.
 */
int kfi_channel_check_key(const struct kfi_channel_request *req, struct key *keyring, bool tls);

/**
 * kfi_auth_strerror() - explain a failure to authenticate or to encrypt
 * @err: the result of kfi_channel_connect(), or a channel's cause
 *
 * * -ENOKEY: a key is needed, and none was named or the named one is not loaded.
 * * -EKEYREJECTED: the listener does not admit the key.
 * * -EKEYEXPIRED: the listener no longer knew its challenge. Trying again may help.
 * * -EBADE: the listener did not prove that it holds the key.
 * * -EBADR: the listener ignored the offer to authenticate.
 * * -EREMCHG: the listener is not at the address that was connected to.
 * * -EPROTOTYPE: the listener demands TLS.
 * * -ENOPKG: the listener cannot do TLS.
 * * -ENOPROTOOPT: this provider or this kernel cannot.
 * * -ESRCH: tlshd is not running here.
 * * -ECOMM: the TLS handshake failed.
 *
 * Context: Any context.
 * Return: a text for the operator, or NULL if @err is none of these.
 */
const char *kfi_auth_strerror(int err);

#endif /* _KFI_AUTH_H */
