/*
 * A kept folder of transcripts. A jail appends to its files, so they are masked while no jail has
 * it: when the last session ends, and when the first starts, for what a crash has left.
 */
#ifndef CORE_SETUP_PERSISTENT_DIRECTORY_H
#define CORE_SETUP_PERSISTENT_DIRECTORY_H

#include "core/setup/persistent_files.h"

struct kept_folder {
	struct kept_place place;
	int lock; /* The sessions that have the folder share it. */
};

/* What cannot be masked becomes a notice. */
int kept_folder_open(struct kept_folder *, struct supervisor *, struct error *);
void kept_folder_close(struct kept_folder *, struct supervisor *);

#endif
