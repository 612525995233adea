/* An index of the terminal recording, by which replay finds any moment of it at once. */
#ifndef CORE_EVENT_RECORDING_INDEX_H
#define CORE_EVENT_RECORDING_INDEX_H

#include "core/event/timeline.h"
#include "core/util/error.h"

/* The start of a line, and how the terminal stood before it. */
struct recording_index_mark {
	off_t offset;
	int64_t ms;
	int columns, rows;
	bool alternate; /* The screen that full-screen programs use. */
};

struct recording_index {
	int session_dir;
	struct recording_index_mark *marks, *runs; /* The latter has the first line of each run. */
	size_t mark_count, run_count;
	off_t size;
	int64_t last_ms;
};

/* The place just after the output up to some moment. */
struct recording_index_place {
	off_t offset;
	int64_t next; /* When more comes, on the journal's clock, or INT64_MAX. */
};

/* A session with no recording has an empty reel. Safe on any thread. Always free it. */
int recording_index_open(struct recording_index *, int session_dir, struct error *);
/* The timeline tells when each run began, since the recording's clock stands still between them. */
struct recording_index_place recording_index_find(const struct recording_index *,
						  const struct timeline *, int64_t time);
struct recording_index_mark recording_index_mark_before(const struct recording_index *,
							off_t offset);
void recording_index_free(struct recording_index *);

#endif
