/* The bars that ask for the user's decision: on a waiting prompt, and on a paused jail. */
#ifndef TUI_SCREENS_PROMPTS_H
#define TUI_SCREENS_PROMPTS_H

#include "tui/model/model.h"

struct prompt_bar {
	struct model *model;
	/* The id of the prompt on the bar, or 0, and when it was first drawn. */
	int64_t shown, shown_ms;
	int64_t announced, announced_ms;
	uint64_t details; /* The serial of the view with a prompt's details. */
	int64_t detailed; /* The id of the prompt in that view. */
};

void prompts_update(struct prompt_bar *);
void prompts_draw(struct prompt_bar *, struct rect screen);
void prompts_hint(const struct prompt_bar *, struct row_writer *);
bool prompts_show_details(const struct prompt_bar *); /* Returns whether that view is on top. */
bool prompts_had_reading_time(int64_t shown_ms);      /* A time of 0 means not yet drawn. */
void prompts_act(struct prompt_bar *, enum act);

/* This bar says why the jail is paused, and lists the keys to resume, stop and relax. */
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
