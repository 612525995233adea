/* The bar that says why the jail is paused, and lists the keys to resume, stop and relax. */
#ifndef TUI_SCREENS_PAUSE_H
#define TUI_SCREENS_PAUSE_H

#include "tui/model/model.h"

struct pause_bar {
	struct model *model;
	size_t alerts;	  /* This many alerts keep the jail paused. */
	int64_t cause;	  /* The seq of the alert that is shown, or 0. */
	int64_t shown_ms; /* When it was first drawn, or 0. */
};

void pause_update(struct pause_bar *);
/* Draws upwards from the row `bottom`. A brief bar has one row, and so covers no list or dialog. */
void pause_draw(struct pause_bar *, struct rect screen, int bottom, bool brief);
/* False, with a message, if the key was pressed too soon to be meant for this pause. */
bool pause_may_resume(const struct pause_bar *);

#endif
