/* Counts a session's changes that are neither applied nor ignored, and caches the result. */
#ifndef CORE_SESSION_CHANGE_COUNT_H
#define CORE_SESSION_CHANGE_COUNT_H

#include "core/store/session.h"

struct change_count {
	bool is_known; /* If not, the files could not be compared. */
	int64_t files, added, removed;
};

/* `files_changed` is the tally's. It may read every changed file, and is thread-safe. */
struct change_count change_count_of(const struct session *, int64_t files_changed);

#endif
