/* SSH public keys and certificates: their parts, fingerprints and signatures. */
#ifndef CORE_NET_SSH_KEY_H
#define CORE_NET_SSH_KEY_H

#include "core/net/ssh_wire.h"

#define SSH_HOST_CERTIFICATE 2

/* It borrows from the bytes that it was parsed from. */
struct ssh_key {
	const struct ssh_key_type *type;
	struct ssh_bytes fields; /* What follows the type's name in a plain key. */
	bool is_certificate;
	/* The rest are a certificate's. */
	uint64_t role, valid_after, valid_before;
	struct ssh_bytes principals, critical_options, authority, signed_part, signature;
};

bool ssh_key_parse(struct ssh_key *, struct ssh_bytes);
/* These two treat a certificate as the key that it certifies. */
bool ssh_key_equal(const struct ssh_key *, const struct ssh_key *);
char *ssh_key_fingerprint(struct ssh_bytes key); /* "SHA256:...", to free. */
/* It knows Ed25519, ECDSA and RSA, and fails for any other type. */
bool ssh_key_verify(const struct ssh_key *, struct ssh_bytes data, struct ssh_bytes signature);

/* Decodes "TYPE BASE64", as in a .pub file. What follows that is ignored. */
bool ssh_key_from_text(struct buffer *out, const char *text);
void ssh_key_add_text(struct buffer *, struct ssh_bytes key);

#endif
