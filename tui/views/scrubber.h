/* Replay's bar: where it is in the session, and where the alerts, denials and notes are. */
#ifndef TUI_VIEWS_SCRUBBER_H
#define TUI_VIEWS_SCRUBBER_H

#include "tui/player.h"

struct scrubber {
	struct rect track;
	char *marks; /* One for each column of the track. */
	size_t note_count;
};

void scrubber_draw(struct scrubber *, const struct player *, struct pen *);
int64_t scrubber_position_at(const struct scrubber *, const struct player *, int x);
void scrubber_free(struct scrubber *);

#endif
