/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the two sides of an authentication share; auth.c describes it. */
#ifndef _KFI_CHANNEL_AUTH_H
#define _KFI_CHANNEL_AUTH_H

#include "channel/wire.h"
#include "ep/endpoint.h"
#include "lib/key.h"

/* The connection data of an exchange, in order. A MAC covers all that precedes it. */
struct kfi_transcript {
	struct kfi_wire_hello request;
	struct kfi_wire_challenge challenge;
	struct kfi_wire_proof proof;
	struct kfi_wire_acceptance acceptance;
};

/* One side of one exchange. */
struct kfi_auth {
	struct key *key;
	struct kfi_transcript transcript;
	struct kfi_psk psk;
};

/* A listener's side, before it has a peer's proof. Only the listener's work uses it. */
struct kfi_verifier {
	/* Without this, it admits no key and demands none. */
	bool enabled;
	struct kfi_listener_auth policy;
	bool has_tls;
	/* Challenges that await their proof, the oldest first. */
	struct list_head pending;
	unsigned int pending_count;
};

static inline bool kfi_auth_uses_tls(const struct kfi_auth *auth)
{
	return le32_to_cpu(auth->transcript.request.features) & KFI_WIRE_TLS;
}

/* auth.c */
void kfi_auth_free(struct kfi_auth *auth);
void kfi_challenge_init(struct kfi_wire_challenge *challenge,
			const struct sockaddr_storage *local);
bool kfi_challenge_names(const struct kfi_wire_challenge *challenge,
			 const struct sockaddr_storage *addr);
bool kfi_challenge_is_ours(const struct kfi_wire_challenge *challenge);
int kfi_auth_make_proof(struct kfi_auth *auth);
int kfi_auth_check_proof(struct kfi_auth *auth);
int kfi_auth_sign_acceptance(struct kfi_auth *auth, const struct kfi_wire_hello *hello);
int kfi_auth_check_acceptance(struct kfi_auth *auth, const void *data, size_t len);
int kfi_auth_set_psk(struct kfi_auth *auth, struct kfi_ep *ep);
void kfi_auth_log(const struct sockaddr_storage *peer, int err);

/* prover.c */
int kfi_prover_start(struct kfi_channel *chan, const struct kfi_wire_hello *hello);
void kfi_prover_free(struct kfi_channel *chan);

/* verifier.c */
int kfi_verifier_init(struct kfi_verifier *verifier, struct kfid_fabric *fabric,
		      const struct kfi_listener_auth *policy);
void kfi_verifier_destroy(struct kfi_verifier *verifier);
const struct kfi_wire_challenge *kfi_verifier_challenge(struct kfi_verifier *verifier,
							const struct kfi_wire_hello *request,
							const struct sockaddr_storage *local,
							const struct sockaddr_storage *peer);
struct kfi_auth *kfi_verifier_verify(struct kfi_verifier *verifier,
				     const struct kfi_wire_proof *proof,
				     const struct sockaddr_storage *local,
				     const struct sockaddr_storage *peer);

#endif /* _KFI_CHANNEL_AUTH_H */
