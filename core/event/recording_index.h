/* An index of the terminal recording, by which replay finds any moment of it at once. */
#ifndef CORE_EVENT_RECORDING_INDEX_H
#define CORE_EVENT_RECORDING_INDEX_H

#include "core/util/error.h"
#include "core/event/timeline.h"

/* The start of a line, and how the terminal stood before it. */
struct reel_mark {
	off_t offset;
	int64_t ms;
	int columns, rows;
	bool alternate; /* The screen that full-screen programs use. */
};

struct reel {
	int session_dir;
	struct reel_mark *marks, *runs; /* The latter has the first line of each run. */
	size_t mark_count, run_count;
	off_t size;
	int64_t last_ms;
};

/* The place just after the output up to some moment. */
struct reel_place {
	off_t offset;
	int64_t next; /* When more comes, on the journal's clock, or INT64_MAX. */
};

/* A session with no recording has an empty reel. Safe on any thread. Always free it. */
int reel_open(struct reel *, int session_dir, struct error *);
/* The timeline tells when each run began, since the recording's clock stands still between them. */
struct reel_place reel_find(const struct reel *, const struct timeline *, int64_t time);
struct reel_mark reel_mark_before(const struct reel *, off_t offset);
void reel_free(struct reel *);

#endif
