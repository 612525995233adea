/* SSH signatures of a pack's manifest, which ssh-keygen makes and checks. */
#ifndef CORE_PACK_SIGNATURE_H
#define CORE_PACK_SIGNATURE_H

#include <stdbool.h>

#include "core/util/error.h"

enum signing {
	SIGNING_NONE,
	SIGNING_BROKEN,
	SIGNING_UNKNOWN_KEY, /* It fits, but no list of signers has its key. */
	SIGNING_TRUSTED,
	SIGNING_UNCHECKED, /* ssh-keygen does not run here. */
};

struct signature {
	enum signing state;
	char key[128];	  /* Its type and fingerprint. */
	char signer[256]; /* As the list of signers names them. Not escaped. */
};

int signature_make(int dir, const char *key, struct error *);
/* `signers` is the path of a list of allowed signers or of public keys, or NULL. */
int signature_check(struct signature *, int dir, const char *signers, struct error *);

#endif
