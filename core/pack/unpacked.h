/* Unpacks a pack into the state directory, where it opens like a session and can keep notes. */
#ifndef CORE_PACK_UNPACKED_H
#define CORE_PACK_UNPACKED_H

#include "core/pack/verify.h"

/* A pack that is unpacked into a temporary directory, which is deleted when this is closed. */
struct temp_pack {
	int packs, dir;
	char name[32];
};

/* Fails if the file is not a pack. Other problems are in the verification. Always close it. */
int temp_pack_open(struct temp_pack *, const char *file, struct verification *, struct error *);
void temp_pack_close(struct temp_pack *);

#define scoped_temp_pack scoped(temp_pack_close) struct temp_pack
#define TEMP_PACK_INIT                                                                             \
	{                                                                                          \
		.packs = -1, .dir = -1                                                             \
	}

/*
 * Refuses a pack that does not verify. The directory `nearby`, which may be NULL, becomes the
 * workspace if the user has `chosen` it, or if it is a repository with the pack's commit.
 */
int unpacked_open(struct session **out, const char *file, const char *nearby, bool chosen,
		  struct error *);
/* Removes the copies that went unused for that long, and have no note, mark or export. */
void unpacked_prune(int days);

#endif
