/* The packs that were made from a session, so that a review of one can be traced back to it. */
#ifndef CORE_PACK_MADE_PACKS_H
#define CORE_PACK_MADE_PACKS_H

#include "core/review/change.h"

struct made_pack {
	int64_t seq;	  /* The last event that was packed. */
	json_t *redacted; /* By path, the original versions of each change that was redacted. */
};

/* Adds a change, whose sides are saved as blobs, to the list for made_pack_remember. */
void made_pack_add_change(json_t *changes, const struct change *);
/* `replaced` has the digest of each blob that was redacted. */
int made_pack_remember(const struct session *, const char *file, int64_t seq, const json_t *changes,
		       const struct table *replaced, struct error *);

/*
 * Finds a pack by the SHA-256 of its file, among those made from the session and the one that it
 * was unpacked from. Returns 1, 0 or -1. Always free the result.
 */
int made_pack_find(struct made_pack *, const struct session *, const char *hash, struct error *);
/* If the pack redacted this path's change, fills in the original, not yet open, and returns true.
 */
bool made_pack_original(struct change *, const struct made_pack *, const char *path);
void made_pack_free(struct made_pack *);

#define scoped_made_pack scoped(made_pack_free) struct made_pack

#endif
