/*
 * A kept directory of transcripts. A jail appends to its files, so they are masked while no jail
 * has it: when the last session ends, and when the first starts, for what a crash has left.
 */
#ifndef CORE_SETUP_PERSISTENT_DIRECTORY_H
#define CORE_SETUP_PERSISTENT_DIRECTORY_H

#include "core/setup/persistent_paths.h"
#include "core/setup/run_secrets.h"

struct persistent_directory {
	struct persistent_path place;
	int lock; /* The sessions that have the directory share it. */
};

/* What cannot be masked becomes a notice. */
int persistent_directory_open(struct persistent_directory *, struct run_secrets *,
			      struct strlist *notices, struct error *);
void persistent_directory_close(struct persistent_directory *, struct run_secrets *,
				struct strlist *notices);

#endif
