/* Checks a session's journal, its other files against the journal, and a pack's signature. */
#ifndef CORE_PACK_VERIFY_H
#define CORE_PACK_VERIFY_H

#include "core/event/chain.h"
#include "core/pack/signature.h"
#include "core/store/session.h"

/* The NULL-terminated names of a pack's members, except blobs, the manifest and the signature. */
extern const char *const pack_files[];
/* The logs that a pack has for each part, under parts/N. Their blobs are with the others. */
extern const char *const pack_part_files[];

NEVER_NULL char *pack_part_member(size_t index, const char *file); /* Index 0 is the workspace. */
bool pack_is_part_member(const char *name);

/* The result of a verification. None of its text is escaped. */
struct verification {
	struct chain chain; /* The caller may set `chain.sought`. */
	/* The caller may set the path of a list that must allow the pack's key. */
	const char *signers;
	bool is_pack;
	struct signature signature;
	json_t *manifest;	/* Only verify_unpacked sets it. */
	char *problem;		/* The first problem found, or NULL. */
	char *file;		/* The file that has this problem. */
	struct strlist remarks; /* What could not be checked, and what a crash has left. */
	size_t blobs;
};

/* Fails only if the checks cannot be run. Always free the verification. */
int verify_session(struct verification *, const struct session *, struct error *);
/* Verifies the directory that archive_extract has just filled. `altered` is its result. */
int verify_unpacked(struct verification *, int dir, const char *altered, struct error *);
/* Checks only a pack's signature. The two functions above include this. */
int verify_signature(struct verification *, int dir, struct error *);
/* Returns the journal's hash, for a later `verify --hash`, to free, or NULL. */
char *verify_journal_hash(const struct session *, struct error *);
/* Returns the summary that commands print, "verifies ..." or "does not verify: ...", to free. */
char *verification_summary(const struct verification *);
void verification_free(struct verification *);

#define scoped_verification scoped(verification_free) struct verification

#endif
