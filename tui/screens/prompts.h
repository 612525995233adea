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
	/* The seq of the alert that paused the jail, or 0, and when it was first drawn. */
	int64_t pause_cause, pause_shown_ms;
	size_t pause_alerts; /* This many alerts keep the jail paused. */
};

/* How to say that the jail is paused. A brief bar has one row, and so covers no list or dialog. */
enum pause_bar { PAUSE_BAR_NONE, PAUSE_BAR_BRIEF, PAUSE_BAR_FULL };

void prompts_update(struct prompt_bar *);
void prompts_draw(struct prompt_bar *, struct rect screen, enum pause_bar);
void prompts_hint(const struct prompt_bar *, struct row_writer *);
bool prompts_show_details(const struct prompt_bar *); /* Returns whether that view is on top. */
void prompts_act(struct prompt_bar *, enum act);
/* Pauses, continues, relaxes or stops. */
void prompts_control(const struct prompt_bar *, enum act);

#endif
