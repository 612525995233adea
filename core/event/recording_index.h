/* An index of the terminal recording, with which replay can seek to any moment. */
#ifndef CORE_EVENT_RECORDING_INDEX_H
#define CORE_EVENT_RECORDING_INDEX_H

#include "core/event/timeline.h"
#include "core/util/error.h"

/* The offset of a line, and the terminal's state before it. */
struct recording_index_mark {
	off_t offset;
	int64_t ms;
	int columns, rows;
	bool alternate; /* The alternate screen is active. */
};

struct recording_index {
	int session_dir;
	struct recording_index_mark *marks, *runs; /* `runs` has the first line of each run. */
	size_t mark_count, run_count;
	off_t size;
	int64_t last_ms;
};

/* The place just after the output up to some moment. */
struct recording_index_place {
	off_t offset;
	int64_t next; /* The journal's time of the next output, or INT64_MAX. */
};

/*
 * A session without a recording gets an empty index. It is thread-safe. Free the index even after a
 * failure.
 */
int recording_index_open(struct recording_index *, int session_dir, struct error *);
/* The timeline supplies the start of each run, because the recording's clock stops between runs. */
struct recording_index_place recording_index_find(const struct recording_index *,
						  const struct timeline *, int64_t time);
struct recording_index_mark recording_index_mark_before(const struct recording_index *,
							off_t offset);
void recording_index_free(struct recording_index *);

#endif
