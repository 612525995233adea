/* Checks a session's journal, its other files against the journal, and a pack's signature. */
#ifndef CORE_PACK_VERIFY_H
#define CORE_PACK_VERIFY_H

#include "core/event/chain.h"
#include "core/pack/signature.h"
#include "core/store/session.h"

/* Nothing in it is escaped. */
struct verification {
	struct chain chain;  /* The caller may set what it seeks. */
	const char *signers; /* The caller may name a list that has to have a pack's key. */
	bool is_pack;
	struct signature signature;
	char *problem;		/* The first, or NULL. */
	char *file;		/* Where that is. */
	struct strlist remarks; /* What could not be checked, and what a crash has left. */
	size_t blobs;
};

/* Fails only if it cannot tell. Always free the verification. */
int verify_session(struct verification *, const struct session *, struct error *);
/* For a directory fresh from archive_extract, with what that found. */
int verify_unpacked(struct verification *, int dir, const char *altered, struct error *);
/* The part of those two that reads a pack's signature. */
int verify_signature(struct verification *, int dir, struct error *);
/* The one verdict that every command prints: "verifies ..." or "does not verify: ...". To free. */
char *verification_summary(const struct verification *);
void verification_free(struct verification *);

#define scoped_verification scoped(verification_free) struct verification

#endif
