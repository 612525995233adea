/*
 * A pack's copy in the state directory, which is opened like a session, and keeps notes and
 * exports.
 */
#ifndef CORE_PACK_UNPACKED_H
#define CORE_PACK_UNPACKED_H

#include "core/pack/verify.h"

/* A pack as it is now, unpacked afresh into a directory that goes when this is closed. */
struct temp_pack {
	int packs, dir;
	char name[32];
};

/* Fails for what is no pack. What is wrong with one is in the verification. Always close it. */
int temp_pack_open(struct temp_pack *, const char *file, struct verification *, struct error *);
void temp_pack_close(struct temp_pack *);

#define scoped_temp_pack scoped(temp_pack_close) struct temp_pack
#define TEMP_PACK_INIT                                                                             \
	{                                                                                          \
		.packs = -1, .dir = -1                                                             \
	}

/*
 * Refuses a pack that does not verify. `nearby`, unless it is NULL, becomes its workspace if it was
 * `chosen`, or is a repository with the pack's commit.
 */
int unpacked_open(struct session **out, const char *file, const char *nearby, bool chosen,
		  struct error *);
/* Removes the copies that went unused for that long, and have no note, mark or export. */
void unpacked_prune(int days);

#endif
