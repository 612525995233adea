/* Replay's bar: where it is in the session, and where the alerts, denials and notes are. */
#ifndef TUI_SCREENS_SEEK_BAR_H
#define TUI_SCREENS_SEEK_BAR_H

#include "tui/player.h"

struct seek_bar {
	struct rect track;
	char *marks; /* One for each column of the track. */
	size_t note_count;
};

void seek_bar_draw(struct seek_bar *, const struct player *, struct row_writer *);
int64_t seek_bar_position_at(const struct seek_bar *, const struct player *, int x);
void seek_bar_free(struct seek_bar *);

#endif
