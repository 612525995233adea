/* Plays back a byte range of the terminal recording. */
#ifndef CORE_EVENT_PLAYBACK_H
#define CORE_EVENT_PLAYBACK_H

#include <sys/types.h>

#include "core/util/memory.h"

struct playback {
	off_t from, to;
	/* Before this offset, only output that may set a terminal mode is played. */
	off_t skim_until;
	void (*output)(void *context, const char *data, size_t length, bool skimmed);
	void (*resize)(void *context, int columns, int rows);
	void *context;
};

int playback_run(const struct playback *, int session_dir, struct error *);

#endif
