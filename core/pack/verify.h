/* Checks a session's journal, and its other files against the journal. */
#ifndef CORE_PACK_VERIFY_H
#define CORE_PACK_VERIFY_H

#include "core/journal/chain.h"
#include "core/store/session.h"

/* Nothing in it is escaped. */
struct verification {
	struct chain chain;	/* The caller may set what it seeks. */
	char *problem;		/* The first, or NULL. */
	char *file;		/* Where that is. */
	struct strlist remarks; /* What could not be checked, and what a crash has left. */
	size_t blobs;
};

/* Fails only if it cannot tell. Always free the verification. */
int verify_session(struct verification *, const struct session *, struct error *);
/* For a folder fresh from archive_extract, with what that found. */
int verify_unpacked(struct verification *, int dir, const char *altered, struct error *);
void verification_free(struct verification *);

#define scoped_verification scoped(verification_free) struct verification

#endif
