/* Unpacks a pack into the state directory, where it opens like a session and can keep notes. */
#ifndef CORE_PACK_UNPACKED_H
#define CORE_PACK_UNPACKED_H

#include "core/pack/verify.h"

/* A directory has this prefix while it is being unpacked. */
#define UNPACKED_TEMP_PREFIX "draft."

/* Fails if the file is not a pack. Other problems are in the verification. It keeps no copy. */
int verify_pack_file(struct verification *, const char *file, struct error *);

/*
 * Refuses a pack that does not verify. The directory `nearby`, which may be NULL, becomes the
 * workspace if the user has `chosen` it, or if it is a repository with the pack's commit.
 */
int unpacked_open(struct session **out, const char *file, const char *nearby, bool chosen,
		  struct error *);

#endif
