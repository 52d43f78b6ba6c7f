// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The messages and MACs of authentication.
 *
 * It is the three-pass mutual authentication of ISO/IEC 9798-4, with HMAC-SHA256, and travels
 * wholly in connection data:
 *
 *   hello      -->              a first attempt to connect, from a probe endpoint
 *              <--  challenge   its rejection, with the listener's nonce and address
 *   proof      -->              a second attempt, with a nonce and a MAC
 *              <--  acceptance  the listener's hello and MAC
 *
 * So a listener creates no endpoint, and grants nothing, before it has a valid proof. Each MAC
 * covers every earlier byte, and a label that names its role.
 */
#define pr_fmt(fmt) "kfi: " fmt

#include <crypto/algapi.h>
#include <linux/once.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <net/ipv6.h>
#include "channel/channel.h"

#define CONNECT_LABEL	"kfi1 connect"
#define ACCEPT_LABEL	"kfi1 accept"
#define IDENTITY_LABEL	"kfi1 tls identity"
#define PSK_LABEL	"kfi1 tls key"

static_assert(sizeof(struct kfi_transcript) == 4 * 56 + KFI_WIRE_MAC_SIZE);
static_assert(sizeof_field(struct kfi_psk, key) == KFI_MAC_SIZE);

void kfi_auth_free(struct kfi_auth *auth)
{
	if (auth)
		key_put(auth->key);
	kfree_sensitive(auth);
}

static const u8 *own_instance(void)
{
	static u8 instance[sizeof_field(struct kfi_wire_challenge, instance)];

	get_random_once(instance, sizeof(instance));
	return instance;
}

static struct in6_addr mapped_host(const struct sockaddr_storage *addr)
{
	struct in6_addr host = ((const struct sockaddr_in6 *)addr)->sin6_addr;

	if (addr->ss_family == AF_INET)
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)addr)->sin_addr.s_addr, &host);
	return host;
}

void kfi_challenge_init(struct kfi_wire_challenge *challenge, const struct sockaddr_storage *local)
{
	challenge->prefix = kfi_wire_prefix(KFI_WIRE_CHALLENGE);
	get_random_bytes(challenge->ticket, sizeof(challenge->ticket));
	get_random_bytes(challenge->nonce, sizeof(challenge->nonce));
	challenge->host = mapped_host(local);
	challenge->port = htons(kfi_addr_port(local));
	memcpy(challenge->instance, own_instance(), sizeof(challenge->instance));
}

bool kfi_challenge_names(const struct kfi_wire_challenge *challenge,
			 const struct sockaddr_storage *addr)
{
	struct in6_addr host = mapped_host(addr);

	return ipv6_addr_equal(&challenge->host, &host) &&
	       ntohs(challenge->port) == kfi_addr_port(addr);
}

/* Whether a listener of this machine made it. */
bool kfi_challenge_is_ours(const struct kfi_wire_challenge *challenge)
{
	return !memcmp(challenge->instance, own_instance(), sizeof(challenge->instance));
}

/* The MAC of the transcript as far as @end, which points into it. */
static int transcript_mac(const struct kfi_auth *auth, const char *label, const void *end,
			  u8 mac[KFI_MAC_SIZE])
{
	return kfi_key_mac(auth->key, label, &auth->transcript,
			   end - (const void *)&auth->transcript, mac);
}

static int sign(struct kfi_auth *auth, const char *label, u8 field[KFI_WIRE_MAC_SIZE])
{
	u8 mac[KFI_MAC_SIZE];
	int ret = transcript_mac(auth, label, field, mac);

	if (!ret)
		memcpy(field, mac, KFI_WIRE_MAC_SIZE);
	return ret;
}

static bool is_signed(const struct kfi_auth *auth, const char *label,
		      const u8 field[KFI_WIRE_MAC_SIZE])
{
	u8 mac[KFI_MAC_SIZE];

	return !transcript_mac(auth, label, field, mac) &&
	       !crypto_memneq(field, mac, KFI_WIRE_MAC_SIZE);
}

