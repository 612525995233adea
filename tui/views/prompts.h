/* The queue of prompts: a bar outside the assistant's pane, and the keys that answer it. */
#ifndef TUI_VIEWS_PROMPTS_H
#define TUI_VIEWS_PROMPTS_H

#include "tui/model.h"

struct prompt_bar {
	struct model *model;
	int64_t shown, shown_ms; /* The id of the prompt on the bar, or 0, and since when. */
	int64_t announced, announced_ms;
	struct view *details; /* The page on the prompt that is shown, while it may be open. */
};

void prompts_update(struct prompt_bar *);
void prompts_draw(struct prompt_bar *, struct rect screen);
void prompts_hint(const struct prompt_bar *, struct pen *);
void prompts_act(struct prompt_bar *, enum act);

#endif
