/*
 * A persistent directory of transcripts. A jail appends to these files, so they are redacted only
 * while no jail has them mounted: when the last session ends, and, in case of a crash, when the
 * first one starts.
 */
#ifndef CORE_SETUP_PERSISTENT_DIRECTORY_H
#define CORE_SETUP_PERSISTENT_DIRECTORY_H

#include "core/setup/persistent_paths.h"
#include "core/setup/run_secrets.h"

struct persistent_directory {
	struct persistent_path paths;
	int lock; /* Each session that mounts it holds a shared flock on this. */
};

/* A file that cannot be redacted adds a notice. */
int persistent_directory_open(struct persistent_directory *, struct run_secrets *,
			      struct strlist *notices, struct error *);
void persistent_directory_close(struct persistent_directory *, struct run_secrets *,
				struct strlist *notices);

#endif
