/* Feeds a part of a session's recording to an emulator, whose replies and bell are dropped. */
#ifndef TUI_MODEL_PLAYBACK_H
#define TUI_MODEL_PLAYBACK_H

#include <sys/types.h>

#include "core/util/error.h"
#include "tui/terminal/emulator.h"

struct playback {
	struct emulator *emulator;
	int session_dir;
	off_t at;	  /* The start of the next line to play. */
	off_t skim_until; /* Before this offset, only modes and sizes count. */
	bool keeps_size;
};

int playback_run(struct playback *, off_t to, struct error *); /* Plays lines that start before. */
void playback_add(struct playback *, const char *lines); /* Plays lines that are not in the file. */

#endif