/* For a transcript that has its challenge. */
int kfi_auth_make_proof(struct kfi_auth *auth)
{
	struct kfi_wire_proof *proof = &auth->transcript.proof;

	proof->prefix = kfi_wire_prefix(KFI_WIRE_PROOF);
	memcpy(proof->ticket, auth->transcript.challenge.ticket, sizeof(proof->ticket));
	memcpy(proof->key_id, kfi_key_fingerprint(auth->key), sizeof(proof->key_id));
	get_random_bytes(proof->nonce, sizeof(proof->nonce));
	return sign(auth, CONNECT_LABEL, proof->mac);
}

int kfi_auth_check_proof(struct kfi_auth *auth)
{
	return is_signed(auth, CONNECT_LABEL, auth->transcript.proof.mac) ? 0 : -EKEYREJECTED;
}

int kfi_auth_sign_acceptance(struct kfi_auth *auth, const struct kfi_wire_hello *hello)
{
	struct kfi_wire_acceptance *acceptance = &auth->transcript.acceptance;

	acceptance->hello = *hello;
	return sign(auth, ACCEPT_LABEL, acceptance->mac);
}

int kfi_auth_check_acceptance(struct kfi_auth *auth, const void *data, size_t len)
{
	struct kfi_wire_acceptance *acceptance = &auth->transcript.acceptance;

	if (len < sizeof(*acceptance))
		return -EBADE;
	memcpy(acceptance, data, sizeof(*acceptance));
	return is_signed(auth, ACCEPT_LABEL, acceptance->mac) ? 0 : -EBADE;
}

/*
 * Has @ep encrypt, if the request asked for that. tlshd gets a key that serves this one
 * connection, and from which the pre-shared key cannot be found.
 */
int kfi_auth_set_psk(struct kfi_auth *auth, struct kfi_ep *ep)
{
	const void *end = &auth->transcript.acceptance;
	u8 identity[KFI_MAC_SIZE];
	int ret;

	if (!kfi_auth_uses_tls(auth))
		return 0;
	ret = transcript_mac(auth, IDENTITY_LABEL, end, identity);
	if (!ret)
		ret = transcript_mac(auth, PSK_LABEL, end, auth->psk.key);
	if (ret)
		return ret;
	snprintf(auth->psk.identity, sizeof(auth->psk.identity), "kfi1-%16phN", identity);
	ep->psk = &auth->psk;
	return 0;
}

const char *kfi_auth_strerror(int err)
{
	switch (err) {
	case -ENOKEY:
		return "a key is needed, and none was given or it is not loaded";
	case -EKEYREJECTED:
		return "the key is wrong, or the listener does not have it";
	case -EKEYEXPIRED:
		return "the challenge has expired, or was answered before";
	case -EBADE:
		return "the listener did not prove that it has the key";
	case -EBADR:
		return "the listener does not authenticate; upgrade kfi there";
	case -EREMCHG:
		return "the listener is at another address than the one connected to";
	case -EPROTOTYPE:
		return "the listener admits only TLS";
	case -ENOPKG:
		return "the listener has no TLS; is tlshd running there?";
	case -ENOPROTOOPT:
		return "TLS needs the tcp provider, on a kernel with CONFIG_NVME_TCP_TLS";
	case -ESRCH:
		return "tlshd is not running; install ktls-utils and start it";
	case -ECOMM:
		return "the TLS handshake failed; see the log of tlshd at both ends";
	default:
		return NULL;
	}
}
EXPORT_SYMBOL(kfi_auth_strerror);

/* For an error that kfi_auth_strerror() knows. */
void kfi_auth_log(const struct sockaddr_storage *peer, int err)
{
	pr_warn_ratelimited("no authenticated connection with %pISc: %s\n", peer,
			    kfi_auth_strerror(err));
}
