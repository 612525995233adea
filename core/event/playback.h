/* Reads a stretch of the terminal recording back. */
#ifndef CORE_EVENT_PLAYBACK_H
#define CORE_EVENT_PLAYBACK_H

#include <sys/types.h>

#include "core/util/memory.h"

struct playback {
	off_t from, to;
	off_t skim_until; /* Before it, only output with an escape sequence that sets a mode. */
	void (*output)(void *context, const char *data, size_t length, bool skimmed);
	void (*resize)(void *context, int columns, int rows);
	void *context;
};

int playback_run(const struct playback *, int session_dir, struct error *);

#endif
