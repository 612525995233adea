/* SSH signatures of a pack's manifest or a review file, which ssh-keygen makes and checks. */
#ifndef CORE_PACK_SIGNATURE_H
#define CORE_PACK_SIGNATURE_H

#include <stdbool.h>

#include "core/util/buffer.h"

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

extern const char *const signing_names[];

struct signed_file {
	int fd;
	const char *namespace; /* A signature from one namespace is invalid in any other. */
};

/* These two return a path, to free, or NULL. */
/* Returns git's signing key, or one of ssh's default keys. The workspace may be NULL. */
char *signature_default_key(const char *workspace, struct error *);
char *signature_default_signers(void);

int signature_make(struct buffer *out, const struct signed_file *, const char *key, struct error *);
/*
 * Checks the signature in the file `fd`. `signers` is the path of a list of allowed signers or of
 * public keys, or NULL.
 */
int signature_check(struct signature *, int fd, const struct signed_file *, const char *signers,
		    struct error *);

#endif
