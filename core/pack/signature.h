/* SSH signatures of a pack's manifest, which ssh-keygen makes and checks. */
#ifndef CORE_PACK_SIGNATURE_H
#define CORE_PACK_SIGNATURE_H

#include <stdbool.h>

#include "core/util/error.h"

enum signing {
	SIGNING_NONE,
	SIGNING_BROKEN,
	SIGNING_UNKNOWN_KEY, /* The signature is valid, but its key is not an allowed signer. */
	SIGNING_TRUSTED,
	SIGNING_UNCHECKED, /* ssh-keygen does not run here. */
};

struct signature {
	enum signing state;
	char key[128];	  /* The key's type and fingerprint. */
	char signer[256]; /* The principal from the allowed signers. Not escaped. */
};

int signature_make(int dir, const char *key, struct error *);
/* `signers` is the path of a list of allowed signers or of public keys, or NULL. */
int signature_check(struct signature *, int dir, const char *signers, struct error *);

#endif
